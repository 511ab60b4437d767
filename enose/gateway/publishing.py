"""Publishes statuses to MQTT, with a bounded queue while the broker is away, and hears the user's commands."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Self

import msgspec
from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from enose.errors import InputError
from enose.gateway.commands import Command, parse_command
from enose.gateway.home_assistant import discovery
from enose.gateway.noses import fault_status
from enose.gateway.topics import Topics
from enose.model.contract import LiveModel
from enose.model.live.status import Status
from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.broker import ANSWER_S, loop_until
from firmware_bridge.transports.contract import LinkDown
from firmware_bridge.transports.settings import Link

MAX_QUEUED = 10_000
"""Statuses kept during an outage. Beyond it the oldest go, so that the present is never lost."""
MAX_UNACKNOWLEDGED = 500
MAX_WAITING_COMMANDS = 1000


class Publisher:
    """Publishes statuses. Call `pump` often, from one thread; paho's only counts and appends, so there is no lock."""

    def __init__(
        self,
        topics: Topics,
        link: Link,
        model: LiveModel,
        notify: Callable[[str], None],
        submit: Callable[[Command], Future[str]],
        logs: bool = False,
    ) -> None:
        self._topics, self._link, self._model, self._logs = topics, link, model, logs
        self._notify, self._submit = notify, submit
        self._queue: deque[Status] = deque(maxlen=MAX_QUEUED)
        self._latest: dict[str, Status] = {}  # what the broker should hold for each nose
        self._announced: set[str] = set()
        self._unacknowledged: dict[int, str] = {}  # message id to topic
        self._acknowledgements: deque[tuple[int, ReasonCode]] = deque()
        self._commands: deque[MQTTMessage] = deque(maxlen=MAX_WAITING_COMMANDS)
        self._connections = self._greeted = self._dropped = 0
        self._connected = True

    def __enter__(self) -> Self:
        try:
            self._connect(mqtt5=True)  # only MQTT 5 tells a publisher that it was denied
        except LinkDown:
            self._connect(mqtt5=False)
        try:
            self._retract_old_statuses()
            self._client.on_message = lambda client, userdata, message: self._commands.append(message)
            self._client.loop_start()
            self.pump()
        except BaseException:
            self._disconnect()
            raise
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            self._drain()
            undelivered = len(self._queue) + len(self._unacknowledged)
            self._send(self._topics.availability, b"offline")
            self._drain()
            if undelivered:
                self._notify(f"{undelivered} messages did not reach {self._topics.broker}.")
        except BridgeError:
            self._send(self._topics.availability, b"offline")
            if failure in (None, GeneratorExit):
                raise
        finally:
            self._disconnect()

    @property
    def health(self) -> dict[str, object]:
        return {"publishing": self._connected, "waiting to publish": len(self._queue), "not published": self._dropped}

    def publish(self, status: Status) -> None:
        self._dropped += len(self._queue) == self._queue.maxlen
        self._queue.append(status)
        self.pump()

    def describe(self, model: LiveModel) -> None:
        """Announce every nose again, with the labels and values of a new model."""
        self._model, self._greeted = model, -1

    def pump(self) -> None:
        """Hand paho what it can deliver now. Its own queue keeps the oldest and has no limit, so ours comes first."""
        self._check_acknowledgements()
        if self._connected != self._client.is_connected():
            self._connected = not self._connected
            lost = f"; {self._dropped} statuses have overflowed the queue" if self._dropped else ""
            self._notify(f"{self._topics.broker} {f'is back{lost}' if self._connected else 'is away; decisions wait'}.")
        if not self._connected:
            return
        if self._greeted != self._connections:
            self._greeted = self._connections
            self._greet()
        while self._queue and len(self._unacknowledged) < MAX_UNACKNOWLEDGED:
            self._send_status(self._queue.popleft())
        while self._commands:
            self._hand_on(self._commands.popleft())

    def _connect(self, mqtt5: bool) -> None:
        client = self._client = self._topics.broker.client(self._link, mqtt5=mqtt5)
        client.will_set(self._topics.availability, "offline", qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_publish = lambda client, userdata, mid, reason, more: self._acknowledgements.append((mid, reason))
        self._topics.broker.connect(client)

    def _disconnect(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _retract_old_statuses(self) -> None:
        """Overwrite what an earlier run left retained, or an old detection would look new once we are online.

        A broker sends retained messages as it takes a subscription, so they come before it confirms the end of that.
        """
        client, old, ended = self._client, set[str](), list[object]()
        wanted = [self._topics.base, self._topics.all_named_states]
        client.on_message = lambda client, userdata, message: old.add(message.topic) if message.retain else None
        client.on_unsubscribe = lambda *answer: ended.append(answer)
        client.subscribe([(topic, 0) for topic in wanted])
        client.unsubscribe(wanted)
        loop_until(client, lambda: ended)
        for topic in old:
            self._send(
                topic, msgspec.json.encode(fault_status(self._model, "silent", nose=self._topics.nose_of(topic)))
            )

    def _greet(self) -> None:
        """Say again all that is retained, which a broker that restarted may have forgotten."""
        self._client.subscribe([(topic, 1) for topic in self._topics.all_commands])
        waiting = {status.nose for status in self._queue}
        for nose in self._announced:
            self._announce(nose)
        for nose, status in self._latest.items():
            if nose not in waiting:
                self._send(self._topics.state(nose), msgspec.json.encode(status))
        if self._latest:
            self._send(self._topics.availability, b"online")

    def _announce(self, nose: str) -> None:
        if self._topics.discovery_prefix is not None:
            self._send(*discovery(self._topics, nose, self._model, self._logs))

    def _send_status(self, status: Status) -> None:
        first, self._latest[status.nose] = not self._latest, status
        self._send(self._topics.state(status.nose), msgspec.json.encode(status))
        # Silence before any frame speaks for the whole source, whose noses may turn out to have names.
        if status.nose not in self._announced and set(status.faults.values()) != {"silent"}:
            self._announced.add(status.nose)
            self._announce(status.nose)
            if "" not in self._announced and self._latest.pop("", None) is not None:
                self._send(self._topics.base, b"")
        if first:
            self._send(self._topics.availability, b"online")

    def _hand_on(self, message: MQTTMessage) -> None:
        if message.retain or not message.topic.endswith("/set"):  # a retained command was meant for another moment
            return
        state_topic, name, _ = message.topic.rsplit("/", 2)
        nose = self._topics.nose_of(state_topic) or None
        try:
            outcome = self._submit(parse_command(name, nose, bytes(message.payload)))
        except InputError as error:
            (outcome := Future()).set_exception(error)
        outcome.add_done_callback(lambda done: self._reply(message.topic, done))

    def _reply(self, topic: str, outcome: Future[str]) -> None:
        error = outcome.exception()
        text = str(error or outcome.result())
        self._notify(f"{topic}: {text}")
        self._send(self._topics.reply, msgspec.json.encode({"topic": topic, "ok": not error, "message": text}), False)

    def _send(self, topic: str, payload: bytes, retain: bool = True) -> None:
        # If the link has just gone, paho reports an error but keeps the message: trying again would send it twice.
        self._unacknowledged[self._client.publish(topic, payload, qos=1, retain=retain).mid] = topic

    def _check_acknowledgements(self) -> None:
        while self._acknowledgements:
            message_id, reason = self._acknowledgements.popleft()
            topic = self._unacknowledged.pop(message_id, self._topics.base)
            if reason.is_failure:
                other = "" if topic.startswith(self._topics.base) else ", or pass --no-discovery"
                raise BridgeError(
                    f"{self._topics.broker} refused the message to {topic}: {reason}. "
                    f"Allow that topic in the broker's access list{other}."
                )

    def _drain(self) -> None:
        deadline_s = time.monotonic() + ANSWER_S
        while (self._queue or self._unacknowledged) and time.monotonic() < deadline_s and self._client.is_connected():
            time.sleep(0.002)
            self.pump()

    def _on_connect(self, *_: object) -> None:
        self._connections += 1
