"""How fast and how well sensors are chosen, beside floating selection on LIBSVM with no wrapper around it."""

import itertools
import time
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.harness import DATA, Row, duration, isolated, median_seconds
from calibration.arrays import Floats, Ints

Problem = tuple[Floats, Ints, Floats, Ints]
"""Standardised features and labels to choose on, and others to test on."""

PEER_SETTINGS = (100.0, 1.0)
"""C, and gamma times the number of features. With C = 10 the peer is less accurate on the drift features."""


def _libsvm(x: Floats, labels: Ints, new: Floats, c: float, relative_gamma: float) -> Floats:
    from sklearn.svm import _libsvm

    _libsvm.set_verbosity_wrap(0)
    gamma = relative_gamma / x.shape[1]
    fitted = _libsvm.fit(np.ascontiguousarray(x), labels.astype(float), C=c, gamma=gamma)
    return _libsvm.predict(np.ascontiguousarray(new), *fitted[:7], gamma=gamma)


def _libsvm_accuracy(x: Floats, labels: Ints, tests: list[np.ndarray], *settings: float) -> float:
    return sum((_libsvm(x[~t], labels[~t], x[t], *settings) == labels[t]).sum() for t in tests) / len(labels)


def _fold_of(labels: Ints) -> Ints:
    from enose.model.validation.splits import fold_numbers

    return fold_numbers(labels, np.arange(len(labels)), 0)


def _floating(problem: Problem, size: int, *settings: float) -> tuple[int, ...]:
    """Sequential floating forward selection (Pudil, Novovicova and Kittler), scoring no subset twice."""
    x, labels = problem[:2]
    tests, scores = [_fold_of(labels) == fold for fold in range(5)], {}

    def best_of(subsets: list[tuple[int, ...]]) -> tuple[int, ...]:
        scores.update({s: _libsvm_accuracy(x[:, s], labels, tests, *settings) for s in subsets if s not in scores})
        return max(subsets, key=scores.__getitem__)

    chosen: tuple[int, ...] = ()
    best: dict[int, tuple[int, ...]] = {}
    while len(chosen) < size:
        chosen = best_of([tuple(sorted((*chosen, k))) for k in range(x.shape[1]) if k not in chosen])
        best[len(chosen)] = max(best.get(len(chosen), chosen), chosen, key=scores.__getitem__)
        while len(chosen) > 2:
            fewer = best_of(list(itertools.combinations(chosen, len(chosen) - 1)))
            if scores[fewer] <= scores[best[len(fewer)]]:
                break
            chosen = best[len(fewer)] = fewer
    return best[size]


def _ours(problem: Problem, size: int) -> list[int]:
    import enose

    return enose.SensorSelector(size).fit(*problem[:2]).sensors_


def _choose(choose: Callable, problems: list[Problem], size: int, *settings: float) -> tuple[float, list]:
    """The mean time of a choice, after one on a small part to warm up, and the choices."""
    choose((problems[0][0][:60, :40], problems[0][1][:60]), 2, *settings)
    start = time.perf_counter()
    chosen = [list(choose(problem, size, *settings)) for problem in problems]
    return (time.perf_counter() - start) / len(problems), chosen


def _tested(problems: list[Problem], chosen: list, *settings: float) -> float:
    right = [
        _libsvm(x[:, s], labels, new[:, s], *settings) == truth
        for (x, labels, new, truth), s in zip(problems, chosen, strict=True)
    ]
    return float(np.mean(right))


def _split(x: Floats, labels: Ints, seed: int) -> Problem:
    known, new = np.split(np.random.default_rng(seed).permutation(len(labels)), [240])
    z = (x - x[known].mean(axis=0)) / x[known].std(axis=0)
    return z[known], labels[known], z[new], labels[new]


