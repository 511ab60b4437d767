"""Accumulates the normal equations block by block, so that memory does not grow with samples times terms."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.blas import BLAS_THREADS, one_blas_thread
from calibration.errors import InputError
from calibration.volterra.basis import Basis
from calibration.volterra.regression import Axes, Equations, Sums
from calibration.volterra.series import Structure

_MIN_BLOCK = 1024
_AXIS_SAMPLES = 4000
_TERM_VALUES = 2**19
_WORKERS = min(4, BLAS_THREADS)


def samples_needed(terms: int) -> int:
    return 2 * terms + 10


def check_enough(samples: int, terms: int) -> None:
    if samples < samples_needed(terms):
        raise InputError(
            f"too few samples: {terms:,} terms need at least {samples_needed(terms):,} to fit on, and {samples:,} are "
            "left after gaps, memory, dead time and the held-out stretch. Record for longer, or lower the order or "
            "the memory."
        )


def subsample(steps: Ints, most: int) -> Ints:
    """At most `most` of the steps. They are drawn, not strided, as a stride can fall in step with a periodic input."""
    if len(steps) <= most:
        return steps
    return steps[np.sort(np.random.default_rng(0).choice(len(steps), most, replace=False))]


def states_at(basis: Basis, inputs: Floats, steps: Ints) -> Floats:
    return np.hstack(list(basis.states(inputs, steps)))


@one_blas_thread()
def accumulate(structure: Structure, inputs: Floats, output: Floats, axes: Axes | None = None) -> Equations:
    """Build the normal equations from (steps, inputs) and the output, on an even clock with NaN where missing."""
    basis, steps = structure.basis, _usable_steps(structure, inputs, output)
    check_enough(len(steps), structure.terms(inputs.shape[1]))
    if axes is None:
        states = states_at(basis, inputs, subsample(steps, _AXIS_SAMPLES))
        axes = Axes.principal(states)
        if not axes.is_complete and len(steps) > _AXIS_SAMPLES:  # the sample may have missed a rare pulse
            axes = Axes.principal(np.hstack([states, *map(_extremes, basis.states(inputs, steps))]))
    equations = Equations(axes, structure.order, output[steps + structure.delay])
    longest, start = max(_MIN_BLOCK, _TERM_VALUES // equations.grams.shape[1]), 0

    def measure(states: Floats, first: int, piece: range) -> Sums:
        terms = equations.axes.terms(states[:, piece.start - first : piece.stop - first], structure.order)
        return equations.measure(terms, piece)

    with ThreadPoolExecutor(_WORKERS) as pool:
        for block in basis.states(inputs, steps):
            pieces = equations.pieces(start, start + block.shape[1], longest)
            for sums in pool.map(partial(measure, block, start), pieces):  # in order, so the rounding is repeatable
                equations.add(sums)
            start += block.shape[1]
    return equations


def term_blocks(structure: Structure, inputs: Floats, output: Floats, axes: Axes) -> Iterator[Floats]:
    """The terms at the steps that a fit can use, a few at a time."""
    for block in structure.basis.states(inputs, _usable_steps(structure, inputs, output)):
        for start in range(0, block.shape[1], _MIN_BLOCK):
            yield axes.terms(block[:, start : start + _MIN_BLOCK], structure.order)


def _usable_steps(structure: Structure, inputs: Floats, output: Floats) -> Ints:
    steps = np.flatnonzero(structure.basis.settled(inputs, structure.basis.span))
    steps = steps[(steps + structure.delay >= 0) & (steps + structure.delay < len(output))]
    return steps[np.isfinite(output[steps + structure.delay])]


def _extremes(states: Floats) -> Floats:
    return states[:, np.union1d(states.argmin(axis=1), states.argmax(axis=1))]
