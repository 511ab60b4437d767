import numpy as np

from enose.io.data import read_data
from enose.model.inference.health import sensor_health
from enose.model.inference.prediction import predict
from enose.model.learning.recalibration import recalibrate
from enose.model.learning.training import train
from tests.support import public_data


def test_real_drift_is_seen_and_three_exposures_a_gas_correct_it():
    folder = public_data("drift")
    model, batch = train([folder / f"batch{number}.dat" for number in (1, 2, 3)]), read_data(folder / "batch6.dat")
    labels, rng = np.array([exposure.label for exposure in batch.exposures]), np.random.default_rng(0)

    draws = [[rng.choice(np.flatnonzero(labels == gas), 3, replace=False) for gas in model.classes] for _ in range(3)]
    tests = [predict(recalibrate(model, batch.take(np.ravel(few))).model, batch).held_out for few in draws]

    assert model.held_out.split == "batch"
    assert "drifted" in {sensor.state for sensor in sensor_health(model, batch)}
    assert {test.exposures for test in tests} == {len(labels) - 18}
    assert np.mean([test.accuracy for test in tests]) > 0.94
    for number in (4, 5, 6):
        predictions = predict(model, folder / f"batch{number}.dat").predictions
        assert np.mean([p.predicted == p.label for p in predictions]) > 0.9
        assert np.mean([p.predicted == p.label for p in predictions if p.confidence > 0.9]) > 0.9


def test_a_model_of_one_batch_recognises_most_of_the_next_and_still_rejects_an_unknown_gas():
    first, second = (read_data(public_data("drift") / f"batch{number}.dat") for number in (4, 5))
    model = train(first.take(row for row, exposure in enumerate(first.exposures) if exposure.label != "2"))
    predictions = predict(model, second).predictions

    assert np.mean([p.recognised for p in predictions if p.label != "2"]) > 0.9
    assert np.mean([p.recognised for p in predictions if p.label == "2"]) < 0.1
