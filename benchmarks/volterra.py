"""Volterra identification: speed and memory, on simulated signals."""

import tempfile
from collections.abc import Iterator
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, duration, isolated, median_seconds
from calibration.arrays import Floats

MEMORY = 20
PAPER_KERNEL = np.array([3.4, 2.7, 6.9, 6.4, 0, 0, 5.7, 2.8, 0])


def quadratic_design(u: Floats, memory: int) -> Floats:
    """What a user of `numpy.linalg.lstsq` builds: the offset and each term, from sample `memory - 1` on."""
    lags = [u[memory - 1 - lag : len(u) - lag] for lag in range(memory)]
    return np.array([np.ones(len(lags[0])), *lags, *(a * b for a, b in combinations_with_replacement(lags, 2))]).T


def paper_case(seed: int, noisy: bool = False, kernel: Floats = PAPER_KERNEL) -> tuple[Floats, Floats]:
    """1,000 samples of unit white input; if noisy, with 20 dB on the input and on the output."""
    rng = np.random.default_rng(seed)
    u = rng.normal(size=1002)
    u, y = u[2:], quadratic_design(u, 3)[:, 1:] @ kernel
    return (u + 0.1 * rng.normal(size=1000), y + 0.1 * y.std() * rng.normal(size=1000)) if noisy else (u, y)


def _coloured_case(samples: int) -> tuple[Floats, Floats]:
    """Twice low-passed noise, whose neighbouring samples correlate at 0.99, through a quadratic system."""
    rng = np.random.default_rng(0)
    decay = 0.9 ** np.arange(200)
    u = np.convolve(rng.normal(size=samples), np.convolve(decay, decay))[:samples]
    u /= u.std()
    a, b, c = (np.convolve(u, rng.normal(size=MEMORY) * decay[:MEMORY])[:samples] for _ in range(3))
    y = a + 0.3 * b * c
    return u, y + 0.01 * y.std() * rng.normal(size=samples)


def _numpy_fit(samples: int, repeats: int) -> tuple[float, Floats]:
    """Building the matrix is not timed, which favours the peer."""
    u, y = _coloured_case(samples)
    design, fits = quadratic_design(u, MEMORY), []
    seconds = median_seconds(lambda: fits.append(np.linalg.lstsq(design, y[MEMORY - 1 :], rcond=None)[0]), repeats)
    return seconds, design @ fits[0]


def _our_fit(samples: int, repeats: int) -> tuple[float, float, Floats]:
    from calibration.blas import one_blas_thread
    from calibration.volterra.accumulation import accumulate
    from calibration.volterra.basis import Lags
    from calibration.volterra.regression import Regularization, solve
    from calibration.volterra.series import Series, Structure
    from enose.identification.fitting import identify
    from enose.identification.signals import Signals

    u, y = _coloured_case(samples)
    structure = Structure(basis=Lags(MEMORY), order=2)

    @one_blas_thread()
    def fit() -> Series:
        equations = accumulate(structure, u[:, None], y)
        return equations.series(structure, solve(*equations.system(Regularization())))

    whole = median_seconds(lambda: identify(Signals.of(u, y), order=2, memory=MEMORY), repeats)
    return median_seconds(fit, repeats), whole, fit().predict(u[:, None])[MEMORY - 1 :]


def _command(*words: str) -> float:
    import contextlib
    import io
    import time

    from enose.cli.app import app

    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        app(["identify", *words], standalone_mode=False)
    return time.perf_counter() - start


def _against_lstsq(repeats: int) -> Iterator[Row]:
    (peer, expected), peer_mib = isolated(_numpy_fit, 100_000, repeats)
    (ours, whole, fitted), our_mib = isolated(_our_fit, 100_000, repeats)
    difference = float(np.abs(fitted - expected).max() / expected.std())
    yield Row(
        "Volterra fit, order 2, memory 20, 100,000 coloured samples",
        f"{duration(ours)}, {our_mib:.0f} MiB; {peer / ours:.1f}x; fits differ by {difference:.0e} SD",
        f"numpy.linalg.lstsq {duration(peer)}, {peer_mib:.0f} MiB",
        "5x, the same fit",
        peer >= 5 * ours and difference < 1e-6,
    )
    yield Row(
        "`identify` on the same: dead time, ridge, fit on 60% and test on 40%",
        f"{duration(whole)}; {peer / whole:.1f}x",
        f"numpy.linalg.lstsq {duration(peer)}",
        "5x",
        peer >= 5 * whole,
    )


def _million(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "million.csv"
        u, y = _coloured_case(1_000_000)
        table.write_text(
            "time_s,u,y\n" + "".join(map("{},{:.6f},{:.6f}\n".format, range(len(u)), u.tolist(), y.tolist()))
        )
        cases = {"order 2, memory 20": ("--order", "2", "--memory", "20"), "all tuned": ()}
        saving = "--out", folder, "--force"
        for name, options in list(cases.items())[: 1 if quick else None]:
            seconds, mib = isolated(_command, str(table), "--input", "u", "--output", "y", *options, *saving)
            ours = f"{mib:.0f} MiB, {duration(seconds)}"
            yield Row(
                f"`enose identify`, a million samples from CSV to model and plots, {name}",
                ours,
                "",
                "under 300 MiB",
                mib < 300,
            )


def _public_functions() -> Iterator[Row]:
    from enose.identification.fitting import METHODS, identify
    from enose.identification.signals import Signals

    signals = Signals.of(*paper_case(0))
    times = {m: median_seconds(lambda m=m: identify(signals, order=2, memory=3, method=m), 3) for m in METHODS}
    yield Row("`identify`, the paper's case", ", ".join(f"{m} {duration(s)}" for m, s in times.items()))
    u, y = _coloured_case(100_000)
    model = identify(Signals.of(u, y), order=2, memory=MEMORY).model
    yield Row("`VolterraModel.predict`, 230 terms, 100,000 samples", duration(median_seconds(lambda: model.predict(u))))


def run(quick: bool) -> Iterator[Row]:
    yield from _against_lstsq(1 if quick else 5)
    yield from _million(quick)
    yield from _public_functions()
