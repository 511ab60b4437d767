"""What the C of the classifier and of the regressor share: the scaler, and how vectors are stored."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from calibration.arrays import Floats, Ints
from enose.errors import InputError
from enose.export.boards import AVR_ARRAY_BYTES
from enose.export.contract import Module, Table
from enose.export.literals import Symbol
from enose.export.readings import in_single_precision
from enose.model.decision.scaling import Scaler

MAX_FEATURES = 4096
BLOCK_BYTES = 16
"""Of an `enose_block`."""
IN_16_BITS = "its vectors are rounded to 16 bits"


def scaler_module(scaler: Scaler) -> Module:
    if (width := len(scaler.mean)) > MAX_FEATURES:
        raise InputError(
            f"the model has {width:,} features; the limit for export is {MAX_FEATURES:,}. "
            "`enose select` chooses fewer sensors."
        )
    sources = Table("int16_t", "enose_sources", ("FEATURES", "SOURCES"), scaler.sources)
    return Module(
        title="The scaler.",
        files=("enose_kernel.h",),
        sizes={"FEATURES": width, "SOURCES": len(scaler.weights[0])},
        constants={"DENSE": int(not scaler.sources)},
        tables=[
            Table("float", "enose_mean", ("FEATURES",), scaler.mean),
            Table("float", "enose_weights", ("FEATURES", "SOURCES"), scaler.weights),
            *([sources] if scaler.sources else []),
        ],
        stack=[(8, "FEATURES")],
    )


def step_of(values: ArrayLike) -> float:
    """The least power of 2 whose 16-bit multiples span these values."""
    return 2.0 ** math.ceil(math.log2(max(np.abs(values).max(), 1e-20) / (2**15 - 1)))


def in_16_bits(rows: Sequence[Sequence[float]]) -> tuple[tuple[float, ...], ...]:
    """The numbers rounded so that `blocks_module` keeps them exactly in 16 bits."""
    step = step_of(values := np.array(rows))
    return tuple(map(tuple, (np.rint(values / step) * step).tolist()))


def blocks_module(vectors: Floats, coefficients: Floats, labels: Ints, terms: Floats | None = None) -> Module:
    """Return the vectors in runs of one class and one kind, each small enough for an AVR's arrays; see `enose_block`.

    Each has its coefficients beside it, in 16 bits if that loses nothing. Only a classifier has `terms` and landmarks.
    """
    steps, supporting = (step_of(vectors), step_of(coefficients)), coefficients.any(axis=1) | (terms is None)
    whole = np.hstack([vectors / steps[0], coefficients / steps[1]])
    short = not (whole % 1).any()
    table, ctype = (whole.astype(int), "int16_t") if short else (np.hstack([vectors, coefficients]), "float")
    tables, blocks = list[Table](), list[tuple[object, ...]]()
    for label, (supports, width) in product(np.unique(labels), ((True, table.shape[1]), (False, vectors.shape[1]))):
        rows, most = np.flatnonzero((labels == label) & (supporting == supports)), AVR_ARRAY_BYTES // (4 * width)
        for start in range(0, len(rows), most):
            run, n = rows[start : start + most], len(blocks)
            tables.append(Table(ctype, f"rows_{n}", (len(run) * width,), table[run, :width].ravel()))
            tables += [] if terms is None else [Table("float", f"terms_{n}", (len(run),), terms[run])]
            blocks.append(
                (Symbol(f"rows_{n}"), Symbol("NULL" if terms is None else f"terms_{n}"), len(run), label, supports)
            )
    tables.append(Table("enose_block", "enose_blocks", ("BLOCKS",), blocks, BLOCK_BYTES))
    constants = {"16_BITS": int(short), "VECTOR_STEP": steps[0], "COEFFICIENT_STEP": steps[1]}
    return Module(title="Support vectors.", sizes={"BLOCKS": len(blocks)}, constants=constants, tables=tables)


def blocks_stand_in(vectors: int, numbers: int, blocks: int) -> Module:
    """Return a module as large as that of so many vectors can be, each with so many numbers of 16 bits."""
    rows = Table("int16_t", "rows", (vectors, numbers), ())
    return Module(title="", tables=[rows, Table("enose_block", "enose_blocks", (blocks,), (), BLOCK_BYTES)])


def cases_near(scaler: Scaler, z: Floats) -> Floats:
    """Features for the self-test: those that scale to `z`, and then an outlier."""
    mean = np.array(scaler.mean)
    z = np.vstack([z, z[0] + np.resize([3.0, -3.0], len(mean))])
    try:
        return in_single_precision(mean + np.linalg.solve(scaler(mean + np.eye(len(mean))).T, z.T).T)
    except np.linalg.LinAlgError:
        raise InputError("the model's scaler is damaged: it loses a feature. Train the model again.") from None
