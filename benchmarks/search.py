"""The subset search against tuned pygmo and pymoo, on simulated matrices that no setting was tuned on."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Row, duration, isolated, median_seconds
from benchmarks.search_peers import EVALUATIONS, hypervolume, pygmo_nsga2, pymoo_nsga2, random_matrix, reference_point
from calibration.arrays import Floats

SIZES = (10, 32, 8), (10, 64, 8), (20, 128, 12), (20, 512, 16)
"""Gases, sensors, and how many to choose."""

Run = tuple[float, Floats]
"""Seconds, and the front."""


def ours(algorithm: str, evaluations: int | None, matrix: Floats, size: int, seed: int) -> Run:
    from enose.selection.entropy import pareto_subsets

    start = time.perf_counter()
    front = pareto_subsets(matrix, size, algorithm, evaluations, seed)
    return time.perf_counter() - start, front.objectives


def run_all(search: Callable[[Floats, int, int], Run], cases: list[tuple[Floats, int]]) -> list[Run]:
    search(*cases[0], 0)  # to load libraries and kernels
    return [search(matrix, size, 0) for matrix, size in cases]


def run(quick: bool) -> Iterator[Row]:
    matrices = 1 if quick else 7
    cases = [(random_matrix(gases, sensors, seed), size) for gases, sensors, size in SIZES for seed in range(matrices)]
    searches = {
        "ga-qpso": partial(ours, "ga-qpso", EVALUATIONS),
        "auto": partial(ours, "auto", None),
        "pygmo": pygmo_nsga2,
        "pymoo": pymoo_nsga2,
    }
    runs = {name: isolated(run_all, search, cases)[0] for name, search in searches.items()}
    shares: dict[str, list[float]] = {name: [] for name in searches}
    for case, (matrix, size) in enumerate(cases):
        reference = reference_point(matrix, size)
        fronts = [runs[name][case][1] for name in searches]
        best = hypervolume(np.concatenate([*fronts, _longer_search(matrix, size)]), reference)
        for name, front in zip(searches, fronts, strict=True):
            shares[name].append(hypervolume(front, reference) / best)

    for place, (gases, sensors, size) in enumerate(SIZES):
        group = slice(place * matrices, (place + 1) * matrices)
        seconds = {name: statistics.median(run[0] for run in runs[name][group]) for name in searches}
        share = {name: round(statistics.median(shares[name][group]), 4) for name in searches}
        text = {
            name: f"{duration(seconds[name])}, hypervolume {share[name]:.4f} (worst {min(shares[name][group]):.4f})"
            for name in searches
        }
        what, factors = f"{size} of {sensors} sensors, {gases} gases", {"pygmo": 10, "pymoo": 50}
        ratios = {peer: seconds[peer] / seconds["ga-qpso"] for peer in factors}
        yield Row(
            f"GA-QPSO: {what}",
            text["ga-qpso"],
            "; ".join(f"{peer} {ratio:.0f}x the time, {share[peer]:.4f}" for peer, ratio in ratios.items()),
            "10x and 50x, hypervolume no lower",
            all(ratios[peer] >= factor and share["ga-qpso"] >= share[peer] for peer, factor in factors.items()),
        )
        if sensors == SIZES[-1][1]:
            yield Row(
                f"auto: {what}",
                text["auto"],
                f"pygmo NSGA-II: {text['pygmo']}",
                "hypervolume 0.999 of the best known, in under half the time",
                share["auto"] >= 0.999 and seconds["auto"] < seconds["pygmo"] / 2,
            )
    yield from _other_sizes()


def _longer_search(matrix: Floats, size: int) -> Floats:
    """The exact front where that is within reach; otherwise `auto` from another seed with four times the budget."""
    algorithm, evaluations = ("exhaustive", None) if matrix.shape[1] <= 32 else ("auto", 4_000_000)
    return ours(algorithm, evaluations, matrix, size, 1)[1]


def _other_sizes() -> Iterator[Row]:
    for algorithm, gases, sensors, size in ("exhaustive", 10, 32, 6), ("auto", 50, 1024, 32):
        work = partial(ours, algorithm, None, random_matrix(gases, sensors, 0), size, 0)
        yield Row(f"{algorithm}: {size} of {sensors:,} sensors, {gases} gases", duration(median_seconds(work, 3)))
