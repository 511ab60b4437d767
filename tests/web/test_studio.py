"""The studio's server: what it refuses, and what it never loses."""

import subprocess
import sys
from dataclasses import replace

import pytest

import enose
from enose.io.manifest import Entry, append_entry, edit_entry, read_manifest
from enose.web.studio.advice import count_classes, lacking
from tests.rigs.pages import Client
from tests.rigs.waiting import wait_until
from tests.support import ENOSE, posix_only

NOSE = "sim:sensors=4,gases=3,speed=50,every_s=0"
PLAN = {"labels": "tea\ncoffee", "repeats": "1", "exposure_s": "30", "baseline_s": "20"}


@pytest.fixture
def studio(folder):
    with enose.open_studio(folder, address="0") as link:
        yield Client(link)


def relabelling(folder, label, row=0):
    entry = read_manifest(folder)[row]
    marks = {"onset_s": entry.onset_s, "end_s": entry.end_s}
    return {"row": row, "seen": {"file": entry.file, "label": entry.label}, "label": label} | marks


def test_a_change_needs_the_key_and_the_same_origin(studio, folder):
    before, edit = read_manifest(folder), relabelling(folder, "other")
    assert studio.link.startswith("http://127.0.0.1:") and len(studio.key) >= 20
    for headers in (
        {"X_Enose_Key": None},
        {"X_Enose_Key": "é" + studio.key[1:]},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "example.test", "Origin": "http://example.test"},
    ):
        assert studio.request("POST", "/api/edit", edit, **headers)[0] == 403, headers
    assert studio.request("POST", f"/api/edit?key={studio.key}", edit, X_Enose_Key=None)[0] == 403
    assert studio.request("GET", "/api/edit")[0] == 405
    for path in ("/state.json", "/api/folder", "/api/recording?row=0", "/files/model.json"):
        assert studio.request("GET", path, X_Enose_Key=None)[0] == 403
    assert read_manifest(folder) == before
    assert studio.request("POST", "/api/edit", edit, Origin=f"http://{studio.address}")[0] == 200


@posix_only
def test_nothing_outside_the_folder_is_opened(studio, folder, tmp_path):
    outside = tmp_path / "outside.csv"
    outside.write_bytes((folder / read_manifest(folder)[0].file).read_bytes())
    (folder / "link.csv").symlink_to(outside)
    (folder / "model.json").symlink_to(outside)
    for name in ("../outside.csv", str(outside), "link.csv"):
        append_entry(folder, Entry(name, "tea"))
        status, answer = studio.request("GET", f"/api/recording?row={len(read_manifest(folder)) - 1}")
        assert status == 400 and "outside" in answer["error"]
    for path in ("/files/model.json", "/files/manifest.csv", "/files/../outside.csv", "/static/../app.py"):
        assert studio.request("GET", path)[0] in (400, 403, 404)
    for source in (str(outside), f"/dev/..{outside}", f"spy://loop?file={outside}", f"iio:{tmp_path}", "-"):
        assert studio.refusal("connect", source=source)[0] == "source"


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"labels": " \n"}, "labels"),
        ({"labels": "Tea\ntea"}, "labels"),
        ({"labels": "a\x00b"}, "labels"),
        ({"repeats": "1.5"}, "repeats"),
        ({"exposure_s": "nan"}, "exposure_s"),
        ({"baseline_s": [20]}, "baseline_s"),
        ({"group": "x" * 300}, "group"),
        ({}, None),
    ],
)
def test_bad_input_names_its_field(tmp_path, changes, field):
    with enose.open_studio(tmp_path, address="0") as link:
        assert Client(link).refusal("record", **PLAN | changes)[0] == field


@pytest.mark.parametrize("body", [b"", b"[1]", b'{"row": "\xff"}', b'{"a":' + b"[" * 50_000])
def test_a_request_that_is_no_form_is_refused(tmp_path, body):
    with enose.open_studio(tmp_path, address="0") as link:
        assert Client(link).request("POST", "/api/edit", body)[0] == 400


def test_a_repeat_changes_nothing_and_a_stale_tab_overwrites_nothing(studio, folder):
    before, first, stale = read_manifest(folder), relabelling(folder, "=1+1"), relabelling(folder, "late")
    studio.post("edit", **first)
    studio.post("edit", **first)
    assert "changed elsewhere" in studio.refusal("edit", **stale)[1]
    assert read_manifest(folder)[0].label == "=1+1" and ",'=1+1," in (folder / "manifest.csv").read_text("utf-8")
    studio.post("edit", **relabelling(folder, "second", row=1))
    number = studio.get("/api/folder")["undo"]["number"]
    studio.post("undo", number=number)
    studio.post("undo", number=number)
    assert [entry.label for entry in read_manifest(folder)[:2]] == ["=1+1", before[1].label]


