"""A Volterra model on a stream, against `apply` on the whole recording."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from calibration.data.channels import Channel
from calibration.features.activity import fit_activity
from calibration.volterra.basis import Lags, Laguerre
from calibration.volterra.series import Series, Structure
from enose.errors import InputError
from enose.identification.model import Output, VolterraModel

CHANNELS = tuple(Channel(name=name) for name in ("s2", "other", "s1", "s3"))
INPUTS = [2, 0, 3]


def model_of(basis, order=2, delays=(-3, -7), direction="inverse"):
    rng, outputs = np.random.default_rng(0), []
    for delay in delays:
        kernels = rng.normal(size=(2, Structure(basis=basis, order=order).terms(3))).tolist()
        series = tuple(Series(basis=basis, order=order, delay=delay, offset=30.0, kernel=tuple(k)) for k in kernels)
        outputs.append(Output(name=f"gas{len(outputs)}", series=series, floor=0.0, held_out_nrmse=0.1))
    ranges = ((10.0, 20.0),) * 3
    return VolterraModel(
        direction=direction, interval_s=0.5, inputs=("s1", "s2", "s3"), input_ranges=ranges, outputs=tuple(outputs)
    )


def laguerre(size=4, pole=0.9, scale="log"):
    return Laguerre(size, pole, scale, (2.0, 2.5, 3.0), ((1.0, -0.5, 0.2), (0.3, 0.7, -1.0)))


@given(
    st.one_of(
        st.builds(Lags, st.integers(1, 4)),
        st.builds(laguerre, st.integers(1, 5), st.floats(0, 0.97), st.sampled_from(["linear", "sqrt", "log"])),
    ),
    st.integers(1, 3),
    st.lists(st.integers(-9, 0), min_size=1, max_size=2),
    st.sets(st.integers(20, 99), max_size=3),
    st.sets(st.integers(20, 99), max_size=3),
)
def test_live_values_are_those_of_apply(basis, order, delays, lost, missing):
    model, readings = model_of(basis, order, delays), np.random.default_rng(1).uniform(10, 20, (120, 4))
    readings[list(missing), 0] = np.nan
    kept = np.setdiff1d(np.arange(120), [row + k for row in lost for k in range(5)])
    time_s, readings = 1000 + kept / 2, readings[kept]
    expected = dict(zip(time_s.tolist(), model.predict(readings[:, INPUTS], time_s), strict=True))
    engine = model.start(CHANNELS)
    statuses = [status for row in zip(time_s, readings, strict=True) for status in engine.add(*row)]
    measured = {status.time: list(status.values.values()) for status in statuses if status.values}
    whole = {time: values for time, values in expected.items() if np.isfinite(values).all()}
    assert len(whole) > 30
    for time, values in whole.items():
        assert measured[time] == pytest.approx(values, rel=1e-6, abs=1e-6)


def test_a_faster_nose_is_put_on_the_clock_of_the_model():
    model, time_s = model_of(laguerre()), np.arange(0, 60, 0.13)
    readings = 15 + 4 * np.sin(time_s[:, None] / [5, 6, 7, 8])
    statuses = [status for status in model.start(CHANNELS).add(time_s, readings) if status.values]
    expected = model.predict(readings[:, INPUTS], time_s)[:, 1]
    times_s, values = np.array([(status.time, status.values["gas1"]) for status in statuses[:-2]]).T
    assert np.diff(times_s) == pytest.approx(0.5, abs=0.011) and np.ptp(values) > 1
    assert values == pytest.approx(np.interp(times_s, time_s, expected), abs=0.01 * np.ptp(values))


@pytest.mark.parametrize("reading, problem", [(np.nan, "missing"), (0.02, "rescaled"), (15.0, "flat")])
def test_a_bad_input_is_a_fault_and_gives_no_values(reading, problem):
    readings = np.random.default_rng(1).uniform(10, 20, (1400, 4))
    readings[50:, 0] = reading
    *_, last = model_of(laguerre()).start(CHANNELS).add(np.arange(1400) / 2, readings)
    assert (last.state, last.faults, last.values) == ("fault", {"s2": problem}, {})


def with_a_dead_sensor():
    """Return a model that knows how its sensors move together, and a stream in which s2 dies after 300 s."""
    rng, time_s = np.random.default_rng(0), np.arange(1600) / 2
    swings = 3 * np.sin(time_s / 9 + np.sin(time_s / 31))[:, None] * [1, 0.7, 0.5, 0.9]
    sound, readings = 15 + swings + rng.normal(0, 0.05, (2, 1600, 4))
    readings[600:, 0] -= swings[600:, 0]
    return replace(model_of(laguerre()), activity=fit_activity([(time_s[:600], sound[:600, INPUTS])])), time_s, readings


def test_a_dead_sensor_that_still_has_noise_is_a_fault():
    model, time_s, readings = with_a_dead_sensor()
    *before, last = model.start(CHANNELS).add(time_s, readings)
    assert last.faults == {"s2": "unresponsive"} and 300 < last.time < 500 and not any(s.faults for s in before)


def test_values_are_withheld_outside_the_fitted_range():
    readings = np.random.default_rng(1).uniform(10, 20, (100, 4))
    readings[50:, 0] = 23 + readings[50:, 0] / 10
    last = model_of(laguerre()).start(CHANNELS).add(np.arange(100) / 2, readings)[-1]
    assert (last.state, last.values) == ("unrecognised", {}) and last.attention[0].startswith("s2 left")


def test_a_forward_model_cannot_run():
    with pytest.raises(InputError, match="sensors as --input"):
        model_of(Lags(2), delays=[3], direction="forward").start(CHANNELS)


def test_a_sensor_that_went_its_own_way_in_training_is_never_called_dead():
    rng, time_s = np.random.default_rng(0), np.arange(600.0)
    runs = []
    for _ in range(40):
        shared, own = rng.normal(size=(2, 600, 1)).cumsum(axis=1) * rng.lognormal(size=(2, 1, 1))
        runs.append((time_s, np.hstack([shared * [1, 2, 3, 4], own]) + rng.normal(0, 0.01, (600, 5))))
    assert [least > 0 for least in fit_activity(runs).least] == [True] * 4 + [False]
