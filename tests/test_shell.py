import shlex
import shutil
import subprocess
import sys

import pytest
import shellingham
from hypothesis import given
from hypothesis import strategies as st

from enose.shell import command_line
from tests.rigs.command import call_json


@given(st.lists(st.text(st.characters(exclude_categories=["C"])), min_size=1))
def test_a_posix_shell_gets_the_words_back(words):
    assert shlex.split(command_line(words, windows=False)) == words


QUOTED_ON_WINDOWS = {
    r"C:\data\nose": r"C:\data\nose",
    "--label": "--label",
    "咖啡": "咖啡",
    r"C:\my data": r'"C:\my data"',
    "my data\\": r'"my data\\"',
    "sim:sensors=4,speed=0": '"sim:sensors=4,speed=0"',
    "mqtt://host/nose/#": '"mqtt://host/nose/#"',
    "salt&pepper": '"salt&pepper"',
    "Earl's tea": '"Earl\'s tea"',
    '5" cup': '"5"" cup"',
    "50% salt": '"50% salt"',
    r"\\pi\c$\nose": r'"\\pi\c$\nose"',
    "": '""',
}
FOR_ONE_SHELL = {
    "$5 wine's": {"cmd": '"$5 wine\'s"', "pwsh": "'$5 wine''s'"},
    r"a\%PATH%": {"cmd": r'"a\%"PATH"%"', "pwsh": r"'a\%PATH%'"},
    "“Earl’s” `tea`": {"cmd": '"“Earl’s” `tea`"', "pwsh": "'“Earl’’s” `tea`'"},
}


@pytest.mark.parametrize("shell", ["cmd", "pwsh"])
def test_windows_gets_double_quotes_unless_one_of_its_shells_would_act_within_them(shell, monkeypatch):
    monkeypatch.setattr(shellingham, "detect_shell", lambda: (shell, ""))
    wanted = QUOTED_ON_WINDOWS | {word: quoted[shell] for word, quoted in FOR_ONE_SHELL.items()}
    assert {word: command_line([word], windows=True) for word in wanted} == wanted


@pytest.fixture
def echo(tmp_path):
    (tmp_path / "echo.py").write_text("import sys; print(ascii(sys.argv[1:]))")
    return [sys.executable, tmp_path / "echo.py"]


def test_this_systems_shell_gets_the_words_back(echo, monkeypatch):
    monkeypatch.setattr(shellingham, "detect_shell", lambda: ("cmd", ""))
    words = [*QUOTED_ON_WINDOWS, *FOR_ONE_SHELL]
    assert subprocess.check_output(command_line([*echo, *words]), shell=True, text=True).strip() == ascii(words)


@pytest.mark.skipif(not shutil.which("pwsh"), reason="PowerShell is not installed")
def test_powershell_gets_the_words_back(echo, monkeypatch):
    monkeypatch.setattr(shellingham, "detect_shell", lambda: ("pwsh", ""))
    words = [*QUOTED_ON_WINDOWS, *FOR_ONE_SHELL]
    line = "& " + command_line([*echo, *words], windows=True)
    printed = subprocess.check_output(["pwsh", "-NoProfile", "-Command", line], text=True).strip()
    assert printed == ascii(words).replace("my data\\\\'", "my data\\\\\\\\'")  # which names the same folder


def test_wildcards_are_expanded_in_data_and_nothing_in_a_label(tmp_path):
    for name in ("a.csv", "b.csv"):
        rows = (f"{n},{300 + n * ord(name[0]) % 11}\n" for n in range(30))
        (tmp_path / name).write_text("time_s,MQ2\n" + "".join(rows))
    assert call_json("inspect", "*.csv", cwd=tmp_path)["exposures"] == 2
    for label in ("*", "$PATH %PATH% $$"):
        assert call_json("record", "a.csv", "--out", "out", "--label", label, cwd=tmp_path)["kept"][0]["label"] == label
