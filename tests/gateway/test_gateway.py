import json
import re
import signal
import subprocess
import sys
import threading
import tomllib
import urllib.request
from contextlib import contextmanager

import numpy as np
import pytest
from typer.testing import CliRunner

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording
from enose.cli.app import app
from enose.errors import InputError
from enose.io.data import read_data
from enose.model.learning.training import train
from enose.web.gateway import run_gateway
from tests.model.streams import NAMES, NOSE, PUFFS, csv_lines, model, stream
from tests.rigs.board import Board
from tests.rigs.broker import Mosquitto
from tests.rigs.waiting import wait_until
from tests.support import ENOSE, ROOT, public_data

HEAVY = {"numba", "sklearn", "scipy", "pandas", "matplotlib", "joblib", "jinja2"}


@pytest.fixture
def files(tmp_path):
    model().save(tmp_path / "model.json")
    (tmp_path / "replay.csv").write_text("".join(csv_lines(stream())))
    return tmp_path / "model.json", tmp_path / "replay.csv"


def expected(recording):
    changes = model().start(NOSE.channels).add(recording.time_s, recording.readings)
    return [(status.time, status.state, status.label) for status in changes]


def told(lines, nose=None):
    """Without the faults of silence, which a busy machine can cause before and after the stream."""
    lines = [line for line in lines if "silent" not in line["faults"].values() and nose in (None, line["nose"])]
    return [(line["time"], line["state"], line["label"]) for line in lines]


@contextmanager
def gateway(*words):
    """The running command, and lists that fill with its JSON lines and its messages."""
    command = [*ENOSE, "run", *map(str, words), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as process:
        lines, messages = [], []
        readers = [
            threading.Thread(target=lambda: [lines.append(json.loads(line)) for line in process.stdout]),
            threading.Thread(target=lambda: [messages.append(line) for line in process.stderr]),
        ]
        for reader in readers:
            reader.start()
        try:
            yield process, lines, messages
        finally:
            process.terminate()
            for reader in readers:
                reader.join()
    assert "Traceback" not in "".join(messages)


def test_a_replay_prints_json_with_no_heavy_import_and_its_log_replays_the_same(files, tmp_path):
    with Mosquitto(tmp_path) as broker:
        options = ["--json", "--publish", broker.url("out"), "--web-address", "0", "--log", str(tmp_path / "log")]
        command = [sys.executable, "-X", "importtime", "-m", "enose", "run", *files, *options]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert told(map(json.loads, done.stdout.splitlines())) == expected(stream())
    imported = set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE))
    assert {"numpy", "paho", "waitress"} <= imported and not HEAVY & imported
    assert not re.search(r"\| +enose\.(regression|identification)", done.stderr)
    (log,) = (tmp_path / "log").glob("log-*.csv")
    assert [(s.time, s.state, s.label) for s in run_gateway(model(), log)] == expected(stream())


def test_the_terminal_view_keeps_labels_as_text(files):
    name = json.dumps(f"[red]{PUFFS[0].gas}\x1b[2J 咖啡")
    files[0].write_text(files[0].read_text("utf-8").replace(f'"{PUFFS[0].gas}"', name), "utf-8")
    shown = CliRunner().invoke(app, ["run", *map(str, files)], catch_exceptions=False).stdout
    assert re.search(rf"detected +\[red\]{PUFFS[0].gas}.\[2J 咖啡, \d+% sure", shown) and "\x1b" not in shown


def test_a_serial_port_gives_the_same_decisions_a_page_and_a_clean_stop(files, tmp_path):
    with Board(tmp_path) as board, gateway(files[0], board.port, "--web-address", "0") as (process, lines, messages):
        url = wait_until(lambda: re.search(r"http://[^\s#]+", "".join(messages)))[0]
        board.write(("\n" + "".join(csv_lines(stream()))).encode())
        wait_until(lambda: len(told(lines)) == len(expected(stream())))
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + "state.json") as answer:
            page = json.load(answer)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert told(lines) == expected(stream())
    assert [channel["name"] for channel in page["channels"]] == NAMES
    assert sum(verdict["state"] == "detected" for verdict in page["verdicts"]) >= 3


