"""What the C of the classifier and of the regressor share: the scaler, and how vectors are stored."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from calibration.arrays import Floats
from enose.errors import InputError
from enose.export.contract import Module, Table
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
    """The numbers rounded so that `stored_rows` keeps them exactly in 16 bits."""
    step = step_of(values := np.array(rows))
    return tuple(map(tuple, (np.rint(values / step) * step).tolist()))


def stored_rows(vectors: Floats, coefficients: Floats) -> tuple[Floats, str, dict[str, object]]:
    """Each vector beside its coefficients, in 16 bits if that loses nothing; their C type; and its constants."""
    steps = step_of(vectors), step_of(coefficients)
    whole = np.hstack([vectors / steps[0], coefficients / steps[1]])
    if (whole % 1).any():
        return np.hstack([vectors, coefficients]), "float", {"16_BITS": 0}
    return whole.astype(int), "int16_t", {"16_BITS": 1, "VECTOR_STEP": steps[0], "COEFFICIENT_STEP": steps[1]}


def cases_near(scaler: Scaler, z: Floats) -> Floats:
    """Features for the self-test: those that scale to `z`, and then an outlier."""
    mean = np.array(scaler.mean)
    z = np.vstack([z, z[0] + np.resize([3.0, -3.0], len(mean))])
    try:
        return in_single_precision(mean + np.linalg.solve(scaler(mean + np.eye(len(mean))).T, z.T).T)
    except np.linalg.LinAlgError:
        raise InputError("the model's scaler is damaged: it loses a feature. Train the model again.") from None
