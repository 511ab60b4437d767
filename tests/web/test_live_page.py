"""The page of `enose watch --web` and `enose run --web`."""

import json
import os
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from queue import SimpleQueue

import numpy as np
import pytest

import enose
from enose.acquire import silence
from enose.acquire.events import Gap, Samples
from enose.acquire.feed import open_feed
from enose.gateway.gateway import Gateway
from enose.io.manifest import read_manifest
from enose.web import history
from enose.web.forms import Form
from enose.web.live import LiveView
from enose.web.server import serve_live
from tests.rigs import bosch
from tests.rigs.broker import Mosquitto
from tests.rigs.pages import NASTY, Client, assert_fits_a_phone

expect = pytest.importorskip("playwright.sync_api").expect
CIRCUIT = enose.Circuit(load_ohm=10_000, adc_bits=10, adc_reference_v=5)
IMPATIENT_ENOSE = """
from enose.acquire import silence
from enose.cli.app import main
from enose.web import live
silence.MIN_SILENCE_S, live.EXPLAIN_AFTER_S = 1, 0
main()
"""
INK = """canvas => {
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const inked = [...Array(data.length / 4).keys()].filter((k) => data[4 * k + 3]);
  const distinct = (place) => [...new Set(inked.map(place))];
  return { columns: distinct((k) => k % width), rows: distinct((k) => Math.floor(k / width)).length };
}"""


def counts(nose, readings, start_s=0.0, rate_hz=1):
    channels = tuple(enose.Channel(name=f"MQ{k}", unit="counts", circuit=CIRCUIT) for k in range(readings.shape[1]))
    time_s = start_s + np.arange(len(readings)) / rate_hz
    return Samples(nose, channels, time_s, readings.astype(float), time_s)


def noise(rows, columns):
    return np.random.default_rng(0).integers(297, 304, (rows, columns)).astype(float)


@pytest.fixture
def watched(monkeypatch):
    """A view that the test feeds, and its link. Its noses never fall silent."""
    monkeypatch.setattr(silence, "MIN_SILENCE_S", 1e9)
    with serve_live(view := LiveView("test"), "watch", "0") as link:
        yield view, link


@contextmanager
def gateway(*arguments, **options):
    """Runs a gateway with its page on a thread, and gives the link."""
    stop, said = threading.Event(), SimpleQueue()

    def run():
        with suppress(enose.InputError):
            list(enose.run_gateway(*arguments, web="0", stop=stop, notify=said.put, **options))

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield next(text for text in iter(lambda: said.get(timeout=60), None) if "#key=" in text).split()[-1]
    finally:
        stop.set()
        thread.join()


def test_faulty_sensors_are_flagged_and_noise_looks_flat(visit, watched):
    view, link = watched
    readings = noise(400, 5)
    readings[:, :4] = [1023, 0, 512, np.nan]
    view.on_event(counts("", readings))
    page = visit(link)
    expect(page.locator("#nose h2")).to_have_text("Sensor fault")
    expect(page.locator(".tile .badge")).to_have_text(["At a rail", "At a rail", "Stuck", "No reading"])
    sound = page.locator(".tile").last
    assert all(text in sound.inner_text() for text in ("counts", "kΩ", "%/min"))
    assert sound.locator("canvas").evaluate(INK)["rows"] < sound.locator("canvas").bounding_box()["height"] / 4
    assert_fits_a_phone(page)


def test_an_outage_marks_readings_as_old_and_breaks_the_trace(visit, watched, monkeypatch):
    view, link = watched
    view.on_event(counts("", noise(100, 2)))
    page = visit(link)
    expect(page.get_by_text("All 2 give readings")).to_be_visible()
    with monkeypatch.context() as patch:
        patch.setattr(silence, "MIN_SILENCE_S", 0)
        patch.setattr(silence, "SILENT_INTERVALS", 0)
        expect(page.locator("#nose h2")).to_have_text("Nothing arrives")
        expect(page.get_by_text("Old readings")).to_be_visible()
        view.on_event(counts("", noise(100, 2), start_s=200))
    expect(page.get_by_text("All 2 give readings")).to_be_visible()
    columns = sorted(page.locator(".tile canvas").first.evaluate(INK)["columns"])
    assert max(np.diff(columns)) == pytest.approx(columns[-1] / 3, rel=0.1)


