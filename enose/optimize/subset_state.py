"""The state of a subset search.

An item is known here by its rank in the order of promise, so that near positions mean similar items.
"""

from typing import Any, NamedTuple

import numpy as np

from enose.optimize.archive import Archive, new_archive
from enose.optimize.arrays import Bools, Floats, Ints
from enose.optimize.swarm import Swarm, new_swarm, particles_for

BATCH = 32
PARTICLES = 20
_MIN_BLOCK = 4
_MIN_BLOCKS = 16  # for each gene, within the budget: a small budget should still reach every gene

_COUNTERS = np.dtype(
    [
        ("budget", np.int64),
        ("swarm_budget", np.int64),  # from here on, refinement comes first and the search may stop early
        ("block", np.int64),  # how many items refinement tries for one gene before it turns to the next
        ("swaps", np.int64),  # how many it tries for each member: every gene with every block
        ("refining", np.int64),  # the member whose swaps fill the batch; -1 while the swarm has it
        ("spent", np.int64),
        ("improved_at", np.int64),  # what had been spent when the archive last changed
        ("started", np.int64),  # how many of the starts have been used
    ]
)


class Search(NamedTuple):
    swarm: Swarm
    archive: Archive
    counters: Any
    """A record of counters, which kernels can change in place."""
    batch: Ints
    scores: Floats
    """The batch's two objectives, for the driver to fill in. With one objective, the second stays 0."""
    best_scores: Floats
    references: Ints
    """The member of the archive that each particle is measured against and, unless it is independent, follows."""
    independent: Bools
    """The particles that follow their own best, not a leader from the archive."""
    starts: Ints
    seen: Ints
    item_keys: Ints
    chosen: Bools


def new_search(
    algorithm: str, items: int, size: int, budget: int, swarm_budget: int, seed: int, starts: Ints
) -> Search:
    """`budget` may not exceed the number of subsets."""
    particles = particles_for(swarm_budget, PARTICLES)
    block = min(max(budget // (_MIN_BLOCKS * size), _MIN_BLOCK), BATCH)
    generator = np.random.default_rng(seed)
    # Squaring leans the random starts towards the promising items. They fill whole rounds.
    draws = np.sort(generator.random((particles + -len(starts) % particles, size)) ** 2)
    random_starts = (draws * (items - size + 1)).astype(np.int64) + np.arange(size)
    return Search(
        swarm=new_swarm(algorithm, particles, np.zeros(size), np.full(size, items - 1.0), seed),
        archive=new_archive(size, budget),
        counters=np.rec.array([(budget, swarm_budget, block, size * (items + -items % block), -1, 0, 0, 0)], _COUNTERS)[
            0
        ],
        batch=np.zeros((BATCH, size), np.int64),
        scores=np.zeros((BATCH, 2)),
        best_scores=np.full((particles, 2), np.inf),
        references=np.zeros(particles, np.int64),
        independent=np.zeros(particles, np.bool_),
        starts=np.concatenate([starts, random_starts]),
        seen=np.zeros(1 << (2 * budget).bit_length(), np.int64),
        item_keys=generator.integers(1, 2**63, items, np.int64),
        chosen=np.zeros(items, np.bool_),
    )
