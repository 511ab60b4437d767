"""Runs the demo, then each `sh` and `python` block of the manual beside its files."""

import os
import re
import shlex
import shutil

import pytest
from typer.testing import CliRunner

import enose
from enose.cli.app import COMMANDS, app
from tests.support import ROOT, enose_json, run_enose

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.S | re.M)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    return folder, enose_json("demo", cwd=folder)


def test_the_demo_needs_the_swarm_and_holds_a_week_later(demo):
    folder, result = demo
    selection = enose.Selection.load(folder / "enose-demo" / "selection.json")
    assert not selection.exact
    assert result["later"]["accuracy"] > 0.8 > 0.4 > selection.controls.majority


def test_a_second_demo_compiles_nothing_and_spares_a_users_files(demo, tmp_path):
    shutil.copytree(demo[0], tmp_path, dirs_exist_ok=True)
    again = run_enose("demo", cwd=tmp_path, env=os.environ | {"NUMBA_DEBUG_CACHE": "1"})
    assert "data loaded from" in again.stdout
    assert "data saved to" not in again.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["enose-demo"]
    assert (tmp_path / "enose-demo/model.json").read_bytes() == (demo[0] / "enose-demo/model.json").read_bytes()
    (tmp_path / "enose-demo/parts.csv").write_text("mine")
    assert "files of yours" in run_enose("demo", "enose-demo", cwd=tmp_path, code=2).stderr
    assert (tmp_path / "enose-demo/parts.csv").read_text("utf-8") == "mine"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_the_examples_run(demo, page, tmp_path, monkeypatch):
    """They run in this process, since starting Python for each line would take longer than the examples."""
    shutil.copytree(demo[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), {})
            continue
        for line in code.splitlines():
            program, *words = shlex.split(line, comments=True)
            if program == "cp":
                shutil.copy(*words)
            else:
                assert program == "enose", line
                done = CliRunner().invoke(app, words, catch_exceptions=False)
                assert done.exit_code == 0, line + done.output


def test_the_device_settings_load(tmp_path):
    blocks = [
        code for page in PAGES for code in re.findall(r"^```toml\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    ]
    assert blocks
    for code in blocks:
        (tmp_path / "device.toml").write_text(code, "utf-8")
        enose.load_profile(tmp_path / "device.toml")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


def test_the_reference_pages_list_every_command_and_public_name():
    assert [name for name in COMMANDS if f"`enose {name}" not in (ROOT / "docs/commands.md").read_text("utf-8")] == []
    assert [name for name in enose.__all__ if f"`{name}" not in (ROOT / "docs/python.md").read_text("utf-8")] == []
