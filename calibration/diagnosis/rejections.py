"""What was left out, by cause, and how to get it back."""

from collections import defaultdict
from collections.abc import Iterator

from calibration.data.exposures import Dataset, Rejection
from calibration.diagnosis.finding import Finding
from calibration.diagnosis.reasons import said_of
from calibration.quality.screening import ScreenedOut
from calibration.wording import counted, listed

SHOWN = 5

_LOST = "Check the connector and the logger, and record with the same channels switched on for every label."
_ADVICE = {
    "missing": _LOST,
    "late": _LOST,
    "railed": "Check the wiring and the heater, and the unit in device.toml.",
    "overflow": "The firmware prints a number that does not fit its type; have it send the raw ADC count.",
    "flat": "If it is a sensor, check its heater, wiring and pin in the firmware; if not, pass --ignore.",
    "frozen": "Look for a loose connector, or firmware that repeats its last value when a read fails.",
    "empty": "Check that onset_s and end_s are in seconds on the file's own clock.",
    "short": "Record it again, or correct its onset_s and end_s.",
    "duplicate": "Remove the copies; held out, each would be tested on its own training data.",
    "unread": "The rest is used without it. If you need it, correct it or record it again.",
}
_ANALOGUE_RAIL = (
    "Check the wiring, and the unit and circuit in device.toml; if the gas drives it to the rail, change the load "
    "resistor or dilute the sample."
)
_HEATER_RAIL = "That heater step takes the resistance beyond the sensor's range; make it hotter or shorter."
_CLIMATE = (
    "The gas sensors are used without it. If you need it, check its wiring, its unit and the firmware that reads it; "
    "if the board has no such sensor, pass --ignore."
)


def rejection_findings(read: Dataset, dataset: Dataset) -> Iterator[Finding]:
    """Report what is missing from the screened `dataset`, which was `read` before screening."""
    cures = dict(_ADVICE)
    if any(channel.heater for channel in read.gas_channels):
        cures["railed"] = _HEATER_RAIL
    if any(channel.is_analogue for channel in read.gas_channels):
        cures["railed"] = _ANALOGUE_RAIL
    climate = {read.channels[column].name for column in read.columns("temperature", "humidity", "pressure")}
    by_cause: defaultdict[tuple[str, str, str], list[Rejection]] = defaultdict(list)
    for rejection in dataset.rejected:
        cause: str = rejection.cause if isinstance(rejection, ScreenedOut) else "unread"
        of_climate = rejection.kind == "channel" and rejection.name in climate and cause in ("railed", "flat")
        by_cause[rejection.kind, cause, _CLIMATE if of_climate else cures[cause]].append(rejection)
    for (kind, cause, cure), rejections in by_cause.items():
        names: defaultdict[str, list[str]] = defaultdict(list)
        for rejection in rejections:
            names[rejection.reason.rstrip(".")].append(rejection.name)
        shown = [(said_of(reason, len(own)), own) for reason, own in list(names.items())[:SHOWN]]
        named = "; ".join(f"{listed(own, SHOWN if kind == 'channel' else 1)}: {reason}" for reason, own in shown)
        hidden = len(rejections) - sum(len(own) for _, own in shown)
        more = f"; and {hidden:,} more, which --json lists" if hidden else ""
        yield Finding(cause, f"{counted(len(rejections), kind)} left out. {named}{more}.", cure)
    if not (dataset.gas_channels and dataset.exposures):
        noun = "exposure" if dataset.gas_channels else "gas channel"
        advice = "Check the roles of the columns, and set them in a device.toml where they are wrong."
        yield Finding("nothing-usable", f"No {noun} is left to work with.", advice)
