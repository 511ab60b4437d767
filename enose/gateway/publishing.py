"""Publishes changes of state to MQTT, and keeps a bounded queue of them while the broker is away."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

import msgspec
from paho.mqtt.client import topic_matches_sub

from enose.errors import InputError
from enose.gateway.home_assistant import discovery
from enose.model.live.status import Status
from firmware_bridge.transports.broker import Broker
from firmware_bridge.transports.schemes import is_mqtt
from firmware_bridge.transports.settings import Link

MAX_QUEUED = 10_000
"""Changes of state kept during an outage. Beyond it the oldest go, so that the present is never lost."""
MAX_UNACKNOWLEDGED = 500
FAREWELL_S = 5.0


@dataclass(frozen=True)
class Destination:
    """Where decisions go: a broker with a base topic, and Home Assistant's prefix if it is to be told."""

    broker: Broker
    discovery_prefix: str | None

    @classmethod
    def parse(cls, url: str, discovery_prefix: str | None, source: str) -> Self:
        destination = cls(Broker.parse(url), discovery_prefix)
        for topic in (destination.broker.topic, discovery_prefix):
            if topic is not None and (not topic.strip("/") or topic.startswith("$") or {"+", "#", "\0"} & set(topic)):
                raise InputError(
                    f"cannot publish under {topic!r}. Give a plain topic, as in mqtt://host/enose/kitchen."
                )
        if is_mqtt(source):
            heard, ours = Broker.parse(source), destination.broker
            topics = (destination.state_topic(""), destination.state_topic("any"), destination.availability_topic)
            if (heard.host, heard.port) == (ours.host, ours.port) and any(
                topic_matches_sub(heard.topic, t) for t in topics
            ):
                raise InputError(
                    f"decisions published under {ours.topic!r} would come back as readings on {heard.topic!r}. "
                    "Publish under another topic."
                )
        return destination

    @property
    def availability_topic(self) -> str:
        return f"{self.broker.topic.rstrip('/')}/availability"

    def state_topic(self, nose: str) -> str:
        base = self.broker.topic.rstrip("/")
        return f"{base}/noses/{quote(nose, safe='')}" if nose else base


class Publisher:
    """Use it from one thread, and call `pump` often. paho's thread only counts, so no lock is needed."""

    def __init__(self, destination: Destination, link: Link, notify: Callable[[str], None]) -> None:
        self._destination, self._notify = destination, notify
        self._queue: deque[Status] = deque(maxlen=MAX_QUEUED)
        self._latest: dict[str, Status] = {}  # what the broker should hold for each nose
        self._heard: set[str] = set()
        self._sent = self._acknowledged = self._connections = self._greeted = self._dropped = 0
        self._online = True
        self._client = destination.broker.client(link)
        self._client.will_set(destination.availability_topic, "offline", qos=1, retain=True)

    def __enter__(self) -> Self:
        self._client.on_connect, self._client.on_publish = self._on_connect, self._on_publish
        self._destination.broker.connect(self._client)
        self._client.loop_start()
        self.pump()
        return self

    def __exit__(self, *_: object) -> None:
        self._drain()
        undelivered = len(self._queue) + self._sent - self._acknowledged
        self._send(self._destination.availability_topic, b"offline")
        self._drain()
        self._client.disconnect()
        self._client.loop_stop()
        if undelivered:
            self._notify(f"{undelivered} messages did not reach {self._destination.broker}.")

    @property
    def health(self) -> dict[str, object]:
        return {"publishing": self._online, "waiting to publish": len(self._queue), "not published": self._dropped}

    def publish(self, status: Status) -> None:
        self._dropped += len(self._queue) == self._queue.maxlen
        self._queue.append(status)
        self.pump()

    def pump(self) -> None:
        """Hand paho what it can deliver now. Its own queue keeps the oldest and has no limit, so ours comes first."""
        if self._online != self._client.is_connected():
            self._online = not self._online
            lost = f"; {self._dropped} changes of state have overflowed the queue" if self._dropped else ""
            self._notify(
                f"{self._destination.broker} {f'is back{lost}' if self._online else 'is away; decisions wait'}."
            )
        if not self._online:
            return
        if self._greeted != self._connections:
            self._greeted = self._connections
            self._greet()
        while self._queue and self._sent - self._acknowledged < MAX_UNACKNOWLEDGED:
            status = self._queue.popleft()
            # A nose starts by warming up. A fault before that speaks for a source on which no nose has been heard.
            if status.nose not in self._heard and status.state != "fault":
                self._heard.add(status.nose)
                self._announce(status.nose)
                if "" not in self._heard and self._latest.pop("", None) is not None:
                    self._send(self._destination.state_topic(""), b"")
            self._send_status(status)

    def _greet(self) -> None:
        """A broker that restarted may have forgotten what it retained."""
        self._send(self._destination.availability_topic, b"online")
        waiting = {status.nose for status in self._queue}
        for nose in self._heard:
            self._announce(nose)
        for nose, status in self._latest.items():
            if nose not in waiting:
                self._send_status(status)

    def _announce(self, nose: str) -> None:
        to = self._destination
        if to.discovery_prefix is not None:
            name = nose or to.broker.topic.strip("/").replace("/", " ")
            self._send(*discovery(to.discovery_prefix.rstrip("/"), name, to.state_topic(nose), to.availability_topic))

    def _send_status(self, status: Status) -> None:
        self._latest[status.nose] = status
        self._send(self._destination.state_topic(status.nose), msgspec.json.encode(status))

    def _send(self, topic: str, payload: bytes) -> None:
        # If the link has just gone, paho reports an error but keeps the message: trying again would send it twice.
        self._sent += 1
        self._client.publish(topic, payload, qos=1, retain=True)

    def _drain(self) -> None:
        deadline_s = time.monotonic() + FAREWELL_S
        while self._queue or self._sent > self._acknowledged:
            if time.monotonic() > deadline_s or not self._client.is_connected():
                return
            self.pump()
            time.sleep(0.002)

    def _on_connect(self, *_: object) -> None:
        self._connections += 1

    def _on_publish(self, *_: object) -> None:
        self._acknowledged += 1