def test_changes_made_by_other_programs_show_and_are_not_undone(studio, folder):
    studio.post("edit", **relabelling(folder, "mine"))
    revision, entry = studio.get("/state.json")["studio"]["revision"], read_manifest(folder)[0]
    edit_entry(folder, 0, entry, replace(entry, label="theirs"))
    assert studio.get("/state.json")["studio"]["revision"] != revision
    assert studio.get("/api/folder")["undo"] is None
    (folder / "model.json").write_text("{")
    (folder / "manifest.csv").write_text("file,label,onset_s\na.csv,tea,soon\n")
    described = studio.get("/api/folder")
    assert "soon" in described["problem"] and "model.json" in described["model_problem"]


def test_a_job_that_fails_says_why_and_writes_nothing(tmp_path):
    with enose.open_studio(tmp_path, address="0") as link:
        studio = Client(link)
        studio.post("job", kind="train")
        studio.post("job", kind="train")
        assert "under way" in studio.refusal("job", kind="inspect")[1]
        job = studio.wait_for(lambda state: state["studio"]["job"]["state"] != "running")["studio"]["job"]
    assert job["state"] == "failed" and job["message"].startswith(tmp_path.name)
    assert not list(tmp_path.iterdir())


def test_a_corrected_circuit_is_saved_and_the_old_file_kept(folder):
    old, before = (folder / "device.toml").read_bytes(), enose.load_profile(folder / "device.toml").channels
    with enose.open_studio(folder, NOSE, address="0") as link:
        studio = Client(link)
        device = studio.wait_for(lambda state: state["studio"]["device"])["studio"]["device"]
        form = {f"{key}-{k}": value for k, channel in enumerate(device["channels"]) for key, value in channel.items()}
        form |= device["circuit"] | {"version": device["version"], "load-0": 1234}
        for changes in ({"name-0": "MQ3"}, {"unit-1": ""}, {"adc_bits": ""}, {"load_ohm": -1}, {"role-2": "smell"}):
            assert [studio.refusal("device", **form | changes)[0]] == list(changes)
        studio.post("device", **form)
        studio.wait_for(lambda state: (state["studio"]["device"] or device)["version"] != device["version"])
    first, *others = enose.load_profile(folder / "device.toml").channels
    assert first.circuit.load_ohm == 1234 and others == list(before[1:])
    assert [path.read_bytes() for path in folder.glob("earlier/device-*.toml")] == [old]


def test_a_killed_studio_keeps_its_recordings_and_leaves_no_work_behind(tmp_path):
    command = [*ENOSE, "studio", NOSE, "--out", str(tmp_path), "--web-address", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            studio = Client(next(word for line in process.stdout for word in line.split() if "#key=" in word))
            studio.post("record", **PLAN | {"repeats": 9, "pace": "auto"})
            wait_until(lambda: read_manifest(tmp_path))
            studio.post("job", kind="inspect")
        finally:
            process.kill()
    wait_until(lambda: not list(tmp_path.glob(".work*")))
    with enose.open_studio(tmp_path, address="0") as link:
        studio = Client(link)
        assert studio.get("/state.json")["studio"]["source"] == NOSE
        assert len(studio.get("/api/recording?row=0")["times"]) >= 50


def test_the_gateway_only_install_does_all_but_the_heavy_steps(folder, model):
    model.save(folder / "model.json")
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["jinja2", "matplotlib", "numba", "pandas", "scipy", "sklearn"]))
import enose
from tests.rigs.pages import Client
with enose.open_studio(sys.argv[1], "sim:sensors=4,gases=3,speed=200", address="0") as link:
    studio = Client(link)
    assert not studio.get("/state.json")["studio"]["full_install"]
    assert "gateway-only" in studio.refusal("job", kind="train")[1]
    assert studio.get("/api/folder")["model"] and studio.get("/api/recording?row=0")["rows"]
    studio.post("edit", **{relabelling(folder, "tea")!r})
    studio.post("run")
    studio.wait_for(lambda state: state["verdicts"])
    studio.post("record", **{PLAN!r})
    studio.wait_for(lambda state: state["studio"]["recording"]["question"])
"""
    subprocess.run([sys.executable, "-c", script, str(folder)], check=True, timeout=300)


def test_what_is_lacking_is_named():
    entries = [Entry("", "tea", day=f"day {k % 3}") for k in range(18)] + [Entry("", "coffee", day="day 0")] * 2
    entries += [Entry("", "coffee", day="day 1", set_aside="spoilt"), Entry("", None)]
    more, days = lacking(count_classes(entries))
    assert more == "Record at least 4 more of coffee." and days.startswith("Record coffee on another day.")
    assert "at least two smells" in next(lacking(count_classes(entries[:18])))
