"""What a folder of recordings still lacks, as far as its manifest shows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from calibration.wording import listed
from enose.io.manifest import Entry

MIN_EXPOSURES = 5
MIN_OCCASIONS = 3
"""With fewer, holding one out leaves a model that has seen no difference between occasions."""
MAX_IMBALANCE = 3
COVERED_FINDINGS = ("one-class", "few-exposures", "imbalance", "no-groups", "label-in-one-group", "unlabelled")
"""The kinds of finding of `inspect_data` that the page shows anyway, and with no need of the heavy libraries."""


class ClassCount(msgspec.Struct, frozen=True):
    label: str
    count: int
    groups: int
    """The days or samples that it was recorded on."""


def count_classes(entries: Sequence[Entry]) -> list[ClassCount]:
    occasions = defaultdict(list)
    for entry in entries:
        if entry.label and not entry.set_aside:
            occasions[entry.label].append(entry.group or entry.day)
    return [ClassCount(label, len(each), len(set(each))) for label, each in sorted(occasions.items())]


def lacking(classes: Sequence[ClassCount]) -> Iterator[str]:
    """Yield a sentence for each thing that should be recorded next."""
    if len(classes) < 2:
        yield "A model needs at least two smells to tell apart. Clean air can be one of them."
    wanted = max(MIN_EXPOSURES, -(-max((each.count for each in classes), default=0) // MAX_IMBALANCE))
    if few := [f"{wanted - each.count} more of {each.label}" for each in classes if each.count < wanted]:
        yield f"Record at least {listed(few)}."
    if rare := [each.label for each in classes if each.groups < MIN_OCCASIONS]:
        which = "every smell" if len(rare) == len(classes) else listed(rare)
        yield (
            f"Record {which} on another day. It takes {MIN_OCCASIONS} days, or separate samples, of each to show "
            "whether a model will still be right tomorrow."
        )
