"""How the commands word their output, and what they suggest next."""

import io

from rich.console import Console

from calibration.data.exposures import Rejection
from enose.cli.data import show_rejections
from enose.cli.terminal import Terminal, unused
from tests.rigs.command import call_enose


def test_prose_wraps_between_words_and_commands_and_links_stay_whole():
    terminal, screen = Terminal(), io.StringIO()
    terminal.console = Console(file=screen, force_terminal=True, width=20, color_system=None)
    terminal.say("temperature and humidity alone")
    terminal.say(link := "at http://127.0.0.1:8080/#key=0123456789")
    terminal.suggest("train", "recordings", "--out", "model.json")
    lines = [line.strip() for line in screen.getvalue().splitlines()]
    assert lines == ["temperature and", "humidity alone", link, "Next: enose train recordings --out model.json"]


def test_a_placeholder_in_the_next_command_is_explained(capsys):
    Terminal().suggest("run", "model.json", "SOURCE")
    explanation, command = capsys.readouterr().out.splitlines()
    assert "`enose ports`" in explanation and command == "Next: enose run model.json SOURCE"


def test_a_suggested_output_is_free(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for expected in ("model.json", "model-2.json", "model-3.json"):
        assert unused("model.json").name == expected
        (tmp_path / expected).touch()


def test_what_was_left_out_gets_a_line_for_each_reason(capsys):
    railed = [Rejection("exposure", f"{k}.csv", "it is at a rail") for k in range(9)]
    empty, seen = (Rejection("file", name, "it is empty") for name in ("a.csv", "b.csv"))
    show_rejections(Terminal(), [*railed, empty, seen], [seen])
    assert capsys.readouterr().out.splitlines() == [
        "Left out 0.csv, 1.csv and 7 more: each is at a rail.",
        "Left out a.csv: it is empty.",
    ]


def test_a_table_formats_its_cells_and_leaves_out_empty_columns(capsys):
    Terminal().table({"sensor": "", "price": "g", "share": ".0%"}, [("MQ3", None, 0.0), ("MQ7", None, None)])
    assert [line.split() for line in capsys.readouterr().out.splitlines()] == [
        ["sensor", "share"],
        ["MQ3", "0%"],
        ["MQ7"],
    ]


def test_a_label_with_an_unquoted_space_is_told_to_take_quotes(tmp_path):
    said = call_enose("record", "sim:", "--out", tmp_path, "--label", "green", "tea", code=2).stderr
    assert "(tea). Put quotes around" in said


def test_a_mistyped_command_is_corrected():
    assert "Did you mean 'train'" in call_enose("trian", code=2).stderr
