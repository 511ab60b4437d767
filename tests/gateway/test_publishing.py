import json
import re

import jinja2
import pytest

from enose.errors import InputError
from enose.gateway import publishing
from enose.gateway.publishing import Destination, Publisher
from enose.model.live.status import Status
from firmware_bridge.transports.settings import Link
from tests.rigs.broker import Mosquitto
from tests.rigs.waiting import wait_until

NASTY = 'a/b #+ {{ 1 }} "咖啡"'


def publisher_to(broker, prefix="homeassistant", notify=print):
    return Publisher(Destination.parse(broker.url("enose/hall"), prefix, "sim:"), Link(), notify)


def test_home_assistant_gets_a_device_whose_templates_fit_the_states(tmp_path):
    detected, fault = (
        Status(1, "detected", NASTY, 0.914, nose=NASTY),
        Status(2, "fault", faults={"S1": "flat"}, nose=NASTY),
    )
    with Mosquitto(tmp_path) as broker:
        heard = broker.listen("#")
        with publisher_to(broker) as publisher:
            publisher.publish(detected)
            publisher.publish(fault)
        wait_until(lambda: len(heard) == 5)
        retained = broker.listen("#")
        wait_until(lambda: len(retained) == 3)
    online, (topic, config), *states, offline = heard
    config = json.loads(config)
    assert (online, offline) == ((config["availability_topic"], b"online"), (config["availability_topic"], b"offline"))
    assert re.fullmatch(r"homeassistant/device/[a-zA-Z0-9_-]+/config", topic)
    assert config["device"]["identifiers"] and config["device"]["name"] == NASTY and config["origin"]["name"]
    assert {topic for topic, _ in states} == {config["state_topic"]} and config["state_topic"].count("/") == 3
    parts = config["components"].values()
    assert len({part["unique_id"] for part in parts}) == 4 and all(part["platform"] for part in parts)
    rendered = [
        [jinja2.Template(p["value_template"]).render(value_json=json.loads(s)) for p in parts] for _, s in states
    ]
    assert rendered == [["detected", NASTY, "91.0", "OFF"], ["fault", "None", "None", "ON"]]


def test_an_outage_keeps_the_newest_changes_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "MAX_QUEUED", 5)
    notes = []
    with Mosquitto(tmp_path) as broker, publisher_to(broker, None, notes.append) as publisher:
        wait_until(lambda: "Sending PUBACK" in broker.log)
        broker.stop()
        wait_until(lambda: publisher.pump() or notes)
        for second in range(8):
            publisher.publish(Status(second, "sampling"))
        assert publisher.health == {"publishing": False, "waiting to publish": 5, "not published": 3}
        broker.start()
        heard = broker.listen("enose/hall")
        wait_until(lambda: publisher.pump() or len(heard) == 5)
    assert [json.loads(payload)["time"] for _, payload in heard] == [3, 4, 5, 6, 7]
    assert "3 changes" in notes[1]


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
        Destination.parse(f"mqtt://127.0.0.1/{topic}", None, "mqtt://127.0.0.1:1883/noses/#")
