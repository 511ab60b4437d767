"""Finds the subcommand, and turns errors into one message and an exit code."""

import importlib
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from enose.collector import collect_rarely
from enose.errors import InputError

COMMANDS = (
    "demo", "studio", "ports", "probe", "watch", "record", "inspect", "calibrate", "select", "train", "predict", "run",
    "service", "export", "recalibrate", "identify", "simulate", "firmware",
)  # fmt: skip
"""Each is the function `command` in the module of that name."""

_PLAIN: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None, "pretty_exceptions_enable": False}


class _LazyGroup(TyperGroup):
    """Imports a command's module only when that command is asked for."""

    def __init__(self, **settings: Any) -> None:
        settings["commands"] = dict.fromkeys(COMMANDS)  # the names to list, and to offer after a typo
        super().__init__(**settings)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        single = typer.Typer(**_PLAIN)
        command = importlib.import_module(f"enose.cli.{cmd_name}").command
        single.command(cmd_name, short_help=command.__doc__.splitlines()[0])(command)
        return typer.main.get_command(single)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:  # the class of a usage error differs between releases of Typer
            if (message := str(getattr(error, "message", ""))).startswith("Got unexpected extra argument"):
                vars(error)["message"] = f'{message}. Put quotes around a name with spaces, as in "green tea".'
            raise


app = typer.Typer(
    cls=_LazyGroup, no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]}, **_PLAIN
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("enose"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Record, calibrate, slim down and deploy electronic noses.

    Example: enose demo
    """


def main() -> None:
    from firmware_bridge.errors import BridgeError

    if sys.argv[1:2] != ["run"]:  # the gateway compiles nothing, and on a Pi its memory counts for more
        collect_rarely()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows gives a pipe or a file a code page that lacks most labels
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # Left to find the words itself, Typer on Windows expands variables and wildcards even in quoted ones.
    words = [os.path.expanduser(w) if w.startswith(("~/", "~\\")) else w for w in sys.argv[1:]]  # noqa: PTH111
    try:
        app(words, prog_name="enose")
    except (InputError, BridgeError, OSError) as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}."
        print(f"Error: {named or error}", file=sys.stderr)
        sys.exit(2)
    except ModuleNotFoundError as error:  # the gateway's short list of requirements leaves the heavy libraries out
        print(f"Error: this command needs {error.name}. Install enose in full, with `pip install .`", file=sys.stderr)
        sys.exit(2)
