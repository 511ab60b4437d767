"""Fitting and cross-validating a one-vs-one RBF SVM by sequential minimal optimisation (SMO), compiled.

It solves LIBSVM's dual problem (Chang and Lin, "LIBSVM: a library for support vector machines", section 4.1) in
float32, with LIBSVM's second-order choice of the working pair.
With beta = y alpha and the residual F = y - K beta, a pair (i, j) can improve the dual while F[i] > F[j], beta[i] can
rise and beta[j] can fall. The speed comes from three things:

- All folds of a class pair share one array of points. A held-out point has both bounds at zero, so its residual is kept
  up with the others and its decision value is free.
- Kernel rows are made on demand and shared by the folds, in a cache of fixed size.
- Every loop over points vectorises: arg max is an integer maximum, with the index in the low bits of the float.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.arrays import Bools, Floats, Ints
from enose.jit import kernel

Singles = NDArray[np.float32]

CACHE_FLOATS = 16 * 2**20
_LANES = 16
_BARRED = np.float32(1e15)
_ZERO, _ONE = np.float32(0), np.float32(1)


class Problem(NamedTuple):
    """The n exposures, sorted by class, and how to fit and test an SVM on them."""

    features: Singles
    """(features, n), scaled."""
    labels: Ints
    starts: Ints
    """Class k is at starts[k]:starts[k + 1]."""
    weights: Singles
    """Each exposure's factor on C."""
    fold_sets: Ints
    """(repeats, n): each exposure's fold, or -1 if it is never held out."""
    pairs: Ints
    """(pairs, 2): the classes a < b, in the order in which they are fitted."""
    tolerance: float
    band: float
    """An exposure's soft score runs from 0 to 1 as the least margin of its true class runs from -band/2 to band/2."""
    ranking: bool
    """Keep no coefficients and count no votes: an exposure is right if its class wins all of its pairs."""
    neighbours_only: bool
    """When ranking, fit only the pairs of `_mark_neighbours`."""


class Results(NamedTuple):
    """What `cross_validate` fills in."""

    soft_scores: Singles
    """(subsets, n), the mean over the repeats."""
    smoothed: Floats
    """(subsets,): the mean soft score; an upper bound for a subset that was dropped."""
    accuracy: Floats
    """(subsets,); -1 for a subset that was dropped."""
    predicted: Ints
    """(n,). This and the rest are of the last subset and repeat, and are not for `ranking`."""
    duals: Singles
    """(folds, n, classes): each exposure's beta against each other class."""
    biases: Singles
    """(folds, classes, classes), of each pair a < b."""


# Inputs are finite by the time they get here, so nothing below tests for NaN or infinity.
_inner = kernel(fastmath=True, no_cpython_wrapper=True, _nrt=False, forceinline=True)
# For the long kernels. A call costs them nothing, and each inlined copy would be optimised anew on the first run.
_called = kernel(fastmath=True, no_cpython_wrapper=True, _nrt=False)


@_inner
def _count(subset: Bools) -> int:
    count = 0
    for f in range(len(subset)):
        count += subset[f]
    return count


@_called
def _gather(features: Singles, subset: Bools, relative_gamma: float, points: Singles) -> None:
    """Fill `points` with the subset's features times sqrt(gamma / ln 2), and then with zeros."""
    scale, filled = np.float32(np.sqrt(relative_gamma / _count(subset) / np.log(2.0))), 0
    for f in range(len(subset)):
        if subset[f]:
            for t in range(points.shape[1]):
                points[filled, t] = scale * features[f, t]
            filled += 1
    for f in range(filled, len(points)):
        for t in range(points.shape[1]):
            points[f, t] = 0


@_called
def _squared_distances(points: Singles, i: int, row: Singles) -> None:
    """Fill `row` with |x_t - x_i|^2, for points (features, m) that are padded to a multiple of 4 features."""
    for t in range(len(row)):
        row[t] = 0
    for f in range(0, len(points), 4):
        p, q, r, s = points[f, i], points[f + 1, i], points[f + 2, i], points[f + 3, i]
        for t in range(len(row)):
            a, b, c, d = points[f, t] - p, points[f + 1, t] - q, points[f + 2, t] - r, points[f + 3, t] - s
            row[t] += a * a + b * b + c * c + d * d


