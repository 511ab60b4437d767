"""Cross-validation of a one-vs-one RBF SVM by sequential minimal optimisation (SMO), compiled.

It solves LIBSVM's dual problem (Chang and Lin, "LIBSVM: a library for support vector machines", section 4.1) in
float32, with LIBSVM's second-order choice of the working pair and its tolerance.
With beta = y alpha and the residual F = y - K beta, a pair (i, j) can improve the dual while F[i] > F[j], beta[i] can
rise and beta[j] can fall. The speed comes from three things:

- All folds of a class pair share one array of points. A held-out point has both bounds at zero, so its residual is kept
  up with the others and its decision value is free.
- Kernel rows are made on demand and shared by the folds, in a cache of fixed size.
- Every loop over points vectorises: arg max is an integer maximum, with the index in the low bits of the float.
"""

import numpy as np
from numpy.typing import NDArray

from calibration.arrays import Ints
from enose.jit import kernel

Singles = NDArray[np.float32]

TOLERANCE = np.float32(1e-3)
CACHE_FLOATS = 16 * 2**20
_LANES = 16
_BARRED = np.float32(1e15)
_ZERO, _ONE = np.float32(0), np.float32(1)

# Inputs are finite by the time they get here, so nothing below tests for NaN or infinity.
_inner = kernel(fastmath=True, no_cpython_wrapper=True, _nrt=False, forceinline=True)


@_inner
def _kernel_row(points: Singles, i: int, row: Singles) -> None:
    """Fill `row` with K(x_t, x_i) = 2 ** -|x_t - x_i|^2.

    points : (features, m), scaled by sqrt(gamma / ln 2), and padded with zeros to a multiple of 4 features.

    The power is split into a whole part, which goes into the float's exponent, and a rest, which goes into a Taylor
    series. Unlike a call of exp, that vectorises.
    """
    for t in range(len(row)):
        row[t] = 0
    for f in range(0, len(points), 4):
        p, q, r, s = points[f, i], points[f + 1, i], points[f + 2, i], points[f + 3, i]
        for t in range(len(row)):
            a, b, c, d = points[f, t] - p, points[f + 1, t] - q, points[f + 2, t] - r, points[f + 3, t] - s
            row[t] += a * a + b * b + c * c + d * d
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
def _ranked(value: np.float32, t: int, mask: np.int32) -> np.int32:
    """Return an integer that sorts as `value` does, but for the bits of `mask`, which hold t."""
    bits = np.float32(value).view(np.int32)
    return np.int32(((bits ^ ((bits >> 31) & 0x7FFFFFFF)) & ~mask) | t)


@_inner
def _solve(points: Singles, state: Singles, cache: Singles, slots: Ints, owners: Ints) -> float:
    """Optimise beta in place, and return the bias.

    Each step takes the i of greatest F whose beta can rise, and the j of greatest (F[i] - F[j])^2 / (1 - K[i, j]) whose
    beta can fall. It moves (F[i] - F[j]) / (2 - 2 K[i, j]) from beta[j] to beta[i], or as much as their bounds allow.

    state : six rows of m: beta, F, the lower and the upper bound of beta, and two masks, which are `_BARRED` where
        beta cannot rise and where it cannot fall.
    cache, slots, owners : as in `_cached_row`.
    """
    beta, residual, low, high, no_rise, no_fall = state[0], state[1], state[2], state[3], state[4], state[5]
    m, mask = len(beta), np.int32(1)
    while mask < m:
        mask = np.int32(2 * mask + 1)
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
        if gap < TOLERANCE:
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
    total, free, ceiling, floor = 0.0, 0, _BARRED, -_BARRED
    for t in range(m):
        floor, ceiling = max(floor, residual[t] - no_rise[t]), min(ceiling, residual[t] + no_fall[t])
        if low[t] < beta[t] < high[t]:
            total, free = total + residual[t], free + 1
    return total / free if free else float(floor + ceiling) / 2


@_inner
def _train(
    points: Singles,
    signs: Singles,
    folds: Ints,
    fold: int,
    c: float,
    state: Singles,
    cache: Singles,
    slots: Ints,
    owners: Ints,
) -> float:
    """Fit one class pair without the points of `fold`, and return its bias. A class with no training point loses.

    signs : y for each point: 1, -1, or 0 for padding.
    folds : each point's fold.
    """
    above, below = False, False
    for t in range(len(signs)):
        bound = np.float32(c) * signs[t] * np.float32(folds[t] != fold)
        state[0, t], state[1, t], state[2, t], state[3, t] = 0, signs[t], min(bound, _ZERO), max(bound, _ZERO)
        above, below = above | (bound > 0), below | (bound < 0)
    if above and below:
        return _solve(points, state, cache, slots, owners)
    return 1.0 if above else -1.0


