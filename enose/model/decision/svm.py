"""A scaler and a one-against-one RBF SVM, evaluated with NumPy alone and laid out as in LIBSVM."""

import math
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from calibration.wording import counted
from enose.errors import InputError
from enose.model.bounds import Number, Positive
from enose.model.decision.scaling import Scaler

_BLOCK_CELLS = 2**17
"""Samples are scored in blocks whose kernel values fit the processor's cache."""
_FEW_CLASSES = 10
_TINY = 1e-12
"""The least squared distance; rounding can take that of a training exposure below zero."""


class Scores(NamedTuple):
    """One entry a sample."""

    winners: Ints
    margins: Floats
    """The winner's worst decision value against any other class; negative where it lost a duel."""
    novelties: Floats
    """D1 / sqrt(D2), where D1 is the least D of any vector and D2 the least in any other class than that one's.

    D(v) = |stretch (z - v)|^2 - (discount . (z - v))^2. With a `softening` e, novelty is instead the least
    |z - v|^2 / sqrt((|z|^2 + e) (|v|^2 + e)) of any vector.
    """


class _Arrays(NamedTuple):
    slopes: Floats
    offsets: Floats
    """z @ slopes + offsets holds -gamma (|z - v|^2 - |z|^2) for each vector, and then D(v) - D(0) for each.

    With a softening, the second half is absent.
    """
    nearness: Floats
    """With a softening e, -1 / (gamma sqrt(|v|^2 + e)) for each vector."""
    stretch: Floats
    discount: Floats
    coefficients: Floats
    starts: Ints
    intercepts: Floats
    halves: Ints
    """Where the two sums of each pair's decision value are, among those of (classes - 1, classes)."""
    duels: tuple[Ints, Ints]
    """The first and the second class of each pair."""
    pair: list[list[int]]
    """The number of the pair i < j."""
    by_pair: Floats | None
    """(pairs, vectors), mostly zeros. While it is small, one product with it beats summing class by class."""


