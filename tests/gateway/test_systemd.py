import os
import subprocess

import pytest

from enose.errors import InputError
from enose.service import write_service
from tests.model.streams import model
from tests.rigs.board import Board
from tests.support import posix_only, program, run_enose

pytestmark = posix_only


def test_systemd_accepts_the_unit_and_reads_odd_names_as_text(tmp_path):
    name = 'my 100%h "new"\\ 咖啡\nmodel.json'
    model().save(tmp_path / name)
    options = ["--publish", "mqtt://127.0.0.1/enose/$HOME", "--web", "--log", "frames"]
    assert "systemctl enable" in run_enose("service", name, "/dev/ttyNOSE", *options, cwd=tmp_path).stdout
    command = [program("systemd-analyze"), "verify", tmp_path / "enose.service"]
    verdict = subprocess.run(command, capture_output=True, text=True)
    assert verdict.returncode == 0 and "enose.service" not in verdict.stderr
    dump = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    ).stdout
    (understood,) = [line for line in dump.splitlines() if "Command Line:" in line and "enose run" in line]
    assert f'"{tmp_path}/my 100%h \\"new\\"\\\\ 咖啡\\nmodel.json" /dev/ttyNOSE' in understood
    assert understood.endswith(f"--web --log={tmp_path}/frames")
    assert "enose/$$HOME" in (tmp_path / "enose.service").read_text()


def test_a_port_is_named_by_the_link_that_outlasts_a_reboot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("firmware_bridge.ports.BY_ID", by_id := tmp_path / "by-id")
    model().save("model.json")
    by_id.mkdir()
    with Board(by_id, "usb-Dongle"), Board(by_id, "usb-Nose") as nose:
        (own := tmp_path / "mine").symlink_to(numbered := (by_id / "usb-Nose").readlink())
        for given, written in ((numbered, nose.port), (own, own), ("/dev/ttyNOSE", "/dev/ttyNOSE")):
            write_service("model.json", str(given), force=True)
            assert f'model.json" "{written}"\n' in (tmp_path / "enose.service").read_text()


@pytest.mark.parametrize(
    "settings, why",
    [
        ({"publish": "mqtt://me:secret@127.0.0.1/a"}, "must not hold a login"),
        ({"user": "pi\nExecStartPre=/bin/true"}, "name of a user"),
        ({"web": "nowhere"}, "HOST:PORT"),
        ({"out": "unit.txt"}, "will not take"),
        ({"out": "mine.service"}, "exists already"),
    ],
)
def test_a_unit_that_would_fail_or_leak_is_not_written(tmp_path, monkeypatch, settings, why):
    monkeypatch.chdir(tmp_path)
    model().save("model.json")
    (tmp_path / "mine.service").write_text("mine")
    with pytest.raises(InputError, match=why) as refusal:
        write_service("model.json", "sim:", **settings)
    assert "secret" not in str(refusal.value)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.service", "model.json"]
