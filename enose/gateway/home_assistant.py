"""The MQTT device discovery message that makes a nose appear in Home Assistant."""

import hashlib
from importlib.metadata import version
from typing import get_args

import msgspec

from enose.gateway.topics import Topics
from enose.model.contract import LiveModel
from enose.model.live.status import State

_Component = dict[str, object]
_MAX_STATE_LENGTH = 255


def discovery(topics: Topics, nose: str, model: LiveModel, logs: bool) -> tuple[str, bytes]:
    """Return the topic and payload for one nose. With `logs`, smells can be labelled from Home Assistant."""
    state_topic = topics.state(nose)
    device_id = f"enose_{_digest(state_topic)}"
    components = _health(state_topic) | {
        f"value_{_digest(name)}": _number(name, f"value_json['values'].get({_string_literal(name)})")
        for name in model.value_names
    }
    if model.labels:
        components |= _smell(topics.command(nose, "clean-air"))
    if model.labels and logs:
        components |= _labelling(topics.command(nose, "label"), model.labels)
    name = nose or topics.base.strip("/").replace("/", " ")
    payload = {
        "device": {"identifiers": [device_id], "name": name, "model": "Electronic nose"},
        "origin": {"name": "enose", "sw_version": version("enose")},
        "components": {key: {**settings, "unique_id": f"{device_id}_{key}"} for key, settings in components.items()},
        "state_topic": state_topic,
        "availability_topic": topics.availability,
        "qos": 1,
    }
    return f"{topics.discovery_prefix}/device/{device_id}/config", msgspec.json.encode(payload)


def _health(state_topic: str) -> dict[str, _Component]:
    attention = f"value_json.attention | join(' ') | truncate({_MAX_STATE_LENGTH}, leeway=0) or 'All is well'"
    return {
        "state": _entity("sensor", "State", "value_json.state", device_class="enum", options=get_args(State)),
        "attention": _entity(
            "sensor",
            "Attention",
            attention,
            icon="mdi:alert-circle-outline",
            json_attributes_topic=state_topic,
            json_attributes_template="{{ {'messages': value_json.attention} | tojson }}",
        ),
        "fault": _entity(
            "binary_sensor",
            "Fault",
            "'ON' if value_json.state == 'fault' else 'OFF'",
            device_class="problem",
            entity_category="diagnostic",
            json_attributes_topic=state_topic,
            json_attributes_template="{{ value_json.faults | tojson }}",
        ),
    }


def _smell(clean_air_topic: str) -> dict[str, _Component]:
    percent = "none if value_json.confidence is none else (100 * value_json.confidence) | round"
    return {
        "label": _entity("sensor", "Smell", "value_json.label", icon="mdi:scent"),
        "confidence": _entity("sensor", "Confidence", percent, unit_of_measurement="%"),
        "intensity": _number("Intensity", "value_json.intensity"),
        "ppm": _number("Concentration", "value_json.ppm") | {"unit_of_measurement": "ppm"},
        "clean_air": {"platform": "button", "name": "This is clean air", "command_topic": clean_air_topic},
    }


def _labelling(label_topic: str, labels: tuple[str, ...]) -> dict[str, _Component]:
    """Both inputs are cleared by the next status, so that one label can be given twice running."""
    command = {"command_topic": label_topic, "command_template": "{{ {'label': value} | tojson }}"}
    return {
        "ask": _entity("binary_sensor", "Label wanted", "'ON' if value_json.ask else 'OFF'"),
        "known_label": _entity("select", "The last smell was", "none", options=labels, **command),
        "new_label": _entity("text", "The last smell was something new", "''", **command),
    }


def _entity(platform: str, name: str, expression: str, **settings: object) -> _Component:
    """An entity whose state is a Jinja expression. One that gives `none` shows as unknown."""
    return {"platform": platform, "name": name, "value_template": f"{{{{ {expression} }}}}", **settings}


def _number(name: str, expression: str) -> _Component:
    return _entity("sensor", name, expression, state_class="measurement", suggested_display_precision=2)


def _string_literal(text: str) -> str:
    """Quote a user's text for Jinja, with all but ASCII letters and digits escaped, so that it stays text."""
    return "'" + "".join(c if c.isascii() and c.isalnum() else f"\\U{ord(c):08x}" for c in text) + "'"


def _digest(text: str) -> str:
    """A stable id of only the characters that discovery allows."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]
