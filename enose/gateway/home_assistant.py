"""The MQTT device discovery message that makes a nose appear in Home Assistant."""

import hashlib
from importlib.metadata import version
from typing import get_args

import msgspec

from enose.model.live.status import State

# A null in the state message renders as "None", which Home Assistant shows as unknown.
_SENSORS: dict[str, dict[str, object]] = {
    "state": {
        "name": "State",
        "device_class": "enum",
        "options": get_args(State),
        "value_template": "{{ value_json.state }}",
    },
    "label": {"name": "Smell", "icon": "mdi:scent", "value_template": "{{ value_json.label }}"},
    "confidence": {
        "name": "Confidence",
        "unit_of_measurement": "%",
        "value_template": "{{ none if value_json.confidence is none else (100 * value_json.confidence) | round }}",
    },
}
_PROBLEM = {
    "platform": "binary_sensor",
    "name": "Fault",
    "device_class": "problem",
    "entity_category": "diagnostic",
    "value_template": "{{ 'ON' if value_json.state == 'fault' else 'OFF' }}",
    "json_attributes_template": "{{ value_json.faults | tojson }}",
}


def discovery(prefix: str, name: str, state_topic: str, availability_topic: str) -> tuple[str, bytes]:
    """The topic and payload. No label or name enters a template, and the id holds only the characters allowed."""
    device_id = "enose_" + hashlib.sha256(state_topic.encode()).hexdigest()[:16]
    components = {key: {"platform": "sensor", **settings} for key, settings in _SENSORS.items()}
    components["fault"] = {**_PROBLEM, "json_attributes_topic": state_topic}
    payload = {
        "device": {"identifiers": [device_id], "name": name, "model": "Electronic nose"},
        "origin": {"name": "enose", "sw_version": version("enose")},
        "components": {key: {**settings, "unique_id": f"{device_id}_{key}"} for key, settings in components.items()},
        "state_topic": state_topic,
        "availability_topic": availability_topic,
        "qos": 1,
    }
    return f"{prefix}/device/{device_id}/config", msgspec.json.encode(payload)
