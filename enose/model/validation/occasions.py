"""Whether held-out exposures come from other occasions than the training ones. If not, an accuracy is a ceiling."""

import re
from dataclasses import replace

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import DAY_S, Dataset
from calibration.diagnosis.design import MERE_FILES, of_one_day
from calibration.wording import listed, plural
from enose.model.decision.scaling import Scaler
from enose.model.validation.splits import groups_per_class, thin

ADVICE = (
    "For a real estimate, record every label on each of several days, in shuffled order. "
    "`enose record` notes the day; for other files, give it as the group."
)
COPY_RATIO, COPY_RANK = 0.1, 5
"""A near copy lies within this share of the distance to the fifth nearest exposure of another group."""
MAX_COPIED_SHARE = 0.25
_TIMES = re.compile(r"(^|[^a-z])(day|date|week|month|session|visit|batch|d(?=\d))|^[\d\W_]+$", re.IGNORECASE)


def grouped_by_date(dataset: Dataset) -> Dataset:
    """Give ungrouped exposures their dates as groups, if every label was recorded on several."""
    if any(e.group is not None for e in dataset.exposures) or (times_s := _unix_times(dataset)) is None:
        return dataset
    days, labels = (times_s // DAY_S).astype(np.int64), dataset.encode_labels()[1]
    if groups_per_class(labels, days - days.min()).min() < 2:
        return dataset
    names = days.astype("datetime64[D]").astype(str).tolist()
    exposures = tuple(replace(e, group=name) for e, name in zip(dataset.exposures, names, strict=True))
    return replace(dataset, exposures=exposures, group_name="day")


def ceiling_reason(dataset: Dataset, labels: Ints, groups: Ints, table: Floats) -> str | None:
    """Return why nothing shows that the groups are separate occasions, and what to record; None for sound data."""
    noun, times = dataset.group_name, _times(dataset)
    early = [] if times is None else _recorded_first(times, labels)
    if dataset.exposures[0].group is None:
        why = "the exposures are all from one day, or nothing says which day each is from"
    elif dataset.stretches:
        why = "test and training come from the same recordings"
    elif of_one_day(dataset) and (early or noun in MERE_FILES):
        # Often only the date is known, and each file's clock starts anew, so no order within the day is claimed.
        why = "the exposures are all from one day"
    elif early:
        names = [repr(name) for k, name in enumerate(dataset.encode_labels()[0]) if k in early]
        why = f"{listed(names, 3)} came before all other labels, so drift can pass for smell"
    elif times is None and noun in MERE_FILES and groups_per_class(groups, labels).max() == 1:
        why = f"each label has its own {plural(noun)}, and nothing says when they were made"
    elif (share := _copied_share(table, labels, groups)) > MAX_COPIED_SHARE:
        why = f"{share:.0%} of the exposures have a near copy in another {noun}"
    else:
        return None
    return ceiling_line(why)


def ceiling_line(why: str, advice: str = ADVICE) -> str:
    """Return the one line that explains a ceiling."""
    return f"The accuracy is only an upper bound: {why}. {advice}"


def _unix_times(dataset: Dataset) -> Floats | None:
    times_s = np.array([e.unix_s for e in dataset.exposures], dtype=float)
    return times_s if np.isfinite(times_s).all() else None


def _times(dataset: Dataset) -> Floats | None:
    """Each exposure's place in time: from its date, or from its group if those are numbered days or sessions."""
    if (times_s := _unix_times(dataset)) is not None:
        return times_s
    names = sorted({str(e.group) for e in dataset.exposures})
    numbered = len({re.sub(r"\d+", "0", name) for name in names}) == 1
    if not (
        numbered and (_TIMES.search(dataset.group_name) or (dataset.group_name == "group" and _TIMES.search(names[0])))
    ):
        return None
    order = sorted(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    place = {name: k for k, name in enumerate(order)}
    return np.array([place[str(e.group)] for e in dataset.exposures], dtype=float)


def _recorded_first(times: Floats, labels: Ints) -> list[int]:
    """The labels that had ended by the time that the others began; none if the labels' periods all overlap."""
    first, last = np.full(labels.max() + 1, np.inf), np.full(labels.max() + 1, -np.inf)
    np.minimum.at(first, labels, times)
    np.maximum.at(last, labels, times)
    order = np.lexsort((last, first))
    ended, began = np.maximum.accumulate(last[order])[:-1], first[order][1:]
    cuts = np.flatnonzero((ended <= began) & (began > first.min()) & (ended < last.max()))
    return order[: cuts[0] + 1].tolist() if len(cuts) else []


def _copied_share(table: Floats, labels: Ints, groups: Ints) -> float:
    """The share of a sample of the exposures that have a near copy in another group."""
    x = table.reshape(len(table), -1)
    z, rows = Scaler.fit(x)(x), thin(labels, groups, 100, 0)
    sizes = (z * z).sum(axis=1)
    squares = np.where(groups[rows, None] == groups, np.inf, sizes[rows, None] + sizes - 2 * z[rows] @ z.T)
    if len(z) < COPY_RANK or z.shape[1] < 3:  # in fewer dimensions, chance makes near copies
        return 0.0
    nearest, usual = np.partition(squares, (0, COPY_RANK - 1), axis=1)[:, [0, COPY_RANK - 1]].T
    return float(np.mean((nearest < COPY_RATIO**2 * usual) & (usual < np.inf)))