@_called
def _kernel_row(points: Singles, i: int, row: Singles) -> None:
    """Fill `row` with K(x_t, x_i) = 2 ** -|x_t - x_i|^2, for points that are scaled by sqrt(gamma / ln 2).

    The power is split into a whole part, which goes into the float's exponent, and a rest, which goes into a Taylor
    series. Unlike a call of exp, that vectorises.
    """
    _squared_distances(points, i, row)
    for t in range(len(row)):
        power = min(row[t], np.float32(60))
        whole = np.int32(power + np.float32(0.5))
        x = (np.float32(whole) - power) * np.float32(0.6931471806)
        series = np.float32(1 / 24) + x * (np.float32(1 / 120) + x * np.float32(1 / 720))
        series = _ONE + x * (_ONE + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * series)))
        row[t] = series * np.int32((127 - whole) << 23).view(np.float32)


@_inner
def _cached_row(points: Singles, i: int, cache: Singles, slots: Ints, owners: Ints, keep: int) -> int:
    """Return the slot of `cache` that holds point i's kernel row, computing the row if it is not there.

    slots : each point's slot, or -1.
    owners : each slot's point, or -1; then the next slot to reuse.
    keep : a slot that is in use, and must not be reused.
    """
    if slots[i] < 0:
        slot = owners[-1]
        if slot == keep:
            slot = (slot + 1) % len(cache)
        owners[-1] = (slot + 1) % len(cache)
        if owners[slot] >= 0:
            slots[owners[slot]] = -1
        owners[slot], slots[i] = i, slot
        _kernel_row(points, i, cache[slot])
    return slots[i]


@_inner
def _index_mask(count: int) -> np.int32:
    """Return the low bits that hold any index up to `count`."""
    mask = np.int32(1)
    while mask < count:
        mask = np.int32(2 * mask + 1)
    return mask


@_inner
def _ranked(value: np.float32, t: int, mask: np.int32) -> np.int32:
    """Return an integer that sorts as `value` does, but for the bits of `mask`, which hold t."""
    bits = np.float32(value).view(np.int32)
    return np.int32(((bits ^ ((bits >> 31) & 0x7FFFFFFF)) & ~mask) | t)


@_called
def _solve(points: Singles, state: Singles, cache: Singles, slots: Ints, owners: Ints, tolerance: float) -> float:
    """Optimise beta in place, and return the bias.

    Each step takes the i of greatest F whose beta can rise, and the j of greatest (F[i] - F[j])^2 / (1 - K[i, j]) whose
    beta can fall. It moves (F[i] - F[j]) / (2 - 2 K[i, j]) from beta[j] to beta[i], or as much as their bounds allow.

    state : six rows of m: beta, F, the lower and the upper bound of beta, and two masks, which are `_BARRED` where
        beta cannot rise and where it cannot fall.
    cache, slots, owners : as in `_cached_row`.
    """
    beta, residual, low, high, no_rise, no_fall = state[0], state[1], state[2], state[3], state[4], state[5]
    m, mask = len(beta), _index_mask(len(beta))
    best = np.int32(-(2**31))
    for t in range(m):
        no_rise[t], no_fall[t] = _BARRED * np.float32(beta[t] >= high[t]), _BARRED * np.float32(beta[t] <= low[t])
        best = max(best, _ranked(residual[t] - no_rise[t], t, mask))
    top, gap = _ZERO, _ZERO
    for _ in range(1000 + 200 * m):
        i = int(best & mask)
        top = residual[i] - no_rise[i]
        slot = _cached_row(points, i, cache, slots, owners, len(cache))
        row_i = cache[slot]
        best, widest = np.int32(0), np.int32(0)
        for t in range(m):
            slope = max(top - residual[t] - no_fall[t], _ZERO)
            gain = np.float32(slope * slope / (np.float32(1.000001) - row_i[t]))
            best = max(best, np.int32((gain.view(np.int32) & ~mask) | t))
            widest = max(widest, np.float32(slope).view(np.int32))
        gap = np.int32(widest).view(np.float32)
        if gap < tolerance:
            break
        j = int(best & mask)
        row_j = cache[_cached_row(points, j, cache, slots, owners, slot)]
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        step = min((top - residual[j]) / (np.float32(2) * (np.float32(1.000001) - row_i[j])), room_i, room_j)
        beta[i] = high[i] if step == room_i else beta[i] + step
        beta[j] = low[j] if step == room_j else beta[j] - step
        no_rise[i], no_fall[i] = _BARRED * np.float32(beta[i] >= high[i]), _ZERO
        no_rise[j], no_fall[j] = _ZERO, _BARRED * np.float32(beta[j] <= low[j])
        best = np.int32(-(2**31))
        for t in range(m):
            residual[t] -= step * (row_i[t] - row_j[t])
            best = max(best, _ranked(residual[t] - top - no_rise[t], t, mask))
    # The bias is the mean F of the free points or, with none, the middle of what the others allow.
    total, free = _ZERO, _ZERO
    for t in range(m):
        is_free = np.float32(no_rise[t] + no_fall[t] == 0)
        total, free = total + is_free * residual[t], free + is_free
    if free > 0:
        return float(total / free)
    ceiling, floor = _BARRED, -_BARRED
    for t in range(m):
        floor, ceiling = max(floor, residual[t] - no_rise[t]), min(ceiling, residual[t] + no_fall[t])
    return float(floor + ceiling) / 2


