"""Default settings on noses, rates and habits that the virtual nose does not have."""

import numpy as np
import pytest

from enose.model.inference.prediction import predict
from enose.model.learning.training import train
from enose.web.gateway import run_gateway
from tests.model.hobby import SMELLS, Hobby, model_of

NOSE = Hobby()
ROUND = [*SMELLS] * 3
NOSES = {
    "plain": NOSE,
    "noise-free": Hobby(noise=0),
    "noise-free steps": Hobby(noise=0, rise_s=0.01),
    "short": Hobby(air_s=10, gas_s=8, rise_s=3),
    "three samples of air": Hobby(rate_hz=0.1),
    "fast": Hobby(rate_hz=10, air_s=5, gas_s=10, rise_s=2),
    "with an air class": Hobby(labels=("air", *SMELLS)),
}


@pytest.mark.parametrize("nose", NOSES.values(), ids=NOSES)
def test_known_smells_are_detected_once_and_an_unknown_one_is_not(nose):
    assert nose.verdicts(*nose.stream([*ROUND, "glue"])) == [*ROUND, "unrecognised"]


@pytest.mark.parametrize("rate_hz", [0.5, 4])
def test_a_model_survives_another_sample_rate(rate_hz):
    assert NOSE.verdicts(*NOSE.stream([*ROUND, "glue"], rate_hz=rate_hz)) == [*ROUND, "unrecognised"]


@pytest.mark.parametrize("gap_s", [50, 60, 80])
def test_a_smell_that_arrives_during_recovery_is_classified(gap_s):
    assert NOSE.verdicts(*NOSE.stream(ROUND, gap_s)) == ROUND


def test_a_smell_during_warm_up_costs_only_that_smell():
    assert [v for v in NOSE.verdicts(*NOSE.stream(ROUND, first_s=5)) if v != "unrecognised"] == ROUND[1:]


@pytest.mark.parametrize("counts", [[0], [0, 2, 1], [1023]])
def test_a_rail_is_a_fault_even_with_no_circuit(counts):
    time_s, readings = NOSE.stream(SMELLS)
    readings[300:500, 1] = np.resize(counts, 200)
    assert NOSE.verdicts(time_s, readings) == ["coffee", {"MQ3": "railed"}, "vinegar"]


def test_a_stuck_sensor_on_a_quiet_adc_is_named_when_a_smell_comes():
    nose = NOSES["noise-free"]
    time_s, readings = nose.stream(SMELLS)
    readings[300:, 0] = readings[300, 0]
    assert nose.verdicts(time_s, readings) == ["coffee", "unrecognised", {"MQ2": "unresponsive"}]


def test_noise_free_clean_air_is_predicted_not_skipped():
    nose = Hobby(noise=0, labels=("air", *SMELLS))
    result = predict(model_of(nose), nose.dataset(2, seed=1))
    assert [p.predicted for p in result.predictions] == [*nose.labels] * 2


def test_humidity_that_hides_onsets_is_compensated_though_accuracy_cannot_gain():
    nose = Hobby(per_humidity=0.02, strength=0.2, noise=0.3)
    assert model_of(nose).recipe.compensation
    assert nose.verdicts(*nose.stream(ROUND)) == ROUND


def test_blanks_are_clean_air_and_no_cause_for_a_warning():
    nose = NOSES["with an air class"]
    assert not any("enose run" in warning for warning in model_of(nose).warnings)
    assert model_of(nose).held_out_live.confusion[0] == (10, 0, 0, 0)
    assert nose.verdicts(*nose.stream(["air", "tea", "air"])) == ["tea"]


def test_one_smell_and_blanks_give_a_detector_that_rejects_other_smells():
    nose = Hobby(labels=("air", "tea"))
    assert nose.verdicts(*nose.stream(["tea", "air", "glue", "tea"])) == ["tea", "unrecognised", "tea"]


def test_thresholds_see_every_class_where_labels_take_turns():
    nose = Hobby(labels=("air", "tea"))
    assert train(nose.dataset(40)).onset.direction == (1, 1, 1, 1)


def write(path, columns, header=""):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, np.column_stack(columns), "%g", ",", header=header, comments="")
    return path


def test_a_file_with_no_clock_is_taken_at_the_rate_of_training(tmp_path):
    nose, notes = NOSES["fast"], []
    file = write(tmp_path / "log.csv", nose.stream(SMELLS, 40, 20)[1:], "MQ2,MQ3,MQ4,MQ5")
    assert tuple(s.label for s in run_gateway(model_of(nose), file, notify=notes.append) if s.label) == SMELLS
    assert len(notes) == 1 and "10 Hz" in notes[0]
    sniff = write(tmp_path / "sniff.csv", nose.stream(["tea"], 0, 5)[1:], "MQ2,MQ3,MQ4,MQ5")
    assert [(p.predicted, p.recognised) for p in predict(model_of(nose), sniff).predictions] == [("tea", True)]


def test_a_model_of_files_with_no_header_runs_on_such_a_stream(tmp_path):
    for exposure in NOSE.dataset(5).exposures:
        recording = exposure.recording
        write(tmp_path / exposure.label / exposure.source, [1000 * recording.time_s, recording.readings])
    model = train(tmp_path, sensors=["column_2", "column_4"])
    time_s, readings = NOSE.stream(SMELLS)
    file = write(tmp_path / "log.csv", [1000 * time_s, readings])
    assert tuple(s.label for s in run_gateway(model, file, notify=print) if s.label) == SMELLS
