"""Arguments and options that mean the same in every command."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from enose.shell import expand_wildcards

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON; all else goes to standard error.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same result.")]
Force = Annotated[bool, typer.Option("--force", help="Replace output files that exist.")]
Device = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A device.toml that names and describes the channels.")
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file from `enose train`.")]
WindowS = Annotated[
    float | None,
    typer.Option("--window", metavar="S", help="Decide this many seconds after the onset. [default: tuned]"),
]
Source = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE", help="A serial port or URL, mqtt://host/topic, iio:, sim:, - or a file to replay."
    ),
]
Data = Annotated[
    list[Path], typer.Argument(metavar="DATA...", callback=expand_wildcards, help="Folders or files of recordings.")
]
TimeColumn = Annotated[str | None, typer.Option(metavar="NAME", help="The column that holds the clock.")]
RealTime = Annotated[bool, typer.Option("--real-time", help="Replay a file at its own pace.")]
Web = Annotated[bool, typer.Option("--web", help="Serve a live page, and print its link.")]
WebAddress = Annotated[
    str | None,
    typer.Option(
        metavar="[HOST:]PORT",
        help="Where to serve it. 0.0.0.0:8080 opens it to the network, without TLS. [default: 127.0.0.1:8080]",
    ),
]
MaxVectors = Annotated[int | None, typer.Option(metavar="N", help="Cap the SVM's size, for a small board.")]


@dataclass
class Columns:
    """The options that say how DATA is laid out. `load_data` adds the answers to any questions that it asks."""

    pattern: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Where paths hold the label and the group, such as '{group}/{label}_*'."),
    ] = None
    rows: Annotated[str | None, typer.Option(metavar="sample|exposure|sensor", help="What a row of a table is.")] = None
    label_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column that holds the label.")] = None
    group_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column that says what to hold out together.")
    ] = None
    time_column: TimeColumn = None
    ignore: Annotated[str | None, typer.Option(metavar="A,B", help="Columns that are not sensors.")] = None
    drop_label: Annotated[list[str] | None, typer.Option(metavar="L", help="Leave a label out. Repeat for more.")] = (
        None
    )
    rename_label: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Rename a label, or merge it with another. Repeat for more."),
    ] = None

    def arguments(self) -> dict[str, Any]:
        """Return the options as arguments of `read_data`."""
        renames = dict(pair.partition("=")[::2] for pair in self.rename_label or ())
        return vars(self) | {"ignore": names(self.ignore), "drop_label": self.drop_label or (), "rename_label": renames}


@dataclass
class GatewayOptions:
    """The options that `enose run` and `enose service` share."""

    device: Device = None
    publish: Annotated[
        str | None, typer.Option(metavar="URL", help="Publish each change of state under mqtt://host[:port]/topic.")
    ] = None
    discovery: Annotated[bool, typer.Option(help="With --publish, announce each nose to Home Assistant.")] = True
    discovery_prefix: Annotated[str, typer.Option(metavar="TOPIC", help="Home Assistant's prefix.")] = "homeassistant"
    web: Web = False
    web_address: WebAddress = None
    log: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the raw frames, and each smell to label.")] = (
        None
    )

    def arguments(self) -> dict[str, Any]:
        """Return the options as arguments of `run_gateway` or `write_service`."""
        prefix, web = self.discovery_prefix if self.discovery else None, self.web_address or self.web
        return {"device": self.device, "publish": self.publish, "discovery_prefix": prefix, "web": web, "log": self.log}


def with_group(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's parameter that is a dataclass, such as `Columns`, with an option for each of its fields."""
    own = inspect.signature(command).parameters.values()
    group = next(parameter for parameter in own if is_dataclass(parameter.annotation))
    members = inspect.signature(group.annotation).parameters
    offered = [p.replace(kind=p.KEYWORD_ONLY) for mine in own for p in (members.values() if mine is group else [mine])]

    @wraps(command)
    def gathering(**given: Any) -> None:
        command(**{group.name: group.annotation(*map(given.pop, members))}, **given)

    gathering.__dict__["__signature__"] = inspect.Signature(offered)
    return gathering


def names(listed: str | None) -> tuple[str, ...]:
    """Return the names in an `A,B` option."""
    return tuple(name.strip() for name in (listed or "").split(",") if name.strip())


def option_arguments(options: Mapping[str, object]) -> list[str]:
    """Return options as they are typed: `{"max_wait_s": 5.0, "raw": True}` gives `--max-wait 5 --raw`."""
    words = []
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words.append("--" + name.removesuffix("_s").replace("_", "-"))
                if value is not True:
                    words.append(f"{value:.12g}" if isinstance(value, float) else str(value))
    return words