@_inner
def _pack(first: Singles, second: Singles, row: Singles) -> None:
    """Fill `row` with the two, end to end, and then with zeros."""
    rest = row[len(first) :]
    for t in range(len(row)):
        row[t] = 0
    for t in range(len(first)):
        row[t] = first[t]
    for t in range(len(second)):
        rest[t] = second[t]


@_inner
def _start(bounds: Singles, folds: Ints, fold: int, state: Singles) -> int:
    """Set `state` to beta = 0 for a class pair without the points of `fold`.

    bounds : y C for each point, with C times its weight; 0 for padding.
    folds : each point's fold.

    Returns 0 if both classes have points to train on, and otherwise the y of the one that wins by default.
    """
    above, below = False, False
    for t in range(len(bounds)):
        bound, y = bounds[t] * np.float32(folds[t] != fold), _ONE if bounds[t] > 0 else -_ONE
        state[0, t], state[1, t], state[2, t], state[3, t] = 0, y, min(bound, _ZERO), max(bound, _ZERO)
        above, below = above | (bound > 0), below | (bound < 0)
    return 0 if above and below else 1 if above else -1


@_called
def _mark_neighbours(points: Singles, labels: Ints, row: Singles, wanted: Bools) -> None:
    """Set `wanted[a, b]` where a point of class a or b has its nearest point of another class in the other."""
    for a in range(len(wanted)):
        for b in range(len(wanted)):
            wanted[a, b] = False
    mask = _index_mask(len(row))
    for i in range(len(row)):
        _squared_distances(points, i, row)
        nearest = np.int32(2**31 - 1)
        for t in range(len(row)):
            nearest = min(nearest, _ranked(row[t] + _BARRED * np.float32(labels[t] == labels[i]), t, mask))
        a, b = labels[i], labels[nearest & mask]
        wanted[a, b] = wanted[b, a] = True


@_called
def _vote(row: Singles, labels: Ints, duals: Singles, biases: Singles, sums: Singles) -> int:
    """Return the class that wins most pairs, and of those the first, as in LIBSVM.

    row : the kernel between the exposure and each of the n.
    duals, biases : those of `Results`, for one fold.
    sums : room for (classes, classes): each class's part of its decision value against each other.
    """
    classes, winner, most = len(sums), 0, -1
    for a in range(classes):
        for b in range(classes):
            sums[a, b] = 0
    for t in range(len(row)):
        own, weight = sums[labels[t]], row[t]
        for b in range(classes):
            own[b] += weight * duals[t, b]
    for a in range(classes):
        votes = 0
        for b in range(a):
            votes += biases[b, a] + sums[b, a] + sums[a, b] <= 0
        for b in range(a + 1, classes):
            votes += biases[a, b] + sums[a, b] + sums[b, a] > 0
        if votes > most:
            winner, most = a, votes
    return winner