@_inner
def _vote(row: Singles, starts: Ints, duals: Singles, biases: Singles, votes: Ints) -> int:
    """Return the class that wins most pairs, and of those the first, as in LIBSVM.

    row : the kernel between the exposure and each of the n.
    duals : (classes, n), each exposure's beta against each other class.
    biases : (classes, classes), of each pair a < b.
    """
    winner = 0
    for a in range(len(votes)):
        votes[a] = 0
    for a in range(len(votes)):
        for b in range(a + 1, len(votes)):
            decision = biases[a, b]
            for t in range(starts[a], starts[a + 1]):
                decision += duals[b, t] * row[t]
            for t in range(starts[b], starts[b + 1]):
                decision += duals[a, t] * row[t]
            votes[a if decision > 0 else b] += 1
        if votes[a] > votes[winner]:
            winner = a
    return winner


@kernel(fastmath=True)
def cross_validate(
    features: Singles,
    columns: Ints,
    starts: Ints,
    fold_of: Ints,
    c: float,
    gamma: float,
    floor: float,
    predicted: Ints,
    soft_scores: Singles,
) -> float:
    """Hold out each fold in turn, and return the mean soft score.

    An exposure's soft score runs from 0 to 1 as the least margin of its true class runs from -1/2 to 1/2. The band
    narrows as more exposures make ties rare.

    features : (features, n), of which only the rows `columns` are used.
    starts : class k is at starts[k]:starts[k + 1].
    fold_of : each exposure's fold.
    floor : a class pair can only lower the mean, so once that is under this, the rest are skipped.
    predicted : filled with each exposure's held-out class, unless pairs were skipped.
    soft_scores : filled with each exposure's soft score.
    """
    n, classes, width = len(fold_of), len(starts) - 1, -(-len(columns) // 4) * 4
    folds, most = 0, 0
    for t in range(n):
        folds = max(folds, fold_of[t] + 1)
    for k in range(classes):
        most = max(most, 2 * (starts[k + 1] - starts[k]) + _LANES)
    scaled = np.empty((width, n), np.float32)
    scale = np.float32(np.sqrt(gamma / np.log(2.0)))
    for f in range(width):
        for t in range(n):
            scaled[f, t] = scale * features[columns[f], t] if f < len(columns) else _ZERO
    for t in range(n):
        soft_scores[t] = 1
    duals, biases = np.empty((folds, classes, n), np.float32), np.empty((folds, classes, classes), np.float32)
    room = np.empty((width + 7) * most + max(min(most * most, CACHE_FLOATS), 2 * most), np.float32)
    slots, members, member_folds, ring = (
        np.empty(most, np.int64),
        np.empty(most, np.int64),
        np.empty(most, np.int64),
        np.empty(most + 1, np.int64),
    )
    score, steepness = 1.0, max(n / 150, 1.0)
    for a in range(classes):
        for b in range(a + 1, classes):
            first = starts[a + 1] - starts[a]
            count = first + starts[b + 1] - starts[b]
            m = -(-count // _LANES) * _LANES
            sheet = room[: min(len(room) // m, width + 7 + m) * m].reshape((-1, m))
            points, state, signs, cache = sheet[:width], sheet[width : width + 6], sheet[width + 6], sheet[width + 7 :]
            owners = ring[: len(cache) + 1]
            for t in range(m):
                members[t] = starts[a] + t if t < first else starts[b] + t - first if t < count else 0
                signs[t], member_folds[t] = 1 if t < first else -1 if t < count else 0, fold_of[members[t]]
                slots[t], ring[t] = -1, -1
            owners[-1] = 0
            for f in range(width):
                for t in range(m):
                    points[f, t] = scaled[f, members[t]]
            for fold in range(folds):
                bias = biases[fold, a, b] = _train(points, signs, member_folds, fold, c, state, cache, slots, owners)
                for t in range(count):
                    member = members[t]
                    duals[fold, b if t < first else a, member] = state[0, t]
                    if member_folds[t] == fold:
                        margin = signs[t] * (signs[t] - state[1, t] + bias)
                        soft = min(max(0.5 + steepness * margin, 0.0), soft_scores[member])
                        score -= (soft_scores[member] - soft) / n
                        soft_scores[member] = soft
            if score < floor:
                return score
    row, votes = np.empty(n, np.float32), np.empty(classes, np.int64)
    for k in range(classes):
        for t in range(starts[k], starts[k + 1]):
            predicted[t] = k
            if soft_scores[t] <= 0.5:  # an exposure that wins all its pairs needs no count of votes
                _kernel_row(scaled, t, row)
                predicted[t] = _vote(row, starts, duals[fold_of[t]], biases[fold_of[t]], votes)
    return score
