import json

import msgspec
import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

import enose
from enose.errors import InputError
from enose.regression.fitting import RidgeScorer, Tuned
from enose.regression.problem import Problem
from enose.selection.requirements import Requirements
from tests.model.streams import NOSE
from tests.regression.runs import CHANNELS, TARGETS, regressor, run, runs
from tests.rigs.command import call_enose, call_json
from tests.support import public_data


def test_the_scorer_gives_the_errors_of_kernel_ridge_refitted_in_each_fold():
    problem = Problem.of(runs(), TARGETS)
    scorer = RidgeScorer.of(problem, np.arange(len(problem.targets)), seed=0)
    z, y = scorer.features[1][:, :3].reshape(len(scorer.targets), -1), scorer.targets
    kernel, errors = rbf_kernel(z, gamma=0.4 / z.shape[1]) + 1, []
    for train, test in scorer.splits:
        fitted = KernelRidge(alpha=0.01, kernel="precomputed").fit(kernel[np.ix_(train, train)], y[train])
        errors.append(((fitted.predict(kernel[np.ix_(test, train)]) - y[test]) ** 2).sum() / y.size)
    assert scorer.fold_errors(np.arange(3), Tuned(1, 0.4, 0.01)) == pytest.approx(errors)


def test_the_estimate_holds_on_new_days_and_a_stream_gives_the_same_values(tmp_path):
    regressor().save(tmp_path / "model.json")
    model, result = enose.load_model(tmp_path / "model.json"), enose.predict(tmp_path / "model.json", runs(3, first=10))
    assert (model.held_out.split, model.held_out.ceiling, model.warnings) == ("day", False, ())
    for name in TARGETS:
        assert model.held_out.r2[name] > 0.95
        assert 0.5 < result.held_out.rmse[name] / model.held_out.rmse[name] < 2
    statuses = model.start(CHANNELS).add(run(10).time_s, run(10).readings)
    assert len(statuses) == 400 and {status.state for status in statuses} == {"measuring"}
    for status, prediction in zip(statuses, result.predictions, strict=False):
        assert (status.time, status.values) == (prediction.time_s, pytest.approx(prediction.values))


def test_its_own_recordings_are_no_test():
    result = enose.predict(regressor(), runs(1))
    assert result.held_out is None and "trained on 1 of these" in result.warnings[0]


def test_noise_is_not_predicted_and_no_groups_make_a_ceiling():
    model = enose.train_regressor(runs(2, grouped=False), "noise")
    assert model.held_out.r2["noise"] < 0.05 and "hardly tell noise" in model.warnings[0]
    assert model.held_out.ceiling and "RMSE at least" in model.held_out.describe()


@pytest.mark.parametrize(
    "spoil", [lambda r: r / 819, lambda r: r[:, [3, 1, 2, 0, 4, 5, 6, 7, 8]]], ids=["volts", "swapped"]
)
def test_readings_unlike_those_of_training_get_no_values(spoil):
    statuses = regressor().start(CHANNELS).add(run(10).time_s, spoil(run(10).readings))
    assert sum(bool(status.values) for status in statuses) < 20
    assert any(status.attention or status.faults for status in statuses)


def test_selection_finds_sensors_that_respond_and_its_estimate_stays_with_them():
    selection = enose.select_for_targets(runs(3), TARGETS, max_size=3)
    assert {"MQ1", "MQ2"} <= set(selection.sensors) <= {"MQ1", "MQ2", "MQ3"}
    assert enose.train_regressor(runs(3), TARGETS, selection=selection).held_out == selection.held_out
    edited = msgspec.structs.replace(selection, sensors=("MQ4", "MQ5"))
    held_out = enose.train_regressor(runs(3), TARGETS, selection=edited).held_out
    assert held_out.ceiling and held_out.r2["co"] < 0.2


