"""What goes wrong between a broker and the disk, with a real mosquitto."""

import json
import random
import threading
import time

import pytest

from enose.acquire.logs.record import record_log
from enose.acquire.logs.writer import LogWriter
from enose.acquire.storage import journal
from firmware_bridge.formats import rounds
from firmware_bridge.transports.mqtt import MqttSource
from tests.rigs.broker import Mosquitto
from tests.rigs.recorder import events, log_lines, logged, readings, recorder_process, recording
from tests.rigs.waiting import wait_until


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path, persistence=True) as broker:
        yield broker


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def message(n, **more):
    return json.dumps(more | dict(zip(("mq2", "mq3", "mq4"), readings(n), strict=True)))


def publish(broker, numbers):
    for n in numbers:
        broker.publish("nose/raw", message(n))


def wait_for(out, n):
    wait_until(lambda: readings(n) in logged(out))


def frames(numbers):
    return list(map(readings, numbers))


def test_a_broker_restart_is_marked_and_loses_nothing_that_it_kept(broker, out):
    with recording(broker.url("nose/#"), out):
        publish(broker, range(30))
        wait_for(out, 29)
        broker.stop()
        broker.start()
        publish(broker, range(30, 60))
        wait_for(out, 59)
    assert logged(out) == frames(range(60)) and "# gap: disconnected" in log_lines(out)


def test_a_broker_that_forgot_the_session_is_subscribed_to_again(tmp_path, out):
    with Mosquitto(tmp_path) as broker, recording(broker.url("nose/#"), out):
        broker.stop()
        broker.start()
        broker.wait_for_subscriptions()
        publish(broker, range(30))
        wait_for(out, 29)
    assert logged(out) == frames(range(30))


def test_bad_retained_and_duplicate_messages_are_counted_and_not_recorded(broker, out):
    broker.publish("nose/raw", message(999, seq=0), retain=True)
    with recording(broker.url("nose/#"), out) as result:
        for n in range(1, 50):
            for payload in {20: [b"\xff\x00", '{"seq": 20, "mq2": 3', "[" * 100_000], 30: [message(n, seq=n)]}.get(
                n, []
            ):
                broker.publish("nose/raw", payload)
            if n != 40:
                broker.publish("nose/raw", message(n, seq=n))
        wait_for(out, 49)
    log = result.result()
    assert logged(out) == frames(n for n in range(1, 50) if n != 40)
    assert (log.skipped["retained"], log.skipped["duplicate"], log.health.lost) == (1, 1, 1)
    assert "# gap: sequence; 1 lost" in log_lines(out)


def test_two_devices_on_one_topic_get_a_file_each(broker, out):
    with recording(broker.url("nose/raw"), out):
        for n in range(60):
            broker.publish("nose/raw", message(n, id=f"../n{n % 2}"))
        wait_for(out, 58)
        wait_for(out, 59)
    assert logged(out, "log-*n0-*.csv") == frames(range(0, 60, 2))
    assert logged(out, "log-*n1-*.csv") == frames(range(1, 60, 2))


def test_a_recorder_that_is_killed_again_and_again_loses_and_doubles_nothing(broker, out):
    draw, sent, enough = random.Random(0), [], threading.Event()

    def keep_publishing():
        # Within the 1,000 messages that mosquitto keeps, however slowly the recorder starts.
        while not enough.wait(0.002):
            if len(sent) % 50 or len(sent) - len(logged(out)) < 700:
                publish(broker, [len(sent)])
                sent.append(len(sent))

    publisher = threading.Thread(target=keep_publishing)
    try:
        for run in range(4):
            with recorder_process(broker.url("nose/#"), out):
                if not run:
                    publisher.start()
                time.sleep(draw.uniform(0.05, 0.3) + run % 2)  # while it learns the layout, and after
    finally:
        enough.set()
        publisher.join()
    with recording(broker.url("nose/#"), out):
        publish(broker, range(len(sent), len(sent) + 10))
        wait_for(out, len(sent) + 9)
    assert logged(out) == frames(range(len(sent) + 10))


