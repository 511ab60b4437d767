from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.data.channels import Channel, Circuit
from calibration.data.exposures import Recording
from calibration.errors import InputError
from calibration.features.extraction import feature_table
from calibration.features.recipes import candidate_recipes
from calibration.quality.faults import find_faults
from calibration.quality.screening import screen
from tests.calibration.made_up import TRUTH, changed, series, table, with_channel


def rejected(dataset, kind):
    return {r.name: r.reason for r in dataset.rejected if r.kind == kind}


def test_clean_data_passes_untouched():
    dataset = series()
    assert screen(dataset) is dataset


@pytest.mark.parametrize(
    ("rows", "value", "kind", "words"),
    [
        (slice(None), np.nan, "missing", "no valid reading"),
        (slice(0, 20), np.nan, "missing", "in clean air"),
        (slice(15, 35), np.nan, "late", "until 15 s"),
        (slice(40, None), np.nan, "missing", "for 40 of its 59 s"),
        (slice(50, None), 0.0, "railed", "(0) in 50%"),
        (slice(50, None), 2.0**32 - 1, "overflow", "overflows in 50%"),
        (slice(50, None), np.inf, "overflow", "overflows in 50%"),
        (slice(None), 50.0, "flat", "at 50"),
    ],
)
def test_a_fault_costs_one_exposure_or_when_common_the_channel(rows, value, kind, words):
    dataset = series()
    first = dataset.exposures[0]
    first.recording.readings[rows, 2] = value
    (fault,) = find_faults(first, dataset.channels)
    assert (fault.channel, fault.kind, fault.fatal) == ("s2", kind, kind != "flat")
    screened = screen(dataset)
    assert words in rejected(screened, "exposure")[first.source]
    assert (len(screened.exposures), len(screened.sensors)) == (23, 4)

    for exposure in dataset.exposures[:6]:
        exposure.recording.readings[rows, 2] = value
    screened = screen(dataset)
    assert "in 6 of 24 exposures" in rejected(screened, "channel")["s2"]
    assert (len(screened.exposures), screened.sensors) == (24, ("s0", "s1", "s3"))


def test_scattered_losses_are_borne_and_named():
    dataset = series()
    for exposure in dataset.exposures:
        exposure.recording.readings[1::2, 1] = np.nan
    screened = screen(dataset)
    assert not screened.rejected
    assert "s1 (50%)" in screened.notes[-1]


@pytest.mark.parametrize("circuit", [None, Circuit(load_ohm=1e4, adc_bits=10, adc_reference_v=5.0)])
def test_an_adc_at_full_scale_is_railed_with_or_without_a_circuit(circuit):
    channel = Channel(name="hot", unit="counts", circuit=circuit)
    dataset = with_channel(series(), channel, lambda e: np.minimum(40000 // e.recording.readings[:, 2], 1023))
    assert "rail" in rejected(screen(dataset), "channel")["hot"]


@pytest.mark.parametrize("role", ["gas", "humidity"])
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, 4)])
def test_missing_values_that_follow_the_label_cost_the_channel(role, rows):
    rng = np.random.default_rng(0)

    def column(exposure):
        values = rng.normal(40, 1, 80)
        if exposure.label == "g0":
            values[rows] = np.nan
        return values

    many_classes = np.tile(TRUTH, (5, 1))
    screened = screen(with_channel(series(many_classes, repeats=4), Channel(name="x", role=role), column))
    assert "follows the label (g0)" in rejected(screened, "channel")["x"]
    assert len(screened.exposures) == 60


def test_a_quiet_background_and_a_low_count_channel_are_legitimate():
    rng = np.random.default_rng(0)
    dataset = series(np.vstack([TRUTH, np.zeros(4)]))
    ramp = np.maximum(np.arange(80) - 20, 0) / 10
    dataset = with_channel(
        dataset,
        Channel(name="low"),
        lambda e: np.round(rng.uniform(2, 3) + rng.normal(0, 0.1, 80) + ramp * (e.label == "g1")),
    )
    assert any(np.ptp(e.recording.readings[:, -1]) == 0 for e in dataset.exposures)
    assert not screen(dataset).rejected