@kernel(inline="always")  # compiled apart, it would be optimised twice
def _hold_out(
    problem: Problem, points: Singles, fold_of: Ints, wanted: Bools, c: float, floor: float, soft: Singles, out: Results
) -> float:
    """Fit the `wanted` class pairs without each fold in turn, fill in `soft`, and return its mean.

    A pair can only lower the mean, so once that is under `floor` the rest are skipped.
    """
    starts, (width, n), most = problem.starts, points.shape, 0
    for k in range(len(starts) - 1):
        most = max(most, 2 * (starts[k + 1] - starts[k]) + _LANES)
    room = np.empty((width + 8) * most + max(min(most * most, CACHE_FLOATS), 2 * most), np.float32)
    indices = np.empty((4, most + 1), np.int64)
    members, folds, slots, ring = indices[0], indices[1], indices[2], indices[3]
    for t in range(n):
        soft[t] = 1
    score, slope = 1.0, np.float32(1 / problem.band)
    for pair in range(len(problem.pairs)):
        a, b = problem.pairs[pair, 0], problem.pairs[pair, 1]
        if not wanted[a, b]:
            continue
        first = starts[a + 1] - starts[a]
        count = first + starts[b + 1] - starts[b]
        m = -(-count // _LANES) * _LANES
        sheet = room[: min(len(room) // m, width + 8 + m) * m].reshape((-1, m))
        own, state, cache = sheet[:width], sheet[width : width + 6], sheet[width + 8 :]
        bounds, marks = sheet[width + 6], sheet[width + 7]
        owners = ring[: len(cache) + 1]
        for t in range(m):
            members[t] = starts[a] + t if t < first else starts[b] + t - first if t < count else 0
            bounds[t] = (c if t < first else -c if t < count else 0.0) * problem.weights[members[t]]
            marks[t] = soft[members[t]] if t < count else _ZERO
            folds[t], slots[t], ring[t] = fold_of[members[t]], -1, -1
        owners[-1] = 0
        for f in range(width):
            _pack(points[f, starts[a] : starts[a + 1]], points[f, starts[b] : starts[b + 1]], own[f])
        for fold in range(len(out.duals)):
            walkover = _start(bounds, folds, fold, state)
            bias = float(walkover) if walkover else _solve(own, state, cache, slots, owners, problem.tolerance)
            out.biases[fold, a, b] = bias
            for t in range(0 if problem.ranking else count):
                out.duals[fold, members[t], b if t < first else a] = state[0, t]
            lost = _ZERO
            for t in range(m):
                y = _ONE if t < first else -_ONE
                earned = max(np.float32(0.5) + y * (y - state[1, t] + np.float32(bias)) * slope, _ZERO)
                lowered = min(earned, marks[t]) if folds[t] == fold else marks[t]
                lost, marks[t] = lost + marks[t] - lowered, lowered
            score -= lost / n
            if score < floor:
                return score
        for t in range(count):
            soft[members[t]] = marks[t]
    return score


@kernel(fastmath=True)
def cross_validate(
    problem: Problem, subsets: Bools, c: float, relative_gamma: float, floors: Floats, out: Results
) -> None:
    """Cross-validate an SVM on each subset of the features.

    subsets : (subsets, features), true for the features of each.
    relative_gamma : gamma times the number of features in the subset.
    floors : a subset is dropped as soon as its mean soft score must end below its floor.
    """
    labels, (repeats, n), classes = problem.labels, problem.fold_sets.shape, len(problem.starts) - 1
    soft, row, sums = np.empty(n, np.float32), np.empty(n, np.float32), np.empty((classes, classes), np.float32)
    wanted = np.empty((classes, classes), np.bool_)
    for a in range(classes):
        for b in range(classes):
            wanted[a, b] = True
    for s in range(len(subsets)):
        points = np.empty((-(-_count(subsets[s]) // 4) * 4, n), np.float32)
        _gather(problem.features, subsets[s], relative_gamma, points)
        if problem.neighbours_only:
            _mark_neighbours(points, labels, row, wanted)
        spare, right = (1.0 - floors[s]) * repeats, 0
        out.smoothed[s], out.accuracy[s] = 1.0, -1.0
        for repeat in range(repeats):
            fold_of = problem.fold_sets[repeat]
            lost = 1.0 - _hold_out(problem, points, fold_of, wanted, c, 1.0 - spare, soft, out)
            out.smoothed[s] -= lost / repeats
            spare -= lost
            if spare < 0:
                break
            for t in range(n):
                out.soft_scores[s, t] += soft[t] / repeats
                out.predicted[t] = labels[t] if soft[t] > 0.5 else -1
                if soft[t] <= 0.5 and not problem.ranking:  # one that wins all its pairs needs no count
                    _kernel_row(points, t, row)
                    out.predicted[t] = _vote(row, labels, out.duals[fold_of[t]], out.biases[fold_of[t]], sums)
                right += out.predicted[t] == labels[t]
        if spare >= 0:
            out.accuracy[s] = right / (repeats * n)
