import csv

import numpy as np
import pytest

from calibration.data.channels import Channel
from enose.calibrate import calibrate_array
from enose.inspection import inspect_data
from enose.io.matrix import read_matrix
from enose.model.learning.training import train
from enose.simulate.nose import VirtualNose
from tests.calibration.made_up import TRUTH, series, with_channel
from tests.rigs.command import call_enose, call_json
from tests.support import public_data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three good sensors, one that is dead and one that is only noise."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("recordings")
    dataset = series(TRUTH[:, :3], repeats=6, ppm=[(20, 50, 200)] * 3)
    dataset = with_channel(dataset, Channel(name="dead"), lambda e: 0.0)
    dataset = with_channel(dataset, Channel(name="hiss"), lambda e: rng.normal(500, 9, 80))
    manifest = ["file,label,group,onset_s,concentration_ppm"]
    for i, e in enumerate(dataset.exposures):
        rows = np.column_stack([e.recording.time_s, e.recording.readings])
        np.savetxt(folder / f"{i}.csv", rows, delimiter=",", header="time_s,s0,s1,s2,dead,hiss", comments="")
        manifest.append(f"{i}.csv,{e.label},{e.group},20,{e.concentration_ppm}")
    (folder / "manifest.csv").write_text("\n".join(manifest) + "\n")
    (folder / "device.toml").write_text("".join(f'[[channel]]\nname = "s{j}"\nunit = "kohm"\n' for j in range(3)))
    return folder


def test_inspect_counts_warns_and_draws(folder, tmp_path):
    plot = tmp_path / "data.png"
    result = call_json("inspect", folder, "--plot", plot)
    assert (result["exposures"], result["labels"]) == (18, {"g0": 6, "g1": 6, "g2": 6})
    assert result["sensors"] == ["s0", "s1", "s2", "dead", "hiss"]
    assert result["usable"]["sensors"] == ["s0", "s1", "s2", "hiss"]
    assert [finding["kind"] for finding in result["findings"]] == ["flat", "weak"]
    assert "dead" in result["warnings"][0]
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert "--force" in call_enose("inspect", folder, "--plot", plot, code=2).stderr


def test_calibrate_writes_a_matrix_that_reads_back_without_the_weak_sensor(folder, tmp_path):
    result = call_json("calibrate", folder, "--out", tmp_path, "--reference-ppm", 100)
    assert (result["gases"], result["sensors"]) == (["g0", "g1", "g2"], ["s0", "s1", "s2", "hiss"])
    expected = TRUTH[:, :3] * np.log(100)
    assert np.array(result["sensitivity"])[:, :3] == pytest.approx(expected, abs=0.005)
    matrix = read_matrix(tmp_path / "sensitivity.csv")
    assert matrix.sensors == ("s0", "s1", "s2")
    assert matrix.values == pytest.approx(expected, abs=0.005)
    first = next(csv.DictReader((tmp_path / "curves.csv").read_text("utf-8").splitlines()))
    assert (first["gas"], first["sensor"], float(first["b"])) == ("g0", "s0", pytest.approx(-1, abs=0.005))
    assert {path.stem for path in tmp_path.glob("*.png")} == {"sensitivity", "dendrogram", "responses", "curves"}


def test_one_file_in_the_way_stops_all_writing(folder, tmp_path):
    (tmp_path / "dendrogram.png").write_text("mine")
    assert "dendrogram.png exists" in call_enose("calibrate", folder, "--out", tmp_path, code=2).stderr
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == ["mine"]


def test_a_reference_beyond_the_curves_is_held_to_their_range_and_said(folder):
    found = calibrate_array(folder, reference_ppm=5000)
    assert found.sensitivity.gas_ppm == (200, 200, 200)
    assert "in place of 5000 ppm" in found.warnings[-1]


@pytest.mark.parametrize(
    ("name", "faults"),
    [
        ("wine", {"missing": "follows the label (HQ)", "baseline-follows-label": "MQ"}),
        ("smellnet/offline_testing", {"overflow": "Benzene"}),
        ("beef", {"giveaway": "TVC"}),
    ],
)
def test_the_known_faults_of_public_data_are_found(name, faults):
    findings = inspect_data(public_data(name)).findings
    for kind, words in faults.items():
        assert any(finding.kind == kind and words in finding.text for finding in findings)


def test_the_matrix_of_the_virtual_nose_is_its_true_one():
    nose = VirtualNose()
    found = calibrate_array(nose.dataset(60), reference_ppm=100).sensitivity
    truth = nose.sensitivity(100)[[nose.gas_names.index(gas) for gas in found.gases]]
    assert found.values == pytest.approx(truth, rel=0.1)


def test_with_a_model_a_sensor_that_has_died_is_named():
    nose = VirtualNose()
    model, later = train(nose.dataset(40)), nose.dataset(20, seed=1)
    assert not any(finding.kind.startswith("sensor-") for finding in inspect_data(later, model).findings)
    for exposure in later.exposures:
        exposure.recording.readings[:, 2] = 0
    first = inspect_data(later, model).findings[0]
    assert (first.kind, first.text) == ("sensor-dead", "Dead since training: S3.")


def test_saving_over_a_layout_offers_force_and_no_other_name(tmp_path):
    (tmp_path / "rows.csv").write_text("label,a,b\ntea,1,5\ntea,2,7\ncoffee,3,4\ncoffee,5,9\n")
    call_enose("inspect", tmp_path, "--save")
    assert "exists already. Pass --force" in call_enose("inspect", tmp_path, "--save", code=2).stderr
