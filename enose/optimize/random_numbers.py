"""Random numbers for kernels: SplitMix64, with its state in an array that the search owns."""

import numpy as np

from enose.optimize.algorithms import whole_number
from enose.optimize.arrays import Words
from enose.optimize.compiled import step

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SHIFTS = np.uint64(30), np.uint64(27), np.uint64(11)

_QUANTILES = 2048
_LOGARITHMS = -np.log((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
_LAPLACE = np.concatenate([_LOGARITHMS, -_LOGARITHMS])


def new_stream(seed: int) -> Words:
    return np.random.SeedSequence(whole_number("seed", seed, 0)).generate_state(1, np.uint64).astype(np.uint64)


@step
def uniform(stream: Words) -> float:
    """A number in [0, 1)."""
    stream[0] += _INCREMENT
    bits = stream[0]
    bits = (bits ^ (bits >> _SHIFTS[0])) * _MULTIPLIERS[0]
    bits = (bits ^ (bits >> _SHIFTS[1])) * _MULTIPLIERS[1]
    return np.int64(bits >> _SHIFTS[2]) * 2.0**-53


@step
def random_index(stream: Words, limit: int) -> int:
    """A whole number in [0, limit)."""
    return int(uniform(stream) * limit)


@step
def laplace(stream: Words) -> float:
    """+-ln(1/u)."""
    return laplace_and_uniform(stream)[0]


@step
def laplace_and_uniform(stream: Words) -> tuple[float, float]:
    """Both from one draw, and the first from a table: the logarithm would cost more than all the rest of a move."""
    scaled = uniform(stream) * (2 * _QUANTILES)
    return _LAPLACE[np.uint64(int(scaled))], scaled - int(scaled)
