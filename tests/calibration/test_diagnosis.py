"""Each finding must appear when its fault is planted, and only then."""

import json
from dataclasses import replace
from operator import attrgetter

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording, Rejection
from calibration.data.heater import HeaterProfile
from calibration.data.segments import split_into_windows
from calibration.diagnosis.leaks import find_leaks
from calibration.errors import InputError
from enose.calibrate import calibrate_array
from enose.inspection import inspect_data
from enose.io.datasets.scans import split_into_scans
from enose.io.options import DataOptions
from enose.io.request import Request
from enose.model.validation.study import Study
from tests.calibration.made_up import TRUTH, changed, series, table, with_channel


def kinds(dataset):
    return {finding.kind for finding in inspect_data(dataset).findings}


def each(dataset, change):
    return replace(dataset, exposures=tuple(change(exposure) for exposure in dataset.exposures))


def rerecorded(exposure, rows=slice(None), time_s=None, gain=1.0):
    old = exposure.recording
    time_s = old.time_s if time_s is None else time_s
    return replace(exposure, recording=replace(old, time_s=time_s[rows], readings=(old.readings * gain)[rows]))


def first(dataset, **how):
    return changed(dataset, 0, recording=rerecorded(dataset.exposures[0], **how).recording)


def by_label(dataset):
    return dataset.take(np.argsort([exposure.label for exposure in dataset.exposures], kind="stable"))


def on_one_clock(dataset):
    exposures = (
        replace(rerecorded(e, time_s=e.recording.time_s + 100 * i), onset_s=20.0 + 100 * i)
        for i, e in enumerate(dataset.exposures)
    )
    return replace(dataset, exposures=tuple(exposures))


def extra(dataset, column_of):
    draw = np.random.default_rng(0).normal
    return with_channel(dataset, Channel(name="x"), lambda exposure: column_of(exposure, draw))


def climate(dataset, mean_of, scatter_of=lambda exposure: 0.2):
    draw = np.random.default_rng(0).normal
    return with_channel(dataset, Channel(name="RH", role="humidity"), lambda e: draw(mean_of(e), scatter_of(e), 80))


