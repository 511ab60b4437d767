"""Chooses a series' structure by cross-validation over consecutive blocks of the fitting data.

The search is a coordinate descent over the settings. It works on a few thousand steps spread over the data, so
that its cost hardly grows with the recording. A dead time shifts the output, not the states, so one Gram matrix
serves all dead times.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

import numpy as np

from calibration.arrays import Bools, Floats, Ints
from calibration.volterra.accumulation import check_enough, samples_needed, states_at, subsample
from calibration.volterra.basis import Basis, Lags, Laguerre, Scale, interpolate_gaps, rescale
from calibration.volterra.regression import EXACT, Axes, Equations, solve
from calibration.volterra.series import Structure
from calibration.volterra.terms import MAX_ORDER, MAX_TERMS, gram_matrix, term_count

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12)
_LAGS = (16, 24, 32, 48, 64, 96, 128, 192, 256, 384)
_MANY_FILTERS, _POOR_ERROR = 8, 0.25
"""Plain lags are tried too if the best series needs so many filters, or leaves this share of the variance."""
_CHANNELS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_MAX_TUNED_TERMS = 500
"""The most terms that tuning tries, unless the user gives a memory."""
_KNOWN_STEPS = 0.75
"""Lags that span a gap give no estimate; they must give one at this share of the steps."""
_MAX_ENSEMBLE = 8
_STEPS = 4000
_WARM_UP = 2000
"""The same for every pole, so that all are judged on the same steps."""
_DELAYS_AT_ONCE = 128
_CACHED_VALUES = 2**23
_MIN_CORRELATED = 4


@dataclass(frozen=True)
class InputReduction:
    """Gives principal components of many inputs: sensors are correlated, and terms grow as a power of inputs."""

    centre: Floats
    spread: Floats
    correlation: Floats

    @classmethod
    def of(cls, inputs: Floats, scale: Scale) -> "InputReduction":
        values = rescale(inputs[np.isfinite(inputs).all(axis=1)], scale)
        return cls(values.mean(axis=0), values.std(axis=0), np.atleast_2d(np.corrcoef(values.T)))

    def correlated(self) -> Bools:
        """The inputs that the others mostly explain. A faulty sensor is not among them; nor may humidity be."""
        count = len(self.centre)
        explained = 1 - 1 / np.diag(np.linalg.inv(self.correlation + 1e-9 * np.eye(count)))
        agreeing = explained > 0.8
        return agreeing if agreeing.sum() >= _MIN_CORRELATED else np.ones(count, bool)

    def directions(self, channels: int, used: Bools) -> Floats:
        """(channels, inputs) weights on the standardised inputs: principal components, or all the used inputs."""
        directions = np.eye(len(used))[used]
        if channels >= len(directions):
            return directions
        return np.linalg.eigh(self.correlation[np.ix_(used, used)])[1].T[::-1][:channels] @ directions


@dataclass(frozen=True)
class _Shape:
    order: int
    size: int
    channels: int
    octave: float = 0.0
    """The pole is 1 - 2^-octave: each octave doubles the memory, and 0 gives plain lags."""
    scale: Scale = "linear"
    screened: bool = False
    """Without the inputs that are poorly correlated with the rest."""
    lags: bool = False
    """`size` plain lags of each input, in place of filters."""


@dataclass(frozen=True)
class _Design:
    axes: Axes
    order: int
    terms: Floats


@dataclass(frozen=True)
class _Trial:
    shape: _Shape
    delay: int
    error: float
    score: float
    """The error with a small charge for each term, so that the simpler of two equals wins."""


@dataclass(frozen=True)
class Choice:
    structures: tuple[Structure, ...]
    """To be fitted apart and averaged. The best comes first, and all have its dead time."""
    errors: tuple[float, ...] = ()
    """RMSE / SD of each structure tried, in order, across the stretches of the fitting data."""
    at_limit: bool = False
    """The best structure has the most filters or lags that were tried."""


class Tuner:
    """Tunes on (steps, inputs) on an even clock. Outputs share the filtered inputs, but not their structure."""

    def __init__(self, inputs: Floats, delays: range, order: int | None = None, memory: int | None = None) -> None:
        self._inputs, self._delays, self._order, self._memory = inputs, delays, order, memory
        self._count = inputs.shape[1]
        self._lowest = np.nanmin(inputs, axis=0)
        self._reduction = cache(partial(InputReduction.of, inputs))
        self._correlated = np.ones(self._count, bool) if memory else self._reduction("linear").correlated()
        self._filtered = lru_cache(max(2, _CACHED_VALUES // (self._count * _SIZES[-1] * _STEPS)))(self._filter)
        smallest = _Shape(order or 1, memory or 1, self._count if memory else 1)
        basis = self._basis(smallest)
        terms = Structure(basis=basis, order=smallest.order).terms(self._count)
        steps = np.flatnonzero(basis.settled(inputs, _WARM_UP))
        steps = steps[steps + delays[-1] < len(inputs)]
        check_enough(len(steps), terms)
        self._steps = subsample(steps, max(_STEPS, 3 * terms))
        # Drift would blur the dead time, so the smoothest trends are taken out while it is sought.
        trends = np.vander(2 * self._steps / len(inputs) - 1, 1 + min(4, len(self._steps) // 500), increasing=True)
        self._slow = np.linalg.qr(trends)[0][:, 1:]
        self._max_terms = max(terms, MAX_TERMS if memory else _MAX_TUNED_TERMS)
        self._smallest = smallest

    def leads(self, output: Floats) -> bool:
        """Whether the output clearly comes before the inputs, as a concentration does before the sensors' readings."""
        filled, delays = interpolate_gaps(output[:, None])[:, 0], np.array(self._delays)
        shapes = (replace(shape, order=1) for shape in self._starts(3))
        errors = np.min([self._delay_errors(self._design(shape), filled, delays) for shape in shapes], axis=0)
        following, leading = errors[delays >= 0].min(initial=1.0), errors[delays < 0].min(initial=1.0)
        return bool(leading < min(0.8 * following, following - 0.005))

    def choose(self, output: Floats, delays: range) -> Choice:
        """The best structures with one of `delays`, which are among those that the tuner was made for."""
        filled, every = interpolate_gaps(output[:, None])[:, 0], np.array(delays)
        if self._memory and self._order:
            delay = self._best_delay(self._design(self._smallest), filled, every)
            return Choice((Structure(basis=Lags(self._memory), order=self._order, delay=delay),))
        trials: dict[_Shape, _Trial] = {}

        def best_of(shapes: Iterable[_Shape], delays: Ints) -> _Trial:
            shapes = list(shapes)
            trials.update({shape: self._try(shape, output, filled, delays) for shape in shapes if shape not in trials})
            return min((trials[shape] for shape in shapes), key=lambda trial: trial.score)

        # A few channels in products, and all channels added up, are too far apart for one descent to find both.
        for channels in sorted({min(self._count, 3), min(self._count, 16)}):
            best, before = best_of(self._starts(channels), every), None
            while best is not before:
                before = best
                for setting in ("screened", "order", "size", "channels", "octave", "scale"):
                    near = (np.abs(every - best.delay) <= 6) | (every % max(1, len(every) // 24) == 0)
                    # Plain lags fit only at the very dead time; filters vary smoothly with it.
                    tried = every if self._memory else every[near]
                    best = best_of([best.shape, *self._neighbours(best.shape, setting)], tried)
        lags = [] if self._memory or self._order not in (None, 1) else self._lag_shapes()
        if best.shape.size >= _MANY_FILTERS or best.error > _POOR_ERROR:  # filters suit decays, but not ringing
            best_of([best.shape, *lags], np.union1d(every[:: len(every) // 8 + 1], [best.delay]))
        kept = _complementary(trials.values(), _MAX_ENSEMBLE if self._count > 4 and not self._memory else 1)
        return Choice(
            tuple(Structure(basis=self._basis(t.shape), order=t.shape.order, delay=kept[0].delay) for t in kept),
            tuple(math.sqrt(trial.error) for trial in trials.values()),
            not self._memory
            and (kept[0].shape in lags[-1:] if kept[0].shape.lags else kept[0].shape.size == _SIZES[-1]),
        )

    def _lag_shapes(self) -> list[_Shape]:
        """Linear series of plain lags, as long as the gaps in the data leave enough steps to fit them on."""
        shapes = (_Shape(1, size, self._count, lags=True) for size in _LAGS)
        return [s for s in shapes if self._affordable(s) and Lags(s.size).known(self._inputs).mean() >= _KNOWN_STEPS]

    def _starts(self, channels: int) -> list[_Shape]:
        if self._memory:
            return [self._smallest]
        shapes = (_Shape(self._order or 1, size, min(self._count, channels)) for size in (4, 2, 1))
        shape = next(filter(self._affordable, shapes), self._smallest)
        slower = (replace(shape, octave=octave) for octave in range(1, len(self._inputs).bit_length()))
        curved = replace(shape, order=self._order or 2, size=min(shape.size, 3), channels=min(shape.channels, 3))
        return [shape, *filter(self._affordable, [*slower, curved])]

    def _neighbours(self, shape: _Shape, setting: str) -> Iterator[_Shape]:
        shapes: list[_Shape] = []
        if setting == "order" and not self._order:
            orders = range(max(1, shape.order - 1), min(MAX_ORDER, shape.order + 1) + 1)
            shapes = [replace(shape, order=order) for order in orders]
            if not self._memory:  # a higher order may be affordable, or helpful, only with fewer states
                shapes += [replace(other, size=min(shape.size, 3), channels=min(shape.channels, 8)) for other in shapes]
        elif self._memory:
            pass
        elif setting == "size":
            shapes = [replace(shape, size=size) for size in _around(_SIZES, shape.size)]
        elif setting == "channels":
            counts = [*(count for count in _CHANNELS if count < self._count), self._count]
            shapes = [replace(shape, channels=count) for count in _around(counts, shape.channels)]
        elif setting == "octave":
            octaves = (shape.octave + change for change in (-1, -0.5, 0.5, 1))
            shapes = [replace(shape, octave=octave) for octave in octaves if octave >= 0]
        elif setting == "scale":
            scales: list[Scale] = ["linear"]
            if self._lowest[self._used(shape)].min() >= 0:
                scales += ["sqrt", "log"] if self._lowest.min() > 0 else ["sqrt"]
            shapes = [replace(shape, scale=scale) for scale in scales]
        elif setting == "screened" and not self._correlated.all():
            shapes = [replace(shape, screened=not shape.screened)]
        return filter(self._affordable, shapes)

    def _affordable(self, shape: _Shape) -> bool:
        terms = term_count(shape.channels * shape.size, shape.order)
        # Filters that remember much of the recording act as a clock: they would fit the drift, not the gas.
        forgets = shape.size * 2**shape.octave <= len(self._inputs) / 5
        return forgets and terms <= self._max_terms and samples_needed(terms) <= len(self._steps)

    def _try(self, shape: _Shape, output: Floats, filled: Floats, delays: Ints) -> _Trial:
        design = self._design(shape)
        axes, terms = design.axes, design.terms
        delay = self._best_delay(design, filled, delays)
        target = output[self._steps + delay]
        present = np.isfinite(target) & (self._steps + delay >= 0)
        if present.sum() < samples_needed(len(terms) - 1):
            return _Trial(shape, delay, math.inf, math.inf)
        equations = Equations(axes, shape.order, target[present])
        terms = terms if present.all() else terms[:, present]
        for piece in equations.pieces(0, terms.shape[1], terms.shape[1]):
            equations.add(equations.measure(terms[:, piece.start : piece.stop], piece))
        _, error = equations.choose_regularization()
        return _Trial(shape, delay, error, error * len(terms) ** 0.02)

    def _best_delay(self, design: _Design, filled: Floats, delays: Ints) -> int:
        errors = self._delay_errors(design, filled, delays)
        # A dead time that explains no more than chance would only shift the kernel.
        chance = 1.02 + 3 * math.sqrt(2 * len(design.terms)) / len(self._steps)
        if 0 in delays and errors[delays == 0][0] <= chance * errors.min():
            return 0
        return int(delays[errors == errors.min()].max())

    def _delay_errors(self, design: _Design, filled: Floats, delays: Ints) -> Floats:
        """The share of variance left at each delay. All have the same terms, so none needs holding out."""
        if len(delays) == 1:
            return np.ones(1)
        terms = design.terms
        gram, errors = gram_matrix(terms, len(design.axes.power), design.order), []
        slow = terms @ self._slow
        gram -= slow @ slow.T
        for start in range(0, len(delays), _DELAYS_AT_ONCE):
            targets = filled.take(self._steps[:, None] + delays[start : start + _DELAYS_AT_ONCE], mode="clip")
            targets -= targets.mean(axis=0)
            targets -= self._slow @ (self._slow.T @ targets)
            cross, power = terms @ targets, np.einsum("td,td->d", targets, targets)
            errors.append(1 - np.sum(solve(gram, cross) * cross, axis=0) / np.where(power > 0, power, 1.0))
        return np.maximum(np.concatenate(errors), EXACT)

    def _design(self, shape: _Shape) -> _Design:
        if shape.lags:  # at the same steps as the filters, and like them as if the first input had always been there
            padded = np.pad(interpolate_gaps(self._inputs), ((shape.size, 0), (0, 0)), "edge")
            filtered = states_at(Lags(shape.size), padded, self._steps + shape.size)
        else:
            filtered = self._filtered(shape.scale, shape.octave)[:, : shape.size]
        if shape.channels < self._count or shape.screened:
            directions = self._reduction(shape.scale).directions(shape.channels, self._used(shape))
            filtered = np.tensordot(directions, filtered, axes=1)
        states = filtered.reshape(-1, len(self._steps))
        axes = Axes.principal(states)
        return _Design(axes, shape.order, axes.terms(states, shape.order))

    def _filter(self, scale: Scale, octave: float) -> Floats:
        """(inputs, filters, steps). Filters are linear and nested, so the largest bank holds all smaller ones."""
        largest = self._basis(_Shape(1, _SIZES[-1], self._count, octave, scale))
        return states_at(largest, self._inputs, self._steps).reshape(self._count, -1, len(self._steps))

    def _used(self, shape: _Shape) -> Bools:
        return self._correlated | (not shape.screened)

    def _basis(self, shape: _Shape) -> Basis:
        if self._memory or shape.lags:
            return Lags(self._memory or shape.size)
        reduction = self._reduction(shape.scale)
        mixing = (reduction.directions(shape.channels, self._used(shape)) / reduction.spread).tolist()
        centre = tuple(reduction.centre.tolist())
        return Laguerre(shape.size, 1 - 2.0**-shape.octave, shape.scale, centre, tuple(map(tuple, mixing)))


def _complementary(trials: Iterable[_Trial], most: int) -> list[_Trial]:
    """The best trial of each order and number of channels, if about as good as the best of all.

    Few channels are steady but coarse, and many are sharp but drift. They err differently, so their mean beats each.
    """
    ranked = sorted(trials, key=lambda trial: trial.score)
    kinds: dict[tuple[int, int], _Trial] = {}
    for trial in ranked:
        if trial.error <= 1.5 * ranked[0].error and trial.shape.lags == ranked[0].shape.lags:
            kinds.setdefault((trial.shape.order, trial.shape.channels), trial)
    return list(kinds.values())[:most]


def _around(options: list[int] | tuple[int, ...], value: int) -> list[int]:
    at = options.index(value)
    return list(options[max(0, at - 2) : at + 3])
