"""Regressors and Volterra models give the same numbers in C as in Python."""

import numpy as np
import pytest
from msgspec.structs import replace

from calibration.volterra.basis import Lags
from enose.errors import InputError
from enose.export.exporting import export_model
from enose.export.programs import program_of
from tests.export import models
from tests.export.following import follow_alike, numbers_of
from tests.export.machines import MARK_CLEAN_AIR, REHEAT, ROWS, STRICT, Host, Uno, call
from tests.identification.test_engine import INPUTS, laguerre, model_of, with_a_dead_sensor
from tests.regression import runs
from tests.rigs.arduino import build_for_uno, build_simulator, run_uno
from tests.support import enose_json


def as_floats(readings):
    return readings.astype(np.float32).astype(float)


def test_a_regressor_of_long_runs_measures_and_withholds_alike(tmp_path):
    run = runs.run(9)
    readings = as_floats(run.readings[:, :6])
    readings[60:260, 2], readings[300:] = np.nan, 5 * readings[300:]
    seen = follow_alike(Host(models.model("runs"), tmp_path), run.time_s, readings, within=0.1)  # of 100 ppm
    assert {(s.state, s.attention) for s in seen} >= {
        ("measuring", ()),
        ("fault", ()),
        ("unrecognised", ("out of reach",)),
    }


def test_a_regressor_of_smells_measures_while_one_is_there(tmp_path):
    host, seen = Host(models.model("doses"), tmp_path), []
    for time_s, readings in (models.troubled(12, 0), models.crowded(8), *models.on_wrong_boards()):
        seen += follow_alike(
            host, time_s, models.columns(readings, host.channels), 0, {500: REHEAT, 950: MARK_CLEAN_AIR}, within=0.01
        )
    assert {status.state for status in seen} >= {"clean-air", "sampling", "measuring", "recovering", "unrecognised"}


def test_a_regressor_of_a_table_decides_on_rows(tmp_path):
    model = models.model("rows")
    rows = as_floats(runs.run(9).readings[::20, :6])
    got = Host(model, tmp_path).decide(rows, ROWS)
    np.testing.assert_allclose(
        got, np.column_stack(model.svr.estimate(model.recipe.levels(runs.SENSORS)(rows))), 1e-3, 0.1
    )


def test_a_regressor_runs_on_an_uno_or_says_how_it_would(tmp_path):
    model, library = models.model("doses"), tmp_path / "libraries" / "Enose"
    export_model(model, library, target="arduino", board="uno")
    elf = build_for_uno(library / "examples" / "Nose", tmp_path / "build", libraries=library.parent)
    assert run_uno(build_simulator(tmp_path), elf, seconds=2)[0].startswith(b"self-test passed\r\nwarming-up")
    svr = replace(model.svr, vectors=model.svr.vectors * 40, coefficients=(model.svr.coefficients[0] * 40,))
    with pytest.raises(InputError, match=r"Train it again with --max-vectors \d+"):
        export_model(replace(model, svr=svr), tmp_path / "large", board="uno")


def test_rounding_a_regressor_to_16_bits_hardly_moves_its_values(tmp_path):
    model, run = models.model("runs"), runs.run(9)
    (rounded,) = (save() for save in program_of(model).savings.values())
    seen = follow_alike(Host(rounded, tmp_path), run.time_s, as_floats(run.readings[:, :6]), within=0.1)
    assert "#define ENOSE_16_BITS 1" in (tmp_path / "enose_model.h").read_text()
    for ours, whole in zip(seen, model.start(runs.CHANNELS).add(run.time_s, run.readings), strict=True):
        assert ours.values == pytest.approx(whole.values, abs=0.5)  # its held-out error is over 2 ppm


@pytest.mark.parametrize(
    ("machine_type", "basis", "order", "period_s"),
    [
        (Host, laguerre(), 3, 0.5),
        (Host, laguerre(5, 0.97, "sqrt"), 2, 0.125),
        (Host, laguerre(1, 0.0, "linear"), 1, 1.25),
        (Host, Lags(3), 2, 0.5),
        (Uno, laguerre(), 2, 0.5),
    ],
)
def test_a_volterra_model_agrees(machine_type, basis, order, period_s, tmp_path):
    model, count = model_of(basis, order), 400 if machine_type is Host else 110
    readings = as_floats(np.random.default_rng(1).uniform(10, 20, (count, 3)))
    readings[30, 1], readings[50:95, 0], readings[100:104, 2], readings[200:260, 1] = np.nan, np.nan, 24, 900
    time_s = np.cumsum(np.where(np.arange(count) == 40, 9.0, period_s))
    engine = model.start(model.channels)
    expected = {
        now_s: said[-1] for now_s, row in zip(time_s, readings, strict=True) if (said := engine.add(now_s, row))
    }
    got = machine_type(model, tmp_path).follow(time_s, readings, start_ms=2**32 - 20_000)
    assert [status.time for status, *_ in got] == list(expected)
    largest = max(value for status in expected.values() for value in status.values.values())
    for (ours, suspects, _), theirs in zip(got, expected.values(), strict=True):
        assert (ours.state, ours.faults) == (theirs.state, theirs.faults)
        assert numbers_of(ours) == pytest.approx(theirs.values, abs=1e-4 * largest)
        assert theirs.faults or suspects == [name for name in model.inputs if name in "".join(theirs.attention)]
    assert {"measuring", "fault"} < {status.state for status in expected.values()}


def test_a_dead_sensor_is_found_alike(tmp_path):
    volterra, time_s, readings = with_a_dead_sensor()
    readings = as_floats(readings[:, INPUTS])
    ours = Host(volterra, tmp_path / "volterra").follow(time_s, readings)
    theirs = volterra.start(volterra.channels).add(time_s, readings)
    assert (len(ours), ours[-1][0].faults) == (len(theirs), {"s2": "unresponsive"})
    run = runs.run(9)
    readings = as_floats(run.readings[:, :6])
    readings[:, 2] = as_floats(readings[0, 2] * np.random.default_rng(0).normal(1, 1e-3, len(readings)))
    seen = follow_alike(Host(models.model("runs"), tmp_path / "runs"), run.time_s, readings, within=0.1)
    assert seen[-1].faults == {runs.CHANNELS[2].name: "unresponsive"}


def test_the_command_exports_a_volterra_model_and_refuses_a_forward_one(tmp_path):
    models.model("volterra").save(tmp_path / "model.json")
    result = enose_json("export", "model.json", "--out", "c", cwd=tmp_path)
    assert (result["labels"], result["values"]) == ([], ["gas0", "gas1"])
    call(
        "gcc", *STRICT, "-I.", *(tmp_path / "c").glob("*.c"), "example/main.c", "-lm", "-o", "nose", cwd=tmp_path / "c"
    )
    printed = call(str(tmp_path / "c" / "nose"), input="".join(f"{n / 2} 15 14 {13 + n % 2}\n" for n in range(12)))
    assert printed.splitlines()[-1].startswith("5.500 measuring gas0 ")
    with pytest.raises(InputError, match="from concentrations to sensors"):
        export_model(replace(models.model("volterra"), direction="forward"), tmp_path / "forward")
