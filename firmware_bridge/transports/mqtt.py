"""An MQTT subscription at QoS 1.

The network loop runs inside `read`, on the caller's thread. So no queue can grow unseen, and nothing is acknowledged
before the caller has dealt with it.
"""

import time
import zlib
from dataclasses import dataclass, field
from typing import Any

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.broker import Broker, loop_until
from firmware_bridge.transports.contract import LinkDown, Message, Source
from firmware_bridge.transports.settings import Link

READ_MESSAGES = 500
PAUSE_S, FULL_WINDOW = 0.025, 10
"""Waking costs more than decoding, so reads are this far apart; but not after so many messages that want an answer,
since the broker may be holding the next ones back until it has that."""
REMEMBERED_MESSAGES = 4096
"""More than are ever unacknowledged, and far fewer than the 65,535 after which packet identifiers repeat."""


@dataclass
class Session:
    """What a broker keeps for us while we are away, and the messages that it may send a second time."""

    client_id: str
    recent: dict[int, int] = field(default_factory=dict)
    """Packet identifier to checksum, oldest first."""

    def remember(self, message: Message) -> None:
        if not message.packet_id:
            return
        self.recent.pop(message.packet_id, None)
        self.recent[message.packet_id] = _checksum(message)
        if len(self.recent) > REMEMBERED_MESSAGES:
            del self.recent[next(iter(self.recent))]

    def has_seen(self, message: Message) -> bool:
        return self.recent.get(message.packet_id) == _checksum(message)


def _checksum(message: Message) -> int:
    return zlib.crc32(message.payload, zlib.crc32(message.topic.encode()))


class MqttSource(Source):
    """A subscription. Without a `session`, only what is published while connected arrives."""

    if_silent = (
        "Check the topic (one that ends in /# hears all below it) and that the broker's access list lets you read it, "
        "or listen longer (--duration)."
    )

    def __init__(self, address: str, link: Link) -> None:
        self._broker, self._link = Broker.parse(address), link
        self.name = str(self._broker)
        self.session: Session | None = None
        self._will: tuple[str, str] | None = None
        self._client: Client | None = None
        self._mqtt5_works = False
        self._next_read_s = 0.0
        self._inbox: list[Message] = []
        self._arrived: list[int] = []
        self._to_acknowledge: list[int] = []

    def open(self) -> None:
        try:
            self._subscribe()
        except LinkDown:
            # A broker that speaks only 3.1.1 may just hang up, so the two versions are tried in turn.
            if self._mqtt5_works:
                raise
            self._subscribe(mqtt5=False)

    def _subscribe(self, mqtt5: bool = True) -> None:
        session, grants = self.session, list[ReasonCode]()
        client = self._broker.client(self._link, session.client_id if session else "", bool(session), mqtt5)
        client.manual_ack_set(True)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_subscribe = lambda client, userdata, mid, reasons, properties: grants.extend(reasons)
        if self._will:
            client.will_set(*self._will, qos=1)
        self._client = client
        try:
            self._broker.connect(client, persistent=bool(session))
            self._mqtt5_works |= mqtt5
            client.subscribe(self._broker.topic or "#", qos=1)
            if self._answer(grants).is_failure:
                raise BridgeError(f"{self.name}: the broker refused the subscription. Allow it in its access list.")
        except ValueError:
            self.close()
            raise BridgeError(f"{self.name}: + must be a whole topic level, and # the last, as in a/+/b/#.") from None
        except BridgeError:
            self.close()
            raise

    def _on_connect(self, client: Client, userdata: Any, flags: ConnectFlags, reason: ReasonCode, more: Any) -> None:
        if self.session and not reason.is_failure and not flags.session_present:
            self.session.recent.clear()

    def _on_message(self, client: Client, userdata: Any, received: MQTTMessage) -> None:
        packet_id = received.mid if received.qos else 0
        if packet_id:
            self._arrived.append(packet_id)
        try:
            message = Message(received.topic, bytes(received.payload), bool(received.retain), packet_id)
        except UnicodeDecodeError:  # MQTT forbids such a topic, but not every broker checks
            return
        repeated = received.dup and self.session and self.session.has_seen(message)
        if not repeated and message.topic != self._link.command_topic:
            self._inbox.append(message)

    def read(self, timeout_s: float) -> list[Message]:
        client, count = self._connected(), len(self._inbox)
        time.sleep(max(0.0, min(self._next_read_s - time.monotonic(), timeout_s)))
        failure = client.socket() is None or client.loop(0.0 if count else timeout_s)
        while not failure and count < len(self._inbox) < READ_MESSAGES:
            count, failure = len(self._inbox), client.loop_read()
        if failure and not self._inbox:  # else the next read fails again, and these messages are not lost
            raise LinkDown(f"the connection to {self.name} was lost")
        messages, self._inbox = self._inbox, []
        if 0 < len(messages) < READ_MESSAGES and len(self._arrived) < FULL_WINDOW:
            self._next_read_s = time.monotonic() + PAUSE_S
        self._to_acknowledge += self._arrived
        self._arrived.clear()
        if self.session:
            for message in messages:
                self.session.remember(message)
        return messages

    def acknowledge(self) -> None:
        if self._client:
            for packet_id in self._to_acknowledge:
                self._client.ack(packet_id, 1)
        self._to_acknowledge.clear()

    def _command_topic(self) -> str:
        if not self._link.command_topic:
            raise BridgeError(f"{self.name}: to send commands, set command_topic under [link] in the profile.")
        return self._link.command_topic

    def expect_commands(self, last_will: str) -> None:
        self._will = self._command_topic(), last_will

    def write(self, command: str) -> None:
        client, topic, answers = self._connected(), self._command_topic(), list[ReasonCode]()
        client.on_publish = lambda client, userdata, mid, reason, properties: answers.append(reason)
        if client.publish(topic, command, qos=1).rc:
            raise LinkDown(f"{self.name} did not take a command")
        if self._answer(answers).is_failure:
            raise BridgeError(f"the broker refused a command on {topic!r}: {answers[0]}. Allow it in its access list.")

    def close(self) -> None:
        # The next connection gets a new client, which cannot resend a command that has gone stale.
        client, self._client = self._client, None
        self._inbox, self._arrived, self._to_acknowledge = [], [], []
        if client:
            client.disconnect()

    def _connected(self) -> Client:
        if self._client is None:
            raise LinkDown(f"{self.name} is not connected")
        return self._client

    def _answer(self, answers: list[ReasonCode]) -> ReasonCode:
        """Wait for a callback to append the broker's answer, and return it."""
        if not loop_until(self._connected(), lambda: answers):
            raise LinkDown(f"{self.name} stopped answering")
        return answers[0]
