"""Python and C give the same states and decisions."""

from itertools import pairwise
from typing import get_args

import numpy as np
import pytest
from msgspec.structs import replace

from calibration.data.channels import Channel, Circuit
from calibration.features.summaries import FEATURES
from enose.export.programs import program_of
from enose.io.profile import Profile
from enose.model.decision.repair import score_repaired
from enose.model.live.settings import OTHER
from enose.model.live.status import State
from enose.simulate.nose import Puff
from tests.export import models
from tests.export.following import follow_alike
from tests.export.machines import ATTENTION, MARK_CLEAN_AIR, REHEAT, ROWS, CortexM, Host, Uno

TIE = 1e-4
"""Labels may differ only where a duel is this near 0, and `recognised` only where novelty is this near 1."""


def classifier_of(model):
    return model if model.recipe.tabular else model.live_parts[2]


def decide_alike(machine, rows):
    """Returns the number of rows on which the two differ, each of which is checked to be a tie."""
    classifier, labels, ties = classifier_of(machine.model), [*machine.export.labels, OTHER], 0
    rows = rows.astype(np.float32).astype(float)
    repaired, scores = score_repaired(classifier.svm, classifier.repair, rows)
    answers = zip(repaired, classifier.decide_all(rows), scores.margins, machine.decide(rows), strict=True)
    for row, python, margin, c in answers:
        label, recognised, confidence, ppm, novelty, c_margin = c
        assert novelty == pytest.approx(python.novelty, rel=10 * TIE, abs=TIE)
        if labels[int(label)] != python.label:
            assert np.abs(duels(classifier, row)).min() < TIE
        elif recognised != (python.recognised and python.label != OTHER):
            assert abs(python.novelty - 1) < TIE
        else:
            assert (confidence, c_margin) == pytest.approx((python.confidence, margin), abs=10 * TIE)
            assert ppm == pytest.approx(python.ppm or np.nan, rel=10 * TIE, nan_ok=True)
            continue
        ties += 1
    return ties


def duels(model, row):
    svm, classes = model.svm, len(model.classes)
    kernel = np.exp(-svm.gamma * ((svm.scaler(row) - svm.vectors) ** 2).sum(axis=1))
    sums = np.add.reduceat(kernel * svm.coefficients, np.cumsum((0, *svm.counts[:-1])), axis=1)
    first, second = np.triu_indices(classes, 1)
    return sums[second - 1, first] + sums[first, second] + svm.intercepts


def between_vectors(model, count, seed=0):
    """Features on and around the lines between stored vectors, where the borders of the classes are."""
    rng, svm = np.random.default_rng(seed), classifier_of(model).svm
    mean = np.array(svm.scaler.mean)
    ends, share = np.array(svm.vectors)[rng.integers(len(svm.vectors), size=(2, count))], rng.random((count, 1))
    z = share * ends[0] + (1 - share) * ends[1] + rng.exponential(0.2, (count, 1)) * rng.normal(size=ends[0].shape)
    return mean + np.linalg.solve(svm.scaler(mean + np.eye(len(mean))).T, z.T).T


def test_the_models_of_these_tests_use_every_feature():
    assert {name for _, features, _ in models.WINDOW_KINDS.values() for name in features} == set(FEATURES)


def follow_all(machine, streams, commands=None, others=()):
    seen = []
    for seed, (time_s, readings) in enumerate(streams):
        readings = models.columns(readings, machine.channels)
        seen += follow_alike(machine, time_s, readings, 2**32 - 70_000 * seed, commands, others=others)
    return seen


@pytest.mark.parametrize("kind", models.KINDS)
def test_streams_and_decisions_agree(kind, tmp_path):
    machine = Host(models.model(kind), tmp_path / "host")
    others = [CortexM(machine.model, tmp_path / "cortex")] if kind == "six" else []
    seen = follow_all(machine, [models.sniffs(7, rate_hz=2), models.troubled(30, len(kind))], others=others)
    if kind not in ("activity", "soft"):  # they differ from `shape` only in their readings and features
        wrong, commands = models.on_wrong_boards(), {5: MARK_CLEAN_AIR, 70: REHEAT, 380: MARK_CLEAN_AIR}
        streams = [models.crowded(20), models.slow_and_lasting(), models.started_in_a_smell(), *wrong]
        seen += follow_all(machine, streams, others=others)
        seen += follow_all(machine, [models.crowded(5), *wrong], commands, others)
    assert {status.state for status in seen} >= {"sampling", "detected", "unrecognised", "fault"}
    assert {problem for status in seen for problem in status.faults.values()} >= {"missing", "railed"}
    if kind == "six":
        assert {name for status in seen for name in status.attention} >= {*list(ATTENTION)[:6], "all railed"} - {
            "dead sensor"
        }
        assert {"recovering", "sampling"} in map(set, pairwise(status.state for status in seen))
        assert any(status.ppm for status in seen)
    assert all(decide_alike(each, between_vectors(machine.model, 500)) <= 2 for each in (machine, *others))
    cases = {table.name: table.values for module in program_of(machine.model).modules for table in module.cases}
    assert get_args(State)[cases["stream_states"][-1]] in ("detected", "unrecognised", "clean-air")


