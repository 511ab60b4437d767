"""The SVM's vectors as the runtime reads them: in runs of one class, each small enough for an AVR's arrays."""

from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats
from enose.export.boards import AVR_ARRAY_BYTES
from enose.model.svm import Svm


class Block(NamedTuple):
    label: int
    supports: bool
    rows: Floats
    """A vector, its product with the discount and, unless it is a landmark, its coefficients."""


def blocks_of(svm: Svm) -> list[Block]:
    vectors, coefficients = np.array(svm.vectors), np.array(svm.coefficients).T
    labels, supporting = np.repeat(np.arange(len(svm.counts)), svm.counts), coefficients.any(axis=1)
    table = np.column_stack([vectors, vectors @ svm.discount, coefficients])
    blocks = []
    for label in range(len(svm.counts)):
        for supports, width in ((True, table.shape[1]), (False, vectors.shape[1] + 1)):
            rows, most = table[(labels == label) & (supporting == supports), :width], AVR_ARRAY_BYTES // (4 * width)
            blocks += [Block(label, supports, rows[start : start + most]) for start in range(0, len(rows), most)]
    return blocks
