"""`enose probe`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibration.wording import counted
from enose.acquire.stop_signals import stop_signals
from enose.cli.options import Device, Force, Json, Source, option_arguments
from enose.cli.terminal import Terminal, ohms_text, reading_text, skipped_text, unused
from enose.errors import InputError
from enose.io.output import check_free

if TYPE_CHECKING:
    from enose.acquire.probe import Probe

_TIME_BASES = {
    "clock": "the device's clock",
    "rate": "the profile's rate_hz",
    "arrival": "arrival, as the device sends no clock",
    "assumed": "an assumed 1 Hz, as there is no clock and no rate_hz",
}


def command(
    source: Source,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Write what was found as a device.toml.")] = None,
    device: Device = None,
    duration_s: Annotated[
        float | None, typer.Option("--duration", metavar="S", help="Listen this long. [default: until it is clear]")
    ] = None,
    baud: Annotated[
        int | None, typer.Option(metavar="N", help="The serial rate. [default: the usual ones are tried]")
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="TEXT", help="The command that starts a silent board.")] = None,
    poll: Annotated[str | None, typer.Option(metavar="TEXT", help="The command that asks for one frame.")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Find a device's baud rate, layout, channels and rate.

    Example: enose probe /dev/ttyACM0 --save device.toml
    """
    import msgspec

    from enose.acquire.probe import probe_source
    from enose.acquire.sources import profile_for
    from enose.io.profile import save_profile
    from firmware_bridge.transports.settings import Link

    terminal, profile = Terminal(as_json), profile_for(source, device)
    if save:
        check_free(save, force=force)
    asked = {name: value for name, value in {"baud": baud, "start": start, "poll": poll}.items() if value is not None}
    try:
        profile = msgspec.structs.replace(
            profile, link=msgspec.convert(msgspec.to_builtins(profile.link) | asked, Link)
        )
    except ValueError as error:
        raise InputError(f"{error}.") from None
    with stop_signals() as stop, terminal.progress() as progress:
        found = probe_source(source, profile, duration_s=duration_s, stop=stop, progress=progress, say=terminal.say)
    if save:
        save_profile(save, found.profile, force=force)
    _describe(terminal, found)
    terminal.result(found)
    if save:
        terminal.say(f"Saved {save}. Its comments say what is left to fill in.")
        terminal.suggest("watch", found.source, "--device", save)
    else:
        again = asked | {"device": device, "save": unused("device.toml")}
        terminal.suggest("probe", found.source, *option_arguments(again))


def _describe(terminal: Terminal, found: "Probe") -> None:
    facts = [f"{counted(found.frames, 'frame')} of {counted(len(found.channels), 'channel')}"]
    facts += [f"{found.profile.layout.family} layout"]
    facts += [f"{found.rate_hz:g} Hz"] if found.rate_hz else []
    facts += [f"{found.baud} baud"] if found.baud else []
    terminal.say(f"{found.source}{f' ({found.device})' if found.device else ''} sent {', '.join(facts)}.")
    terminal.say(
        f"Time is by {_TIME_BASES[found.time_base]}. Gaps: {found.gaps}. Skipped: {skipped_text(found.skipped)}."
    )
    rows = [
        (channel.name, channel.role, channel.unit or "", reading_text(first), reading_text(last), ohms_text(ohms))
        for channel, first, last, ohms in zip(found.profile.channels, found.first, found.last, found.ohms, strict=True)
    ]
    terminal.table(("channel", "role", "unit", "first", "last", "resistance"), rows)
    terminal.warn(found.warnings)
    if found.other_devices:
        terminal.warn([f"also heard, and left out here: {', '.join(found.other_devices)}. A log keeps each apart."])
