"""How well the chosen sensors do on held-out groups, and whether the printed figures can be believed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import enose
from benchmarks.harness import DATA, Row


def _mean(runs: list[enose.Selection], figure: str) -> float:
    return float(np.mean([getattr(run.held_out, figure) for run in runs]))


def _public(seeds: range) -> Iterator[Row]:
    home = enose.read_data(DATA / "home-activity")
    runs = [enose.select_sensors(home, max_size=4, seed=seed) for seed in seeds]
    ours, what = _mean(runs, "accuracy"), f"at most 4 of 8 sensors, nested, by day, mean of {len(seeds)} seeds"
    full = f"all 8 sensors {_mean(runs, 'all_sensors'):.1%}"
    yield Row(f"Home activity, {what}", f"{ours:.1%}", full, "88.3%, the paper's figure", ours >= 0.883)

    def shuffled(seed: int) -> enose.Dataset:
        labels = np.random.default_rng(seed).permutation([e.label for e in home.exposures]).tolist()
        return replace(home, exposures=tuple(replace(e, label=k) for e, k in zip(home.exposures, labels, strict=True)))

    chance = _mean([enose.select_sensors(shuffled(seed), max_size=4, seed=seed) for seed in seeds[:3]], "accuracy")
    guess = runs[0].controls.majority
    yield Row("The same, shuffled labels", f"{chance:.1%}", f"majority {guess:.1%}", "at chance", chance < guess + 0.05)

    wine = enose.read_data(DATA / "wine")
    runs = [enose.select_sensors(wine, max_size=3, seed=seed) for seed in seeds[:3]]
    ours, baseline = _mean(runs, "accuracy"), np.mean([run.controls.baseline_only for run in runs])
    yield Row(
        f"Wine, at most 3 of 6 sensors, nested, by bottle, mean of {len(runs)} seeds",
        f"{'at most ' if runs[0].held_out.ceiling else ''}{ours:.1%}",
        f"all 6 sensors {_mean(runs, 'all_sensors'):.1%}; baseline alone {baseline:.1%}",
        "91%",
        ours >= 0.91,
    )


def _named(model: enose.Model, strangers: enose.Dataset) -> tuple[float, float]:
    """The share of the exposures that get a label from `predict`, and at any time in a replay."""
    replays = (
        model.start(strangers.channels).add(e.recording.time_s, e.recording.readings) for e in strangers.exposures
    )
    return (
        float(np.mean([p.recognised for p in enose.predict(model, strangers).predictions])),
        float(np.mean([any(status.label for status in changes) for changes in replays])),
    )


def _unknown_smells(seeds: range) -> Iterator[Row]:
    named, sizes = [], []
    for seed in seeds:
        nose = enose.VirtualNose(sensors=16, gases=6, seed=seed)
        known = nose.dataset(80, 5, gases=nose.gas_names[:4])
        strangers = nose.dataset(40, 2, gases=nose.gas_names[4:], first_day=5)
        recommended = enose.select_sensors(known)
        choices = recommended, enose.select_sensors(known, 2), None
        named.append([_named(enose.train(known, selection=choice), strangers) for choice in choices])
        sizes.append(len(recommended.sensors))
    for how, (ours, two, full) in zip(("by `predict`", "live"), np.mean(named, axis=0).T.tolist(), strict=True):
        yield Row(
            f"Two untrained gases named as known {how}, mean of {len(seeds)} virtual noses of 16 sensors",
            f"{ours:.0%} by the recommended array (mean size {np.mean(sizes):.1f})",
            f"the best two sensors {two:.0%}; all 16 sensors {full:.0%}",
            "at most 10%",
            ours <= 0.1,
        )


def run(quick: bool) -> Iterator[Row]:
    if DATA.exists():
        yield from _public(range(1 if quick else 10))
    yield from _unknown_smells(range(1 if quick else 3))
