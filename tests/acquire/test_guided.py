import signal
import threading
from collections import Counter
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from calibration.data.levels import ResistanceConverter
from enose.acquire.guided import run
from enose.acquire.guided.plan import Plan
from enose.acquire.guided.record import record_exposures
from enose.acquire.operator import Operator
from enose.errors import InputError
from enose.io.data import read_data
from enose.io.profile import Profile, load_profile, save_profile
from enose.simulate.board import VirtualBoard
from firmware_bridge.transports.contract import Chunk, LinkDown
from firmware_bridge.transports.settings import Commands, Link
from tests.rigs.board import Board
from tests.rigs.broker import Mosquitto
from tests.rigs.recorder import events, recorder_process
from tests.rigs.waiting import wait_until
from tests.support import ROOT

SIM = "sim:sensors=4,speed=0"
COMMANDS = Commands(expose="OPEN {label}", purge="AIR", safe="OFF")


class Person(Operator):
    """Takes `patience` frames to answer. `act` is called with all that the run says, to move the sample."""

    patience = 5

    def __init__(self, *replies, act=lambda text: None):
        self.replies, self.questions, self.say = list(replies), [], act
        self.statuses, self.frames = [], 0

    def show(self, status):
        self.statuses.append(status())

    def plot(self, samples):
        self.frames += len(samples.time_s)

    def ask(self, question):
        self.questions.append(question)
        self.delay = self.patience

    def answer(self):
        self.delay -= 1
        return None if self.delay else self.replies.pop(0) if self.replies else self.questions[-1].choices[0]


class Rig(VirtualBoard):
    """The virtual nose as a live device with no valves of its own. `spoil` may change each read."""

    own_commands = None

    def __init__(self, spoil=lambda data: data, settings=""):
        board = VirtualBoard.parse(f"{SIM},duration_s=5000,{settings}")
        super().__init__(board.nose, board.settings)
        self.live, self.spoil, self.commands = True, spoil, []
        self.move("purge")

    def move(self, command):
        super().write(command)

    def write(self, command):
        self.commands.append(command)
        self.move(command.replace("OPEN", "expose").replace("AIR", "purge"))

    def read(self, timeout_s):
        return [Chunk(self.spoil(chunk.data)) for chunk in super().read(timeout_s)]


def by_hand(rig):
    def act(text):
        if text.endswith(" now."):
            rig.move(f"expose {text.split()[1]}")
        elif text == "Take it away.":
            rig.move("purge")

    return act


def responses(folder):
    """Each exposure's label, the spread of ln R in its clean air, its baseline, and its deepest fall."""
    dataset = read_data(folder)
    for exposure in dataset.exposures:
        level = np.log(ResistanceConverter(dataset.channels).ohms(exposure.recording.readings)[:, 1:5])
        air = level[exposure.clean_air]
        yield exposure.label, np.ptp(air, axis=0).max(), air.mean(0), (air.mean(0) - level[exposure.exposed]).max()


def test_an_unattended_run_waits_for_warm_up_and_recovery_and_marks_true_onsets(tmp_path):
    plan = Plan(["ethanol", "tea", "air"], repeats=3, ppm=[50], group="bottle 1")
    session = record_exposures(SIM + ",warm_up_s=600", tmp_path, plan)
    labels, spreads, baselines, falls = map(np.array, zip(*responses(tmp_path), strict=True))
    assert Counter(labels) == {"ethanol": 3, "tea": 3, "air": 3} and not session.warnings
    assert falls[labels != "air"].min() > 0.4 and falls[labels == "air"].max() < 0.03
    assert spreads.max() < 0.08 and np.ptp(baselines, axis=0).max() < 0.25
    assert {(entry.group, entry.concentration_ppm) for entry in session.kept} == {("bottle 1", 50)}


