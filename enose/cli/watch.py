"""`enose watch`."""

import math
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from enose.acquire.stop_signals import stop_signals
from enose.cli.options import Device, Json, RealTime, Source, Web, WebAddress, option_arguments
from enose.cli.terminal import Terminal, ohms_text, printable, reading_text
from enose.errors import InputError

if TYPE_CHECKING:
    from rich.console import RenderableType

    from enose.acquire.events import Health
    from enose.acquire.monitor import Monitor

REDRAW_S, PRINT_S = 0.25, 1.0


def command(
    source: Source,
    device: Device = None,
    duration_s: Annotated[float | None, typer.Option("--duration", metavar="S", help="Stop after this long.")] = None,
    real_time: RealTime = False,
    web: Web = False,
    web_address: WebAddress = None,
    as_json: Json = False,
) -> None:
    """Show live readings, the link's health, and whether warm-up is over.

    With --json, or into a pipe, it prints a line a second.

    Example: enose watch /dev/ttyACM0 --web
    """
    import msgspec
    from rich.live import Live

    from enose.acquire.events import Note, Samples
    from enose.acquire.feed import open_feed
    from enose.acquire.monitor import Monitor

    terminal, monitors, page = Terminal(as_json, exit_on_closed_pipe=True), dict[str, Monitor](), None
    redrawn = terminal.console.is_terminal and not as_json

    def show() -> None:
        health = feed.health
        for snapshot in (monitor.snapshot() for monitor in monitors.values()):
            terminal.result(msgspec.structs.asdict(snapshot) | {"link": health})
            if not (redrawn or as_json):
                values = " ".join(f"{name}={value:.7g}" for name, value in snapshot.readings.items())
                terminal.say(f"{snapshot.device} {snapshot.time_s:.1f} s: {values} ({snapshot.state})".lstrip())
        if redrawn:
            live.update(_screen(feed.name, health, list(monitors.values())), refresh=True)

    with ExitStack() as stack:
        stop = stack.enter_context(stop_signals())
        feed = stack.enter_context(
            open_feed(source, device, real_time=real_time, notes=True, duration_s=duration_s, stop=stop)
        )
        if web or web_address:
            from enose.web.live import LiveView
            from enose.web.server import serve_live

            (page := LiveView()).follow(feed)
            terminal.say(f"The live page is at {stack.enter_context(serve_live(page, 'watch', web_address))}")
        if redrawn:
            live = stack.enter_context(Live(console=terminal.console, auto_refresh=False))
        shown_s = -math.inf
        for event in feed:
            if page:
                page.on_event(event)
            if isinstance(event, Samples):
                if event.device not in monitors or monitors[event.device].channels is not event.channels:
                    monitors[event.device] = Monitor(event)
                monitors[event.device].add(event)
            elif isinstance(event, Note) and event.device is None:
                terminal.say(event.text, "yellow")
                if page:
                    page.note(event.text)
            if time.monotonic() - shown_s >= (REDRAW_S if redrawn else PRINT_S):
                shown_s = time.monotonic()
                show()
        show()
    if not monitors and not stop.is_set():
        raise InputError(feed.explain())
    terminal.say(f"{feed.name}  {feed.health}.")
    terminal.warn([c.problem for monitor in monitors.values() for c in monitor.snapshot().channels if c.fault])
    options = {"device": device, "out": "recordings", "label": ["coffee", "tea"]}
    terminal.suggest("record", feed.name, *option_arguments(options))


def _screen(name: str, health: "Health", monitors: "list[Monitor]") -> "RenderableType":
    from rich.console import Group
    from rich.table import Table
    from rich.text import Text

    silence = f"; silent for {health.silent_s:.0f} s" if health.silent_s >= 5 else ""
    parts: list[RenderableType] = [
        Text(printable(f"{name}  {health.problem or health}{silence}"), "red" if health.problem else "")
    ]
    for monitor in monitors:
        now = monitor.snapshot()
        state = "warm-up is over: the baseline is steady" if now.state == "steady" else now.state
        parts.append(Text(printable(f"{now.device} {state}".strip()), "bold green" if now.steady else "bold yellow"))
        table = Table("channel", "reading", "resistance", "change/min", "", box=None, pad_edge=False)
        for channel, sparkline in zip(now.channels, monitor.sparklines(), strict=True):
            slope = "" if math.isnan(channel.slope_per_min) else f"{channel.slope_per_min:+.1%}"
            cells = reading_text(channel.reading), ohms_text(channel.ohms), slope, sparkline
            table.add_row(Text(printable(channel.name)), *cells, style="red" if channel.fault else None)
        parts += [table, *(Text(printable(channel.problem), "red") for channel in now.channels if channel.fault)]
    return Group(*parts)
