"""How fast subsets are scored and whole selections made, beside scikit-learn and mlxtend."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import DATA, Row, duration, isolated, median_seconds
from calibration.arrays import Floats, Ints
from calibration.data.exposures import Dataset
from enose.model.decision.settings import Settings

Case = tuple[Floats, Ints, Ints, Ints, float, float]
"""Features (exposures, inputs, features), each input's sensor, labels, fold numbers, C and the kernel's width."""


def _dataset(name: str, count: int) -> Dataset:
    import enose

    if name == "simulated":
        return enose.VirtualNose(sensors=8, gases=3 if count < 200 else 6, seed=41, noise=3).dataset(count, 10, seed=42)
    return enose.read_data([DATA / "drift" / f"batch{k}.dat" for k in (1, 2)] if name == "drift 1-2" else DATA / name)


def _case(name: str, count: int) -> Case:
    from enose.model.validation.inner_folds import InnerFolds
    from enose.model.validation.splits import fold_numbers
    from enose.model.validation.study import Study
    from enose.model.validation.tuning import tune

    study = Study.of(_dataset(name, count))
    recipe, settings = tune(InnerFolds(study.examples, 0))
    # Five folds for both sides, which two batches could not give.
    numbers = fold_numbers(study.labels, np.arange(len(study.labels)), 0)
    return study.tables[recipe], study.owners, study.labels, numbers, settings.c, settings.relative_gamma


def _subsets(owners: Ints, count: int) -> list[Ints]:
    rng = np.random.default_rng(7)
    return [np.sort(rng.choice(owners.max() + 1, 4, replace=False)) for _ in range(count)]


def _score_ours(case: Case, count: int) -> tuple[float, float, float]:
    from enose.model.decision.scaling import Scaler
    from enose.model.decision.scorer import Scorer
    from enose.model.validation.inner_folds import in_threads

    table, owners, labels, numbers, c, width = case
    x, subsets = table.reshape(len(table), -1), _subsets(owners, count)
    scorer = Scorer(Scaler.fit(x)(x), np.repeat(owners, table.shape[2]), labels, [numbers])

    def score(subset: Ints) -> float:
        return scorer.score(subset, Settings(c, width)).accuracy or 0.0

    alone, threaded = (
        median_seconds(lambda: list(map(score, subsets))),
        median_seconds(lambda: in_threads(score, subsets)),
    )
    return alone / count, threaded / count, float(np.mean(list(map(score, subsets))))


def _pipeline(c: float, gamma: float) -> object:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    return make_pipeline(StandardScaler(), SVC(C=c, gamma=gamma))


def _score_scikit_learn(case: Case, count: int) -> tuple[float, float]:
    from sklearn.model_selection import PredefinedSplit, cross_val_score

    table, owners, labels, numbers, c, width = case
    tables = [table[:, np.isin(owners, subset)].reshape(len(table), -1) for subset in _subsets(owners, count)]

    def score() -> float:
        split = PredefinedSplit(numbers)
        return float(np.mean([cross_val_score(_pipeline(c, width / x.shape[1]), x, labels, cv=split) for x in tables]))

    return median_seconds(score, 3) / count, score()


def _search_ours(case: Case) -> tuple[float, list[int]]:
    import enose

    table, owners, labels, numbers, _, _ = case
    selector = enose.SensorSelector(4, sensors=np.repeat(owners, table.shape[2]).tolist())
    return median_seconds(lambda: selector.fit(table.reshape(len(table), -1), labels, numbers)), selector.sensors_


def _search_mlxtend(case: Case) -> tuple[float, dict[tuple[int, ...], float]]:
    from joblib.externals.loky import get_reusable_executor
    from mlxtend.feature_selection import ExhaustiveFeatureSelector
    from sklearn.model_selection import PredefinedSplit

    table, owners, labels, numbers, c, width = case
    owned = np.repeat(owners, table.shape[2])
    groups = [np.flatnonzero(owned == k).tolist() for k in range(owners.max() + 1)]
    model, split = _pipeline(c, width / (4 * len(groups[0]))), PredefinedSplit(numbers)
    selector = ExhaustiveFeatureSelector(model, 4, 4, print_progress=False, cv=split, n_jobs=-1, feature_groups=groups)
    seconds = median_seconds(lambda: selector.fit(table.reshape(len(table), -1), labels), 1)
    get_reusable_executor().shutdown()  # or this process would wait minutes for its idle workers
    return seconds, {
        tuple(np.unique(owned[list(s["feature_idx"])]).tolist()): s["avg_score"] for s in selector.subsets_.values()
    }


def _select(name: str, sensors: int, gases: int, count: int) -> float:
    import enose

    enose.select_sensors(enose.VirtualNose().dataset(40))
    data = DATA / name if name else enose.VirtualNose(sensors=sensors, gases=gases, seed=43).dataset(count, 10, seed=44)
    start = time.perf_counter()
    enose.select_sensors(data)
    return time.perf_counter() - start


def run(quick: bool) -> Iterator[Row]:
    real = DATA.exists()
    for name, count, repeats, goal in (("home-activity", 97, 40, 50), ("drift 1-2", 1689, 4 if quick else 12, 8)):
        name = name if real else "simulated"
        case = _case(name, count)
        (alone, threaded, accuracy), _ = isolated(_score_ours, case, repeats)
        (peer, peer_accuracy), _ = isolated(_score_scikit_learn, case, repeats)
        yield Row(
            f"Score 4 sensors by 5-fold SVM, {len(case[2]):,} exposures ({name}), one thread, none dropped",
            f"{duration(alone)} ({duration(threaded)} on all cores); mean accuracy {accuracy:.1%}",
            f"cross_val_score {duration(peer)} ({peer / alone:.0f}x); {peer_accuracy:.1%}",
            f"{goal}x",
            peer / alone >= goal,
        )
        if count < 200:
            (ours, chosen), _ = isolated(_search_ours, case)
            (peer, scores), _ = isolated(_search_mlxtend, case)
            mine, best = scores[tuple(chosen)], max(scores.values())
            yield Row(
                f"Best 4 of 8 sensors ({name}), with tuning on our side",
                f"{duration(ours)}; {mine:.1%} on the peer's folds",
                f"mlxtend exhaustive, all cores, {duration(peer)} ({peer / ours:.0f}x); {best:.1%}",
                "20x, within one exposure of its accuracy",
                peer / ours >= 20 and mine >= best - 1.1 / count,
            )
    for name, goal_s in [("home-activity", 5), ("drift", 60)][: real * (1 if quick else 2)]:
        seconds, mib = isolated(_select, name, 0, 0, 0)
        yield Row(
            f"`select_sensors`, nested, defaults ({name})",
            f"{duration(seconds)}, {mib:.0f} MiB",
            "",
            f"{goal_s} s, 1 GiB",
            seconds < goal_s and mib < 1024,
        )
    for sensors, gases, count in [(4, 3, 20), (64, 6, 300), (16, 50, 500), (1024, 4, 200), (16, 6, 20_000)][
        : 2 if quick else 5
    ]:
        seconds, mib = isolated(_select, "", sensors, gases, count)
        yield Row(
            f"`select_sensors`, nested: {sensors:,} sensors, {gases} gases, {count:,} simulated exposures",
            f"{duration(seconds)}, {mib:.0f} MiB",
        )
