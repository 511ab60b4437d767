"""The two entropy objectives, compiled, and the drivers that search on them."""

import math
from typing import NamedTuple

from calibration.arrays import Floats, Ints
from enose.optimize.archive import Archive, admit, is_beaten
from enose.optimize.compiled import ZERO, entry, step
from enose.optimize.subset_state import Search
from enose.optimize.subset_swarm import accept, propose

_SMALLEST_PRODUCT = 1e-280
_GRID = 1024.0  # adding and subtracting it rounds to 2^-42


class Terms(NamedTuple):
    """What each sensor adds to a subset's sums: s for every gas, then s ln s for every gas, then its own entropy."""

    by_sensor: Floats
    sums: Floats
    """Row d sums the required sensors and the first d genes of the subset that was last scored."""
    size: int
    """The number of sensors in a subset, with the required."""
    log_size: float
    selectivity_only: bool


@step
def _objectives(terms: Terms, subset: Ints, changed: int) -> tuple[float, float]:
    """Both entropies of a subset that differs from the last one only from gene `changed` on."""
    sums, by_sensor, last = terms.sums, terms.by_sensor, len(subset) - 1
    for gene in range(changed, last):
        before, added, after = sums[gene], by_sensor[subset[gene]], sums[gene + 1]
        for column in range(len(after)):
            after[column] = before[column] + added[column]
    before, added = sums[last], by_sensor[subset[last]]
    gases = len(added) // 2
    sensor_entropy = _rounded((before[2 * gases] + added[2 * gases]) / terms.size)
    if terms.selectivity_only:
        return sensor_entropy, 0.0
    return sensor_entropy, _rounded(_row_entropies(before, added, terms.log_size) / (gases * terms.log_size))


@step
def _row_entropies(before: Floats, added: Floats, log_size: float) -> float:
    """The sum over gases of H = ln T - U / T, with T = sum s and U = sum s ln s.

    Over the common denominator, the product of the Ts, that takes one logarithm and one division. No T is above 1, so
    the product only falls, and is sound if it ends clear of underflow.
    """
    gases = len(added) >> 1
    product, numerator = 1.0, 0.0
    for gas in range(gases):
        total = before[gas] + added[gas]
        numerator = numerator * total + (before[gases + gas] + added[gases + gas]) * product
        product *= total
    if product > _SMALLEST_PRODUCT:
        return math.log(product) - numerator / product
    entropy = 0.0
    for gas in range(gases):
        total = before[gas] + added[gas]
        entropy += math.log(total) - (before[gases + gas] + added[gases + gas]) / total if total > 0 else log_size
    return entropy


@step
def _rounded(entropy: float) -> float:
    """Without its rounding errors, which would pass for trade-offs between subsets that tie."""
    return abs((entropy + _GRID) - _GRID) if entropy < 1 else 1.0


@entry
def run_swarm(search: Search, terms: Terms, pause_at: int) -> bool:
    """Search until `pause_at` subsets have been scored. Returns whether there is more to do."""
    batch = search.batch
    while search.counters.spent < pause_at:
        count = propose(search)
        if count == 0:
            return False
        for row in range(count):
            changed = ZERO
            while row > 0 and changed < batch.shape[1] and batch[row, changed] == batch[row - 1, changed]:
                changed += 1
            search.scores[row, 0], search.scores[row, 1] = _objectives(terms, batch[row], changed)
        accept(search, count)
    return True


@entry
def run_enumeration(archive: Archive, terms: Terms, subset: Ints, count: int) -> None:
    """Score `count` subsets in dictionary order from `subset`, and leave the next one in its place."""
    size, spare = len(subset), len(terms.by_sensor) - len(subset)
    changed = ZERO
    for _ in range(count):
        first, second = _objectives(terms, subset, changed)
        if not is_beaten(archive.first, archive.second, archive.members[0], first, second):
            admit(archive, subset, first, second)
        changed = size - 1
        while changed >= 0 and subset[changed] == spare + changed:
            changed -= 1
        if changed < 0:
            return
        subset[changed] += 1
        for gene in range(changed + 1, size):
            subset[gene] = subset[gene - 1] + 1
