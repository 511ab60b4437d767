"""`identify` reads a table as the other commands do, and says what to do where it cannot."""

import re

import numpy as np
import pytest
from scipy.signal import lfilter

from enose.errors import InputError
from enose.identification.fitting import identify
from enose.identification.signals import Signals
from tests.io.samples import lines, write

U = np.repeat(np.random.default_rng(0).uniform(1, 9, 40), 10).round(3)
Y = (100 + lfilter([0.2], [1, -0.8], U)).round(4)


def test_a_code_for_no_reading_is_missing(tmp_path):
    coded = np.where(np.arange(400) % 50 == 7, -200, Y)
    signals = Signals.read(write(tmp_path / "t.csv", lines(["u", "y"], zip(U, coded, strict=True))), "u", "y")
    assert np.flatnonzero(np.isnan(signals.outputs)).tolist() == list(range(7, 400, 50))
    assert "-200" in signals.notes[0]


def test_a_long_table_with_its_profile(tmp_path):
    rows = [row for k in range(400) for row in ([20 * k, "u", U[k]], [20 * k, "y", Y[k]])]
    write(tmp_path / "device.toml", '[layout]\nclock_unit = "ms"')
    signals = Signals.read(write(tmp_path / "t.csv", lines(["time", "sensor", "value"], rows)), "u", "y")
    assert (signals.outputs[:, 0].tolist(), signals.time_s[1]) == (Y.tolist(), 0.02)


def test_a_column_that_holds_the_interval_names_the_rate(tmp_path):
    path = write(tmp_path / "t.csv", lines(["u", "y", "Ts"], ([U[k], Y[k], "" if k else 2] for k in range(400))))
    with pytest.raises(InputError, match="--rate") as refusal:
        Signals.read(path, "u", "y")
    rate_hz = float(re.search(r"--rate (\S+)", str(refusal.value))[1])
    assert identify(Signals.read(path, "u", "y", rate_hz=rate_hz)).interval_s == 2


def test_a_model_is_applied_to_columns_with_other_names(tmp_path):
    model = identify(Signals.of(U, Y)).model
    path = write(tmp_path / "t.csv", lines(["out", "in"], zip(Y, U, strict=True)))
    with pytest.raises(InputError, match="--input"):
        model.apply_to_table(path)
    with pytest.raises(InputError, match="one column for each"):
        model.apply_to_table(path, inputs=["in", "out"])
    assert model.apply_to_table(path, inputs=["in"], outputs=["out"]).nrmse["y"] < 0.5


@pytest.mark.parametrize(("radius", "fits"), [(0.95, True), (0.998, False)])
def test_ringing_gets_plain_lags_or_a_warning_that_they_ran_out(radius, fits):
    inputs = np.random.default_rng(0).normal(size=2500)
    result = identify(Signals.of(inputs, lfilter([1], [1, -2 * radius * np.cos(0.7), radius**2], inputs)))
    assert result.outputs[0].summary()["pole"] is None
    assert (result.outputs[0].model.held_out_nrmse < 0.02) == fits
    assert any("most filters or lags" in warning for warning in result.warnings) != fits