def _in_pairs(seed: int) -> Problem:
    """Four classes from two bits: the sign of the product of two sensors, and the difference of two others."""
    rng = np.random.default_rng(seed)
    labels, x = rng.integers(4, size=2240), rng.normal(size=(2240, 96))
    sign = rng.choice([-1.0, 1.0], len(x))
    x[:, 0], x[:, 1] = sign + 0.4 * x[:, 0], sign * (2 * (labels % 2) - 1) + 0.4 * x[:, 1]
    x[:, 3] = 0.15 * x[:, 3] + x[:, 2] + 0.6 * (labels // 2)
    return _split(x[:, rng.permutation(96)], labels, seed)


def _search_row(what: str, problems: list[Problem], size: int) -> Row:
    (ours_s, ours), _ = isolated(_choose, _ours, problems, size)
    (peer_s, peers), _ = isolated(_choose, _floating, problems, size, *PEER_SETTINGS)
    mine, theirs = (_tested(problems, chosen, *PEER_SETTINGS) for chosen in (ours, peers))
    return Row(
        f"{what}, from 240 rows; tested on the others with the peer's SVM; mean of {len(problems)} draws",
        f"{duration(ours_s)}; {mine:.1%}",
        f"floating selection on bare libsvm {duration(peer_s)} ({peer_s / ours_s:.0f}x); {theirs:.1%}",
        "25x, as accurate",
        peer_s / ours_s >= 25 and mine >= theirs,
    )


def _score(ours: bool, z: Floats, owners: Ints, labels: Ints) -> tuple[float, float]:
    from enose.model.decision.scorer import Scorer
    from enose.model.decision.settings import Settings

    subsets, fold_of = np.array(list(itertools.combinations(range(8), 4))), _fold_of(labels)
    scorer, tests = Scorer(z, owners, labels, [fold_of]), [fold_of == fold for fold in range(5)]

    def score() -> list:
        if ours:
            return [s.accuracy for s in scorer.score_all(subsets, Settings(10.0, 0.3), np.full(len(subsets), -1.0))]
        return [_libsvm_accuracy(z[:, np.isin(owners, s)], labels, tests, 10.0, 0.3) for s in subsets]

    return median_seconds(score) / len(subsets), float(np.mean(score()))


def _scorer_row() -> Row:
    import enose
    from enose.model.validation.inner_folds import InnerFolds
    from enose.model.validation.study import Study
    from enose.model.validation.tuning import tune

    real = DATA.exists()
    study = Study.of(enose.read_data(DATA / "home-activity") if real else enose.VirtualNose(noise=3).dataset(97))
    inner = InnerFolds(study.examples, 0)
    recipe = tune(inner).recipe
    case = inner.scaled(recipe), study.examples.feature_owners(recipe), study.labels
    (ours_s, mine), (peer_s, theirs) = (isolated(_score, ours, *case)[0] for ours in (True, False))
    return Row(
        f"Score 4 sensors by 5-fold SVM, 97 exposures ({'home activity' if real else 'simulated'}), one thread",
        f"{duration(ours_s)}; mean accuracy {mine:.1%}",
        f"bare libsvm {duration(peer_s)} ({peer_s / ours_s:.0f}x); {theirs:.1%}",
        "20x",
        peer_s / ours_s >= 20,
    )


def _select(sensors: int, gases: int, count: int) -> float:
    """The CPU time of a warm, nested selection."""
    import enose

    enose.select_sensors(enose.VirtualNose(sensors=16).dataset(40))
    data = enose.VirtualNose(sensors=sensors, gases=gases, seed=43).dataset(count, 5, seed=44)
    start = time.process_time()
    enose.select_sensors(data)
    return time.process_time() - start


def run(quick: bool) -> Iterator[Row]:
    import enose

    yield _scorer_row()
    draws = range(1 if quick else 3)
    if DATA.exists():
        drift = enose.read_data(DATA / "drift")
        x, labels = np.concatenate([e.recording.readings for e in drift.exposures]), drift.encode_labels()[1]
        problems = [_split(x[:, drift.columns("gas")], labels, seed) for seed in draws]
        for size in (3, 5):
            yield _search_row(f"{size} of the 128 drift features", problems, size)
    yield _search_row("4 of 96 simulated sensors that help only in pairs", [_in_pairs(0)], 4)
    few_s, many_s = (isolated(_select, 8, gases, 10 * gases)[0] for gases in (20, 100))
    yield Row(
        "`select_sensors`, nested, CPU time: 8 simulated sensors, 20 and then 100 gases, 10 exposures of each",
        f"{duration(few_s)} and {duration(many_s)} ({many_s / few_s:.1f} times)",
        "",
        "at most 10 times",
        many_s <= 10 * few_s,
    )
