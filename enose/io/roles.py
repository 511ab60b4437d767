"""The channel that a column's name suggests, by the schema that files share with streams."""

from functools import lru_cache

from calibration.data.channels import Channel
from firmware_bridge.schema.names import part_of, role_of, unit_of


@lru_cache(maxsize=8192)
def guess_channel(name: str) -> Channel:
    """The role, unit and part that a column's name suggests. A name that suggests nothing is a gas sensor."""
    role = role_of(name)
    return Channel(name=name, role=role, unit=unit_of(name, role), part=part_of(name) if role == "gas" else None)
