"""The saved Volterra model, and applying it to new data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.features.activity import ActivityLimits
from calibration.volterra.series import Ensemble
from enose.errors import InputError
from enose.identification.engine import STRAY, LiveVolterra
from enose.identification.signals import Signals, naming_source
from enose.io.stored import Document

Direction = Literal["forward", "inverse"]


class Output(Ensemble, frozen=True, kw_only=True):
    name: str
    held_out_nrmse: float


@dataclass(frozen=True, eq=False)
class Estimates:
    time_s: Floats
    names: tuple[str, ...]
    values: Floats
    """(samples, outputs), each on the row of the moment that it is about. NaN where the inputs do not tell."""
    nrmse: dict[str, float]
    """RMSE / SD of each output that the data holds too."""
    warnings: tuple[str, ...]


class VolterraModel(Document, frozen=True, kw_only=True):
    """A fitted Volterra model. Make one with `identify`, or read one with `VolterraModel.load`."""

    FORMAT: ClassVar[str] = "enose-volterra"

    direction: Direction
    interval_s: float | None
    """None if it was fitted without a clock: it then takes new data at that data's own rate."""
    inputs: tuple[str, ...]
    input_ranges: tuple[tuple[float, float], ...]
    outputs: tuple[Output, ...]
    activity: ActivityLimits | None = None
    """What tells a dead sensor on a stream."""

    def __post_init__(self) -> None:
        if not self.outputs or not self.inputs or len(self.input_ranges) != len(self.inputs):
            raise InputError("a model needs outputs, inputs and a range for each input")
        if self.activity and len(self.activity.usual) != len(self.inputs):
            raise InputError("activity needs a limit for each input")
        if self.interval_s is not None and not self.interval_s > 0:
            raise InputError("interval_s must be above 0")
        for output in self.outputs:
            if any(len(series.kernel) != series.terms(len(self.inputs)) for series in output.series):
                raise InputError(f"the kernel of {output.name!r} is not as long as its order and basis need")

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(Channel(name=name) for name in self.inputs)

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.inputs

    @property
    def labels(self) -> tuple[str, ...]:
        return ()

    @property
    def value_names(self) -> tuple[str, ...]:
        return tuple(output.name for output in self.outputs)

    @property
    def rate_hz(self) -> float:
        return 1 / (self.interval_s or 1.0)

    def check_live(self) -> None:
        if self.direction == "forward":
            raise InputError(
                "this model goes from concentrations to sensors, so it has nothing to tell from a nose's readings. "
                "Run `enose identify` with the sensors as --input and the concentrations as --output."
            )

    def start(self, channels: Sequence[Channel]) -> LiveVolterra:
        self.check_live()
        ranges = dict(zip(self.inputs, self.input_ranges, strict=True))
        outputs = {output.name: output for output in self.outputs}
        return LiveVolterra(ranges, outputs, self.interval_s, self.activity, channels)

    def predict(self, inputs: ArrayLike, time_s: ArrayLike | None = None) -> Floats:
        """(samples, outputs) from a column for each of `self.inputs`. With no times, the rate is the model's own."""
        return self.apply(Signals.of(inputs, time_s=time_s, input_names=self.inputs)).values

    def apply_to_table(
        self,
        path: str | Path,
        *,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        time_column: str | None = None,
        rate_hz: float | None = None,
    ) -> Estimates:
        """`apply` on a table.

        Args:
            path: The table.
            inputs: Its columns for the model's inputs, in their order. By default, those with the same names.
            outputs: The same for the outputs, to compare the estimates with.
            time_column: The column that holds its clock.
            rate_hz: Its sample rate, in place of a clock.
        """
        names = tuple(output.name for output in self.outputs)
        signals = Signals.read(
            path,
            inputs or self.inputs,
            outputs or names,
            time_column=time_column,
            rate_hz=rate_hz,
            outputs_optional=not outputs,
        )
        for what, given, wanted in (
            ("input", signals.input_names, self.inputs),
            ("output", outputs and signals.output_names, names),
        ):
            if given and len(given) != len(wanted):
                raise InputError(
                    f"give --{what} one column for each of the model's {what}s, in order: {', '.join(wanted)}."
                )
        return self.apply(
            replace(signals, input_names=self.inputs, output_names=names if outputs else signals.output_names)
        )

    def apply(self, signals: Signals) -> Estimates:
        """Estimate the outputs from the inputs of `signals`, found by name, and compare them with any that it holds."""
        with naming_source(signals.source):
            given = [name.casefold() for name in signals.input_names]
            if tuple(signals.input_names) == self.inputs:
                inputs = signals.inputs
            elif all(name.casefold() in given for name in self.inputs):
                inputs = signals.inputs[:, [given.index(name.casefold()) for name in self.inputs]]
            else:
                raise InputError(
                    f"the model's inputs are {', '.join(self.inputs)}, not {', '.join(signals.input_names)}"
                )
            timeline = signals.timeline(self.interval_s)
            placed = timeline.place(inputs)
            values = np.column_stack([timeline.sample(output.predict(placed)) for output in self.outputs])
            if np.isnan(values).all():
                raise InputError("too few samples: no unbroken stretch is as long as the model's memory and dead time")
        measured = dict(zip(map(str.casefold, signals.output_names), signals.outputs.T, strict=True))
        errors = {
            output.name: nrmse(estimate, measured[output.name.casefold()])
            for output, estimate in zip(self.outputs, values.T, strict=True)
            if output.name.casefold() in measured
        }
        return Estimates(
            timeline.positions * timeline.interval_s if signals.time_s is None else signals.time_s,
            tuple(output.name for output in self.outputs),
            values,
            {name: error for name, error in errors.items() if np.isfinite(error)},
            (*signals.describe_clock(timeline), *self.range_warnings(inputs)),
        )

    def range_warnings(self, inputs: Floats) -> list[str]:
        """Name the inputs that leave the fitted range, where a polynomial cannot be trusted."""
        strayed = [
            name
            for name, (low, high), values in zip(self.inputs, self.input_ranges, inputs.T, strict=True)
            if np.mean(np.abs(values - (low + high) / 2) > STRAY * (high - low)) > 0.002
        ]
        if not strayed:
            return []
        return [f"{', '.join(strayed)} left the range that the model was fitted on; the estimates there extrapolate"]


def nrmse(estimated: Floats, measured: Floats) -> float:
    """RMSE / SD over the samples that both have: 0 is exact, and 1 no better than the mean. NaN if there is no SD."""
    both = np.isfinite(estimated) & np.isfinite(measured)
    if not both.any() or np.ptp(measured[both]) == 0:
        return np.nan
    return float(np.sqrt(np.mean((estimated[both] - measured[both]) ** 2)) / measured[both].std())
