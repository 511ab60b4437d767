"""The Pareto archive: the subsets that no other scored subset beats on both objectives."""

from typing import NamedTuple

import numpy as np

from enose.optimize.arrays import Floats, Ints
from enose.optimize.compiled import entry, step
from enose.optimize.genes import sort_genes

MAX_FRONT = 10_000


class Archive(NamedTuple):
    """Members stand in order of rising first objective, and so of falling second objective."""

    first: Floats
    second: Floats
    slots: Ints
    """Each member's row in `subsets`, then the free rows. An insertion moves these, not whole subsets."""
    subsets: Ints
    swaps_tried: Ints
    """For each row, how far refinement has come."""
    members: Ints
    """How many there are. Like the next, it is one number, in an array so that kernels can change it."""
    overflow: Ints
    """How many subsets belonged in the archive but found it full."""


def new_archive(size: int, evaluations: int) -> Archive:
    capacity = min(evaluations, MAX_FRONT)
    return Archive(
        first=np.empty(capacity),
        second=np.empty(capacity),
        slots=np.arange(capacity, dtype=np.int64),
        subsets=np.empty((capacity, size), np.int64),
        swaps_tried=np.empty(capacity, np.int64),
        members=np.zeros(1, np.int64),
        overflow=np.zeros(1, np.int64),
    )


@entry
def offer(archive: Archive, batch: Ints, scores: Floats, count: int) -> bool:
    """Admit those of the first `count` subsets that are feasible and unbeaten. Returns whether there were any."""
    changed = False
    for row in range(count):
        first, second = scores[row, 0], scores[row, 1]
        feasible = first < np.inf and second < np.inf
        if feasible and not is_beaten(archive.first, archive.second, archive.members[0], first, second):
            admit(archive, batch[row], first, second)
            changed = True
    return changed


@step
def is_beaten(firsts: Floats, seconds: Floats, members: int, first: float, second: float) -> bool:
    """Whether a member is at least as good on both objectives."""
    if members == 0 or first < firsts[0]:
        return False
    place = 0
    while members > 1:  # in this form, bisection compiles to code without branches
        half = members >> 1
        place += half * (firsts[place + half] <= first)
        members -= half
    return seconds[place] <= second


@step
def admit(archive: Archive, subset: Ints, first: float, second: float) -> None:
    """Add a subset that no member beats, and drop the members that it beats."""
    members = archive.members[0]
    place = 0
    while place < members and archive.first[place] < first:
        place += 1
    end = place
    while end < members and archive.second[end] >= second:
        end += 1
    if end == place:
        if members == len(archive.slots):
            archive.overflow[0] += 1
            return
        free = archive.slots[members]
        for at in range(members, place, -1):
            archive.first[at], archive.second[at] = archive.first[at - 1], archive.second[at - 1]
            archive.slots[at] = archive.slots[at - 1]
        archive.slots[place] = free
    gap = end - place - 1
    if gap > 0:
        for at in range(place + 1, members - gap):
            archive.first[at], archive.second[at] = archive.first[at + gap], archive.second[at + gap]
            archive.slots[at], archive.slots[at + gap] = archive.slots[at + gap], archive.slots[at]
    archive.members[0] = members - gap
    archive.first[place], archive.second[place] = first, second
    slot = archive.slots[place]
    archive.swaps_tried[slot] = 0
    for gene in range(len(subset)):
        archive.subsets[slot, gene] = subset[gene]
    sort_genes(archive.subsets[slot])
