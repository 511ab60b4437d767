import re

import numpy as np
import pytest

from tests import volterra_naive as naive
from tests.rigs.command import call_enose, call_json


def write(path, **columns):
    np.savetxt(path, np.column_stack(list(columns.values())), "%.17g", ",", header=",".join(columns), comments="")
    return path


@pytest.mark.filterwarnings("error::UserWarning")  # such as that of a layout with no plot in it
@pytest.mark.parametrize("method", ["lstsq", "aaco"])
def test_the_papers_case(tmp_path, method):
    u, y = naive.paper_case()
    table = write(tmp_path / "paper.csv", u=u, y=y)
    words = ("--input", "u", "--output", "y", "--order", 2, "--memory", 3, "--method", method)
    found = call_json("identify", table, *words, "--out", tmp_path / "paper.json")
    np.testing.assert_allclose(found["kernel"], naive.PAPER_KERNEL, atol=1e-9)
    assert found["held_out_nrmse"] < 1e-9
    assert (tmp_path / "paper-convergence.png").read_bytes().startswith(b"\x89PNG")


def test_a_table_with_no_clock_is_timed_in_samples(tmp_path):
    u, y = naive.paper_case(samples=100)
    table = write(tmp_path / "paper.csv", u=u, y=y)
    shown = call_enose("identify", table, "--input", "u", "--output", "y", "--order", 2, "--memory", 3).stdout
    assert "0 samples" in shown and not re.search(r"\d s\b", shown.partition("Warning")[0])


def test_fit_save_and_apply(tmp_path):
    ppm, reading = naive.slow_sensor()
    write(tmp_path / "run.csv", time_ms=np.arange(4000) * 500, co_ppm=ppm, mq7=reading)
    fitting = ("identify", "run.csv", "--input", "co_ppm", "--output", "MQ7", "--out", "model")
    shown = call_enose(*fitting, cwd=tmp_path).stdout
    assert "steps of 0.5 s" in shown
    assert "recovery t90" in shown
    saved = {path.name for path in (tmp_path / "model").iterdir()}
    assert saved == {"volterra.json", "fit.png", "kernels.png", "convergence.png"}
    assert "exists already" in call_enose(*fitting, cwd=tmp_path, code=2).stderr

    ppm, reading = naive.slow_sensor(seed=5, samples=1000)
    write(tmp_path / "new.csv", time_s=100 + np.arange(1000) / 2, co_ppm=ppm)
    applied = call_json("identify", "new.csv", "--apply", "model/volterra.json", "--out", "new-mq7.csv", cwd=tmp_path)
    rows = np.genfromtxt(tmp_path / "new-mq7.csv", delimiter=",", names=True)
    np.testing.assert_allclose(rows["mq7"][20:], reading[20:], atol=6)
    assert rows["time_s"][-1] == 599.5
    assert applied["estimates"]["mq7"][20:] == rows["mq7"][20:].tolist()
    refusal = call_enose("predict", "model/volterra.json", "new.csv", "--time-column", "time_s", cwd=tmp_path, code=2)
    assert "--time-column is not for a Volterra model" in refusal.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--input", "flat", "--output", "y"), "run.csv: the input 'flat' is constant"),
        (("--input", "v", "--output", "y"), "flat"),
        (("--input", "y", "--output", "y"), "given twice"),
        (("--input", "u"), "--output"),
        (("--apply", "model.json", "--order", 2), "Leave out"),
        (("--apply", "model.json", "--out", "run.csv", "--force"), "is being read"),
    ],
)
def test_refusals(tmp_path, words, message):
    u, y = naive.paper_case(samples=100)
    write(tmp_path / "run.csv", u=u, y=y, flat=np.ones(100))
    assert message in call_enose("identify", "run.csv", *words, cwd=tmp_path, code=2).stderr