def test_the_suggested_service_has_the_same_options_and_no_login(files, tmp_path):
    with Mosquitto(tmp_path) as broker:
        source = broker.url("nose")
        with gateway(files[0], source.replace("//", "//me:secret@"), "--log", tmp_path / "log") as (_, _, messages):
            broker.wait_for_subscriptions()
    assert messages[-1] == f"Next: enose service {files[0]} {source} --log {tmp_path / 'log'}\n"


def test_noses_on_one_broker_keep_their_own_state(files, tmp_path):
    recordings = {"a": stream(200), "b": stream(200, PUFFS[1:2], start_s=280)}
    with Mosquitto(tmp_path) as broker:
        heard = broker.listen("out/#")
        with gateway(files[0], broker.url("noses/+"), "--publish", broker.url("out")) as (process, lines, _):
            broker.wait_for_subscriptions(4)  # ours, two of the publisher, and the source
            for row in range(200):
                for name, recording in recordings.items():
                    frame = {"time_s": recording.time_s[row], **dict(zip(NAMES, recording.readings[row], strict=True))}
                    broker.publish(f"noses/{name}", json.dumps(frame))
                broker.publish("noses/thermostat", json.dumps({"setting": 20 + row % 3, "valve": row % 7}))
            count = sum(len(expected(recording)) for recording in recordings.values())
            wait_until(lambda: len(told(lines)) == count)
            wait_until(lambda: sum("/noses/" in topic for topic, _ in heard) >= count)
            process.kill()
            wait_until(lambda: heard[-1] == ("out/availability", b"offline"))  # the last will
    for name, recording in recordings.items():
        assert told(lines, f"noses/{name}") == expected(recording)
        published = [json.loads(payload) for topic, payload in heard if topic == f"out/noses/noses%2F{name}"]
        assert told(published) == expected(recording)


def test_the_gateway_requirements_are_among_the_projects():
    listed = [
        line for line in (ROOT / "requirements-gateway.txt").read_text("utf-8").splitlines() if not line.startswith("#")
    ]
    assert set(listed) <= set(tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"])


def test_what_cannot_run_is_refused_with_the_reason(files, tmp_path):
    rows = np.random.default_rng(0).normal(size=(30, 1, 2)) + np.arange(30)[:, None, None] % 2 * 5
    table = tuple(Exposure(Recording(str(i), np.zeros(1), row), label=str(i % 2)) for i, row in enumerate(rows))
    with pytest.raises(InputError, match="ready-made features"):
        next(run_gateway(train(Dataset((Channel(name="a"), Channel(name="b")), table, tabular=True)), files[1]))
    files[1].write_text(files[1].read_text("utf-8").replace("S2", "MQ2"))
    with pytest.raises(InputError, match="needs S2"):
        next(run_gateway(*files))
    files[1].write_text("hello\n")
    with pytest.raises(InputError, match="no frames"):
        next(run_gateway(*files))


def test_wine_from_unseen_bottles_gets_a_quick_verdict():
    folder = public_data("wine")
    wine = read_data(folder)
    unseen = sorted({exposure.group for exposure in wine.exposures})[::5]
    trained = train(wine.take(i for i, e in enumerate(wine.exposures) if e.group not in unseen), window_s=10)
    right, waits_s = [], []
    for exposure in [e for e in wine.exposures if e.group in unseen][::2]:
        changes = run_gateway(trained, folder / exposure.source)
        verdict = next(status for status in changes if status.state in ("detected", "unrecognised", "fault"))
        waits_s.append(verdict.time - exposure.onset_s)
        right.append(verdict.label == exposure.label)
    assert np.mean(right) > 0.75 and min(waits_s) > 0 and np.median(waits_s) < 7 and max(waits_s) < 30