T = np.arange(80.0)
PLANTED = {
    "gaps": lambda d: first(d, rows=(T < 50) | (T > 60)),
    "mixed-rates": lambda d: first(d, rows=slice(None, None, 2)),
    "coarse-clock": lambda d: each(d, lambda e: rerecorded(e, time_s=T // 2 * 2)),
    "no-clean-air": lambda d: changed(d, 0, onset_s=None),
    "length-follows-label": lambda d: each(d, lambda e: replace(e, end_s=40.0 if e.label == "g0" else None)),
    "baseline-drift": lambda d: each(d, lambda e: rerecorded(e, gain=1.4 ** int(e.group[-1]))),
    "unsettled": lambda d: first(d, gain=np.exp(-0.05 * np.maximum(20 - T, 0))[:, None]),
    "weak": lambda d: extra(d, lambda e, draw: draw(100, 1, 80)),
    "identical-channels": lambda d: extra(d, lambda e, _: e.recording.readings[:, 0]),
    "sometimes-silent": lambda d: extra(d, lambda e, draw: draw(100, 0.1, 80) - 30 * (T > 20) * (e.group != "day3")),
    "erratic": lambda _: extra(series(np.tile(TRUTH, 2)), lambda e, draw: draw(100, 0.1, 80) + 30 * (draw(55, 5) < T)),
    "clipping": lambda d: extra(d, lambda e, draw: np.minimum(draw(600, 1, 80) + 7.5 * np.maximum(T - 20, 0), 1023)),
    "flat": lambda d: extra(d, lambda e, _: 0.0),
    "stuck-climate": lambda d: climate(d, lambda e: 40, lambda e: 0.2 * (e.group != "day0")),
    "climate-follows-label": lambda d: climate(d, lambda e: 40 + 5 * (e.label == "g0")),
    "baseline-follows-label": lambda d: each(d, lambda e: rerecorded(e, gain=1.05 if e.label == "g0" else 1)),
    "unlabelled": lambda d: changed(d, 0, label=None),
    "one-class": lambda d: each(d, lambda e: replace(e, label="tea")),
    "few-exposures": lambda d: d.take(range(12)),
    "imbalance": lambda _: (d := series(repeats=20)).take(
        i for i in range(60) if i < 18 or d.exposures[i].label < "g2"
    ),
    "no-groups": lambda d: each(d, lambda e: replace(e, group=None)),
    "label-in-one-group": lambda d: each(d, lambda e: replace(e, group="day0") if e.label == "g0" else e),
    "label-follows-group": lambda d: each(d, lambda e: replace(e, group=e.group + e.label)),
    "label-follows-order": lambda d: on_one_clock(by_label(d)),
    "fixed-order": lambda d: by_label(d).take(np.arange(24).reshape(3, 8).T.ravel()),
    "duplicate": lambda d: d.take([*range(24), 0]),
    "unread": lambda d: replace(d, rejected=(Rejection("file", "a.csv", "is empty"),)),
}


@pytest.mark.parametrize("seed", range(5))
def test_a_good_experiment_has_no_findings(seed):
    assert kinds(climate(series(seed=seed), lambda e: 40)) == set()


@pytest.mark.parametrize("kind", PLANTED)
def test_a_planted_fault_is_the_only_finding(kind):
    assert kinds(PLANTED[kind](series())) == {kind}


def test_files_sorted_into_label_folders_say_nothing_of_the_order_of_recording():
    assert kinds(by_label(series())) == set()


def test_timing_is_measured():
    timing = inspect_data(PLANTED["gaps"](series())).timing
    assert (timing.rate_hz, timing.clean_air_s, timing.exposure_s) == (1, 20, 59)
    assert (timing.samples, timing.gaps, timing.longest_gap_s) == (24 * 80 - 11, 1, 12)


def test_a_lab_result_is_pointed_out_but_neither_an_easy_task_nor_a_coarse_column():
    rng = np.random.default_rng(0)
    count = np.sort(rng.uniform(2, 6, 200))
    labels = [str(int(value)) for value in count]
    values = np.column_stack([count[:, None] + rng.normal(0, 1, (200, 5)), rng.integers(0, 2, 200), count])
    assert "giveaway" not in kinds(table(values, labels))  # as s6, it is the one selective sensor
    channels = tuple(Channel(name=name) for name in [*(f"s{j}" for j in range(6)), "count"])
    (finding,) = (f for f in inspect_data(table(values, labels, channels)).findings if f.kind == "giveaway")
    assert finding.text.startswith("count all but gives away")
    assert "giveaway" not in kinds(table(count[:, None] + rng.normal(0, 0.001, (200, 7)), labels, channels))


def test_data_of_which_nothing_can_be_used_is_explained_not_refused():
    assert kinds(each(series(), lambda e: rerecorded(e, gain=np.nan))) == {"missing", "nothing-usable"}


def jumble(seed):
    """A tiny data set in which anything may be lacking or odd."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    tabular, unit, holes = pick(True, False), pick(None, "kohm", "ratio"), pick(0, 0, 0.05, 0.4)
    channels = tuple(
        Channel(name=f"c{j}", role=pick("gas", "gas", "gas", "humidity"), unit=unit, sensor=pick(None, None, "s"))
        for j in range(pick(1, 2, 8))
    )
    exposures = []
    for i in range(pick(1, 2, 5, 30)):
        time_s = np.cumsum(rng.choice([0.0, 1, 1, 1, 9], 1 if tabular else pick(1, 2, 5, 30)))
        readings = rng.normal(pick(0, 20, 20), pick(0, 1, 3), (len(time_s), len(channels))).round(pick(0, 3))
        readings[rng.random(readings.shape) < holes] = pick(np.nan, np.inf, 0)
        marks = (None, None) if tabular else (pick(None, 0.0, 3.0, 20.0), pick(None, None, 25.0))
        about = pick(None, "air", "a", "b"), pick(None, "x", "y"), *marks, pick(None, 0.0, 1.0, 50.0)
        exposures.append(Exposure(Recording(str(i), time_s, readings), *about))
    return Dataset(channels, tuple(exposures), tabular)


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 10**9))
def test_any_data_is_inspected_and_gives_a_finite_matrix_or_a_reason(seed):
    dataset = jumble(seed)
    assert json.loads(msgspec.json.encode(inspect_data(dataset).summary()))["exposures"] == len(dataset.exposures)
    try:
        found = calibrate_array(dataset)
    except InputError as error:
        assert "can be used" in str(error) or "has a label" in str(error)
    else:
        assert np.isfinite(found.sensitivity.values).all()
        assert np.min(json.loads(msgspec.json.encode(found.summary()))["sensitivity"]) >= 0


@pytest.mark.parametrize(("unit", "analogue"), [("ohm", False), ("counts", True), (None, True)])
def test_only_a_sensor_that_may_have_a_load_resistor_is_told_to_check_it(unit, analogue):
    draw = np.random.default_rng(0).normal
    dataset = with_channel(series(), Channel(name="quiet", unit=unit), lambda _: draw(100, 1, 80))
    dataset = with_channel(dataset, Channel(name="open", unit=unit), lambda _: 0 if unit == "ohm" else 1023)
    advice = {finding.kind: finding.advice for finding in inspect_data(dataset).findings}
    assert ["load resistor" in advice[kind] for kind in ("weak", "railed")] == [analogue] * 2


def test_channels_that_are_left_out_get_a_subject_and_the_advice_for_their_role():
    dataset = series()
    for name, role in (("a", "gas"), ("b", "gas"), ("hPa", "pressure")):
        dataset = with_channel(dataset, Channel(name=name, role=role), lambda _: 1000.0)
    gas, pressure = (finding for finding in inspect_data(dataset).findings if finding.kind == "flat")
    assert gas.text == "2 channels left out. a, b: each is flat: every valid reading is 1000."
    assert pressure.text == "1 channel left out. hPa: it is flat: every valid reading is 1000."
    assert "heater" in gas.advice and "heater" not in pressure.advice


def dated(dataset):
    exposures = (replace(e, recording=replace(e.recording, epoch_s=600.0 * i)) for i, e in enumerate(dataset.exposures))
    return replace(dataset, exposures=tuple(exposures))


def in_blocks(dataset):
    return dated(replace(dataset, exposures=sorted(dataset.exposures, key=attrgetter("group", "label"))))


def unmarked(dataset, label):
    return each(dataset, lambda e: replace(e, onset_s=None) if e.label == label else e)


ALIKE = series(np.tile(TRUTH[0], (3, 1)))
LEAKS = {
    "lab all but gives away": with_channel(
        ALIKE, Channel(name="lab"), lambda e: 3 * int(e.label[1]) + np.sin(np.arange(80)) / 9 + 1
    ),
    "g1 have no onset": unmarked(ALIKE, "g1"),
    "every day has the order g0, g1, g2": in_blocks(each(ALIKE, lambda e: replace(e, group=str(e.group < "day2")))),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_makes_the_accuracy_a_ceiling(leak):
    assert leak in Study.of(LEAKS[leak]).ceiling_reason


def test_shuffled_labels_and_air_without_an_onset_are_no_leak():
    with_air = each(unmarked(ALIKE, "g1"), lambda e: replace(e, label="air") if e.label == "g1" else e)
    assert not list(find_leaks(dated(with_air)))
    assert not list(find_leaks(in_blocks(ALIKE.take(range(12)))))  # two of each a day could be chance


@pytest.mark.parametrize(("course", "leaks"), [(1 - np.exp(-np.maximum(T - 20, 0) / 5), False), (T > 20, True)])
def test_a_selective_sensor_is_no_leak_but_a_set_point_is(course, leaks):
    dataset = with_channel(ALIKE, Channel(name="NH3"), lambda e: 1 + 9 * (1 + int(e.label[1])) * course)
    assert bool(list(find_leaks(dataset))) == leaks


def test_in_a_table_a_column_in_volts_is_a_sensor():
    values = np.random.default_rng(0).normal(size=(40, 4)) + np.outer(np.arange(40) % 2, [0, 0, 0, 20])
    for unit, leaks in (("millivolts", False), (None, True)):
        channels = (*(Channel(name=f"s{j}") for j in range(3)), Channel(name="NH3", unit=unit))
        assert bool(list(find_leaks(table(values, ["a", "b"] * 20, channels)))) == leaks


@pytest.mark.parametrize(("days", "leaks"), [(2, False), (5, False), (6, True)])
@pytest.mark.parametrize("cut", [split_into_windows, lambda d: split_into_scans(d, Request(DataOptions()))])
def test_one_sniff_of_each_label_a_day_shows_an_order_only_over_many_days(cut, days, leaks):
    dataset = series(TRUTH[:2], repeats=days, samples=220)
    heater = HeaterProfile(durations_s=(1.0,) * 4)
    exposures = sorted(dataset.exposures, key=lambda e: e.source[::-1])
    dataset = Dataset(
        tuple(msgspec.structs.replace(c, step=j, heater=heater) for j, c in enumerate(dataset.channels)),
        tuple(replace(e, group=e.source[3], onset_s=None) for e in exposures),
    )
    pieces = cut(dated(dataset))
    assert len(pieces.exposures) >= 20 * days and bool(list(find_leaks(pieces))) == leaks