class Killed(BaseException):
    pass


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize(
    ("owner", "step"),
    [(journal.Journal, "add"), (LogWriter, "_append"), (journal.Journal, "settle"), (MqttSource, "acknowledge")],
)
def test_dying_just_before_or_after_each_step_loses_and_doubles_nothing(broker, out, monkeypatch, owner, step, after):
    monkeypatch.setattr(journal, "COMPACT_BYTES", 0)
    real, armed = getattr(owner, step), threading.Event()

    def dying(self, *arguments, **named):
        if not armed.is_set() or (step in ("settle", "acknowledge") and len(logged(out)) <= 30):
            return real(self, *arguments, **named)
        if after:
            real(self, *arguments, **named)
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, step, dying)
        with recording(broker.url("nose/#"), out) as result:
            publish(broker, range(30))
            wait_for(out, 29)
            armed.set()
            publish(broker, range(30, 60))
            wait_until(result.done)
    with recording(broker.url("nose/#"), out):
        publish(broker, range(60, 70))
        wait_for(out, 69)
    assert logged(out) == frames(range(70))


def test_a_topic_per_sensor_survives_an_hour_away_in_mid_frame(broker, out, monkeypatch):
    def die(*_):
        raise Killed

    monkeypatch.setattr(rounds, "_SHORTEST_PAUSE_S", 60.0)  # a busy machine's pauses must not end a frame
    parts = [(f"nose/sensor/mq{column}/state", readings(n)[column]) for n in range(40) for column in range(3)]
    with monkeypatch.context() as patch, pytest.raises(Killed), recording(broker.url("nose/#"), out) as result:
        for topic, value in parts[:61]:
            broker.publish(topic, value)
        wait_for(out, 19)
        wait_until(lambda: broker.log.count("Received PUBACK") == 61)
        patch.setattr(LogWriter, "write", die)
        wait_until(result.done)
    monkeypatch.setattr(time, "time", lambda wall=time.time: wall() + 3600)
    with recording(broker.url("nose/#"), out):
        for topic, value in parts[61:]:
            broker.publish(topic, value)
        wait_for(out, 39)
    assert logged(out) == frames(range(40))


def test_what_the_broker_did_not_keep_during_a_kill_is_a_gap(broker, out):
    with recorder_process(broker.url("nose/#"), out):
        for n in range(3):  # too few to learn the layout from, so they are only in the journal
            broker.publish("nose/raw", message(n), qos=0)
        wait_until(lambda: b"".join(p.read_bytes() for p in out.glob(".*.journal")).count(b"Received") == 3)
    with recording(broker.url("nose/#"), out):
        for n in range(10, 40):
            broker.publish("nose/raw", message(n), qos=0)
        wait_for(out, 39)
    assert logged(out) == frames([*range(3), *range(10, 40)]) and log_lines(out)[3] == "# gap: restarted"


def test_the_password_reaches_no_file(tmp_path, out):
    with Mosquitto(tmp_path, login=("me", "s3cret")) as broker:
        source = broker.url("nose/#").replace("//", "//me:s3cret@")
        with recording(source, out, raw=True):
            publish(broker, range(20))
            wait_for(out, 19)
    assert events(out, "start")[0]["source"] == broker.url("nose/#")
    assert not any(b"s3cret" in path.read_bytes() for path in out.rglob("*") if path.is_file())
    record_log(next(out.glob("raw/*")), tmp_path / "again")
    assert logged(tmp_path / "again") == frames(range(20))


def test_frames_lost_while_the_recorder_was_away_are_counted(broker, out):
    for numbers in (range(40), range(340, 380)):
        with recording(broker.url("nose/#"), out) as result:
            for n in numbers:
                broker.publish("nose/raw", message(n, seq=n))
            wait_for(out, numbers[-1])
    assert (result.result().health.lost, [gap["lost"] for gap in events(out, "gap")]) == (300, [300])