@pytest.mark.parametrize("kind", ["six", "shape"])
def test_a_failed_sensor_and_ageing_are_noticed_alike(kind, tmp_path):
    host = Host(models.model(kind), tmp_path)
    gases = host.model.classes
    seen = follow_all(host, [models.with_a_weak_sensor(gases), *(models.as_it_ages(gases, days) for days in (30, 300))])
    said = {name for status in seen for name in status.attention}
    assert "failed sensor" in said and said & {"ageing", "many unrecognised"}


def test_whitening_repair_and_ppm_agree(tmp_path):
    model = models.model("whitened")
    assert model.repair.most == 2 and not model.svm.scaler.sources and all(model.ppm)
    rows, rng = model.recipe.levels(model.channels)(models.correlated_rows(300, seed=1)[0]), np.random.default_rng(0)
    rows += np.repeat(rng.normal(0, 0.2, (300, 8)) * (rng.random((300, 8)) < 0.15), 2, axis=1)
    assert set(model.repair(rows)[1].sum(axis=1)) == {0, 1, 2}
    assert decide_alike(Host(model, tmp_path), rows) == 0


def test_a_dead_sensor_is_a_fault_where_nothing_stands_in_for_it(tmp_path):
    seen = follow_all(Host(models.model("six"), tmp_path, board="uno"), models.on_wrong_boards()[3:4])
    assert {"S3": "unresponsive"} in [status.faults for status in seen]


def test_points_on_a_border_differ_only_as_ties(tmp_path):
    model = replace(models.model("table"), repair=None)  # whose limit is a border of another kind
    inside, outside = between_vectors(model, 200, seed=1), between_vectors(model, 200, seed=2)
    side = [(d.label, d.recognised) for d in model.decide_all(inside)]
    for _ in range(40):
        middle = (inside + outside) / 2
        same = np.array([[(d.label, d.recognised) == s] for d, s in zip(model.decide_all(middle), side, strict=True)])
        inside, outside = np.where(same, middle, inside), np.where(same, outside, middle)
    # Such points are ties by construction: `decide_alike` bounds each difference.
    assert 0 < decide_alike(Host(model, tmp_path), inside) < 150


@pytest.mark.parametrize(("kind", "vectors"), [("activity", 18), ("six", None)])
def test_a_model_of_six_sensors_agrees_on_an_uno(kind, vectors, tmp_path):
    uno = Uno(models.model(kind, vectors), tmp_path, board="uno")
    time_s, readings = models.sniffs(1)
    readings = models.columns(readings, uno.channels)
    readings[115:125, 0], readings[65, 1] = 0, np.nan
    seen = follow_alike(uno, time_s[30:130], readings[30:130], start_ms=2**32 - 70_000)
    assert {"clean-air", "sampling", "fault"} < {status.state for status in seen}
    assert decide_alike(uno, between_vectors(uno.model, 20)) == 0


def test_a_smell_that_creeps_in_is_doubted_alike(tmp_path):
    puff = Puff(models.NOSE.gas_names[0], 600, 14 * 3600, 200, build_s=12 * 3600)
    recording = models.NOSE.stream(16 * 3600, [puff], rate_hz=1 / 60)
    live = models.model("six").live
    quick_weather = replace(models.model("six"), live=replace(live, air=replace(live.air, pace=1e-3)))
    seen = follow_all(Host(quick_weather, tmp_path), [(recording.time_s, recording.readings)])
    assert next((s.state, s.attention) for s in seen if s.attention) == ("unrecognised", ("started in smell",))
    assert seen[1].state == seen[-1].state == "clean-air"


