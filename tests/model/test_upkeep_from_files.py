"""What `train` and `predict` tell the user to look at: suspects, questions and attention."""

from dataclasses import replace

import numpy as np
import pytest

from enose.model.decision.classifier import Decision
from enose.model.decision.questions import Asker
from enose.model.inference.prediction import predict
from enose.model.learning.training import train
from tests.model.noses import KNOWN, NOSE, STRANGER, edited, later, marked, recordings, table, trained


def test_wrong_labels_and_an_exposure_with_no_gas_are_suspects():
    data = edited(recordings(), lambda readings: np.copyto(readings, readings[np.arange(len(readings)) % 10]), [7])
    exposures = list(data.exposures)
    for row in (3, 30, 60):
        exposures[row] = replace(exposures[row], label=KNOWN[KNOWN.index(exposures[row].label) - 1])
    suspects = {suspect.source: suspect for suspect in train(replace(data, exposures=tuple(exposures))).suspects}

    assert "no response" in suspects.pop(exposures[7].source).reason
    truth = {data.exposures[row].source: data.exposures[row].label for row in (3, 30, 60)}
    assert len(suspects) >= 2 and all(truth[source] == suspect.predicted for source, suspect in suspects.items())
    assert trained().suspects == ()


def test_the_questions_are_three_in_a_hundred_and_cover_each_kind_of_stranger():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    values = 10 + 2 * np.eye(5)[labels] + rng.normal(0, 0.1, (300, 5))
    values[100:110, 3] += 3
    values[110:120, 4] += 2
    data = table(values, labels, np.arange(300) // 20)
    model = train(data.take(range(100)))
    asked = [row for row, p in enumerate(predict(model, data).predictions) if p.ask]
    assert len(asked) == 6 and min(asked) >= 100, "nothing is asked about training exposures"
    assert {10, 11} <= {row // 10 for row in asked}
    assert [sum(p.ask for p in predict(model, data.take(rows)).predictions) for rows in ([200], [100, 101])] == [0, 1]


@pytest.mark.parametrize("recognised", [True, False])
def test_a_stream_asks_about_three_in_a_hundred_and_about_the_more_doubtful(recognised):
    ask, novelties = Asker(), np.random.default_rng(0).random(2000)
    asked = np.array([ask(Decision("a", 0.95, recognised, None, novelty)) for novelty in novelties])
    assert 0.02 < asked.mean() <= 0.031 and (not recognised or novelties[asked].mean() > 0.9)


def test_attention_is_empty_while_all_is_well_and_for_a_smell_labelled_as_unknown():
    assert predict(trained(), later()).attention == predict(trained(), later(gases=[STRANGER])).attention == ()


def test_an_aged_nose_is_told_what_to_record():
    *_, advice = predict(trained(), marked(later(nose=NOSE.twin(2).aged(300)), label=None)).attention
    assert "recalibrate" in advice and all(gas in advice for gas in KNOWN)


def test_a_sensor_that_has_lost_its_gain_is_repaired_and_named():
    def weaken(readings):
        readings[:, 2] = readings[0, 2] + 0.1 * (readings[:, 2] - readings[0, 2])

    result = predict(trained(), edited(later(), weaken))
    assert result.held_out.accuracy > 0.9 and result.held_out.false_rejections < 0.3
    assert result.attention[0].startswith("S3 ") and np.mean([p.repaired == ("S3",) for p in result.predictions]) > 0.8