def test_a_second_session_is_added_in_another_order(tmp_path):
    plan = Plan(list("abcde"), repeats=1, exposure_s=5, baseline_s=5, max_wait_s=0)
    first, second = ([entry.label for entry in record_exposures(SIM, tmp_path, plan).kept] for _ in range(2))
    assert first != second and sorted(first) == sorted(second) and len(read_data(tmp_path).exposures) == 10
    with pytest.raises(InputError, match="holds recordings of S1"):
        record_exposures("sim:sensors=5,speed=0", tmp_path, plan)


def test_a_run_that_kept_nothing_does_not_claim_the_folder(tmp_path):
    plan = Plan(["tea"], repeats=1)
    assert not record_exposures("sim:sensors=5,speed=0,duration_s=9", tmp_path, plan).kept
    assert record_exposures(SIM, tmp_path, plan).kept


@pytest.mark.parametrize("comment", ["", "# mine\n"])
def test_a_unit_that_is_given_later_reaches_the_folder_unless_a_comment_would_be_lost(tmp_path, comment):
    capture, saved = ROOT / "tests" / "firmware_bridge" / "captures" / "csv_plain.txt", tmp_path / "device.toml"
    record_exposures(capture, tmp_path, Plan(["tea"]))
    saved.write_text(comment + saved.read_text())
    channels = tuple(replace(channel, unit="ohm") for channel in load_profile(saved).channels)
    record_exposures(capture, tmp_path, Plan(["tea"]), Profile(channels=channels))
    assert saved.read_text().startswith(comment) and (load_profile(saved).channels == channels) == (not comment)


def test_a_timetable_spaces_the_onsets(tmp_path):
    plan = Plan(["air"], repeats=9, exposure_s=5, every_s=100)
    assert len(record_exposures(SIM + ",duration_s=400", tmp_path, plan).kept) == 4


def test_labels_stay_text(tmp_path):
    labels = ["../up", "=1+1", 'a,"b"', "茶"]
    record_exposures(SIM, tmp_path / "out", Plan(labels, repeats=1, exposure_s=5, baseline_s=5, max_wait_s=0))
    assert {exposure.label for exposure in read_data(tmp_path / "out").exposures} == set(labels)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_person_is_prompted_and_can_skip_and_quit(tmp_path):
    person = Person("start", "skip", "start", "quit", act=by_hand(rig := Rig()))
    session = record_exposures(rig, tmp_path, Plan(["ethanol", "acetone"]), operator=person)
    assert len(person.questions) == 4 and len(session.kept) == 2
    assert all(fall > 0.3 for *_, fall in responses(tmp_path))


def test_the_operator_is_shown_every_frame_each_phase_and_a_countdown(tmp_path):
    person = Person(act=by_hand(rig := Rig()))
    session = record_exposures(rig, tmp_path, Plan(["ethanol"], repeats=2, exposure_s=5), operator=person)
    phases = [key for key, _ in groupby((status.phase, status.number, status.kept) for status in person.statuses)]
    rounds = [(phase, n + 1, n) for n in range(2) for phase in ("baseline", "question", "exposure")]
    assert phases == [("connecting", 1, 0), *rounds] and person.frames == session.health.frames
    assert [status.seconds_left for status in person.statuses if status.phase == "exposure"] == [5, 4, 3, 2, 1] * 2


def test_a_forgotten_sample_is_noticed_and_can_be_redone(tmp_path):
    act = by_hand(rig := Rig())
    person = Person("start", "redo", act=lambda text: len(person.questions) > 2 and act(text))
    session = record_exposures(rig, tmp_path, Plan(["ethanol"], repeats=1), operator=person)
    assert session.set_aside == {"ethanol-001.csv": "no sensor responded"}
    assert (tmp_path / "set-aside" / "ethanol-001.csv").exists()
    assert [exposure.source.endswith("ethanol-002.csv") for exposure in read_data(tmp_path).exposures] == [True]


