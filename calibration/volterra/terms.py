"""The terms of a symmetric Volterra series, in the kernel vector's order.

Over states x0, x1, ... the terms are 1; then x0, x1, ...; then x0 x0, x0 x1, ..., x1 x1, ...; then the triples. Each
product appears once, so the coefficient of x0 x1 is twice that entry of the symmetric kernel. `coefficients` always
means the offset followed by the kernel vector.
"""

import math
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from calibration.arrays import Floats, Ints

MAX_ORDER = 3
MAX_TERMS = 2000
_MIN_TERMS_FOR_SYMMETRY = 150


def term_count(states: int, order: int) -> int:
    """The length of the kernel vector, which leaves out the offset."""
    return math.comb(states + order, order) - 1


@lru_cache(maxsize=64)
def factors(states: int, order: int) -> Ints:
    """Each term as `order` ascending indices into (1, x0, x1, ...)."""
    return np.array(list(combinations_with_replacement(range(states + 1), order)), dtype=np.int64)


def design(states: Floats, order: int) -> Floats:
    """The terms (rows) at each sample (columns), from states laid out the same way."""
    count = len(states)
    terms = np.empty((term_count(count, order) + 1, states.shape[1]))
    terms[0] = 1.0
    terms[1 : count + 1] = states
    end = count + 1
    for degree in range(1, order):
        lower = terms[:end]
        for first, state in enumerate(states):
            # The terms of one degree that use no state before `first` are the last of that degree.
            width = math.comb(count - first + degree - 1, degree)
            np.multiply(lower[-width:], state, out=terms[end : end + width])
            end += width
    return terms


def gram_matrix(terms: Floats, states: int, order: int) -> Floats:
    """`terms @ terms.T`, in which most sums repeat: (x0 x2)(x1 x3) is (x0 x1)(x2 x3). Only the ascending are taken."""
    if order == 1 or len(terms) < _MIN_TERMS_FOR_SYMMETRY:
        return terms @ terms.T
    bands, sources = _shared_sums(states, order)
    sums = np.empty((len(terms), len(terms)))
    for rows, first in bands:
        sums[rows, first:] = terms[rows] @ terms[first:].T
    return sums.take(sources)


@lru_cache(maxsize=16)
def _shared_sums(states: int, order: int) -> tuple[list[tuple[Ints, int]], Ints]:
    """Bands of terms, each with the first term that can follow it in ascending order; and where each sum then is."""
    indices, width = factors(states, order), max(1, states // 5)
    bands = [
        (np.flatnonzero(indices[:, -1] // width == low // width), int(np.searchsorted(indices[:, 0], low)))
        for low in range(0, states + 1, width)
    ]
    term_at = np.zeros((states + 1,) * order, np.int64)
    term_at[tuple(indices.T)] = np.arange(len(indices))
    sources = np.empty((len(indices), len(indices)), np.int64)
    for row, own in zip(sources, indices, strict=True):
        both = np.sort(np.hstack([indices, np.broadcast_to(own, indices.shape)])).T
        row[:] = term_at[tuple(both[:order])] * len(indices) + term_at[tuple(both[order:])]
    return bands, sources


def to_tensor(coefficients: Floats, states: int, order: int) -> Floats:
    """The polynomial as an upper-triangular tensor over (1, x0, x1, ...)."""
    tensor = np.zeros((states + 1,) * order)
    tensor[tuple(factors(states, order).T)] = coefficients
    return tensor


def evaluate(tensor: Floats, states: Floats) -> Floats:
    """The polynomial at each sample, without forming its terms."""
    extended = np.vstack([np.ones(states.shape[1]), states])
    values = tensor @ extended
    while values.ndim > 1:
        values = np.einsum("...it,it->...t", values, extended)
    return values


def substitute(coefficients: Floats, order: int, matrix: Floats, centre: Floats) -> Floats:
    """Rewrite a polynomial in z = matrix (x - centre) as one in x."""
    old, new = matrix.shape
    affine = np.block([[np.ones((1, 1)), np.zeros((1, new))], [-(matrix @ centre)[:, None], matrix]])
    tensor = to_tensor(coefficients, old, order)
    for _ in range(order):
        tensor = np.tensordot(tensor, affine, axes=(0, 0))
    ascending = np.sort(np.indices(tensor.shape).reshape(order, -1), axis=0)
    folded = np.bincount(np.ravel_multi_index(tuple(ascending), tensor.shape), tensor.ravel())
    return folded.reshape(tensor.shape)[tuple(factors(new, order).T)]