def test_of_two_sensors_that_do_as_well_the_cheaper_is_chosen(tmp_path):
    data = runs(3)
    for exposure in data.exposures:
        exposure.recording.readings[:, 3] = 1.0001 * exposure.recording.readings[:, 0] + 0.01
    for cheap in ("MQ1", "MQ4"):
        prices = "".join(f"MQ{k},{1 if f'MQ{k}' == cheap else 9}\n" for k in range(1, 7))
        (parts := tmp_path / f"{cheap}.csv").write_text(f"sensor,price\n{prices}")
        assert enose.select_for_targets(data, "co", 1, requirements=Requirements(parts=parts)).sensors == (cheap,)


def test_ppm_is_measured_while_a_smell_is_there_and_not_in_clean_air():
    gas = NOSE.gas_names[:1]
    model = enose.train_regressor(NOSE.dataset(40, 4, gases=gas), "concentration_ppm", max_vectors=60)
    assert len(model.svr.vectors) <= 60
    puffs = NOSE.schedule(3, gases=gas, start_s=100, every_s=600, ppm=(60, 160))
    recording = NOSE.stream(1900, puffs)
    statuses = model.start(NOSE.channels).add(recording.time_s, recording.readings)
    assert statuses[-1].state == "clean-air"
    during = [
        [s.values["concentration_ppm"] for s in statuses if s.values and 0 < s.time - p.onset_s < 40] for p in puffs
    ]
    assert [np.median(values) for values in during] == pytest.approx([puff.ppm for puff in puffs], rel=0.3)
    assert sum(map(len, during)) == sum(bool(status.values) for status in statuses)


def test_the_commands_take_targets(tmp_path):
    (data := tmp_path / "runs").mkdir()
    header = ",".join(["time_s", *(channel.name for channel in CHANNELS[:-1])])
    for k in range(4):
        table = np.column_stack([run(k, 200).time_s, run(k, 200).readings[:, :-1]])
        np.savetxt(data / f"day{k}.csv" if k else tmp_path / "new.csv", table, "%.6g", ",", header=header, comments="")
    targets = ["--target", "co", "--target", "ethylene"]
    said = call_enose("select", data, *targets, "--size", 2, "--out", "chosen", cwd=tmp_path).stdout
    trained = call_json(*said.split("Next: enose ")[1].split(), cwd=tmp_path)
    assert trained["sensors"] == ["MQ1", "MQ2"] and min(trained["held_out"]["r2"].values()) > 0.9
    report = (tmp_path / "chosen" / "report.html").read_text("utf-8")
    assert "Build with MQ1, MQ2" in report and f"<b>{trained['held_out']['rmse']['co']:.3g}</b> RMSE of co" in report
    predicted = call_json("predict", "model.json", "new.csv", "--out", "values.csv", cwd=tmp_path)["predictions"]
    last = json.loads(call_enose("run", "model.json", "new.csv", "--json", cwd=tmp_path).stdout.splitlines()[-1])
    assert last["state"] == "measuring" and last["values"] == pytest.approx(predicted[-1]["values"])
    assert (tmp_path / "values.csv").read_text().startswith("source,time_s,co,ethylene\n")
    assert "no column 'brix'" in call_enose("train", data, "--target", "brix", code=2, cwd=data).stderr


@pytest.mark.parametrize("change", [{"vectors": [[0.0]]}, {"floors": []}, {"gamma": -1}, {"coefficients": [[], []]}])
def test_a_damaged_file_is_refused(tmp_path, change):
    regressor().save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    path.write_text(json.dumps(content | {"svr": content["svr"] | change}))
    with pytest.raises(InputError, match="damaged"):
        enose.load_model(path)


def test_beef_is_held_out_by_sheet_with_the_clock_as_a_control():
    model = enose.train_regressor(public_data("beef"), "TVC")
    held_out = model.held_out
    assert held_out.groups == 12 and held_out.time_only["TVC"] < held_out.rmse["TVC"] < 0.6 * held_out.mean_only["TVC"]
    assert "A clock tells TVC" in model.warnings[0]
