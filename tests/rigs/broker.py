"""A mosquitto of the test's own, on loopback."""

import getpass
import socket
import subprocess
import threading

from paho.mqtt.client import CallbackAPIVersion, Client

from tests.rigs.waiting import wait_until
from tests.support import program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Mosquitto:
    """`login` is a (user, password) that the broker demands; with `tls`, `ca_file` holds its certificate."""

    def __init__(self, folder, *, login=None, tls=False, persistence=False, acl=None):
        program("mosquitto")  # skips the test before anything is set up
        self.port, self.login = free_port(), login
        self._folder = folder / f"mosquitto-{self.port}"
        self._folder.mkdir()
        self.ca_file = str(self._folder / "cert.pem") if tls else None
        self._process, self._publisher, self._clients = None, None, []
        lines = [f"user {getpass.getuser()}", "log_type all", "set_tcp_nodelay true", f"listener {self.port} 127.0.0.1"]
        lines.append(f"allow_anonymous {'false' if login else 'true'}")
        if login:
            self._run(program("mosquitto_passwd"), "-c", "-b", "passwords", *login)
            lines.append(f"password_file {self._folder}/passwords")
        if tls:
            request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
            self._run(
                program("openssl"), *request.split(), "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"
            )
            lines += [f"certfile {self.ca_file}", f"keyfile {self._folder}/key.pem"]
        if acl:
            (self._folder / "acl").write_text(acl)
            lines.append(f"acl_file {self._folder}/acl")
        if persistence:
            lines += ["persistence true", f"persistence_location {self._folder}/"]
        (self._folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def _run(self, *words):
        subprocess.run(words, cwd=self._folder, check=True, capture_output=True)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        for client in self._clients:
            client.disconnect()

    def url(self, topic=""):
        return f"{'mqtts' if self.ca_file else 'mqtt'}://127.0.0.1:{self.port}/{topic}"

    def start(self):
        with (self._folder / "log").open("w") as log:
            self._process = subprocess.Popen(
                [program("mosquitto"), "-c", "mosquitto.conf"], cwd=self._folder, stderr=log
            )
        wait_until(lambda: " running" in self.log or self._process.poll() is not None)
        assert self._process.poll() is None, self.log

    def stop(self):
        if self._publisher:
            self._publisher.disconnect()
            self._publisher = None
        if self._process:
            self._process.terminate()
            self._process.wait()
            self._process = None

    @property
    def log(self):
        """Since the last start."""
        return (self._folder / "log").read_text()

    def wait_for_subscriptions(self, count=1):
        """Until this many have been granted since the last start."""
        wait_until(lambda: self.log.count("Sending SUBACK") >= count)

    def _connect(self, **callbacks):
        client = Client(CallbackAPIVersion.VERSION2)
        client.reconnect_delay_set(1, 1)
        for name, callback in callbacks.items():
            setattr(client, name, callback)
        if self.login:
            client.username_pw_set(*self.login)
        if self.ca_file:
            client.tls_set(self.ca_file)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        wait_until(client.is_connected)
        return client

    def publish(self, topic, payload, qos=1, retain=False):
        """Returns once the broker has the message."""
        self._publisher = self._publisher or self._connect()
        self._publisher.publish(topic, payload, qos, retain).wait_for_publish(60)

    def listen(self, topic):
        """A list that fills with (topic, payload), also after a restart of the broker."""
        heard, subscribed = [], threading.Event()
        client = self._connect(
            on_connect=lambda client, *_: client.subscribe(topic, 1),
            on_subscribe=lambda *_: subscribed.set(),
            on_message=lambda _client, _data, message: heard.append((message.topic, message.payload)),
        )
        self._clients.append(client)
        assert subscribed.wait(60)
        return heard
