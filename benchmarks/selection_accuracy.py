"""How well the chosen sensors do on held-out groups of the public recordings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import enose
from benchmarks.harness import DATA, Row
from enose.model.validation.study import Study
from enose.model.validation.tuning import tune_and_predict

SEEDS = range(5)


def _mean(runs: list[enose.Selection], figure: str) -> float:
    return float(np.mean([getattr(run.held_out, figure) for run in runs]))


def _flagged(runs: list[enose.Selection]) -> bool:
    return all(run.held_out.ceiling for run in runs)


def _baseline(runs: list[enose.Selection]) -> str:
    control = np.mean([run.controls.baseline_only for run in runs])
    return f"baseline alone {control:.1%}, {'' if _flagged(runs) else 'not '}flagged"


def _later_batches(draws: int) -> Row:
    batches = [DATA / "drift" / f"batch{k}.dat" for k in range(1, 7)]
    chosen = enose.select_sensors(batches[:3], 4).sensors
    study = Study.of(enose.read_data(batches))
    train, test = np.flatnonzero(study.groups < 3), np.flatnonzero(study.groups >= 3)

    def accuracy(sensors: list[int]) -> float:
        return float(
            np.mean(tune_and_predict(study.examples.with_sensors(sensors), train, test, 0) == study.labels[test])
        )

    rng = np.random.default_rng(0)
    ours = accuracy([study.sensors.index(name) for name in chosen])
    drawn = [accuracy(rng.choice(16, 4, replace=False).tolist()) for _ in range(draws)]
    random = float(np.mean(drawn))
    return Row(
        "Drift: 4 of 16 sensors chosen on batches 1-3, tested on 4-6",
        f"{ours:.1%}",
        f"mean of {draws} random subsets {random:.1%}; the best of them {max(drawn):.1%}",
        "5 points above",
        ours >= random + 0.05,
    )


def run(quick: bool) -> Iterator[Row]:
    if not DATA.exists():
        return
    home = enose.read_data(DATA / "home-activity")
    runs = [enose.select_sensors(home, max_size=4, seed=seed) for seed in SEEDS]
    ours, full = _mean(runs, "accuracy"), _mean(runs, "all_sensors")
    what = "Home activity, at most 4 of 8 sensors, nested, by day, mean of 5 seeds"
    yield Row(what, f"{ours:.1%}", f"all 8 sensors {full:.1%}", "83%, and no worse than all 8", ours >= max(0.83, full))
    yield Row("The same, against the paper's figure (split not stated)", f"{ours:.1%}", "", "88.3%", ours >= 0.883)

    def shuffled(seed: int) -> enose.Dataset:
        labels = np.random.default_rng(seed).permutation([e.label for e in home.exposures]).tolist()
        return replace(
            home, exposures=tuple(replace(e, label=label) for e, label in zip(home.exposures, labels, strict=True))
        )

    chance = _mean([enose.select_sensors(shuffled(seed), max_size=4, seed=seed) for seed in SEEDS], "accuracy")
    majority = runs[0].controls.majority
    yield Row(
        "The same with shuffled labels",
        f"{chance:.1%}",
        f"majority class {majority:.1%}",
        "at chance",
        chance < majority + 0.05,
    )

    wine = enose.read_data(DATA / "wine")
    runs = [enose.select_sensors(wine, max_size=3, seed=seed) for seed in SEEDS]
    ours = _mean(runs, "accuracy")
    yield Row(
        "Wine, at most 3 of 6 sensors, nested, by bottle, mean of 5 seeds",
        f"{ours:.1%}",
        f"all 6 sensors {_mean(runs, 'all_sensors'):.1%}; {_baseline(runs)}",
        "91%, control flagged",
        ours >= 0.91 and _flagged(runs),
    )
    if not quick:
        runs = [enose.select_sensors(DATA / "smellnet" / "offline_training")]
        yield Row(
            "SmellNet, 50 foods, nested, by recording",
            f"{_mean(runs, 'accuracy'):.1%}",
            _baseline(runs),
            "control flagged",
            _flagged(runs),
        )
        yield _later_batches(30)
