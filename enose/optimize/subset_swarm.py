"""A swarm over subsets: `propose` fills a batch with subsets never seen before, and `accept` takes their scores."""

import numpy as np

from enose.optimize.archive import Archive, offer
from enose.optimize.arrays import Bools, Floats, Words
from enose.optimize.compiled import entry, step
from enose.optimize.genes import add_if_new, cross, flip_marks, load, sort_genes, swap
from enose.optimize.random_numbers import laplace, random_index, uniform
from enose.optimize.refinement import refine, untried_swaps
from enose.optimize.subset_state import Search
from enose.optimize.swarm import CROSS, MOVE, MUTATE, advance

_OVERHANG = 0.2  # the particles' stretches reach this far past each end of the front, since the ends lead the rest
_GUIDANCE = 0.65
_NEARNESS = 0.15  # of the front
_PATIENCE = 6  # repeats in a row
_INDEPENDENT_SHARE = 0.75


@entry
def propose(search: Search) -> int:
    """Fill the first rows of the batch, and return how many: 0 when the search is over."""
    counters = search.counters
    room = counters.budget - counters.spent
    if room == 0:
        return 0
    if counters.spent >= counters.swarm_budget and counters.started == len(search.starts):
        count = refine(search, room)
        if count > 0 or counters.spent - counters.improved_at > counters.swarm_budget:
            return count
    counters.refining = -1
    _next_positions(search)
    count = room if room < len(search.references) else len(search.references)
    for p in range(count):
        _make_unseen_subset(search, p)
    return count


@entry
def accept(search: Search, count: int) -> None:
    """Learn from the scores of the first `count` rows of the batch."""
    counters = search.counters
    if counters.refining < 0:
        _update_bests(search, count)
    counters.spent += count
    if offer(search.archive, search.batch, search.scores, count):
        counters.improved_at = counters.spent


@step
def _next_positions(search: Search) -> None:
    """Give each particle a leader from its own stretch of the front, and one gene to move."""
    swarm, archive, counters = search.swarm, search.archive, search.counters
    particles, size = swarm.positions.shape
    members, starting = archive.members[0], counters.started < len(search.starts)
    for p in range(particles):
        along = (p + uniform(swarm.stream)) / particles * (1 + 2 * _OVERHANG) - _OVERHANG
        search.references[p] = _clamp(int(along * members), members)
        leader, following = (
            archive.subsets[archive.slots[search.references[p]]],
            members > 0 and not search.independent[p],
        )
        for gene in range(size):
            if starting:
                swarm.positions[p, gene] = swarm.leaders[p, gene] = search.starts[counters.started + p, gene]
            else:
                swarm.leaders[p, gene] = leader[gene] if following else swarm.bests[p, gene]
        swarm.moving[p, 0] = random_index(swarm.stream, size)
        swarm.moving[p, 1] = swarm.moving[p, 0] + 1
    if starting:
        counters.started += particles
    else:
        advance(swarm, counters.spent / counters.swarm_budget if counters.spent < counters.swarm_budget else 1.0)


@step
def _make_unseen_subset(search: Search, p: int) -> None:
    """Carry out a particle's action, and make the result a subset that has not been scored."""
    swarm, stream, chosen, keys = search.swarm, search.swarm.stream, search.chosen, search.item_keys
    subset, action = search.batch[p], swarm.actions[p]
    parents = swarm.leaders if action == MOVE else swarm.bests if action == CROSS else swarm.positions
    load(subset, parents[p])
    if action == CROSS:
        cross(subset, swarm.leaders[p], chosen, stream)
    key = flip_marks(subset, chosen, keys)
    if action == MOVE:
        gene = swarm.moving[p, 0]
        item = _clamp(int(abs(swarm.positions[p, gene] + 0.5)), len(chosen))
        if not chosen[item]:
            key ^= swap(subset, gene, item, chosen, keys)
    elif action == MUTATE:
        for gene in range(len(subset)):
            if swarm.mutating[p, gene]:
                item = _draw_item(search.archive, search.references[p], _GUIDANCE, chosen, stream)
                key ^= swap(subset, gene, item, chosen, keys)
    if not add_if_new(search.seen, key):
        _replace_repeat(search, p, key)
    sort_genes(subset)
    for gene in range(len(subset)):
        chosen[subset[gene]] = False
        swarm.positions[p, gene] = subset[gene]


