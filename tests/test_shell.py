import shlex
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose.shell import command_line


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
    "": '""',
}


@pytest.mark.parametrize(("word", "quoted"), [*QUOTED_ON_WINDOWS.items(), ("$x's", "'$x''s'")])
def test_windows_gets_double_quotes_unless_powershell_would_expand_them(word, quoted):
    assert command_line([word], windows=True) == quoted


def test_this_systems_shell_gets_the_words_back(tmp_path):
    (tmp_path / "echo.py").write_text("import sys; print(ascii(sys.argv[1:]))")
    line = command_line([sys.executable, tmp_path / "echo.py", *QUOTED_ON_WINDOWS])
    assert subprocess.check_output(line, shell=True, text=True).strip() == ascii(list(QUOTED_ON_WINDOWS))
