"""Swap refinement: score every subset that differs from a member of the front in one item."""

from enose.optimize.compiled import ZERO, step
from enose.optimize.genes import add_if_new, flip_marks
from enose.optimize.subset_state import Search


@step
def refine(search: Search, room: int) -> int:
    """Fill the batch from the next member whose turn it is. Returns the number of rows: 0 once all are done."""
    members = search.archive.members[0]
    for _ in range(members):
        search.counters.refining = (search.counters.refining + 1) % members
        count = untried_swaps(search, search.counters.refining, ZERO, room)
        if count:
            return count
    return 0


@step
def untried_swaps(search: Search, place: int, start: int, stop: int) -> int:
    """Write a member's next new neighbours to rows `start` to at most `stop` of the batch. Returns how many.

    A turn swaps one gene for each of a block of items. Every gene has a turn with one block before the next block, so
    the promising items come first.
    """
    archive, batch, chosen, keys = search.archive, search.batch, search.chosen, search.item_keys
    size, items, block, slot = batch.shape[1], len(chosen), search.counters.block, archive.slots[place]
    member, row = archive.subsets[slot], start
    if archive.swaps_tried[slot] == search.counters.swaps:
        return 0
    key = flip_marks(member, chosen, keys)
    while row == start and archive.swaps_tried[slot] < search.counters.swaps:
        turn, offset = archive.swaps_tried[slot] // block, archive.swaps_tried[slot] % block
        first_item = turn // size * block
        leaving = (key % size + turn) % size  # or each new member would start on the gene that was just improved
        rest = key ^ keys[member[leaving]]
        for item in range(first_item + offset, first_item + block):
            archive.swaps_tried[slot] += 1
            if item < items and not chosen[item] and add_if_new(search.seen, rest ^ keys[item]):
                # With the newcomer last, an objective can reuse its sums over the other items.
                for gene in range(size - 1):
                    batch[row, gene] = member[gene + (gene >= leaving)]
                batch[row, size - 1] = item
                row += 1
                if row == stop:
                    break
    flip_marks(member, chosen, keys)
    return row - start