@step
def _replace_repeat(search: Search, p: int, key: int) -> None:
    """Try a neighbour of the repeat, then the leader's untried swaps, then neighbours of the particle's own best.

    If those are all repeats too, the neighbourhood is exhausted. The particle forgets its best, walks at random to
    an unseen subset and, more often than not, goes on from there with no leader, so it may find another basin.
    """
    swarm, stream, chosen, keys = search.swarm, search.swarm.stream, search.chosen, search.item_keys
    subset, tries = search.batch[p], 0
    while True:
        wandering = tries >= _PATIENCE
        gene = random_index(stream, len(subset))
        item = _draw_item(search.archive, search.references[p], 0.0 if wandering else _GUIDANCE, chosen, stream)
        fresh = add_if_new(search.seen, key ^ keys[subset[gene]] ^ keys[item])
        if fresh or wandering:
            key ^= swap(subset, gene, item, chosen, keys)
        if fresh:
            break
        if tries == 0 and swarm.best_costs[p] < np.inf and not search.independent[p]:
            flip_marks(subset, chosen, keys)
            if untried_swaps(search, search.references[p], p, p + 1):
                return
            load(subset, swarm.bests[p])
            key = flip_marks(subset, chosen, keys)
        tries += 1
    if wandering:
        search.best_scores[p, 0] = np.inf
        search.independent[p] = uniform(stream) < _INDEPENDENT_SHARE


@step
def _draw_item(archive: Archive, reference: int, guidance: float, chosen: Bools, stream: Words) -> int:
    """Draw an item that is not in the subset.

    With probability `guidance` it comes from the front near the particle's reference or, lacking a front, leans
    towards the promising items. Otherwise the draw is uniform.
    """
    members = archive.members[0]
    while True:
        if uniform(stream) >= guidance:
            item = random_index(stream, len(chosen))
        elif members > 1:
            near = _clamp(int(abs(reference + 0.5 + (1 + _NEARNESS * members) * laplace(stream))), members)
            item = archive.subsets[archive.slots[near], random_index(stream, archive.subsets.shape[1])]
        else:
            item = int(uniform(stream) * uniform(stream) * len(chosen))
        if not chosen[item]:
            return item


@step
def _update_bests(search: Search, count: int) -> None:
    """Update the personal bests. The cost is the Chebyshev distance behind the reference, in units of the front."""
    swarm, archive = search.swarm, search.archive
    last = archive.members[0] - 1
    first_span = archive.first[last] - archive.first[0] if last > 0 else 1.0
    second_span = archive.second[0] - archive.second[last] if last > 0 else 1.0
    for p in range(count):
        reference = search.references[p]
        first, second = (archive.first[reference], archive.second[reference]) if last >= 0 else (0.0, 0.0)
        cost = _chebyshev_distance(search.scores[p], first, first_span, second, second_span)
        best_cost = _chebyshev_distance(search.best_scores[p], first, first_span, second, second_span)
        if cost <= best_cost:
            best_cost = cost
            search.best_scores[p, 0], search.best_scores[p, 1] = search.scores[p, 0], search.scores[p, 1]
            for gene in range(swarm.bests.shape[1]):
                swarm.bests[p, gene] = swarm.positions[p, gene]
        swarm.costs[p], swarm.best_costs[p] = cost, best_cost


@step
def _chebyshev_distance(score: Floats, first: float, first_span: float, second: float, second_span: float) -> float:
    on_first, on_second = (score[0] - first) / first_span, (score[1] - second) / second_span
    return on_first if on_first > on_second else on_second


@step
def _clamp(index: int, length: int) -> int:
    return 0 if index <= 0 or length == 0 else index if index < length else length - 1
