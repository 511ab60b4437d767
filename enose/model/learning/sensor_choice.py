"""Which sensors a model is trained on, and what is known about how they were chosen."""

from collections.abc import Iterable
from typing import ClassVar

from calibration.data.exposures import Dataset
from calibration.wording import listed
from enose.errors import InputError
from enose.io.stored import Document
from enose.model.validation.estimate import Controls, HeldOut
from enose.model.validation.study import Study


class SensorChoice(Document, frozen=True, kw_only=True):
    """The part of a `Selection`, and of its file, that training reads."""

    FORMAT: ClassVar[str] = "enose-selection"

    sensors: tuple[str, ...]
    held_out: HeldOut | None = None
    """Of the whole selection, repeated inside outer folds. None from a matrix alone, or after an interruption."""
    controls: Controls | None = None
    window_s: float | None = None
    """As asked for; None where it is tuned."""
    data_digest: str | None = None

    def __post_init__(self) -> None:
        if not self.sensors:
            raise InputError("a selection needs at least one sensor")


def study_of_sensors(dataset: Dataset, sensors: Iterable[str] | None, window_s: float | None) -> Study:
    """Return the study of the named sensors, or of all."""
    if sensors is None:
        return Study.of(dataset, window_s)
    if not (sensors := [sensors] if isinstance(sensors, str) else list(sensors)):
        raise InputError(f"no sensor was named. Choose from {listed(dataset.sensors, 20)}.")
    wanted = dataset.with_sensors(sensors)
    study = Study.of(wanted, window_s)
    study.dataset.with_sensors(wanted.sensors)  # one that screening dropped is an error, with its reason
    return study


def study_of_choice(dataset: Dataset, choice: SensorChoice, window_s: float | None) -> tuple[Study, bool]:
    """Return the study of the chosen sensors, and whether its data and window are those of the selection."""
    window_s = choice.window_s if window_s is None else window_s
    dataset.with_sensors(choice.sensors)  # a sensor that the data lacks is named before anything else is judged
    study = Study.of(dataset, window_s)
    if study.digest == choice.data_digest and set(choice.sensors) <= set(study.sensors):
        return study.with_sensors([study.sensors.index(s) for s in choice.sensors]), window_s == choice.window_s
    return study_of_sensors(dataset, choice.sensors, window_s), False
