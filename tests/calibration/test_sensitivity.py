from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.cluster import hierarchy

from calibration.data.channels import Channel
from calibration.errors import InputError
from calibration.quality.screening import screen
from calibration.response.clustering import cluster_sensors
from calibration.response.concentration import fit_curves
from calibration.response.responses import measure_responses
from calibration.response.sensitivity import sensitivity_matrix
from tests.calibration.made_up import TRUTH, series, table, with_channel


def matrix_of(dataset, **options):
    return sensitivity_matrix(measure_responses(dataset), **options)


def test_the_matrix_is_the_settled_log_ratio_even_with_lost_samples():
    dataset = series()
    for exposure in dataset.exposures:
        exposure.recording.readings[1::3, 1] = np.nan
    responses = measure_responses(dataset)
    found = sensitivity_matrix(responses)
    assert found.gases == ("g0", "g1", "g2")
    assert found.values == pytest.approx(TRUTH, abs=0.003)
    assert responses.typical_noise == pytest.approx(0.002, rel=0.25)
    assert (found.weak, found.reference_ppm) == ({}, None)


def test_without_clean_air_the_noise_comes_from_the_roughness():
    dataset = series(noise=0.01, samples=400)
    dataset = replace(dataset, exposures=tuple(replace(e, onset_s=None) for e in dataset.exposures))
    assert measure_responses(dataset).typical_noise == pytest.approx(0.01, rel=0.1)


@given(st.integers(0, 10**6))
def test_the_matrix_of_some_rows_is_that_of_those_exposures_alone(seed):
    rng = np.random.default_rng(seed)
    dataset = table(rng.lognormal(size=(30, 3)), ["air", "b", "c"] * 10)
    rows = np.concatenate([[0], 1 + rng.choice(29, 15, replace=False)])
    alone = matrix_of(dataset.take(rows))
    among = matrix_of(dataset, rows=rows)
    assert among.gases == alone.gases
    assert among.values == pytest.approx(alone.values)


def test_the_error_is_between_groups_where_exposures_of_a_group_err_together():
    rng = np.random.default_rng(0)
    days = rng.normal(1, 0.1, 6)
    values = np.exp(np.repeat(days, 10) + rng.normal(0, 0.001, 60))[:, None]
    channels = (Channel(name="s", unit="ratio"),)
    grouped = matrix_of(table(values, ["a"] * 60, channels, np.repeat(list("uvwxyz"), 10)))
    assert grouped.error[0, 0] == pytest.approx(stats.sem(days), rel=0.02)
    assert matrix_of(table(values, ["a"] * 60, channels)).error[0, 0] == pytest.approx(stats.sem(np.log(values))[0])


def test_noise_and_a_flickering_count_are_weak_and_left_out_of_clusters():
    rng = np.random.default_rng(0)
    dataset = with_channel(series(), Channel(name="noise", unit="ohm"), lambda e: rng.normal(100, 5, 80))
    dataset = with_channel(dataset, Channel(name="flicker"), lambda e: 7.0 + (np.arange(80) > rng.integers(25, 60)))
    responses = measure_responses(screen(dataset))
    found = sensitivity_matrix(responses)
    assert found.weak.keys() == {"noise", "flicker"}
    assert found.usable().values.shape == (3, 4)
    assert cluster_sensors(responses).sensors == found.usable().sensors


def test_a_sensor_with_several_columns_has_one_column_in_the_matrix():
    dataset = series()
    channels = tuple(Channel(name=f"c{j}", unit="kohm", sensor="AABB"[j]) for j in range(4))
    found = matrix_of(replace(dataset, channels=channels))
    assert found.sensors == ("A", "B")
    assert found.values == pytest.approx(TRUTH.reshape(3, 2, 2).mean(axis=2), abs=0.003)


@pytest.mark.parametrize(
    ("units", "labels", "expected"),
    [
        ((None, "ratio"), ["a", "b"], [np.log(2), np.log(8)]),
        ((None, None), ["a", "b"], [10, 30]),
        ((None, None), ["Clean air", "b"], [0, np.log(3)]),
        (("kohm", "kohm"), ["a", "b"], [np.log(3 * 4) / 2, 0]),
    ],
)
def test_tables_use_a_ratio_then_an_air_class_then_what_they_have(units, labels, expected):
    channels = tuple(Channel(name=f"c{j}", unit=unit, sensor="s") for j, unit in enumerate(units))
    found = matrix_of(table(np.array([[10.0, 2], [30, 8]] * 4), labels * 4, channels))
    assert found.values[:, 0] == pytest.approx(expected)


def test_dosing_does_not_pass_for_selectivity():
    same = np.array([[0.5, 0.2]] * 3)
    found = matrix_of(series(same, ppm=[(5, 20, 100), (50, 200, 1000), (2000, 4000)]))
    assert found.reference_ppm == 70
    assert found.gas_ppm == (70, 70, 2000)
    assert found.values == pytest.approx(same * np.log(found.gas_ppm)[:, None], abs=0.003)


def test_curves_agree_with_scipy_and_invert_only_in_their_range():
    responses = measure_responses(series(TRUTH[:2], noise=0.02, ppm=[(5, 20, 100), (50,)]))
    curves = fit_curves(responses)
    assert [(curve.gas, curve.sensor) for curve in curves] == [("g0", f"s{j}") for j in range(4)]
    own = responses.labels == 0
    line = stats.linregress(np.log(responses.ppm[own]), responses.change[own, 1])
    curve = curves[1]
    assert (np.log(curve.a), curve.b, curve.r2) == pytest.approx((line.intercept, line.slope, line.rvalue**2))
    assert curve.b == pytest.approx(-0.2, abs=0.02)
    assert curve.change_at(curve.detection_ppm) == pytest.approx(-3 * responses.typical_noise[1])


def test_a_curve_with_no_slope_has_no_detection_limit():
    curves = fit_curves(measure_responses(series(np.array([[0.5, 0.0]]), ppm=[(5, 20, 100)])))
    assert [curve.detection_ppm is None for curve in curves] == [False, True]


def test_clusters_find_the_families_whatever_their_gain_and_polarity():
    rng = np.random.default_rng(1)
    families = rng.uniform(0.1, 1, (10, 4))
    responses = measure_responses(series(np.hstack([families, 3 * families, -0.5 * families]), repeats=3))
    clusters = cluster_sensors(responses)
    assert clusters.groups == tuple((f"s{j}", f"s{j + 4}", f"s{j + 8}") for j in range(4))
    plain = hierarchy.linkage(stats.zscore(np.abs(responses.change)).T / np.sqrt(30), "ward")
    assert clusters.linkage[:, 2] == pytest.approx(plain[:, 2], abs=1e-6)


def test_no_labels_and_a_senseless_reference_are_refused():
    with pytest.raises(InputError, match="no exposure has a label"):
        matrix_of(table(np.eye(3), [None] * 3))
    with pytest.raises(InputError, match="positive number"):
        matrix_of(series(), reference_ppm=-1)
