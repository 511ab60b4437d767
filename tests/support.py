"""What many tests need: the command, system programs and the public recordings."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ENOSE = [sys.executable, "-m", "enose"]
WINDOWS = sys.platform == "win32"
posix_only = pytest.mark.skipif(WINDOWS, reason="it needs POSIX: a pty, signals, links or its file errors")


def run_enose(*words, code=0, **options):
    """Run the command as a user would, and check its exit code."""
    done = subprocess.run([*ENOSE, *map(str, words)], capture_output=True, encoding="utf-8", timeout=300, **options)
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def enose_json(*words, **options):
    return json.loads(run_enose(*words, "--json", **options).stdout)


def _absent(reason):
    """Skip a test for want of something outside the project; under .ci/run, fail it."""
    (pytest.fail if os.environ.get("ENOSE_REQUIRE_ALL") else pytest.skip)(reason)


def program(name):
    """The path of a system program."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or _absent(f"{name} is not installed")


def open_pty():
    """The two ends of a raw pseudo-terminal. On Windows, which has none, the test is skipped."""
    if WINDOWS:
        pytest.skip("it needs a pty")
    import tty

    master, slave = os.openpty()
    tty.setraw(slave)
    return master, slave


def public_data(name):
    path = Path(os.environ.get("ENOSE_DATA", ROOT.parent / "shared" / "data")) / name
    return path if path.exists() else _absent(f"the public data set {name} is not in ENOSE_DATA")