def test_a_sample_left_in_place_is_not_taken_for_a_baseline(tmp_path):
    rig, stop, reads = Rig(), threading.Event(), iter(range(10**6))
    rig.spoil = lambda data: (next(reads) == 500 and stop.set()) or data
    person = Person(act=lambda text: text.endswith(" now.") and rig.move("expose ethanol"))
    record_exposures(rig, tmp_path, Plan(["ethanol"], repeats=2), operator=person, stop=stop)
    assert len(person.questions) == 1


@pytest.mark.parametrize("early", [False, True])
def test_a_slow_start_is_no_doubt_but_a_sample_brought_before_it_is(tmp_path, early):
    person = Person(act=by_hand(rig := Rig(settings="sensors=8,gases=4")))
    person.patience = 15
    rig.spoil = lambda data: (early and person.questions and person.delay == 5 and rig.move("expose acetone")) or data
    session = record_exposures(rig, tmp_path, Plan(["ethanol", "acetone"], repeats=1), operator=person)
    assert any("the air before it was not steady" in warning for warning in session.warnings) == early


def test_a_response_that_never_goes_is_asked_about(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "NEW_BASELINE_S", 10.0)
    rig = Rig(settings="flutter=0")
    person = Person("start", "quit", act=lambda text: text.endswith(" now.") and rig.move("expose ethanol"))
    record_exposures(rig, tmp_path, Plan(["ethanol"], repeats=2), operator=person)
    assert ["is that sample gone?" in question.text for question in person.questions] == [False, True]
    assert [question.caution.endswith("sample gone?") for question in person.questions] == [False, True]


def test_an_unattended_run_waits_again_if_the_air_changes_before_the_onset_is_due(tmp_path):
    def stray_smell(data):
        if rig.commands.count("OPEN tea") == 1 and (since_s := next(reads)) in (385, 390):
            rig.move("expose ethanol" if since_s == 385 else "purge")
        return data

    rig, reads = Rig(stray_smell), iter(range(10**6))
    plan = Plan(["tea"], repeats=2, exposure_s=5, every_s=400)
    session = record_exposures(rig, tmp_path, plan, Profile(commands=COMMANDS))
    assert len(session.kept) == 2 and not session.warnings and next(reads) > 420


@pytest.mark.parametrize(("lost_reads", "reason"), [(None, "disconnected"), (15, "no frame came for")])
def test_an_exposure_with_a_hole_is_set_aside_and_done_again(tmp_path, lost_reads, reason):
    exposed_reads = iter(range(10**6))

    def spoil(data):
        read = next(exposed_reads) if "OPEN tea" in rig.commands else 0
        if lost_reads is None and read == 5:
            raise LinkDown("unplugged")
        return b"" if 5 <= read < 5 + (lost_reads or 0) else data

    rig = Rig(spoil)
    session = record_exposures(rig, tmp_path, Plan(["tea"], repeats=1), Profile(commands=COMMANDS))
    assert reason in session.set_aside["tea-001.csv"] and [entry.file for entry in session.kept] == ["tea-002.csv"]
    assert rig.commands[-3:] == ["OPEN tea", "AIR", "OFF"] and rig.commands[-4] == "AIR"


def test_a_device_that_falls_silent_is_not_left_exposed(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "SILENCE_S", 0.0)
    stop = threading.Event()

    def spoil(data):
        if rig.commands[-2:] == ["OPEN tea", "AIR"]:
            stop.set()
        return b"" if "OPEN tea" in rig.commands else data

    rig = Rig(spoil)
    plan = Plan(["tea"], exposure_s=0.1)
    session = record_exposures(rig, tmp_path, plan, Profile(commands=COMMANDS), stop=stop)
    assert "silence" in session.set_aside["tea-001.csv"] and not session.kept


def test_the_valves_are_made_safe_after_an_error(tmp_path):
    rig = Rig(lambda data: 1 / 0 if "OPEN tea" in rig.commands else data)
    with pytest.raises(ZeroDivisionError):
        record_exposures(rig, tmp_path, Plan(["tea"]), Profile(commands=COMMANDS))
    assert rig.commands[-1] == "OFF" and not (tmp_path / "manifest.csv").exists()


