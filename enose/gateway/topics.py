"""The gateway's MQTT topics, all under the one that --publish names."""

from urllib.parse import quote, unquote

from paho.mqtt.client import topic_matches_sub

from enose.errors import InputError
from firmware_bridge.transports.broker import Broker
from firmware_bridge.transports.schemes import is_mqtt


class Topics:
    """Names the topics under the one of `url`. It refuses those that cannot work, or that `source` would hear."""

    def __init__(self, url: str, discovery_prefix: str | None, source: object) -> None:
        ours = self.broker = Broker.parse(url)
        self.discovery_prefix = discovery_prefix and discovery_prefix.rstrip("/")
        self.base = ours.topic.rstrip("/")
        self.availability, self.reply = f"{self.base}/availability", f"{self.base}/reply"
        self.all_named_states = f"{self.base}/noses/+"
        self.all_commands = f"{self.base}/+/set", f"{self.all_named_states}/+/set"
        for topic in (ours.topic, discovery_prefix):
            if topic is not None and (not topic.strip("/") or topic.startswith("$") or {"+", "#", "\0"} & set(topic)):
                raise InputError(f"cannot publish under {topic!r}. Give a plain topic, as in mqtt://host/enose/hall.")
        if isinstance(source, str) and is_mqtt(source):
            heard, sent = Broker.parse(source), (self.base, self.state("any"), self.availability, self.reply)
            same_broker = (heard.host, heard.port) == (ours.host, ours.port)
            if same_broker and any(topic_matches_sub(heard.topic or "#", topic) for topic in sent):
                raise InputError(
                    f"decisions published under {ours.topic!r} would come back as readings on {heard.topic!r}. "
                    "Publish under another topic."
                )

    def state(self, nose: str) -> str:
        return f"{self.base}/noses/{quote(nose, safe='')}" if nose else self.base

    def command(self, nose: str, name: str) -> str:
        return f"{self.state(nose)}/{name}/set"

    def nose_of(self, state_topic: str) -> str:
        """Return the nose whose `state` topic this is."""
        return unquote(state_topic.removeprefix(self.base).removeprefix("/noses/"))