def test_dead_channels_go_and_frozen_exposures_count_against_no_channel():
    dataset = with_channel(series(), Channel(name="dead"), lambda e: 512.0)
    for exposure in dataset.exposures[:5]:
        exposure.recording.readings[:] = exposure.recording.readings[0]
    assert [fault.kind for fault in find_faults(dataset.exposures[0], dataset.channels)] == ["frozen"]
    screened = screen(dataset)
    assert rejected(screened, "channel") == {"dead": "is flat: every valid reading is 512"}
    assert len(screened.exposures) == 19


def test_exposures_without_the_samples_for_a_response_go():
    dataset = changed(series(), 0, onset_s=500.0)
    dataset = changed(dataset, 1, end_s=22.0)
    dataset = changed(dataset, 2, recording=Recording("empty", np.zeros(0), np.zeros((0, 4))), onset_s=None)
    old = dataset.exposures[3].recording
    kept = (old.time_s < 20) | (old.time_s > 45)
    dataset = changed(dataset, 3, recording=Recording("gap", old.time_s[kept], old.readings[kept]))
    reasons = list(rejected(screen(dataset), "exposure").values())
    assert [reason.split()[:3] for reason in reasons] == [
        ["has", "no", "sample"],
        ["lasts", "2", "s,"],
        *[["has", "no", "sample"]] * 2,
    ]


def test_one_of_two_copies_stays_unless_their_labels_disagree():
    dataset = series()
    first, second = dataset.exposures[:2]
    copies = (
        replace(first, recording=replace(first.recording, source="copy"), group="later"),
        replace(second, recording=replace(second.recording, source="misfiled"), label=first.label),
    )
    reasons = rejected(screen(replace(dataset, exposures=dataset.exposures + copies)), "exposure")
    assert reasons.keys() == {"copy", "misfiled", second.source}
    assert reasons["copy"] == f"is a duplicate of {first.source}"


def test_a_wide_table_with_scattered_holes_keeps_most_rows():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(100, 300))
    values[rng.random(values.shape) < 0.004] = np.nan
    screened = screen(table(values, ["a", "b"] * 50))
    assert len(screened.exposures) >= 75
    assert len(screened.sensors) >= 200
    assert np.isfinite(feature_table(screened, candidate_recipes(screened)[0])).all()


def test_nothing_usable_is_one_clear_error():
    with pytest.raises(InputError, match=r"no gas channel can be used: s0 \(is flat"):
        screen(table(np.ones((12, 2)), ["a", "b"] * 6))


@given(st.integers(0, 10**6), st.integers(0, 25))
def test_screening_is_idempotent_accounts_for_everything_and_leaves_finite_features(seed, injuries):
    rng = np.random.default_rng(seed)
    dataset = series(repeats=4, seed=seed)
    for _ in range(injuries):
        start, stop = sorted(rng.integers(-20, 100, 2).clip(0, 80))
        readings = dataset.exposures[rng.integers(12)].recording.readings
        readings[start:stop, rng.integers(4)] = rng.choice([np.nan, 0.0, -1.0, np.inf, 2.0**32 - 1, 50.0])
    screened = screen(dataset)
    assert screen(screened) is screened
    assert len(screened.exposures) + len(rejected(screened, "exposure")) == 12
    assert len(screened.sensors) + len(rejected(screened, "channel")) == 4
    for recipe in candidate_recipes(screened):
        assert np.isfinite(feature_table(screened, recipe)).all()


def test_a_clock_that_stands_still_costs_the_exposure():
    dataset = series()
    still = replace(dataset.exposures[0].recording, source="still", time_s=np.full(80, 20.0))
    assert rejected(screen(changed(dataset, 0, recording=still)), "exposure") == {
        "still": "has samples of only one moment"
    }


@pytest.mark.parametrize("lost", [(0, 0, 2), (10, 10, 25)])
def test_a_few_lost_samples_or_merely_more_of_them_can_follow_the_label(lost):
    def column(exposure):
        values = np.linspace(40, 41, 80)
        values[21:][: 2 * lost[int(exposure.label[1])] : 2] = np.nan
        return values

    screened = screen(with_channel(series(), Channel(name="x"), column))
    assert "follows the label (g2)" in rejected(screened, "channel")["x"]


def test_data_in_which_every_channel_leaks_the_label_is_refused():
    data, rng = series(), np.random.default_rng(0)
    for exposure in (e for e in data.exposures if e.label == "g1"):
        readings = exposure.recording.readings[25:]
        readings[rng.random(readings.shape) < 0.4] = np.nan
    with pytest.raises(InputError, match=r"no gas channel can be used.*follows the label \(g1\)"):
        screen(data)
