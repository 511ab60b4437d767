"""Heater scans from end to end: record, train, select, run and export."""

import threading
import time
from collections import Counter
from functools import cache
from itertools import groupby

import numpy as np
import pytest

import enose
from firmware_bridge.transports.contract import Chunk, Source
from firmware_bridge.transports.settings import Commands
from tests.export.machines import ROWS, Host
from tests.rigs import bosch
from tests.rigs.board import Board
from tests.rigs.bosch import SLOW, STANDARD, as_bytes, kit_file
from tests.rigs.waiting import wait_until
from tests.support import enose_json, public_data

PROFILES = (STANDARD, SLOW)
SMELLS = ["air", "coffee", "lemon"]


@pytest.fixture(scope="module")
def kit_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    for seed, smell in enumerate(SMELLS * 3):
        (folder / smell).mkdir(exist_ok=True)
        rows = bosch.rows([smell], PROFILES, each_s=220, seed=seed)
        (folder / smell / f"{seed}.bmerawdata").write_text(kit_file(rows, PROFILES))
    return folder


@pytest.fixture(scope="module")
def model(kit_folder):
    """Of the sensor with the standard profile."""
    return enose.train(kit_folder, sensors=["sensor0"])


def run(model, lines):
    return list(enose.run_gateway(model, [as_bytes(lines)], notify=lambda text: None))


def verdicts(statuses):
    return [key for key, _ in groupby(status.label or status.nearest or "air" for status in statuses)]


@pytest.mark.parametrize("sketch", [bosch.parallel_mode, bosch.bsec])
def test_a_kit_model_runs_on_a_board_with_one_sensor_that_sleeps(model, sketch):
    statuses = run(model, sketch(bosch.rows(SMELLS, each_s=323.4, awake=5, asleep=10, seed=99)))
    assert verdicts(statuses) == SMELLS and "fault" not in {status.state for status in statuses}
    assert {"clean-air", "detected"} <= {status.state for status in statuses}


def test_another_heater_profile_is_refused_live_after_a_reset_and_in_files(model, tmp_path):
    fits, other = bosch.parallel_mode(bosch.rows(["air"])), bosch.parallel_mode(bosch.rows(["air"], [SLOW]))
    cooler = (((300, 5), *STANDARD[1:]),)
    (tmp_path / "k.bmerawdata").write_text(kit_file(bosch.rows(["air"], cooler), cooler))
    for attempt in (
        lambda: run(model, other),
        lambda: run(model, fits + other + fits),
        lambda: list(enose.run_gateway(model, tmp_path / "k.bmerawdata")),
        lambda: enose.predict(model, tmp_path),
    ):
        with pytest.raises(enose.InputError, match="trained with the heater profile heater_0"):
            attempt()


def test_a_stream_whose_temperatures_alone_differ_is_refused_but_a_strange_smell_is_not(model):
    reheated = [[(celsius, ticks) for (celsius, _), (_, ticks) in zip(SLOW, STANDARD, strict=True)]]
    fits, other = bosch.parallel_mode(bosch.rows(["air"])), bosch.parallel_mode(bosch.rows(["air"], reheated))
    for lines in (other, fits + other):
        with pytest.raises(enose.InputError, match=r"sensor0 .* other temperatures"):
            run(model, lines)
    strong = [row._replace(ohm=row.ohm**0.5) for row in bosch.rows(["air"])]
    assert {status.state for status in run(model, bosch.parallel_mode(strong))} == {"unrecognised"}


def test_one_bad_scan_is_passed_over_and_two_are_a_fault(model):
    def states(*scans):
        rows = bosch.rows(["coffee"], seed=99)
        spoilt = [
            row._replace(ohm=102.4e6) if n // 10 in scans and row.step == 3 else row for n, row in enumerate(rows)
        ]
        return [status.faults for status in run(model, bosch.parallel_mode(spoilt)) if status.state == "fault"]

    assert states(3) == [] and states(3, 4) == [{"sensor0_step3": "railed"}]


