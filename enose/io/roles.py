"""The channel that a column's name suggests, by the schema that files share with streams."""

import re
from functools import lru_cache

from calibration.data.channels import Channel
from firmware_bridge.schema.names import names_a_sensor, part_of, role_of, unit_of

_SENSOR, _FEATURE = r"(?P<sensor>[^\W\d_]+-?\d+)", r"(?P<feature>\D.+?)"


@lru_cache(maxsize=8192)
def guess_channel(name: str) -> Channel:
    """The role, unit and part that a column's name suggests. A name that suggests nothing is a gas sensor."""
    role = role_of(name)
    return Channel(name=name, role=role, unit=unit_of(name, role), part=part_of(name) if role == "gas" else None)


def sensors_of_features(names: list[str]) -> dict[str, str]:
    """The sensor of each column, where names such as `MQ3_mean` and `MQ3_max` give every sensor the same features."""
    for pattern in (f"{_SENSOR}[_. ]{_FEATURE}", f"{_FEATURE}[_. ]{_SENSOR}"):
        matches = ((name, re.fullmatch(pattern, name)) for name in names)
        found = {name: match for name, match in matches if match and names_a_sensor(match["sensor"])}
        sensors, features = ({match[part] for match in found.values()} for part in ("sensor", "feature"))
        if len(sensors) > 1 and len(features) > 1 and len(sensors) * len(features) == len(found):
            return {name: match["sensor"] for name, match in found.items()}
    return {}
