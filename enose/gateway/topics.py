"""The gateway's MQTT topics, all under the one that --publish names."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, unquote

from paho.mqtt.client import topic_matches_sub

from enose.errors import InputError
from firmware_bridge.transports.broker import Broker
from firmware_bridge.transports.schemes import is_mqtt


@dataclass(frozen=True)
class Topics:
    """A broker with a base topic, and Home Assistant's prefix if it is to be told."""

    broker: Broker
    discovery_prefix: str | None

    @classmethod
    def parse(cls, url: str, discovery_prefix: str | None, source: object) -> Self:
        topics = cls(Broker.parse(url), discovery_prefix and discovery_prefix.rstrip("/"))
        for topic in (topics.broker.topic, discovery_prefix):
            if topic is not None and (not topic.strip("/") or topic.startswith("$") or {"+", "#", "\0"} & set(topic)):
                raise InputError(
                    f"cannot publish under {topic!r}. Give a plain topic, as in mqtt://host/enose/kitchen."
                )
        if isinstance(source, str) and is_mqtt(source):
            heard, ours = Broker.parse(source), topics.broker
            sent = (topics.base, topics.state("any"), topics.availability, topics.reply)
            same_broker = (heard.host, heard.port) == (ours.host, ours.port)
            if same_broker and any(topic_matches_sub(heard.topic or "#", topic) for topic in sent):
                raise InputError(
                    f"decisions published under {ours.topic!r} would come back as readings on {heard.topic!r}. "
                    "Publish under another topic."
                )
        return topics

    @property
    def base(self) -> str:
        return self.broker.topic.rstrip("/")

    @property
    def availability(self) -> str:
        return f"{self.base}/availability"

    @property
    def reply(self) -> str:
        return f"{self.base}/reply"

    @property
    def all_named_states(self) -> str:
        return f"{self.base}/noses/+"

    @property
    def all_commands(self) -> tuple[str, str]:
        return f"{self.base}/+/set", f"{self.all_named_states}/+/set"

    def state(self, nose: str) -> str:
        return f"{self.base}/noses/{quote(nose, safe='')}" if nose else self.base

    def command(self, nose: str, name: str) -> str:
        return f"{self.state(nose)}/{name}/set"

    def nose_of(self, state_topic: str) -> str:
        """The inverse of `state`."""
        return unquote(state_topic.removeprefix(self.base).removeprefix("/noses/"))
