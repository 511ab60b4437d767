"""An MQTT broker's address, and a client set up to reach it."""

import os
import re
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.contract import LinkDown
from firmware_bridge.transports.settings import Link

USER_VARIABLE, PASSWORD_VARIABLE = "ENOSE_MQTT_USER", "ENOSE_MQTT_PASSWORD"
KEEPALIVE_S = 15
ANSWER_S = 5.0
IN_FLIGHT = 30_000
"""MQTT 5 lets us take this many unacknowledged messages, so that a burst does not overflow the broker's own queue."""
SESSION_S = 90 * 86_400
_DEFAULTS = Link()
_PORTS = (1883, 8883)
_LOGIN = re.compile(r":[^/]*@|(?i:\b(?:pass(?:word|wd)?|pwd|token)=)")
_STRICT_FAILURES = (79, 85, 86, 89, 92)
"""OpenSSL's codes for certificates that lack an extension. Python rejects those from 3.13 on."""


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    topic: str
    tls: bool
    user: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        """Read `mqtt://host[:port]/topic`, or `mqtts://` for TLS. If it has no login, the environment's is used."""
        # The URL is never quoted back: it may hold a password.
        malformed = BridgeError(
            "an MQTT address looks like mqtt://host:1883/topic, or mqtts://host:8883/topic for TLS. "
            f"A login is best given in {USER_VARIABLE} and {PASSWORD_VARIABLE}."
        )
        scheme, _, rest = url.partition("://")
        authority, _, topic = rest.partition("/")
        try:
            parts = urlsplit(f"//{authority}")
            host, port = parts.hostname, parts.port
        except ValueError:
            raise malformed from None
        if scheme.lower() not in ("mqtt", "mqtts") or not host or parts.query or parts.fragment:
            raise malformed
        # A topic may hold an @, as The Things Network's do. These are the ends of a login that is out of place.
        cut_login = ("@" in authority or port not in (None, *_PORTS)) and "." not in host and host != "localhost"
        if _LOGIN.search(topic) or (cut_login and "@" in topic):
            raise malformed
        tls = scheme.lower() == "mqtts"
        user = unquote(parts.username or "") or os.environ.get(USER_VARIABLE)
        password = unquote(parts.password or "") or os.environ.get(PASSWORD_VARIABLE)
        return cls(host, port or _PORTS[tls], topic.replace("%23", "#"), tls, user, password)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}/{self.topic}"

    def client(
        self, link: Link = _DEFAULTS, client_id: str = "", persistent: bool = False, mqtt5: bool = False
    ) -> Client:
        """Make a client with TLS and login set, not yet connected."""
        if mqtt5:
            client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5)
        else:
            client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=not persistent)
        client.connect_timeout = ANSWER_S
        client.reconnect_delay_set(max_delay=10)
        client.on_socket_open = _send_at_once
        if self.user:
            client.username_pw_set(self.user, self.password)
        if self.tls:
            try:
                context = ssl.create_default_context(cafile=link.ca_file)
                if link.cert_file:
                    context.load_cert_chain(link.cert_file, link.key_file)
            except OSError as error:
                files = ", ".join(filter(None, (link.ca_file, link.cert_file, link.key_file)))
                raise BridgeError(f"{files}: {error.strerror}. The profile's [link] must name PEM files.") from None
            client.tls_set_context(context)
        return client

    def connect(self, client: Client, persistent: bool = False) -> None:
        """Block until the broker accepts. The client's own `on_connect` is called as usual."""
        own, verdicts = client.on_connect, list[ReasonCode]()

        def on_connect(client: Client, userdata: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
            verdicts.append(reason)
            if own:
                own(client, userdata, flags, reason, properties)  # type: ignore[call-arg,arg-type]

        client.on_connect = on_connect
        try:
            if client.protocol == MQTTv5:
                wishes = Properties(PacketTypes.CONNECT)
                wishes.ReceiveMaximum, wishes.SessionExpiryInterval = IN_FLIGHT, SESSION_S * persistent
                client.connect(self.host, self.port, KEEPALIVE_S, clean_start=not persistent, properties=wishes)
            else:
                client.connect(self.host, self.port, KEEPALIVE_S)
            loop_until(client, lambda: verdicts)
        except ssl.SSLCertVerificationError as error:
            if error.verify_code in _STRICT_FAILURES:
                raise BridgeError(
                    f"{self}: Python 3.13 and later reject these certificates ({error.verify_message}). Issue the "
                    "authority's certificate again, with `openssl x509 -x509toreq -in ca.crt -signkey ca.key -out "
                    "ca.csr` and then `openssl req -x509 -in ca.csr -key ca.key -days 3650 -addext "
                    "keyUsage=critical,keyCertSign -out ca.crt`. If the message stays, sign the broker's certificate "
                    "again too, with `-extfile` giving `authorityKeyIdentifier=keyid`."
                ) from None
            raise BridgeError(
                f"{self}: the broker's certificate is not trusted ({error.verify_message}). Use the host name that it "
                "was made for, and name its authority in ca_file under [link] in the profile, or in SSL_CERT_FILE."
            ) from None
        except (OSError, UnicodeError) as error:
            raise LinkDown(f"cannot reach {self}: {error}. {self._advice}") from None
        finally:
            client.on_connect = own
        if not verdicts:
            raise LinkDown(f"{self} did not answer as an MQTT broker. {self._advice}")
        if verdicts[0] in ("Not authorized", "Bad user name or password"):
            what = "refused the login" if self.user else "wants a login"
            raise BridgeError(f"{self} {what}. Set {USER_VARIABLE} and {PASSWORD_VARIABLE} to one that it knows.")
        if verdicts[0].is_failure:
            raise LinkDown(f"{self} refused the connection: {verdicts[0]}. See the broker's log.")

    @property
    def _advice(self) -> str:
        other = "mqtt:// if it has no TLS" if self.tls else "mqtts:// if it wants TLS"
        return f"Check that the broker runs and listens on that host and port, and use {other}."


def loop_until(client: Client, done: Callable[[], object]) -> bool:
    """Run the network loop until `done()`. Return False if the link breaks, or the broker takes too long."""
    deadline_s = time.monotonic() + ANSWER_S
    while not done() and time.monotonic() < deadline_s and client.socket() and not client.loop(0.1):
        pass
    return bool(done())


def _send_at_once(client: Client, userdata: Any, connection: Any) -> None:
    # A broker sends only a few messages ahead of their acknowledgements, so these must not wait to fill a packet.
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
