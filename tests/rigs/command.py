"""Runs the command in the test's own process, which saves the seconds that a new one spends on imports."""

import io
import json
from contextlib import chdir, redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest.mock import patch

import pytest

from enose.cli import app


def call_enose(*words, code=0, cwd="."):
    """Like `run_enose`, for a command that needs no keyboard, signal or environment of its own."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="\n", write_through=True) for _ in range(2))
    with (
        chdir(cwd),
        patch("sys.argv", ["enose", *map(str, words)]),
        patch.object(app, "collect_rarely"),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as end,
    ):
        app.main()
    done = CompletedProcess(words, end.value.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
    assert done.returncode == code, done.stdout + done.stderr
    return done


def call_json(*words, **options):
    return json.loads(call_enose(*words, "--json", **options).stdout)
