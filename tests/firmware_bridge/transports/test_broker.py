import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.broker import Broker
from firmware_bridge.transports.contract import LinkDown
from firmware_bridge.transports.mqtt import MqttSource, Session
from firmware_bridge.transports.settings import Link
from tests.rigs.broker import Mosquitto, free_port
from tests.rigs.waiting import wait_until
from tests.support import program


def opened(url, session=None, **link):
    source = MqttSource(url, Link(**link))
    source.session = session
    source.open()
    return closing(source)


def payloads(source):
    return [message.payload for message in wait_until(lambda: source.read(0.1))]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("mqtt://host/a/+/b/#", "mqtt://host:1883/a/+/b/#"),
        ("mqtts://me:s3cret@host/what?", "mqtts://host:8883/what?"),
        ("mqtt://[::1]:1884//a/%23", "mqtt://[::1]:1884//a/#"),
    ],
)
def test_an_address_keeps_its_topic_and_hides_its_password(url, shown):
    broker = Broker.parse(url)
    assert str(broker) == shown and "s3cret" not in repr(broker)


@pytest.mark.parametrize("url", ["mqtt://", "mqtt://host:port/a", "mqttx://host/a", "mqtt://me:s3cret/x@host/a"])
def test_a_bad_address_is_not_quoted_back(url):
    with pytest.raises(BridgeError, match="looks like mqtt://") as caught:
        Broker.parse(url)
    assert "s3cret" not in str(caught.value)


def test_the_login_comes_from_the_environment_and_a_refusal_names_the_cure(tmp_path, monkeypatch):
    with Mosquitto(tmp_path, login=("me", "s3cret")) as broker:
        with pytest.raises(BridgeError, match=r"wants a login. Set ENOSE_MQTT_USER"):
            opened(broker.url("a"))
        monkeypatch.setenv("ENOSE_MQTT_USER", "me")
        monkeypatch.setenv("ENOSE_MQTT_PASSWORD", "hunter2")
        with pytest.raises(BridgeError, match=r"refused the login.*ENOSE_MQTT_PASSWORD") as caught:
            opened(broker.url("a"))
        assert not isinstance(caught.value, LinkDown) and "hunter2" not in str(caught.value)
        monkeypatch.setenv("ENOSE_MQTT_PASSWORD", "s3cret")
        with opened(broker.url("a")) as source:
            broker.publish("a", "1")
            assert payloads(source) == [b"1"]


def test_tls_checks_the_certificate(tmp_path):
    with Mosquitto(tmp_path, tls=True) as broker:
        with pytest.raises(BridgeError, match=r"not trusted.*ca_file"):
            opened(broker.url("a"))
        with pytest.raises(BridgeError, match="must name PEM files"):
            opened(broker.url("a"), ca_file=str(tmp_path / "missing.pem"))
        with pytest.raises(LinkDown, match="mqtts:// if it wants TLS"):
            opened(broker.url("a").replace("mqtts", "mqtt"))
        with opened(broker.url("a"), ca_file=broker.ca_file) as source:
            broker.publish("a", "1")
            assert payloads(source) == [b"1"]


def test_no_broker_and_a_bad_wildcard_name_the_cure(tmp_path):
    with pytest.raises(LinkDown, match="Check that the broker runs"):
        opened(f"mqtt://127.0.0.1:{free_port()}/a")
    with Mosquitto(tmp_path) as broker, pytest.raises(BridgeError, match="# the last"):
        opened(broker.url("a/#/b"))


def test_a_burst_beyond_the_brokers_queue_waits_for_a_busy_reader(tmp_path):
    sent, heard = [b"%d" % n for n in range(2500)], []
    with Mosquitto(tmp_path) as broker, opened(broker.url("a")) as source:
        for payload in sent:
            broker.publish("a", payload)
        while len(heard) < len(sent):
            heard += payloads(source)
            source.acknowledge()
    assert heard == sent


@pytest.mark.parametrize("refusal", [b"", b"\x20\x02\x00\x01"], ids=["hangs up", "bad version"])
def test_a_broker_without_mqtt_5_is_spoken_to_in_3_1_1(refusal):
    def old_broker(server):
        with server.accept()[0] as first:
            versions = [first.recv(999).partition(b"MQTT")[2][0]]
            first.sendall(refusal)
        with server.accept()[0] as second:
            versions.append(second.recv(999).partition(b"MQTT")[2][0])
            second.sendall(b"\x20\x02\x00\x00")
            second.sendall(b"\x90\x03" + second.recv(999)[2:4] + b"\x01" + b"\x30\x04\x00\x01a7")
            second.recv(999)
        return versions

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        server.settimeout(60)
        served = pool.submit(old_broker, server)
        with opened(f"mqtt://127.0.0.1:{server.getsockname()[1]}/a") as source:
            assert payloads(source) == [b"7"]
        assert served.result() == [5, 4]


@pytest.mark.parametrize("remembers", [False, True])
def test_what_was_not_acknowledged_comes_again_unless_it_was_seen(tmp_path, remembers):
    session = Session("recorder")
    with Mosquitto(tmp_path) as broker:
        with opened(broker.url("a"), session) as source:
            broker.publish("a", "same")
            assert payloads(source) == [b"same"]
        broker.publish("a", "same")
        broker.publish("a", "end")
        with opened(broker.url("a"), session if remembers else Session("recorder")) as source:
            heard = []
            while b"end" not in heard:
                heard += payloads(source)
    assert heard == [b"same"] * (1 if remembers else 2) + [b"end"]


def test_the_cure_for_a_certificate_that_newer_pythons_reject_works(tmp_path, monkeypatch):
    def strict_context(default=ssl.create_default_context, **options):
        context = default(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    def openssl(words):
        subprocess.run([program("openssl"), *words.split()], cwd=folder, check=True, capture_output=True)

    program("openssl"), program("mosquitto")
    monkeypatch.setattr(ssl, "create_default_context", strict_context)
    broker, key = Mosquitto(tmp_path, tls=True), "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    folder = Path(broker.ca_file).parent
    (folder / "names").write_text("subjectAltName=IP:127.0.0.1\nauthorityKeyIdentifier=keyid")
    openssl(f"req -new -x509 {key} -keyout ca.key -out ca.crt -subj /C=GB/O=Lab/CN=Bench")  # as in `man mosquitto-tls`
    openssl(f"req -new {key} -keyout key.pem -out request -subj /CN=broker")
    openssl("x509 -req -in request -CA ca.crt -CAkey ca.key -CAcreateserial -extfile names -out cert.pem")
    broker.ca_file = str(folder / "ca.crt")
    with broker:
        with pytest.raises(BridgeError, match=r"Python 3\.13") as caught:
            opened(broker.url("a"), ca_file=broker.ca_file)
        for command in str(caught.value).split("`")[1:4:2]:
            openssl(command.removeprefix("openssl"))
        with opened(broker.url("a"), ca_file=broker.ca_file) as source:
            broker.publish("a", "1")
            assert payloads(source) == [b"1"]