GUIDANCE = ("--label", "tea", "--baseline", 1, "--duration", 1e6, "--every", 0)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_the_valves_are_made_safe_on_a_signal(tmp_path, name):
    (tmp_path / "rig.toml").write_text('[commands]\nexpose = "OPEN {label}"\npurge = "AIR"\nsafe = "OFF"\n')
    default = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)}
    with (
        Board(tmp_path) as board,
        recorder_process(
            board.port, tmp_path / "out", "--device", tmp_path / "rig.toml", *GUIDANCE, **default
        ) as process,
        board.printing(lambda n: b"%d,%d,%d\n" % (100 * n, 3000 + n * 7 % 5, 5000 + n * 5 % 3)),
    ):
        wait_until(lambda: b"OPEN tea" in board.received())
        process.send_signal(signal.Signals[name])
        assert process.wait(60) == 0 and board.received().endswith(b"OPEN tea\nOFF\n")
    assert events(tmp_path / "out", "set aside")[0]["reason"] == "the run ended during it"


def test_the_broker_makes_the_valves_safe_after_a_kill(tmp_path):
    save_profile(tmp_path / "rig.toml", Profile(link=Link(command_topic="valves"), commands=COMMANDS))
    with Mosquitto(tmp_path) as broker:
        heard = broker.listen("valves")
        with recorder_process(broker.url("nose"), tmp_path / "out", "--device", tmp_path / "rig.toml", *GUIDANCE):
            pass
        assert wait_until(lambda: heard) == [("valves", b"OFF")]


def test_a_file_is_added_whole_under_one_label(tmp_path):
    capture = ROOT / "tests" / "firmware_bridge" / "captures" / "csv_header.txt"
    with pytest.raises(InputError, match="Give it one label"):
        record_exposures(capture, tmp_path, Plan(["tea", "coffee"]))
    record_exposures(capture, tmp_path, Plan(["tea"]))
    assert [(e.label, len(e.recording.time_s)) for e in read_data(tmp_path).exposures] == [("tea", 18)]


def test_two_noses_cannot_share_a_label(tmp_path):
    rows = (f'lab {{"id":"n{n % 2}","mq2":{300 + n * 37 % 101},"mq3":{500 + n * 53 % 103}}}\n' for n in range(80))
    (tmp_path / "capture.txt").write_text("".join(rows))
    with pytest.raises(InputError, match="a label can hold for only one"):
        record_exposures(tmp_path / "capture.txt", tmp_path / "out", Plan(["tea"]))


@pytest.mark.parametrize(
    "settings",
    [
        {"labels": []},
        {"labels": "tea"},
        {"labels": ["a\nOFF"]},
        {"labels": ["a", "A"]},
        {"repeats": 0},
        {"exposure_s": np.nan},
        {"ppm": [-1]},
        {"every_s": -1},
    ],
)
def test_a_bad_plan_is_refused(settings):
    with pytest.raises(InputError):
        Plan(**{"labels": ["tea"]} | settings)


def test_a_manifest_that_another_program_holds_loses_no_exposure(tmp_path, monkeypatch):
    plan, manifest, real_open = (
        Plan(["tea"], repeats=2, exposure_s=5, baseline_s=5, max_wait_s=0),
        tmp_path / "manifest.csv",
        Path.open,
    )
    record_exposures(SIM, tmp_path, plan)

    def as_beside_excel(path, mode="r", *others, **options):
        if path == manifest and mode not in ("r", "rb"):
            raise PermissionError(13, "Access is denied")
        return real_open(path, mode, *others, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", as_beside_excel)
        said = []
        assert len(record_exposures(SIM, tmp_path, plan, operator=Person(act=said.append)).kept) == 2
        assert "open in another program" in " ".join(said) and len(read_data(tmp_path).exposures) == 4
    record_exposures(SIM, tmp_path, plan)
    assert len(manifest.read_text().splitlines()) == 1 + 6 == 1 + len(read_data(tmp_path).exposures)
