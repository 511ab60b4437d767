"""ports, probe, watch, record and simulate, as a user runs them."""

import json
import os
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress

import pytest

from enose.acquire.guided.plan import Plan
from enose.acquire.guided.record import record_exposures
from enose.acquire.probe import probe_source
from enose.acquire.storage.folder import source_arguments
from enose.io.data import read_data
from enose.io.profile import Profile, load_profile
from enose.shell import command_line
from enose.simulate.board import COMMANDS
from enose.simulate.nose import VirtualNose
from firmware_bridge.transports.settings import Link
from tests.rigs.board import Board
from tests.rigs.broker import Mosquitto
from tests.rigs.command import call_enose, call_json
from tests.rigs.waiting import wait_until
from tests.support import ENOSE, WINDOWS, open_pty, posix_only, run_enose


@contextmanager
def running(*words):
    with subprocess.Popen([*ENOSE, *map(str, words)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.terminate()
            process.stdout.read()
    assert process.returncode == 0 or WINDOWS  # where there is no gentle way to end it


@contextmanager
def simulated(*words):
    with running("simulate", "--sensors", 3, "--speed", 100, "--json", *words) as output:
        yield json.loads(output.readline())["source"]


def test_ports_lists_without_failing():
    assert isinstance(call_json("ports")["ports"], list)


@posix_only
def test_a_simulated_board_on_a_pty_is_probed_and_saved(tmp_path):
    with simulated() as port:
        found = call_json("probe", port, "--save", tmp_path / "device.toml")
    assert found["channels"] == ["S1", "S2", "S3", "temperature", "humidity"] and len(found["first"]) == 5
    profile = load_profile(tmp_path / "device.toml")
    assert profile.channels == VirtualNose(sensors=3).channels and profile.layout.complete
    assert "exists already" in call_enose("probe", "sim:", "--save", tmp_path / "device.toml", code=2).stderr


@pytest.mark.parametrize("line_format", ["csv", "json"])
def test_a_simulated_board_on_tcp_is_on_loopback_and_understood(line_format):
    with simulated("--tcp", 0, "--format", line_format) as source:
        found = probe_source(source)
    assert source.startswith("socket://127.0.0.1:") and (found.channels[0], found.rate_hz) == ("S1", 1)


def test_a_simulated_board_on_mqtt_is_driven_through_an_exposure(tmp_path):
    with Mosquitto(tmp_path) as broker, simulated("--mqtt", broker.url("nose"), "--every", 0) as source:
        profile = Profile(link=Link(command_topic="nose/command"), commands=COMMANDS)
        session = record_exposures(source, tmp_path / "out", Plan(["ethanol"], repeats=1, exposure_s=200), profile)
    assert len(session.kept) == 1 and not session.warnings
    assert read_data(tmp_path / "out").gas_channels[0].gives_resistance


def test_a_guided_run_takes_its_answers_from_the_keyboard(tmp_path):
    words = "record", "sim:sensors=3,speed=300", "--out", tmp_path, "--label", "tea", "--label", "coffee"
    said = run_enose(*words, "--repeats", 3, "--baseline", 10, input="\n\nq\n").stdout
    assert "Press Enter" in said and "Kept 2 of 6" in said
    assert said.splitlines()[-1] == "Next: " + command_line(["enose", *words, "--repeats", 2, "--baseline", 10])


def test_a_guided_run_ends_with_its_input_and_does_not_begin_without_any(tmp_path):
    words = "record", "sim:sensors=3,speed=1000", "--out", tmp_path, "--label", "tea"
    assert "Kept 5 of 5" in run_enose(*words, input="").stdout  # it has valves
    with Board(tmp_path) as board, board.printing(lambda n: b"%d,%d,%d\n" % (100 * n, 3000 + n * 7 % 5, 5000)):
        words = "record", board.port, "--out", tmp_path / "by-hand", "--label", "tea", "--duration", 1, "--baseline"
        assert "--every" in run_enose(*words, 1e6, input="", code=2).stderr
        assert "Kept 1 of 5" in run_enose(*words, 1, input="\n").stdout
    assert source_arguments(tmp_path / "by-hand") == [str(board.port)]


def test_any_label_survives_output_that_is_redirected_in_a_western_code_page(tmp_path):
    words = "record", "sim:sensors=3,speed=0", "--out", tmp_path, "--label", "咖啡", "--repeats", 1, "--every", 600
    assert "Kept 咖啡-001.csv" in run_enose(*words, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout


def test_a_label_with_a_comma_is_said_to_be_one_smell(tmp_path):
    words = "record", "sim:sensors=3,speed=0", "--out", tmp_path, "--label", "coffee,tea", "--repeats", 1, "--every", 0
    assert "'coffee,tea' is taken as one smell" in call_enose(*words).stdout


def test_guidance_without_a_label_is_refused(tmp_path):
    assert "--max-wait belongs" in call_enose("record", "sim:", "--out", tmp_path, "--max-wait", 5, code=2).stderr


@pytest.mark.parametrize(("duration_s", "steady"), [(100, False), (1500, True)])
def test_watch_says_whether_warm_up_is_over(duration_s, steady):
    source = f"sim:sensors=3,speed=0,every_s=0,warm_up_s=900,duration_s={duration_s}"
    last = json.loads(call_enose("watch", source, "--json").stdout.splitlines()[-1])
    assert (last["steady"], last["link"]["frames"]) == (steady, duration_s)
    assert (last["slope_per_min"]["S1"] > 0.1) != steady and 1e3 < last["ohms"]["S1"] < 1e6


def test_watch_draws_sparklines_on_a_terminal():
    master, slave = open_pty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120", "PYTHONUTF8": "1"}
    with subprocess.Popen([*ENOSE, "watch", "sim:sensors=3,speed=0,duration_s=340"], stdout=slave, env=environment):
        os.close(slave)
        screen = b""
        with suppress(OSError):
            while more := os.read(master, 4096):
                screen += more
    os.close(master)
    assert all(part in screen.decode() for part in ("▁▁▁", "█", "kOhm", "frames 340"))


def test_watch_serves_its_page():
    with running("watch", "sim:sensors=3", "--web", "--web-address", 0) as output:
        url = output.readline().split()[-1]
        assert url.startswith("http://127.0.0.1:")
        wait_until(lambda: b"<html" in urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read())


def test_recording_imports_no_heavy_library(tmp_path):
    script = f"""
import sys, enose, enose.acquire.storage.journal, enose.acquire.monitor, enose.cli.console_operator
enose.probe_source("sim:speed=0,duration_s=99", duration_s=60)
enose.record_log("sim:speed=0,duration_s=99", {str(tmp_path)!r})
enose.record_exposures("sim:speed=0", {str(tmp_path)!r}, enose.Plan(["tea"], repeats=2))
print(*set(sys.modules) & {{"numba", "sklearn", "scipy", "pandas", "matplotlib"}})
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