class Svm(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """With z = scaler(x) and K(v) = exp(-gamma |z - v|^2), class i beats class j > i where

        sum over v of class i of coefficients[j - 1][v] K(v) + sum over v of class j of coefficients[i][v] K(v)
        + intercept(i, j) > 0.

    Most wins takes the label, and the first class among equals. Two classes follow the same rule.
    """

    scaler: Scaler
    c: Positive
    gamma: Positive
    counts: tuple[int, ...]
    """The number of vectors in each class."""
    vectors: tuple[tuple[Number, ...], ...]
    """Scaled, class by class. Those whose coefficients are all 0 are landmarks, which count only for novelty."""
    coefficients: tuple[tuple[Number, ...], ...]
    intercepts: tuple[Number, ...]
    """For the pairs (0, 1), (0, 2), ..., (1, 2), ..."""
    stretch: tuple[Positive, ...]
    """Undoes the scaler's decorrelation, for novelty."""
    discount: tuple[Number, ...]
    """The direction in which distance counts less towards novelty."""
    softening: Positive | None = None
    """If given, novelty is a distance relative to that from the centre, and `stretch` and `discount` are not used."""

    def __post_init__(self) -> None:
        classes, total = len(self.counts), len(self.vectors)
        if classes < 2 or min(self.counts) < 1 or sum(self.counts) != total:
            raise InputError("counts must share the vectors out among two or more classes")
        if {len(self.stretch), len(self.discount), *map(len, self.vectors)} != {len(self.scaler.mean)}:
            raise InputError("scaler, stretch, discount and each vector must have one entry a feature")
        if len(self.coefficients) != classes - 1 or set(map(len, self.coefficients)) != {total}:
            raise InputError(f"coefficients must be {classes - 1} rows of {total}")
        if math.hypot(*np.divide(self.discount, self.stretch)) >= 1:
            raise InputError("discount / stretch must be shorter than 1")
        if len(self.intercepts) != math.comb(classes, 2):
            raise InputError("intercepts must have one entry for each pair of classes")

    @cached_property
    def _arrays(self) -> _Arrays:
        vectors, classes = np.array(self.vectors), len(self.counts)
        coefficients, (first, second) = np.array(self.coefficients), np.triu_indices(classes, 1)
        pair, by_pair = np.zeros((classes, classes), np.int64), None
        pair[first, second] = np.arange(len(first))
        if classes <= _FEW_CLASSES:
            by_pair = coefficients[second - 1] * (self.labels == first[:, None])
            by_pair += coefficients[first] * (self.labels == second[:, None])
        stretch, discount = np.array(self.stretch), np.array(self.discount)
        mapped = [-self.gamma * vectors]
        if self.softening is None:
            mapped.append(stretch**2 * vectors - np.outer(vectors @ discount, discount))
        return _Arrays(
            slopes=np.ascontiguousarray(-2 * np.vstack(mapped).T),
            offsets=(vectors * mapped).sum(axis=2).ravel(),
            nearness=-1 / (self.gamma * np.sqrt((vectors * vectors).sum(axis=1) + (self.softening or 1.0))),
            stretch=stretch,
            discount=discount,
            coefficients=coefficients,
            starts=np.cumsum((0, *self.counts[:-1])),
            intercepts=np.array(self.intercepts),
            halves=np.array([(second - 1) * classes + first, first * classes + second]),
            duels=(first, second),
            pair=pair.tolist(),
            by_pair=by_pair,
        )

    @cached_property
    def labels(self) -> Ints:
        """The class of each vector."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def unscaled_vectors(self) -> Floats:
        """The vectors as features."""
        return self.scaler.inverse(np.array(self.vectors))

    @property
    def support_count(self) -> int:
        """The number of vectors that are not landmarks."""
        return int(self._arrays.coefficients.any(axis=0).sum())

    def describe(self) -> str:
        """Return the size, such as `169 vectors of 12 features (61 support vectors; the rest tell unknown smells)`."""
        size = f"{counted(len(self.vectors), 'vector')} of {counted(len(self.scaler.mean), 'feature')}"
        rest = "; the rest tell unknown smells" * (self.support_count < len(self.vectors))
        return f"{size} ({counted(self.support_count, 'support vector')}{rest})"

    def score_all(self, z: Floats) -> Scores:
        """Score scaled samples (n, features)."""
        if not np.isfinite(z).all():
            raise InputError("a feature is missing or infinite, so there is no decision")
        rows = _BLOCK_CELLS // max(len(self.vectors), len(self.counts) ** 2) + 1
        blocks = [self._score_block(z[start : start + rows]) for start in range(0, max(len(z), 1), rows)]
        return Scores(*map(np.concatenate, zip(*blocks, strict=True)))

    def _score_block(self, z: Floats) -> Scores:
        arrays, classes = self._arrays, len(self.counts)
        both = z @ arrays.slopes + arrays.offsets
        exponents, distances = both[:, : len(self.vectors)], both[:, len(self.vectors) :]
        sizes = (z * z).sum(axis=1)
        exponents -= self.gamma * sizes[:, None]
        if self.softening:
            novelties = (exponents * arrays.nearness).min(axis=1).clip(_TINY) / np.sqrt(sizes + self.softening)
        else:
            origin = ((z * arrays.stretch) ** 2).sum(axis=1) - (z @ arrays.discount) ** 2
            nearest = np.sort(np.minimum.reduceat(distances, arrays.starts, axis=1), axis=1) + origin[:, None]
            novelties = nearest[:, 0].clip(_TINY) / np.sqrt(nearest[:, 1].clip(_TINY))
        kernel = np.exp(exponents, out=exponents)

        sums = np.empty((len(z), classes - 1, classes))
        for own, (start, count) in enumerate(zip(arrays.starts, self.counts, strict=True)):
            sums[..., own] = kernel[:, start : start + count] @ arrays.coefficients[:, start : start + count].T
        return Scores(*self._vote(self._pair_values(sums)), novelties)

    def _vote(self, values: Floats) -> tuple[Ints, Floats]:
        """The class with most votes, and its least decision value, for each row of values (n, pairs)."""
        (first, second), classes, count = self._arrays.duels, len(self.counts), len(values)
        ballots = np.where(values > 0, first, second) + classes * np.arange(count)[:, None]
        winners = np.bincount(ballots.ravel(), None, count * classes).reshape(-1, classes).argmax(axis=1)[:, None]
        margins = np.where(first == winners, values, np.where(second == winners, -values, np.inf)).min(axis=1)
        return winners[:, 0], margins

    def _pair_values(self, sums: Floats) -> Floats:
        """Decision values (..., pairs), from each class's weighted sums of the kernel (..., classes - 1, classes)."""
        flat = sums.reshape(*sums.shape[:-2], sums.shape[-2] * sums.shape[-1])
        return flat.take(self._arrays.halves, -1).sum(-2) + self._arrays.intercepts

    def score(self, z: Floats) -> tuple[int, float, float]:
        """The `Scores` of one scaled sample, in as few NumPy calls as can be: they are most of the cost."""
        arrays, size, count = self._arrays, float(z.dot(z)), len(self.vectors)
        if size < math.inf:
            both = z.dot(arrays.slopes)
            both += arrays.offsets
            exponents = both[:count]
            exponents -= self.gamma * size
            if self.softening:
                relative = exponents * arrays.nearness
                novelty = max(relative.item(relative.argmin()), _TINY) / math.sqrt(size + self.softening)
            else:
                stretched = z * arrays.stretch
                origin = float(stretched.dot(stretched) - z.dot(arrays.discount) ** 2)
                closest, runner_up = sorted(np.minimum.reduceat(both[count:], arrays.starts).tolist())[:2]
                novelty = max(closest + origin, _TINY) / math.sqrt(max(runner_up + origin, _TINY))
            kernel = np.exp(exponents, exponents)
            if arrays.by_pair is None:
                values = self._pair_values(np.add.reduceat(arrays.coefficients * kernel, arrays.starts, 1))
            else:
                values = arrays.by_pair.dot(kernel) + arrays.intercepts

            # Nearly always one class beats all others. A knock-out finds it without counting every vote.
            duel, pair, winner, margin = values.item, arrays.pair, 0, math.inf
            for rival in range(1, len(pair)):
                if (value := duel(pair[winner][rival])) <= 0:
                    winner, margin = rival, math.inf
                elif value < margin:
                    margin = value
            for rival in range(winner):
                if (value := -duel(pair[rival][winner])) < margin:
                    margin = value
            if margin > 0:
                return winner, margin, novelty
            winners, margins = self._vote(values[None])
            return winners.item(), margins.item(), novelty
        scores = self.score_all(z[None])
        return int(scores.winners[0]), float(scores.margins[0]), float(scores.novelties[0])
