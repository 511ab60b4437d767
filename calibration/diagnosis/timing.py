"""The clock: sample rate, gaps, and how long the phases of an exposure last."""

from collections.abc import Iterator

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.data.exposures import Dataset
from calibration.data.labels import label_medians
from calibration.diagnosis.finding import Finding
from calibration.wording import counted, listed

GAP_INTERVALS = 3.5
"""A gap is this many usual intervals without a sample; jitter and a lost sample or two are not gaps."""
RATE_TOLERANCE = 1.25
LENGTH_TOLERANCE = 2.0


class Timing(msgspec.Struct, frozen=True, kw_only=True):
    """Rates and lengths are medians over the exposures."""

    samples: int
    rate_hz: float | None
    clean_air_s: float
    exposure_s: float
    gaps: int
    longest_gap_s: float


def check_timing(dataset: Dataset) -> tuple[Timing, list[Finding]]:
    """Summarise the clock of a screened data set, and find gaps, odd rates and uneven lengths."""
    count = len(dataset.exposures)
    interval_s, air_s, length_s, longest_s, gaps, repeats = np.zeros((6, count))
    for row, exposure in enumerate(dataset.exposures):
        time_s = exposure.recording.time_s
        steps_s = time_s[1:] - time_s[:-1]
        ticks_s = steps_s[steps_s > 0]
        if len(ticks_s):
            # A clock in whole seconds on a faster stream repeats itself; the rate is still samples over time.
            tick_s = np.partition(ticks_s, len(ticks_s) // 2)[len(ticks_s) // 2]
            gaps_s = ticks_s[ticks_s > GAP_INTERVALS * tick_s]
            interval_s[row], repeats[row] = tick_s * len(ticks_s) / len(steps_s), len(steps_s) - len(ticks_s)
            gaps[row], longest_s[row] = len(gaps_s), gaps_s.max(initial=0.0)
        air_s[row] = max(exposure.start_s - time_s[0], 0.0)
        length_s[row] = exposure.duration_s
    timing = Timing(
        samples=sum(len(exposure.recording.time_s) for exposure in dataset.exposures),
        rate_hz=float(1 / np.median(interval_s[interval_s > 0])) if interval_s.any() else None,
        clean_air_s=float(np.median(air_s)),
        exposure_s=float(np.median(length_s)),
        gaps=int(gaps.sum()),
        longest_gap_s=float(longest_s.max()),
    )
    findings = [*_rates(dataset, interval_s), *_clean_air(air_s), *_lengths(dataset, length_s)]
    if timing.gaps:
        text = (
            f"The clock has {counted(timing.gaps, 'gap')} in {counted(int(np.count_nonzero(gaps)), 'exposure')}; the "
            f"longest, {timing.longest_gap_s:g} s, is in {dataset.exposures[longest_s.argmax()].source}."
        )
        advice = "Short gaps do little harm; for long ones, check the link and record again."
        findings.append(Finding("gaps", text, advice))
    if repeats.sum() > 0.1 * timing.samples:
        text = f"{repeats.sum() / timing.samples:.0%} of the samples have the same time as the one before."
        advice = "Log milliseconds, or ignore the clock and give rate_hz in device.toml."
        findings.append(Finding("coarse-clock", text, advice))
    return timing, findings


def _rates(dataset: Dataset, interval_s: Floats) -> Iterator[Finding]:
    timed = np.flatnonzero(interval_s > 0)
    if len(timed) == 0:
        return
    ratio = interval_s[timed] / np.median(interval_s[timed])
    if len(odd := timed[(ratio > RATE_TOLERANCE) | (ratio < 1 / RATE_TOLERANCE)]):
        yield Finding(
            "mixed-rates",
            f"Sample rates run from {1 / interval_s[timed].max():.3g} to {1 / interval_s[timed].min():.3g} Hz; "
            f"unlike the rest: {listed((dataset.exposures[row].source for row in odd), 2)}.",
            "Features are defined in seconds, so this is harmless if the clocks are right: check their units.",
        )


def _clean_air(air_s: Floats) -> Iterator[Finding]:
    if lacking := int(np.count_nonzero(air_s == 0)):
        which = "No exposure has" if lacking == len(air_s) else f"{lacking:,} of {len(air_s):,} exposures have no"
        yield Finding(
            "no-clean-air",
            f"{which} clean air before the onset, so the first sample stands in for the baseline.",
            "Record some clean air before each exposure, and give onset_s in manifest.csv.",
        )


def _lengths(dataset: Dataset, length_s: Floats) -> Iterator[Finding]:
    names, labels = dataset.encode_labels()
    usual_s = label_medians(length_s[labels >= 0], labels[labels >= 0])
    if len(names) > 1 and usual_s.max() > LENGTH_TOLERANCE * usual_s.min():
        short, long = usual_s.argmin(), usual_s.argmax()
        yield Finding(
            "length-follows-label",
            f"Exposures last {usual_s[short]:g} s for {names[short]!r}, but {usual_s[long]:g} s for {names[long]!r}.",
            f"Expose every label for equally long, or decide within the shorter: --window {usual_s[short]:g}.",
        )