def test_redraws_keep_focus_and_selection_and_a_reload_keeps_the_nose(visit, watched):
    view, link = watched
    view.on_event(counts("kitchen", noise(50, 2)))
    view.on_event(counts(NASTY, noise(600, 64), rate_hz=10))
    page = visit(link)
    page.locator(".noses a").last.click()
    page.reload()
    expect(page.locator(".tile")).to_have_count(64)
    page.locator(".tile").last.focus()
    page.evaluate("getSelection().selectAllChildren(document.querySelector('#nose .eyebrow'))")
    view.on_event(counts(NASTY, noise(1, 64) + 400, start_s=60))
    expect(page.locator(".tile .reading").first).to_contain_text("70")
    expect(page.locator(".tile").last).to_be_focused()
    assert page.evaluate("getSelection().toString()") == NASTY
    assert_fits_a_phone(page)
    assert page.locator("main section img").count() == 0


def test_watch_tells_which_of_several_noses_has_ended(visit, tmp_path):
    with Mosquitto(tmp_path) as broker:
        command = [sys.executable, "-c", IMPATIENT_ENOSE, "watch", broker.url("noses/+"), "--web-address", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                page = visit(next(word for line in process.stdout for word in line.split() if "#key=" in word))
                expect(page.locator("#nose")).to_contain_text("nothing arrived")
                for n in range(600):
                    for nose in ("cellar", "kitchen") if n < 10 else ("kitchen",):
                        broker.publish(f"noses/{nose}", json.dumps({"MQ3": 300 + n % 3, "MQ7": 200 + n % 2}))
                    page.wait_for_timeout(100)
                    if (states := page.locator(".nose span").all_inner_texts()) == ["Nothing arrives", "Warming up"]:
                        break
                assert states == ["Nothing arrives", "Warming up"]
            finally:
                process.terminate()
    expect(page.locator("#outage")).to_contain_text("out of date")


def test_run_marks_the_models_sensors_and_is_read_only_without_the_key(visit, model, tmp_path):
    with gateway(model, "sim:sensors=4,gases=3,speed=100,first_s=60", log=tmp_path) as link:
        page = visit(link.partition("#")[0])
        expect(page.locator(".verdicts li b").first).to_be_visible()
        expect(page.locator(".tile", has_text="In model").locator(".name")).to_have_text(list(model.sensors))
        assert page.locator("form").count() == 0
        assert_fits_a_phone(page)
        client = Client(link)
        answer = {"number": client.get("/state.json")["verdicts"][-1]["number"], "label": "tea"}
        for path in ("/api/label", "/api/clean-air"):
            assert client.request("POST", path, answer, X_Enose_Key=None)[0] == 403
            assert client.request("POST", path, answer, Origin="http://example.test")[0] == 403
        assert client.request("POST", "/api/edit", {})[0] == 404
        client.post("label", **answer)
        assert read_manifest(tmp_path)[0].label == "tea"


def test_run_shows_questions_advice_faults_and_numbers(visit, model, monkeypatch):
    monkeypatch.setattr(silence, "MIN_SILENCE_S", 1e9)
    view = LiveView()
    idle = Gateway(model, "sim:sensors=4,gases=3", observers=[view])
    with closing(idle), serve_live(view, "run", "0") as link:
        next(idle)  # it goes no further, so the test says what the model says
        page = visit(link)
        view.on_status(enose.Status(1, "detected", NASTY, 0.6, ask=True, exposure="a.csv", attention=("Recalibrate.",)))
        expect(page.locator("#nose h2")).to_have_text(NASTY)
        expect(page.locator(".verdicts")).to_contain_text("Your answer would help")
        expect(page.locator(".notice")).to_have_text("Recalibrate.")
        view.on_status(enose.Status(2, "fault", faults={"S3": "flat"}))
        expect(page.locator(".tile").first).to_contain_text("S3In model")
        expect(page.locator(".tile").first).to_contain_text("Stuck")
        view.on_status(enose.Status(3, "measuring", values={"CO": 12.345}))
        expect(page.locator(".values")).to_have_text("CO12.35")


def test_run_explains_a_nose_that_lacks_the_models_channels(visit, model, tmp_path, monkeypatch):
    monkeypatch.setattr(silence.SilenceWatch, "patience_s", 1.0)
    with Mosquitto(tmp_path) as broker, gateway(model, broker.url("noses/+")) as link:
        page = visit(link)
        expect(page.locator("#nose")).to_be_visible()
        for n in range(8):
            broker.publish("noses/lamp", json.dumps({"watts": 9 + n % 2, "lumen": 800 + n % 3}))
        expect(page.locator("#nose")).to_contain_text("S1")
        expect(page.locator("#outage")).to_contain_text("S1")  # why the gateway has ended


def test_a_nose_that_nobody_looks_at_is_only_queued_and_that_within_bounds(monkeypatch):
    monkeypatch.setattr(silence, "MIN_SILENCE_S", 1e9)
    view, frame = LiveView(), counts("", noise(1, 64))
    with monkeypatch.context() as patch:
        patch.delattr(history.Monitor, "add")
        for k in range(5000):
            view.on_event(Samples("", frame.channels, frame.time_s + k, frame.readings, frame.unix_s))
    assert len(view._histories[""]._queue) * 64 < history.MAX_QUEUED_READINGS
    trace = view.state(Form({}))["trace"]
    assert trace["times"] == list(range(5000 - history.MAX_POINTS, 5000))
    view.on_event(Gap(None, "reset"))
    view.on_event(Samples("", frame.channels, frame.time_s + 5000, frame.readings, frame.unix_s))
    added = view.state(Form({"trace": trace["id"], "after": trace["count"]}))["trace"]
    assert added["rows"] == [None, frame.readings[0].tolist()]
    view.on_event(Gap(None, "disconnected"))
    view.on_event(Samples("", frame.channels, frame.time_s + 90_000, frame.readings, frame.unix_s))
    anew = view.state(Form({"trace": trace["id"], "after": added["count"]}))["trace"]
    assert anew["id"] != trace["id"] and anew["times"] == [90_000]


def test_a_sensor_that_is_between_two_scans_is_not_silent(tmp_path, monkeypatch):
    (capture := tmp_path / "capture.txt").write_bytes(bosch.as_bytes(bosch.parallel_mode(bosch.rows(["air"]))))
    with open_feed(capture) as feed:
        nose = history.History(next(event for event in feed if isinstance(event, Samples))[:1])
    for silent_s, is_silent in ((11, False), (3600, True)):
        monkeypatch.setattr(history.History, "silent_s", silent_s)
        assert nose.is_silent == is_silent


def test_a_key_never_reaches_the_journal(monkeypatch, tmp_path):
    def link_and_change(key):
        with serve_live(LiveView(), "run", "0") as link:
            return "#key=" in link, Client(link).request("GET", "/state.json", X_Enose_Key=key)[1]["can_change"]

    monkeypatch.setenv("JOURNAL_STREAM", "0:0")  # inherited by a terminal
    assert link_and_change("") == (True, False)
    monkeypatch.setenv("JOURNAL_STREAM", f"{os.fstat(1).st_dev}:{os.fstat(1).st_ino}")
    assert link_and_change("") == (False, False)
    with pytest.raises(enose.InputError, match="ENOSE_WEB_KEY"), enose.open_studio(tmp_path, address="0"):
        pass
    monkeypatch.setenv("ENOSE_WEB_KEY", "0123456789abcdef")
    assert link_and_change("0123456789abcdef") == (False, True)
    monkeypatch.setenv("ENOSE_WEB_KEY", "short")
    with pytest.raises(enose.InputError, match="16 or more"):
        link_and_change("short")


def test_a_port_in_use_or_a_bad_address_is_explained():
    with serve_live(LiveView(), "watch", "0") as link:
        address = Client(link).address
        with pytest.raises(enose.InputError, match="another --web-address"), serve_live(LiveView(), "watch", address):
            pass
    with serve_live(LiveView(), "watch", address) as again:
        assert Client(again).request("GET", "/state.json", X_Enose_Key=None)[0] == 200
    for address in ("http", "localhost:", "70000"):
        with pytest.raises(enose.InputError, match="HOST:PORT"), serve_live(LiveView(), "watch", address):
            pass