class ValveRig(Source):
    """A BME688 behind a valve, awake for five scans in fifteen. After a sleep it climbs, as real ones do."""

    name, own_commands = "rig", Commands(expose="{label}", purge="air")

    def __init__(self, profile=STANDARD):
        self._smell, self._header = "air", bosch.parallel_mode([])
        self._rows = enumerate(bosch.rows(["air"], [profile], each_s=20_000, awake=5, asleep=10))

    def write(self, command):
        self._smell = command

    def read(self, timeout_s):
        n, row = next(self._rows)
        time.sleep(0.03 * (n < 30))  # or it would run far ahead while its layout is learnt
        ohm = row.ohm * np.exp(-bosch.SMELLS[self._smell][row.step] - 0.4 ** (n // 10 % 5))
        lines, self._header = self._header + bosch.parallel_mode([row._replace(ohm=ohm)])[1:], []
        return [Chunk(as_bytes(lines))]


def test_a_guided_run_spans_whole_duty_cycles_and_trains_as_it_is(tmp_path):
    session = enose.record_exposures(ValveRig(), tmp_path, enose.Plan(["coffee", "lemon"], repeats=3))
    assert len(session.kept) == 6 and not (session.warnings or session.set_aside or session.health.gaps)
    dataset = enose.read_data(tmp_path)
    assert Counter(e.label for e in dataset.exposures) == {"air": 30, "coffee": 15, "lemon": 15}
    assert len({e.group for e in dataset.exposures}) == 6
    kinds = {finding.kind for finding in enose.inspect_data(dataset).findings}
    assert "label-follows-order" not in kinds and "no-groups" in kinds
    trained = enose.train(dataset)
    assert trained.scans and trained.held_out.accuracy > 0.95
    assert "all from one day." in trained.held_out.ceiling_reason
    with pytest.raises(enose.InputError, match="holds recordings with the heater profile"):
        enose.record_exposures(ValveRig(SLOW), tmp_path, enose.Plan(["coffee"]))


def test_select_finds_the_profile_and_the_step_that_tell_the_smells(tmp_path):
    for seed, smell in enumerate(["coffee", "lemon"] * 4):
        rows = bosch.rows(["air"], PROFILES, each_s=140, seed=seed)
        rows = [r._replace(ohm=r.ohm * 2) if (r.sensor, r.step, smell) == (1, 6, "lemon") else r for r in rows]
        (tmp_path / smell).mkdir(exist_ok=True)
        (tmp_path / smell / f"{seed}.bmerawdata").write_text(kit_file(rows, PROFILES))
    found = enose_json("select", tmp_path, "--by", "profile")
    assert found["sensors"] == ["heater_1"]
    assert found["profiles"]["heater_0"]["accuracy"] < 0.75 and found["profiles"]["heater_1"]["accuracy"] > 0.9
    selection = enose.select_sensors(enose.by_heater(enose.read_data(tmp_path), "step", "heater_1"), size=1)
    trained = enose.train(tmp_path, selection=selection)
    assert [channel.name for channel in trained.channels] == ["sensor1_step6"]
    assert trained.held_out.confusion == selection.held_out.confusion


@cache
def real_model():
    return enose.train(enose.read_data(public_data("bme690"), rename_label={"lemonn 1002": "lemon 1001"}))


def changes(predictions):
    return [key for key, _ in groupby((p.predicted, p.recognised) for p in predictions)]


def said(statuses):
    decided = (status for status in statuses if status.state != "fault")
    return [key for key, _ in groupby((s.label or s.nearest, s.state == "detected") for s in decided)]


@pytest.fixture(scope="module")
def real_file(tmp_path_factory):
    """Three smells' recordings in a row, with their first scans, and some at the sensor's limit."""
    rows, start_ms = [], 0
    for seed in ("70pg", "wfy6", "40jz", "krmg"):
        own = bosch.rows_of(next(public_data("bme690").glob(f"*_{seed}*.bmerawdata")))[:9000]
        rows += [row._replace(ms=row.ms - own[0].ms + start_ms) for row in own]
        start_ms = rows[-1].ms + 1000
    heaters = [[c.heater.celsius, c.heater.durations_s] for c in real_model().channels if c.step == 2]
    profiles = [[(celsius, round(s / 0.14)) for celsius, s in zip(*heater, strict=True)] for heater in heaters]
    path = tmp_path_factory.mktemp("real") / "all.bmerawdata"
    path.write_text(kit_file(rows, profiles))
    return path, rows, enose.predict(real_model(), path).predictions


def test_a_replayed_kit_file_gives_the_labels_of_predict(real_file):
    path, _, predictions = real_file
    statuses = list(enose.run_gateway(real_model(), path, notify=lambda text: None))
    assert said(statuses) == changes(predictions) and len(changes(predictions)) > 3
    at = {f"{path}@{status.time:.0f}s": status for status in statuses if status.label}
    assert all(at[p.source].confidence == pytest.approx(p.confidence) for p in predictions if p.source in at)


def test_the_kits_serial_output_gives_the_labels_of_predict(real_file, tmp_path):
    _, rows, predictions = real_file
    stop, statuses = threading.Event(), []
    with Board(tmp_path) as board:
        gateway = enose.run_gateway(real_model(), board.port, stop=stop, notify=lambda text: None)
        (thread := threading.Thread(target=lambda: statuses.extend(gateway))).start()
        try:
            wait_until(lambda: board.listens_at(115200))
            board.write(as_bytes(["", *bosch.dev_kit(rows)[::4]]))
            wait_until(lambda: not board.unread)
        finally:
            stop.set()
            thread.join()
    assert said(statuses) == changes(predictions)


def test_exported_c_gives_the_labels_of_predict(real_file, tmp_path):
    path, _, predictions = real_file
    machine, dataset = Host(real_model(), tmp_path), enose.read_data(path)
    names = [channel.name for channel in dataset.channels]
    scans = np.concatenate([exposure.recording.readings for exposure in dataset.exposures])
    answers = machine.decide(scans[:, [names.index(channel.name) for channel in machine.channels]], ROWS)
    decided = {
        exposure.source: (real_model().classes[int(answer[0])], bool(answer[1]))
        for exposure, answer in zip(dataset.exposures, answers, strict=True)
        if len(answer)
    }
    assert decided == {p.source: (p.predicted, p.recognised) for p in predictions}
