"""From signals to a Volterra model: choose and fit on the first stretch, then measure on the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from calibration.arrays import Floats
from calibration.blas import one_blas_thread
from calibration.features.activity import fit_activity
from calibration.features.onset_fit import filled
from calibration.volterra.accumulation import accumulate, check_enough, term_blocks
from calibration.volterra.basis import Lags, Laguerre
from calibration.volterra.regression import RIDGES, Axes, Regularization, solve
from calibration.volterra.series import Ensemble, Series, Structure, step_times
from calibration.volterra.tuning import Choice, Tuner
from enose.errors import InputError
from enose.identification import dead_time
from enose.identification.model import Direction, Output, VolterraModel, nrmse
from enose.identification.result import Identification, OutputFit, Step
from enose.identification.signals import Signals, naming_source
from enose.optimize.algorithms import SWARMS, check_algorithm, whole_number
from enose.progress import Progress, silent

METHODS = ("lstsq", "aaco", "aco", *SWARMS)
MAX_INPUTS = 128
_MIN_HELD_OUT = 10
_GOOD_NRMSE = 0.02
"""No larger series is worth asking for."""
_POOR_NRMSE = 0.7
"""Half of the variance is left."""
_STEP_TIMES_NRMSE = {Laguerre: 0.5, Lags: 0.1}
"""A model worse than this is not asked for response times. Too few lags fit passably, but cut the response short."""


def identify(
    signals: Signals,
    *,
    order: int | None = None,
    memory: int | None = None,
    method: str = "lstsq",
    direction: Direction | None = None,
    dead_time_s: float | None = None,
    max_dead_time_s: float | None = None,
    fit_fraction: float = 0.6,
    refit: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> Identification:
    """Fit a Volterra model of each output on the first part of the samples, and measure its error on the rest.

    Whatever is None is chosen by cross-validation within the first part.

    Args:
        signals: The inputs and outputs of one recording.
        order: The degree of the series: 1, 2 or 3.
        memory: Use this many plain lags, in place of Laguerre filters.
        method: "lstsq", which is exact, an ant colony ("aaco", "aco") or a swarm ("ga-qpso", "qpso", "spso", "pso").
        direction: "forward" from concentrations to sensors, or "inverse" from sensors to concentrations.
        dead_time_s: The delay between cause and effect.
        max_dead_time_s: The longest dead time to try.
        fit_fraction: The share of the samples to fit on.
        refit: Fit the returned model again on all samples, after its error is measured.
        seed: For the colonies and swarms.
        progress: Called with the stage, the steps done and the steps in all.
    """
    check_algorithm(method, METHODS)
    order = None if order is None else whole_number("the order", order, 1, 3)
    memory = None if memory is None else whole_number("the memory", memory, 1)
    seed = whole_number("the seed", seed, 0)
    if direction not in (None, "forward", "inverse"):
        raise InputError(f"the direction is 'forward' or 'inverse', not {direction!r}")
    if not 0.1 <= fit_fraction <= 0.95:
        raise InputError(f"the fraction to fit on must be from 0.1 to 0.95, not {fit_fraction}")
    if dead_time_s is not None and max_dead_time_s is not None:
        raise InputError("give the dead time or a limit to it, not both")
    with naming_source(signals.source), one_blas_thread():
        _check_size(signals, order, memory, fit_fraction)
        timeline = signals.timeline()
        inputs, outputs = timeline.place(signals.inputs), timeline.place(signals.outputs)
        split = int(timeline.positions[round(fit_fraction * len(signals.inputs))])
        _check_varying(signals, inputs, outputs, split)
        progress("Finding the dead time", 0, outputs.shape[1])
        direction = direction or dead_time.direction_by_name(signals.input_names, signals.output_names)
        direction, tuner, delays = _plan(
            inputs[:split], outputs[:split], timeline.interval_s, order, memory, direction, dead_time_s, max_dead_time_s
        )
        fitter = _Fitter(signals.input_names, inputs, split, timeline.interval_s, direction, method, seed, refit)
        fits, undetermined, at_limit = [], [], []
        for done, (name, output) in enumerate(zip(signals.output_names, outputs.T, strict=True)):
            progress("Fitting", done, outputs.shape[1])
            choice = tuner.choose(output[:split], delays)
            fit, determined = fitter.fit(name, output, choice)
            at_limit += [name] * (choice.at_limit and fit.model.held_out_nrmse > _GOOD_NRMSE)
            fits.append(fit)
            undetermined += [] if determined else [name]
    seen = inputs if refit else inputs[:split]
    model = VolterraModel(
        direction=direction,
        interval_s=None if signals.time_s is None else timeline.interval_s,
        inputs=signals.input_names,
        input_ranges=tuple(zip(np.nanmin(seen, axis=0).tolist(), np.nanmax(seen, axis=0).tolist(), strict=True)),
        outputs=tuple(fit.model for fit in fits),
        activity=fit_activity([(timeline.interval_s * np.arange(len(seen), dtype=np.float64), filled(seen))]),
    )
    warnings = [*signals.describe_clock(timeline), *model.range_warnings(inputs[split:])]
    warnings += _warnings(fits, undetermined, _is_constant(inputs[split:]), delays)
    if at_limit:
        warnings.append(
            f"the best series for {', '.join(at_limit)} has the most filters or lags that tuning tries, so a longer "
            "one may fit better. Try --order 1 with a larger --memory, or record for longer or at a lower rate"
        )
    return Identification(model, method, tuple(fits), timeline.interval_s, split, tuple(warnings))


def _check_size(signals: Signals, order: int | None, memory: int | None, fit_fraction: float) -> None:
    samples, count = signals.inputs.shape
    if not signals.output_names:
        raise InputError("name at least one output")
    if count > MAX_INPUTS:
        raise InputError(f"there are {count:,} inputs; the limit is {MAX_INPUTS}")
    terms = Structure(basis=Lags(memory), order=order or 1).terms(count) if memory else order or 1
    fitted = round(fit_fraction * samples)
    check_enough(fitted, terms)
    if samples - fitted < _MIN_HELD_OUT:
        raise InputError(f"too few samples: {samples - fitted} are held out, and the error needs {_MIN_HELD_OUT}")


def _check_varying(signals: Signals, inputs: Floats, outputs: Floats, split: int) -> None:
    whole = np.isfinite(inputs[:split]).all(axis=1)
    for kind, names, columns in (("input", signals.input_names, inputs), ("output", signals.output_names, outputs)):
        for name, column in zip(names, columns[:split].T, strict=True):
            if np.isnan(column).all():
                raise InputError(f"the {kind} {name!r} has no values in the fitting stretch. Leave it out.")
            values = column[whole & np.isfinite(column)]
            if len(values) and np.ptp(values) <= 1e-12 * np.abs(values).max():
                raise InputError(
                    f"the {kind} {name!r} is constant ({values[0]:g}) throughout the fitting stretch, so it shows no "
                    "dynamics. Leave it out, or use a recording in which it changes early enough."
                )
    check_enough(int(whole.sum()), 1)


def _plan(
    inputs: Floats,
    outputs: Floats,
    interval_s: float,
    order: int | None,
    memory: int | None,
    direction: Direction | None,
    dead_time_s: float | None,
    max_dead_time_s: float | None,
) -> tuple[Direction, Tuner, range]:
    """The direction, the delays to choose from, and a tuner that covers them."""
    given_s = max_dead_time_s if dead_time_s is None else dead_time_s
    if given_s is None:
        longest = dead_time.longest_searched(interval_s, len(inputs))
    else:
        longest = dead_time.to_steps(given_s, interval_s, len(inputs))
    if direction is None:
        probe = Tuner(inputs, range(-longest, longest + 1), 1, memory)
        direction = "inverse" if np.mean([probe.leads(output) for output in outputs.T]) > 0.5 else "forward"
    if direction == "inverse" and given_s is None:
        longest = dead_time.inverse_wait(inputs, outputs, interval_s, longest)
    shortest = 0 if dead_time_s is None else longest
    delays = range(shortest, longest + 1) if direction == "forward" else range(-longest, 1 - shortest)
    return direction, Tuner(inputs, delays, order, memory), delays


@dataclass(frozen=True)
class _Solved:
    series: Series
    regularization: Regularization
    determined: bool
    convergence: Floats


@dataclass(frozen=True)
class _Fitter:
    names: Sequence[str]
    inputs: Floats
    split: int
    interval_s: float
    direction: Direction
    method: str
    seed: int
    refit: bool

    def fit(self, name: str, output: Floats, choice: Choice) -> tuple[OutputFit, bool]:
        """The fit, and whether the data determines its kernel."""
        split, later = self.split, output[self.split :]
        floor = 0.0 if self.direction == "inverse" and np.nanmin(output[:split]) >= 0 else None
        solved = [self._solve(structure, output, split, floor) for structure in choice.structures]
        estimated = Ensemble(series=tuple(one.series for one in solved), floor=floor).predict(self.inputs)
        error = nrmse(estimated[split:], later)
        compared = later[np.isfinite(estimated[split:] + later)]
        if len(compared) < _MIN_HELD_OUT or np.isnan(error):
            raise InputError(
                f"the output {name!r} is constant, or has too few usable samples, in the held-out stretch, so no error "
                "can be measured. Lower --fit-fraction, or cut off the end of the recording."
            )
        if self.refit:
            solved = [self._solve(structure, output, len(output), floor) for structure in choice.structures]
        model = Output(name=name, series=tuple(one.series for one in solved), floor=floor, held_out_nrmse=error)
        rmse = max(error, 1e-3) * compared.std()
        spread = np.nanstd(output) if _is_constant(self.inputs[split:]) else compared.std()
        accurate = self.direction == "forward" and rmse < _STEP_TIMES_NRMSE[type(model.series[0].basis)] * spread
        fit = OutputFit(
            model=model,
            dead_time_s=round(abs(model.delay) * self.interval_s, 9),
            static_nrmse=self._static_nrmse(output),
            regularization=solved[0].regularization,
            steps=tuple(self._steps(model, 1.5 * rmse)) if accurate else (),
            measured=output,
            estimated=estimated,
            tuning_errors=choice.errors,
            convergence=solved[0].convergence,
        )
        return fit, solved[0].determined

    def _solve(self, structure: Structure, output: Floats, end: int, floor: float | None) -> _Solved:
        inputs, output = self.inputs[:end], output[:end]
        equations = accumulate(structure, inputs, output)
        regularization, _ = equations.choose_regularization()
        # Products of smooth filters are always nearly alike; there a ridge that was chosen settles the matter.
        settled_by_ridge = regularization.ridge > 0 and not isinstance(structure.basis, Lags)
        determined = equations.axes.is_complete and (settled_by_ridge or equations.is_determined())
        if not determined:  # or rounding would decide the open terms
            regularization = replace(regularization, ridge=max(regularization.ridge, RIDGES[1]))
        if (
            floor is not None
            and floor in output
            and not regularization.drifting
            and not isinstance(structure.basis, Lags)
        ):
            equations.censor(partial(term_blocks, structure, inputs, output, equations.axes), regularization, floor)
        if self.method == "lstsq":
            series = equations.series(structure, solve(*equations.system(regularization)))
            return _Solved(series, regularization, determined, np.empty(0))

        from enose.identification.stochastic import is_searchable, search  # Numba: least squares does without

        if isinstance(structure.basis, Lags) and determined and regularization == Regularization():
            # As in the paper, the search is over the kernel's own digits wherever that can work.
            plain = accumulate(structure, inputs, output, Axes.plain(len(equations.axes.centre)))
            equations = plain if is_searchable(plain.system(regularization)[0]) else equations
        found = search(*equations.system(regularization), self.method, self.seed)
        convergence = np.sqrt(np.maximum(found.excess, 0.0)) / equations.target.std()
        return _Solved(equations.series(structure, found.solution), regularization, determined, convergence)

    def _static_nrmse(self, output: Floats) -> float:
        structure = Structure(basis=Lags(1), order=1)
        try:
            equations = accumulate(structure, self.inputs[: self.split], output[: self.split])
        except InputError:  # more inputs than so short a recording can weigh one by one
            return np.nan
        line = equations.series(structure, solve(*equations.system(Regularization())))
        return nrmse(line.predict(self.inputs[self.split :]), output[self.split :])

    def _steps(self, model: Ensemble, least_change: float) -> Iterator[Step]:
        seen = self.inputs[: self.split]
        low = np.nanmin(seen, axis=0)
        for column, name in enumerate(self.names):
            # Levels that the input really took: a polynomial can do anything between those of an on-off valve.
            high, values = low.copy(), seen[:, column]
            high[column] = np.quantile(values[values > low[column]], 0.75, method="nearest")
            times = step_times(model, low, high, self.interval_s)
            if abs(times.change) > least_change:
                yield Step(name, float(low[column]), float(high[column]), times)


def _is_constant(inputs: Floats) -> bool:
    return bool(np.all(np.fmin.reduce(inputs) == np.fmax.reduce(inputs)))


def _warnings(fits: Sequence[OutputFit], undetermined: Sequence[str], still: bool, delays: range) -> Iterator[str]:
    poor = [
        f"{fit.model.name} ({fit.model.held_out_nrmse:.2f})" for fit in fits if fit.model.held_out_nrmse >= _POOR_NRMSE
    ]
    cut_short = [fit.model.name for fit in fits if len(delays) > 1 and fit.model.delay >= 0.95 * delays[-1] > 0]
    if cut_short:
        yield f"the dead time of {', '.join(cut_short)} is about the longest that was tried. Raise --max-dead-time"
    if still:
        yield (
            "the inputs never change in the held-out stretch, so its error tests the settled level and not the "
            "dynamics. Record more steps"
        )
    elif poor:
        yield (
            f"a poor fit, with a held-out RMSE / SD of {_POOR_NRMSE} or more: {', '.join(poor)}. Look for a faulty "
            "sensor, corrupt readings, a missing input, a longer dead time, or too short a memory"
        )
    if undetermined:
        yield (
            f"the inputs do not vary enough to tell all terms apart, so the kernel of {', '.join(undetermined)} is one "
            "of many that fit, and holds only for inputs like these. Use more input levels, or a lower order or memory"
        )
