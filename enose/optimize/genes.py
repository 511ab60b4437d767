"""Operations on one subset, held as an array of genes that each name an item.

`chosen` has a mark for each item. `item_keys` has a random number for each, and a subset's key is their exclusive-or.
"""

from enose.optimize.arrays import Bools, Floats, Ints, Words
from enose.optimize.compiled import step
from enose.optimize.random_numbers import uniform


@step
def load(subset: Ints, position: Floats) -> None:
    for gene in range(len(subset)):
        subset[gene] = int(position[gene])


@step
def sort_genes(subset: Ints) -> None:
    """Insertion sort, since subsets come nearly in order."""
    for gene in range(1, len(subset)):
        item, at = subset[gene], gene
        while at > 0 and subset[at - 1] > item:
            subset[at] = subset[at - 1]
            at -= 1
        subset[at] = item


@step
def flip_marks(subset: Ints, chosen: Bools, item_keys: Ints) -> int:
    """Mark a subset's items, or clear their marks again. Returns its key."""
    key = 0
    for gene in range(len(subset)):
        chosen[subset[gene]] ^= True
        key ^= item_keys[subset[gene]]
    return key


@step
def swap(subset: Ints, gene: int, item: int, chosen: Bools, item_keys: Ints) -> int:
    """Put `item` in place of a gene of a marked subset. Returns the change to its key."""
    leaving, subset[gene] = subset[gene], item
    chosen[leaving], chosen[item] = False, True
    return item_keys[leaving] ^ item_keys[item]


@step
def cross(subset: Ints, mate: Floats, chosen: Bools, stream: Words) -> None:
    """Keep the items that both parents have. Pair off the others in order, and take one of each pair."""
    for gene in range(len(subset)):  # what both have is flipped twice
        chosen[subset[gene]] ^= True
        chosen[int(mate[gene])] ^= True
    partner = 0
    for gene in range(len(subset)):
        if chosen[subset[gene]]:
            while not chosen[int(mate[partner])]:
                partner += 1
            chosen[subset[gene]] = chosen[int(mate[partner])] = False
            if uniform(stream) < 0.5:
                subset[gene] = int(mate[partner])


@step
def add_if_new(seen: Ints, key: int) -> bool:
    """Enter `key` in the hash table `seen`. Returns whether it is new."""
    mask = len(seen) - 1
    place = key & mask
    while seen[place] != 0:
        if seen[place] == key:
            return False
        place = (place + 1) & mask
    seen[place] = key
    return True