def test_a_stuck_channel_is_flat(tmp_path):
    host = Host(models.model("stored"), tmp_path)
    time_s, readings = models.sniffs(2)
    readings = models.columns(readings, host.channels)
    readings[200:330, 1] = readings[200, 1]
    faults = [status.faults for status in follow_alike(host, time_s, readings) if status.faults]
    assert faults == [{"S2": "flat"}]


def test_rails_that_training_suggests_are_watched(tmp_path):
    host = Host(models.model("soft"), tmp_path)
    time_s, readings = models.sniffs(2)
    readings = models.columns(readings, host.channels)
    readings[250:270, 0], readings[500:520, 1] = 0, host.model.onset.full_scale[1]
    faults = [status.faults for status in follow_alike(host, time_s, readings) if status.faults]
    assert faults == [{"S1": "railed"}, {"S2": "railed"}]


def test_the_clock_stays_right_after_months(tmp_path):
    """It wraps twice, and the air has been steady for longer than any age can count."""
    host, quiet = Host(models.model("stored"), tmp_path), models.sniffs(1)[1][:2]
    months_s = np.concatenate([np.arange(30), 30 + np.cumsum(np.minimum(2 ** np.arange(3000.0).clip(0, 20), 3600))])
    time_s, readings = models.sniffs(3)
    time_s = np.concatenate([months_s, months_s[-1] + 1 + time_s])
    readings = np.vstack([quiet[0] + np.arange(len(months_s))[:, None] % 2, readings])
    seen = follow_alike(host, time_s, models.columns(readings, host.channels))
    assert [status.state for status in seen[:3]] == ["warming-up", "clean-air", "sampling"]
    assert seen[2].time > 2 * 2**32 / 1000


def test_a_clock_that_goes_back_starts_the_warm_up(tmp_path):
    host = Host(models.model("stored"), tmp_path)
    readings = models.columns(models.sniffs(1)[1][:60], host.channels)
    changes = host.follow(np.arange(60.0) % 30, readings, start_ms=500_000)
    assert [(s.time, s.state) for s, *_ in changes] == [
        (0, "warming-up"),
        (10, "clean-air"),
        (1, "warming-up"),
        (11, "clean-air"),
    ]


@pytest.mark.parametrize("unit", ["kohm", "millivolts"])
def test_a_board_that_is_wired_otherwise_gives_the_same_labels(unit, tmp_path):
    model, (time_s, readings) = models.model("shape"), models.sniffs(7)
    trained = [source.channel for source in model.recipe.inputs]
    counts = models.columns(readings, trained)
    ohms = np.array([channel.circuit.load_ohm for channel in trained]) * (4096 / counts - 1)
    circuit = Circuit(load_ohm=4700, divider=0.5) if unit == "millivolts" else None
    device = Profile(channels=tuple(Channel(name=c.name, unit=unit, circuit=circuit) for c in reversed(trained)))
    values = ohms / 1000 if unit == "kohm" else 2500 * 4700 / (ohms + 4700)
    seen = follow_alike(Host(model, tmp_path, device=device), time_s, values.astype(np.float32).astype(float))
    as_trained = model.start(trained).add(time_s, counts)
    assert [(s.state, s.label) for s in seen] == [(s.state, s.label) for s in as_trained]
    assert any(s.label for s in seen)


@pytest.mark.parametrize("machine_type", [Host, Uno])
def test_a_table_model_decides_on_rows(machine_type, tmp_path):
    model, rows = models.model("table"), models.table_rows(60, seed=1)[0]
    rows[0, 1], rows[1, 0] = np.nan, np.inf
    machine = machine_type(model, tmp_path)
    answers = machine.decide(rows, ROWS)
    expected = model.decide_all(model.recipe.levels(machine.channels)(rows[2:]))
    assert [len(answer) for answer in answers[:2]] == [0, 0]
    assert [(model.classes[int(a[0])], a[1]) for a in answers[2:]] == [(d.label, d.recognised) for d in expected]
    assert [a[2] for a in answers[2:]] == pytest.approx([d.confidence for d in expected], abs=1e-3)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("enose_model.h", "#define ENOSE_GAMMA ", "#define ENOSE_GAMMA 1.1f * "),
        ("enose_model.h", "#define ENOSE_NOVELTY_LIMIT ", "#define ENOSE_NOVELTY_LIMIT 1.1f / "),
        ("enose_levels.c", "(in.full - reading)", "(in.full)"),
    ],
)
def test_the_self_test_notices_a_wrong_build(file, old, new, tmp_path):
    host = Host(models.model("stored"), tmp_path)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    host.build()
    with pytest.raises(AssertionError, match="self-test failed"):
        host.names()
