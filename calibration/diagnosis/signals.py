"""The sensors: signal against noise, and baselines that wander."""

from collections.abc import Iterator

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.data.exposures import Dataset
from calibration.data.levels import Levels
from calibration.diagnosis.channel_checks import (
    clipping_findings,
    erratic_findings,
    silent_findings,
    stuck_climate_findings,
    twin_findings,
)
from calibration.diagnosis.finding import Finding
from calibration.features.recipes import choose_inputs
from calibration.response.responses import MIN_AIR_SAMPLES, Responses, part_means
from calibration.response.sensitivity import largest_response, signal_to_noise, weak_sensors
from calibration.wording import listed

MIN_DRIFT = 0.1
MAX_DRIFT_SHARE = 0.5
"""How far a baseline may move between exposures, as a share of the sensor's largest response."""
MAX_CREEP_SHARE = 0.2
"""How far it may move within one stretch of clean air, as a share of the array's usual response."""
SAMPLED_EXPOSURES = 300


class SensorSummary(msgspec.Struct, frozen=True):
    """Sizes are on the scale of ln(R / R0); None where the data cannot tell."""

    sensor: str
    response: float
    """The mean for the label that moves it most."""
    noise: float | None
    signal_to_noise: float | None
    baseline_drift: float | None
    """From the 5th to the 95th percentile of its baselines."""


def check_signals(dataset: Dataset, responses: Responses) -> tuple[tuple[SensorSummary, ...], list[Finding]]:
    """Summarise each sensor's response, noise and drift, and find those that misbehave."""
    response, noise, ratio = largest_response(responses), responses.typical_noise, signal_to_noise(responses)
    drift = np.full(len(response), np.nan)
    if not dataset.tabular and len(dataset.exposures) > 1:
        drift = np.ptp(np.quantile(responses.baseline, [0.05, 0.95], axis=0), axis=0)
    noise = np.where(noise > 0, noise, np.nan)
    known = ([None if np.isnan(value) else float(value) for value in column] for column in (noise, ratio, drift))
    summaries = tuple(map(SensorSummary, responses.sensors, response.tolist(), *known))
    weak = weak_sensors(responses)
    sample = dataset.take(range(0, len(dataset.exposures), len(dataset.exposures) // SAMPLED_EXPOSURES + 1))
    findings = [*weak_findings(dataset, responses, weak), *_drift(responses, drift, response), *twin_findings(sample)]
    findings += clipping_findings(dataset)
    if not dataset.tabular:
        findings += [*silent_findings(dataset, responses), *erratic_findings(sample, weak)]
        findings += [*_creep(sample, float(np.median(response))), *stuck_climate_findings(sample)]
    return summaries, findings


def weak_findings(dataset: Dataset, responses: Responses, weak: dict[str, str]) -> Iterator[Finding]:
    """Report the `weak_sensors`, with advice that fits how they are read."""
    if not weak:
        return
    analogue = any(channel.is_analogue for channel in dataset.gas_channels if channel.owner in weak)
    advice = f"Check their {'heaters and load resistors' if analogue else 'heater settings'}, or use more sample."
    if responses.air_label is not None:
        air = responses.gases[responses.air_label]
        advice += f" The noise here is the scatter of {air!r}, warm-up and drift included, so preheat for longer too."
    named = listed((f"{sensor} ({why})" for sensor, why in weak.items()), 3)
    yield Finding("weak", f"No clear response from {named}.", f"{advice} The sensitivity matrix leaves them out.")


def _drift(responses: Responses, drift: Floats, response: Floats) -> Iterator[Finding]:
    drifting = np.flatnonzero(drift > np.maximum(MIN_DRIFT, MAX_DRIFT_SHARE * response))
    if len(drifting):
        worst = drifting[np.argsort(-drift[drifting])]
        factors = listed((f"{responses.sensors[j]} (x{np.exp(drift[j]):.3g})" for j in worst), 4)
        yield Finding(
            "baseline-drift",
            f"Between exposures, the baseline moves by more than half of the response in {factors}.",
            "Preheat for longer, purge fully between exposures, and spread every label over the same days.",
        )


def _creep(dataset: Dataset, response: float) -> Iterator[Finding]:
    to_levels = Levels(choose_inputs(dataset), dataset.channels)
    creeping, judged = [], 0
    for exposure in dataset.exposures:
        if exposure.clean_air.stop >= MIN_AIR_SAMPLES:
            # Only the latter half counts: the first may rightly hold the recovery from the exposure before.
            quarters = part_means(to_levels(exposure.recording.readings[exposure.clean_air]), 4)
            judged += 1
            if np.mean(2 * np.abs(quarters[3] - quarters[2]) > MAX_CREEP_SHARE * response) > 0.5:
                creeping.append(exposure.source)
    if creeping:
        yield Finding(
            "unsettled",
            f"Most sensors are still moving when the gas arrives in {len(creeping) / judged:.1%} of the exposures "
            f"({listed(creeping, 2)}).",
            "Purge or preheat for longer (`enose watch` shows when they have settled), or check onset_s.",
        )
