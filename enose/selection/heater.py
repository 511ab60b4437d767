"""Choosing among heater profiles, or among their steps, in place of sensors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from calibration.data.exposures import Dataset
from calibration.data.heater_groups import named_profiles, regroup
from calibration.wording import listed
from enose.errors import InputError
from enose.model.validation.estimate import HeldOut
from enose.model.validation.nested import OuterFolds
from enose.model.validation.study import Study
from enose.model.validation.tuning import tune_and_predict

AMBIENT_C = 25.0


class HeaterCost(NamedTuple):
    """What a profile, or some of its steps, takes in each scan. None where the data does not say."""

    name: str
    steps: int
    scan_s: float | None
    mean_celsius: float | None
    heat_kelvin_s: float | None
    """Time multiplied by the rise above room temperature, to which the heater's energy is about proportional."""


def by_heater(dataset: Dataset, unit: str, profile: str | None = None) -> Dataset:
    """Return heater scans with profiles or steps as their sensors, to give to `select_sensors`.

    Args:
        dataset: Heater scans, from `read_data`.
        unit: "profile" or "step". Sensors that run the same profile are kept or dropped together.
        profile: The name of the only profile to use.
    """
    if unit not in ("profile", "step"):
        raise InputError(f"--by takes sensor, profile or step, not {unit!r}.")
    if not (profiles := named_profiles(dataset.gas_channels)):
        raise InputError(f"--by {unit} needs heater scans, such as a BME688 gives, and this data has none.")
    if profile is not None and profile not in profiles:
        raise InputError(f"the data has no heater profile {profile!r}. Choose from {listed(profiles, 16)}.")
    if unit == "profile" and (profile or len(profiles) == 1):
        raise InputError("there is only one heater profile, so there is none to compare. Use --by step.")
    others = [c.name for c in regroup(dataset.channels, "profile") if c.heater and profile not in (None, c.sensor)]
    channels = regroup(dataset.channels, "profile" if unit == "profile" else "step")
    return replace(dataset, channels=channels).without_channels(others)


def compare_profiles(dataset: Dataset, seed: int = 0) -> dict[str, HeldOut]:
    """Return the held-out accuracy of each heater profile alone, all on the same scans and the same folds.

    Args:
        dataset: Labelled heater scans, from `read_data`.
        seed: Seeds the folds.
    """
    study = Study.of(by_heater(dataset, "profile"))

    def held_out(own: Study) -> HeldOut:
        outer, examples = OuterFolds(own, seed), own.examples
        return outer.estimate(outer.run(lambda train, test, tick: tune_and_predict(examples, train, test, seed)))

    return {name: held_out(study.with_sensors([index])) for index, name in enumerate(study.sensors)}


def heater_costs(dataset: Dataset, chosen: Sequence[str]) -> list[HeaterCost]:
    """The cost of each whole profile, each followed by that of its `chosen` steps if they are only some."""
    costs = []
    for name, heater in named_profiles(dataset.gas_channels).items():
        whole = range(len(heater.durations_s))
        some = [step for step in whole if f"{name}_step{step}" in chosen]
        for title, steps in ((name, list(whole)), (f"  steps {', '.join(map(str, some))}", some)):
            if steps and (title == name or len(steps) < len(whole)):
                scan_s = sum(heater.durations_s[step] for step in steps) or None
                heat = sum(heater.durations_s[k] * (heater.celsius[k] - AMBIENT_C) for k in steps if heater.celsius)
                mean_celsius = AMBIENT_C + heat / scan_s if heat and scan_s else None
                costs.append(HeaterCost(title, len(steps), scan_s, mean_celsius, heat or None))
    return costs
