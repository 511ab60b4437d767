"""A first look at any data: what was read, how good it is, and what to do about its faults."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.data.exposures import Dataset
from calibration.diagnosis.design import check_design
from calibration.diagnosis.finding import Finding
from calibration.diagnosis.leaks import giveaway_findings
from calibration.diagnosis.rejections import rejection_findings
from calibration.diagnosis.signals import SensorSummary, check_signals
from calibration.diagnosis.timing import Timing, check_timing
from calibration.quality.screening import drop_unusable, screen
from calibration.response.drift import SensorHealth
from calibration.response.responses import measure_responses
from calibration.wording import listed
from enose.io.data import Data, as_dataset
from enose.model.inference.health import sensor_health
from enose.model.model import Model

_HEALTH_ADVICE = {
    "drifted": "Record about three exposures of each label and run `enose recalibrate`.",
    "dead": "Replace the sensor and recalibrate, or train again without it.",
    "missing": "Name the columns with --device, or train on the sensors that you have.",
}


@dataclass(frozen=True, eq=False)
class Inspection:
    """The result of `inspect_data`."""

    read: Dataset
    usable: Dataset
    """What screening leaves, which may be nothing."""
    timing: Timing | None
    signals: tuple[SensorSummary, ...]
    health: tuple[SensorHealth, ...]
    """Each of a model's sensors against its training, if a model was given."""
    findings: tuple[Finding, ...]

    @property
    def labels(self) -> dict[str, int]:
        """How many exposures were read of each label."""
        return dict(sorted(Counter(e.label for e in self.read.exposures if e.label is not None).items()))

    def summary(self) -> dict[str, object]:
        """What `enose inspect --json` prints."""
        return {
            "exposures": len(self.read.exposures),
            "sensors": self.read.sensors,
            "labels": self.labels,
            "groups": len({exposure.group for exposure in self.read.exposures} - {None}),
            "group_name": self.read.group_name,
            "tabular": self.read.tabular,
            "channels": [
                {"name": c.name, "role": c.role, "unit": c.unit, "sensor": c.sensor} for c in self.read.channels
            ],
            "usable": {"exposures": len(self.usable.exposures), "sensors": self.usable.sensors},
            "timing": self.timing,
            "signals": self.signals,
            "health": self.health,
            "rejected": self.usable.rejected,
            "notes": self.usable.notes,
            "findings": self.findings,
            "warnings": [str(finding) for finding in self.findings],
        }

    def save_plot(self, path: str | Path, *, force: bool = False) -> None:
        """Draw the usable data as a PNG file."""
        from enose.report.figures import save_png
        from enose.report.overview import overview

        save_png(overview(screen(self.usable)), Path(path), force=force)


def inspect_data(data: Data, model: Model | str | Path | None = None) -> Inspection:
    """Examine data, labelled or not, and say what to do about each fault.

    Args:
        data: A data set, or the files or folders to read one from.
        model: A model or its file. If given, `health` says which of its sensors have drifted or died.
    """
    model = model if model is None or isinstance(model, Model) else Model.load(model)
    data = as_dataset(data, **model.reading) if model else as_dataset(data)
    usable = drop_unusable(data)
    findings = list(rejection_findings(data, usable))
    timing = None
    signals: tuple[SensorSummary, ...] = ()
    if usable.gas_channels and usable.exposures:
        responses = measure_responses(usable)
        usable = replace(usable, notes=usable.notes + responses.notes)
        unused = frozenset(c.name for c in data.channels if c.role in ("time", "sequence", "ignore"))
        findings += [*giveaway_findings(usable, unused), *check_design(usable, responses)]
        signals, of_signals = check_signals(usable, responses)
        timing, of_timing = (None, []) if usable.tabular else check_timing(usable)
        findings += of_signals + of_timing
    health = () if model is None else sensor_health(model, data)
    if model:  # a few exposures of one day are enough to check or recalibrate it
        findings = [finding for finding in findings if finding.kind not in ("few-exposures", "no-groups")]
    return Inspection(data, usable, timing, signals, health, (*_health_findings(health), *findings))


def _health_findings(health: Sequence[SensorHealth]) -> Iterator[Finding]:
    for state, advice in _HEALTH_ADVICE.items():
        if sensors := [entry.sensor for entry in health if entry.state == state]:
            yield Finding(f"sensor-{state}", f"{state.capitalize()} since training: {listed(sensors, 16)}.", advice)
