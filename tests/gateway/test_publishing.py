import json
import re
from types import SimpleNamespace

import jinja2
import pytest

from calibration.data.channels import Channel
from enose.errors import InputError
from enose.gateway import publishing
from enose.gateway.home_assistant import discovery
from enose.gateway.publishing import Publisher
from enose.gateway.topics import Topics
from enose.model.live.status import Status
from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.settings import Link
from tests.rigs.broker import Mosquitto
from tests.rigs.waiting import wait_until

NASTY = "a/b #+ {{ 1 }} \"咖啡' \\"
MODEL = SimpleNamespace(channels=(Channel(name="S1"),), labels=(NASTY, "tea"), value_names=())


def publisher_to(broker, prefix="homeassistant", notify=print):
    return Publisher(Topics(broker.url("enose/hall"), prefix, "sim:"), Link(), MODEL, notify, None)


def shown(config, payload):
    """The state of each entity, by its name."""
    parts = [part for part in config["components"].values() if "value_template" in part]
    return {
        part["name"]: jinja2.Template(part["value_template"]).render(value_json=json.loads(payload)) for part in parts
    }


def test_home_assistant_gets_a_device_whose_templates_fit_the_states(tmp_path):
    with Mosquitto(tmp_path) as broker:
        heard = broker.listen("#")
        with publisher_to(broker) as publisher:
            publisher.publish(Status(1, "detected", NASTY, 0.914, ppm=12.5, intensity=0.7, nose=NASTY))
            publisher.publish(Status(2, "fault", faults={"S1": "flat"}, attention=("Check S1.",), nose=NASTY))
        wait_until(lambda: len(heard) == 5)
        retained = broker.listen("#")
        wait_until(lambda: len(retained) == 3)
    detected, (topic, config), online, fault, offline = heard
    config = json.loads(config)
    assert (online, offline) == ((config["availability_topic"], b"online"), (config["availability_topic"], b"offline"))
    assert re.fullmatch(r"homeassistant/device/[a-zA-Z0-9_-]+/config", topic)
    assert config["device"]["identifiers"] and config["device"]["name"] == NASTY and config["origin"]["name"]
    assert detected[0] == fault[0] == config["state_topic"] and config["state_topic"].count("/") == 3
    parts = config["components"].values()
    assert len({part["unique_id"] for part in parts}) == len(parts) and all(part["platform"] for part in parts)
    names = ["State", "Smell", "Confidence", "Intensity", "Concentration", "Fault", "Attention"]
    assert [[shown(config, payload)[name] for name in names] for _, payload in (detected, fault)] == [
        ["detected", NASTY, "91.0", "0.7", "12.5", "OFF", "All is well"],
        ["fault", "None", "None", "None", "None", "ON", "Check S1."],
    ]


def test_each_value_is_an_entity_and_its_name_stays_text():
    model = SimpleNamespace(labels=(), value_names=(NASTY, "values"))
    config = json.loads(discovery(Topics("mqtt://127.0.0.1/e", "ha", "sim:"), "", model, logs=True)[1])
    states = shown(config, json.dumps({"state": "measuring", "attention": [], "values": {NASTY: 4.5}}))
    assert (states[NASTY], states["values"]) == ("4.5", "None") and "Smell" not in states


def test_an_old_detection_is_gone_before_the_gateway_is_online(tmp_path):
    with Mosquitto(tmp_path) as broker:
        with publisher_to(broker, None) as publisher:
            for nose in ("a", "b/2"):
                publisher.publish(Status(9, "detected", "tea", 0.9, nose=nose))
        heard = broker.listen("enose/#")
        wait_until(lambda: len(heard) == 3)
        with publisher_to(broker, None):  # as when the nose is unplugged
            pass
        with publisher_to(broker, None) as publisher:
            publisher.publish(Status(0, "warming-up", nose="a"))
        wait_until(lambda: ("enose/hall/availability", b"online") in heard)
    before = dict(heard[: heard.index(("enose/hall/availability", b"online"))])
    assert json.loads(before["enose/hall/noses/a"])["state"] == "warming-up"
    old = json.loads(before["enose/hall/noses/b%2F2"])
    assert (old["state"], old["faults"], old["nose"]) == ("fault", {"S1": "silent"}, "b/2")


@pytest.mark.parametrize("allowed, advice", [("other", "enose/hall: Not authorized"), ("enose", "--no-discovery")])
def test_a_denied_publish_is_an_error(tmp_path, allowed, advice):
    broker = Mosquitto(tmp_path, acl=f"topic readwrite {allowed}/#\n")
    with broker, pytest.raises(BridgeError, match=advice), publisher_to(broker) as publisher:
        publisher.publish(Status(1, "clean-air"))


def test_an_outage_keeps_the_newest_changes_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "MAX_QUEUED", 5)
    notes = []
    with Mosquitto(tmp_path) as broker, publisher_to(broker, None, notes.append) as publisher:
        broker.wait_for_subscriptions(2)
        broker.stop()
        wait_until(lambda: publisher.pump() or notes)
        for second in range(8):
            publisher.publish(Status(second, "sampling"))
        assert publisher.health == {"publishing": False, "waiting to publish": 5, "not published": 3}
        broker.start()
        heard = broker.listen("enose/hall")
        wait_until(lambda: publisher.pump() or len(heard) == 5)
    assert [json.loads(payload)["time"] for _, payload in heard] == [3, 4, 5, 6, 7]
    assert "3 statuses" in notes[1]


def test_a_broker_that_forgot_is_told_again(tmp_path):
    with Mosquitto(tmp_path) as broker, publisher_to(broker) as publisher:
        publisher.publish(Status(1, "clean-air"))
        wait_until(lambda: broker.log.count("Sending PUBACK") == 3)
        broker.stop()
        broker.start()
        heard = broker.listen("#")
        wait_until(lambda: publisher.pump() or len(dict(heard)) == 3)
        assert dict(heard)["enose/hall/availability"] == b"online"
        assert json.loads(dict(heard)["enose/hall"])["state"] == "clean-air"


def test_the_silence_before_named_noses_leaves_no_device_behind(tmp_path):
    with Mosquitto(tmp_path) as broker:
        heard = broker.listen("#")
        with publisher_to(broker) as publisher:
            publisher.publish(Status(0, "fault", faults={"S1": "silent"}))
            publisher.publish(Status(0, "warming-up", nose="a"))
        wait_until(lambda: heard and heard[-1][1] == b"offline")
    assert dict(heard)["enose/hall"] == b"" and sum(topic.endswith("config") for topic, _ in heard) == 1


@pytest.mark.parametrize("topic, why", [("", "plain topic"), ("a/#", "plain topic"), ("noses/out", "come back")])
def test_a_topic_that_cannot_work_is_refused(topic, why):
    with pytest.raises(InputError, match=why):
        Topics(f"mqtt://127.0.0.1/{topic}", None, "mqtt://127.0.0.1:1883/noses/#")
