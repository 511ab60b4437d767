import itertools
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import check_estimator

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording
from enose.errors import InputError
from enose.model.decision.scorer import Scorer
from enose.model.inference.prediction import predict
from enose.model.learning.training import train
from enose.model.validation.estimate import held_out
from enose.model.validation.examples import Examples
from enose.model.validation.inner_folds import InnerFolds
from enose.model.validation.study import Study
from enose.selection.constraints import Constraints
from enose.selection.from_exposures import Interrupted, select_sensors
from enose.selection.requirements import Requirements
from enose.selection.search import svm_search
from enose.selection.selector import SensorSelector
from enose.simulate.nose import VirtualNose


def planted(sensors, informative, count=96, seed=0):
    """Each informative sensor carries one bit of the label, so all of them are needed and no other helps."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 2 ** len(informative)
    x = 10 + rng.normal(size=(count, sensors))
    for bit, sensor in enumerate(informative):
        x[:, sensor] += 7 * (labels >> bit & 1)
    return x, labels


def table(x, labels, days=6):
    channels = tuple(Channel(name=f"S{k}") for k in range(x.shape[1]))
    exposures = tuple(
        Exposure(Recording(f"row {n}", np.zeros(1), x[n : n + 1]), str(label), f"day {n * days // len(x)}")
        for n, label in enumerate(labels)
    )
    return Dataset(channels, exposures, tabular=True, group_name="day")


@pytest.fixture(scope="module")
def nose_data():
    return VirtualNose(sensors=6, gases=3).dataset(45, 5)


def test_planted_sensors_are_found_among_64():
    found = select_sensors(table(*planted(64, [5, 23, 60])), max_size=4)
    assert found.sensors == ("S5", "S23", "S60")
    assert not found.exact
    assert found.held_out.accuracy > 0.95 > found.held_out.all_sensors
    assert found.held_out.split == "day"
    assert [found.chosen_share[name] for name in found.sensors] == [1, 1, 1]
    assert all(part.loss_if_failed > 0.3 for part in found.parts)
    assert [estimate.accuracy > 0.9 for estimate in found.by_size] == [False, True, True]


def test_with_shuffled_labels_the_estimate_is_at_chance_though_the_best_inner_score_is_not():
    runs = []
    for seed in range(4):
        x, labels = planted(24, [0], count=60, seed=seed)
        runs.append(select_sensors(table(x, np.random.default_rng(seed).permutation(labels)), 3, evaluations=200))
    assert np.mean([run.held_out.accuracy for run in runs]) < 0.58
    assert np.mean([run.front[0].accuracy for run in runs]) > 0.65
    assert any("does no better" in warning for run in runs for warning in run.warnings)


@pytest.mark.parametrize("algorithm", ["auto", "ga-qpso", "qpso", "spso", "pso", "exhaustive"])
def test_no_subset_is_scored_twice_and_the_budget_holds(algorithm, monkeypatch):
    x, labels = planted(10, [1, 7])
    search, _ = svm_search(InnerFolds(Examples.of_columns(x, labels, np.arange(96)), 0), Constraints.of(10, max_size=3))
    seen, score_all = [], Scorer.score_all
    monkeypatch.setattr(
        Scorer,
        "score_all",
        lambda self, subsets, *rest: seen.extend(map(tuple, subsets)) or score_all(self, subsets, *rest),
    )
    budget = None if algorithm == "exhaustive" else 40
    for size in (2, 3):
        search.explore(size, algorithm, budget, 0)
    assert len(seen) == len(set(seen)) <= (2 * budget if budget else 45 + 120)
    assert min(search.near_best(search.all_leaders()), key=len) == (1, 7)
    assert search.exact == (algorithm == "exhaustive")


def test_dropping_hopeless_subsets_never_loses_the_best():
    x, labels = planted(8, [1, 2, 6])
    inner = InnerFolds(Examples.of_columns(x, labels, np.arange(96)), 0)
    search, (_, settings) = svm_search(inner, Constraints.of(8, 4))
    search.explore(4, "exhaustive", None, 0)
    scorer = inner.scorer(0)
    best = max(
        itertools.combinations(range(8), 4),
        key=lambda s: scorer.score(np.array(s), settings).smoothed,
    )
    assert search.leaders[4] == [best]
    assert any(score.accuracy is None for score in search.scores.values())


def test_the_same_seed_gives_the_same_selection_in_threads_and_on_dask(nose_data):
    distributed = pytest.importorskip("distributed")
    here = select_sensors(nose_data, 3, algorithm="ga-qpso", evaluations=12, seed=3)
    with distributed.LocalCluster(
        host="127.0.0.1", n_workers=1, threads_per_worker=2, dashboard_address=None
    ) as cluster:
        there = select_sensors(
            nose_data, 3, algorithm="ga-qpso", evaluations=12, seed=3, scheduler=cluster.scheduler_address
        )
        with distributed.Client(cluster) as client:
            assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 5
    assert there == here


def test_the_entropy_objective_ranks_the_front_by_accuracy(nose_data):
    found = select_sensors(nose_data, 3, objective="entropy")
    points = [(m.sensor_entropy, m.gas_entropy) for m in found.front]
    assert not any(a != b and a[0] <= b[0] and a[1] <= b[1] for a in points for b in points)
    assert [m.accuracy for m in found.front] == sorted((m.accuracy for m in found.front), reverse=True)
    assert found.sensors in [m.sensors for m in found.front]
    assert found.exact


@pytest.fixture
def twins(tmp_path):
    """S0 and S1 carry the label; S2 is a cheap, hot copy of S0."""
    x, labels = planted(6, [0, 1])
    x[:, 2] = x[:, 0] + np.random.default_rng(1).normal(0, 0.05, len(x))
    rows = zip(range(6), [9, 2, 1, 1, 1, 1], [50, 50, 900, 50, 50, 50], strict=True)
    (tmp_path / "parts.csv").write_text("sensor,price,power_mw\n" + "".join(f"S{k},{p},{mw}\n" for k, p, mw in rows))
    return table(x, labels), tmp_path / "parts.csv"


@pytest.mark.parametrize(
    ("wishes", "sensors"),
    [
        ({}, ("S1", "S2")),
        ({"max_power_mw": 200}, ("S0", "S1")),
        ({"exclude": ["s2"]}, ("S0", "S1")),
        ({"require": ["S5"], "max_price": 5}, ("S1", "S2", "S5")),
    ],
)
def test_the_cheapest_good_array_that_meets_the_requirements_is_chosen(twins, wishes, sensors):
    data, parts = twins
    assert select_sensors(data, max_size=3, requirements=Requirements(parts=parts, **wishes)).sensors == sensors


def test_budgets_bind_the_entropy_front_too(twins):
    data, parts = twins
    found = select_sensors(
        data, 2, objective="entropy", requirements=Requirements(parts=parts, max_price=3, max_power_mw=100)
    )
    assert found.front
    assert all(m.price <= 3 and m.power_mw <= 100 for m in found.front)


@pytest.mark.parametrize(
    ("wishes", "message"),
    [
        ({"max_price": 1.5}, "a price of at least 2"),
        ({"require": ["S9"]}, "no sensor 'S9'"),
        ({"require": ["S1"], "exclude": ["S1"]}, "both required and excluded"),
        ({"parts": None, "max_price": 5}, "needs the price of every sensor"),
    ],
)
def test_impossible_requirements_are_refused(twins, wishes, message):
    with pytest.raises(InputError, match=message):
        select_sensors(twins[0], requirements=Requirements(**{"parts": twins[1]} | wishes))


def test_a_baseline_that_tells_the_label_makes_the_figure_a_ceiling(nose_data):
    def shifted(exposure):
        readings = exposure.recording.readings.copy()
        readings[:, 0] *= 1 - 0.25 * labels.index(exposure.label)
        return replace(exposure, recording=replace(exposure.recording, readings=readings))

    labels = sorted({e.label for e in nose_data.exposures})
    fair, unfair = (
        select_sensors(data, 2)
        for data in (nose_data, replace(nose_data, exposures=tuple(map(shifted, nose_data.exposures))))
    )
    assert unfair.controls.baseline_only > 0.8 > 0.55 > fair.controls.baseline_only
    assert not fair.held_out.ceiling
    assert unfair.held_out.ceiling and "readings before the smell" in unfair.warnings[0]


def test_ctrl_c_gives_the_best_so_far_and_no_estimate(nose_data):
    def interrupt(stage, done, total):
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stop:
        select_sensors(nose_data, progress=interrupt)
    assert len(stop.value.selection.sensors) == 2
    assert stop.value.selection.held_out is None


@pytest.mark.parametrize(
    ("labels", "days", "message"),
    [
        ([0] * 12, 3, "at least two classes"),
        ([0] * 10 + [1] * 2, 3, "too few usable"),
        ([0] * 6 + [1] * 6, 2, "too few groups"),
        ([0, 1] * 6, 1, "too few groups"),
    ],
)
def test_data_on_which_nothing_can_be_held_out_is_refused(labels, days, message):
    with pytest.raises(InputError, match=message):
        Study.of(table(planted(3, [0], count=12)[0], labels, days))


def test_errors_that_come_by_the_group_widen_the_interval():
    study = Study.of(table(*planted(3, [0], count=120), days=10))
    scattered, together = (
        held_out(study, study.labels ^ wrong) for wrong in (np.arange(120) % 5 == 0, study.groups < 2)
    )
    assert scattered.accuracy == together.accuracy == 0.8
    assert together.interval[0] < scattered.interval[0] - 0.15
    assert scattered.interval == pytest.approx((0.706, 0.870), abs=0.002)


@pytest.mark.parametrize("options", [{}, {"estimator": GaussianNB(), "cv": 2, "evaluations": 2}])
def test_the_selector_passes_the_estimator_checks(options):
    results = check_estimator(SensorSelector(max_size=2, **options), on_fail=None)
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []


def test_the_selector_keeps_the_columns_of_a_sensor_together():
    x, labels = planted(8, [1, 6])
    selector = SensorSelector(sensors=list("abcdabcd")).fit(x, labels, groups=np.arange(96) // 16)
    assert selector.sensors_ == ["b", "c"]
    np.testing.assert_array_equal(selector.transform(x), x[:, [1, 2, 5, 6]])


@pytest.mark.parametrize(
    "options",
    [
        {"cv": GroupKFold(3)},
        {"cv": 3},
        {"cv": ShuffleSplit(3, random_state=0)},
        {"scoring": "balanced_accuracy"},
        {"estimator": GaussianNB(), "scoring": "neg_log_loss"},
        {"estimator": LinearRegression(), "scoring": "neg_mean_squared_error"},
    ],
    ids=str,
)
def test_the_selector_takes_any_estimator_folds_and_scoring(options, monkeypatch):
    x, labels = planted(5, [1, 3])
    calls, score_all = [], Scorer.score_all
    monkeypatch.setattr(Scorer, "score_all", lambda *given: calls.append(1) or score_all(*given))
    groups = None if isinstance(options.get("cv"), ShuffleSplit) else np.arange(96) // 16
    assert SensorSelector(2, **options).fit(x, labels, groups).sensors_ == [1, 3]
    assert bool(calls) == (groups is not None and "cv" in options), "k folds of the default SVM stay compiled"


@pytest.mark.parametrize("seed", range(3))
def test_sensors_that_help_only_in_pairs_are_found_among_200(seed):
    rng = np.random.default_rng(seed)
    labels, x, sign = rng.integers(4, size=240), rng.normal(size=(240, 200)), rng.choice([-1, 1], 240)
    x[:, 17], x[:, 140] = sign + 0.3 * x[:, 17], sign * (2 * (labels % 2) - 1) + 0.3 * x[:, 140]
    x[:, 90] = 0.1 * x[:, 90] + x[:, 5] + 0.6 * (labels // 2)
    assert SensorSelector(4).fit(x, labels).sensors_ == [5, 17, 90, 140]


def test_a_twin_is_named_as_a_substitute_and_noise_is_not(twins):
    found = select_sensors(twins[0], 2, requirements=Requirements(parts=twins[1]))
    assert {part.sensor: part.substitutes for part in found.parts} == {"S1": (), "S2": ("S0",)}


def test_a_spare_is_recommended_where_every_sensor_has_one():
    x, labels = planted(6, [0, 1])
    x[:, 2:4] = planted(2, [0, 1], seed=1)[0]
    found = select_sensors(table(x, labels))
    assert found.sensors == ("S0", "S1", "S2", "S3")
    assert all(part.loss_if_failed < 0.03 for part in found.parts)
    assert [row.accuracy_if_failed > 0.9 for row in found.by_size[:3]] == [False, False, True]


def test_the_recommended_array_rejects_smells_that_two_accurate_sensors_would_name():
    rng = np.random.default_rng(0)
    patterns, labels = rng.uniform(0.2, 1, (5, 8)), np.arange(150) % 5
    x = 1000 * np.exp(-rng.uniform(0.6, 1.5, (150, 1)) * patterns[labels] * rng.lognormal(0, 0.04, (150, 8)))
    known, strangers = table(x[labels < 3], labels[labels < 3]), table(x[labels >= 3], labels[labels >= 3])
    found = select_sensors(known)
    assert found.by_size[0].accuracy > 0.95 and len(found.sensors) > 3
    assert found.held_out.unknown_rejected > found.by_size[0].unknown_rejected + 0.15
    assert np.mean([p.recognised for p in predict(train(known, selection=found), strangers).predictions]) <= 0.1
