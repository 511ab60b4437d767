from dataclasses import replace

import numpy as np
import pytest

from enose.model.learning.training import train
from enose.model.validation.study import Study
from tests.model.noses import table

DAY_S = 86_400
ROWS = np.arange(60)


def data(labels, groups, noun="group", days=None, values=None):
    values = np.random.default_rng(0).normal(100, 5, (60, 4)) + 30 * labels[:, None] if values is None else values
    made = table(values, labels, ROWS if groups is None else groups)
    exposures = tuple(
        replace(
            e,
            group=None if groups is None else e.group,
            recording=replace(e.recording, epoch_s=None if days is None else 1.7e9 + DAY_S * float(days[row])),
        )
        for row, e in enumerate(made.exposures)
    )
    return replace(made, exposures=exposures, group_name=noun)


def named(template, numbers):
    return [template.format(number) for number in numbers]


@pytest.mark.parametrize(
    ("dataset", "reason"),
    [
        (data(ROWS % 2, None), "nothing says which"),
        (data(ROWS // 30, None, days=ROWS // 30), "nothing says which"),
        (replace(data(ROWS % 2, ROWS // 12), stretches=True), "the same recordings"),
        (data(ROWS // 30, named("day{}", ROWS // 5)), "'0' came before"),
        (data(ROWS // 30, named("{}", ROWS // 5), "session"), "'0' came before"),
        (data(ROWS // 30, named("bottle {}", ROWS // 5), days=ROWS // 5), "'0' came before"),
        (data(ROWS % 2 + 2 * (ROWS // 30), named("2024-03-{:02}", 1 + ROWS // 10)), "'0', '1' came before"),
        (data(ROWS // 5 % 2, named("{}.csv", ROWS // 5), "file"), "its own files"),
        (data(ROWS % 2, ROWS // 6, "recording", days=ROWS * 0), "all from one day."),
        (data(ROWS % 2, ROWS // 6, "bottle", days=ROWS % 2 / 1e4), "all from one day."),
        (
            data(
                ROWS // 2 % 2,
                ROWS % 5,
                values=np.random.default_rng(0).normal(100, 5, (30, 4)).repeat(2, 0) + ROWS[:, None] / 1e3,
            ),
            "near copy",
        ),
    ],
)
def test_with_no_sign_of_separate_occasions_there_is_a_reason_for_a_ceiling(dataset, reason):
    assert reason in Study.of(dataset).ceiling_reason


@pytest.mark.parametrize(
    "dataset",
    [
        data(ROWS % 2, named("day{}", ROWS // 12)),
        data(ROWS // 5 % 2, named("day{}", ROWS // 5)),
        data(ROWS // 30, named("bottle {}", ROWS // 5)),
        data(ROWS // 5 % 2, named("{}.csv", ROWS // 5), "file", days=ROWS // 5),
        data(ROWS % 2, None, days=ROWS // 12),
        data(ROWS % 2, ROWS // 6, "bottle", days=ROWS * 0),
    ],
)
def test_labels_that_share_or_alternate_occasions_are_sound(dataset):
    study = Study.of(dataset)
    assert study.ceiling_reason is None and study.split != "exposure"


def test_a_ceiling_is_printed_as_at_most_and_its_interval_starts_at_chance():
    model = train(data(ROWS % 3, None))
    assert model.held_out.ceiling and model.held_out.accuracy > 0.95
    assert model.held_out.interval[0] == pytest.approx(1 / 3) and model.held_out.describe().startswith("at most")
    assert model.warnings == (model.held_out.ceiling_reason,)
