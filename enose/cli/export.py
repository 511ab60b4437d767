"""`enose export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from calibration.wording import listed
from enose.cli import options
from enose.cli.data import load_data
from enose.cli.firmware import BOARD_NAMES
from enose.cli.terminal import Terminal
from enose.shell import command_line

if TYPE_CHECKING:
    from enose.export.exporting import Export
    from enose.export.sources import Target


@options.with_group
def command(
    model: options.ModelFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the code.")] = Path("enose-export"),
    target: Annotated[str, typer.Option(metavar="c|arduino", help="Plain C files, or an Arduino library.")] = "c",
    board: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"Check the fit, and wire the sketch for it: {BOARD_NAMES}.")
    ] = None,
    mqtt: Annotated[
        str | None, typer.Option(metavar="URL", help="Make an ESP32's sketch publish its state to mqtt://host/topic.")
    ] = None,
    data: Annotated[
        list[Path] | None,
        typer.Option("--data", metavar="DATA", help="The training data, to shrink a model that does not fit --board."),
    ] = None,
    device: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A device.toml, if the board's circuit is not that of training.")
    ] = None,
    data_device: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The device.toml of --data, if that has none beside it.")
    ] = None,
    *,
    columns: options.Columns,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write a model as C99 for a microcontroller: from raw readings to a state, and a label or numbers.

    Example: enose export model.json --out Enose --target arduino --board uno
    """
    from enose.export.exporting import export_model

    terminal = Terminal(as_json)
    dataset = load_data(terminal, data, data_device, columns, describe=False) if data else None
    with terminal.progress() as progress:
        export = export_model(
            model,
            out,
            target=cast("Target", target),
            board=board,
            data=dataset,
            device=device,
            mqtt=mqtt,
            seed=seed,
            force=force,
            progress=progress,
        )
    _show(terminal, export, board)
    terminal.say(f"Wrote {out}." + " Fill in your Wi-Fi login in arduino_secrets.h, beside the sketch." * bool(mqtt))
    terminal.result(_summary(export))
    if target == "arduino":
        terminal.say(f"Next: copy {out} into your sketchbook's libraries, and open Examples > Enose > Nose.", "bold")
    elif sys.platform == "win32":  # whose shells expand no *.c
        sources = [path.relative_to(out) for path in export.files if path.suffix == ".c"]
        terminal.command(f"Next, in {out}: {command_line(['gcc', '-O2', '-I', '.', *sources, '-o', 'nose'])}")
    else:
        terminal.command(f"Next, in {out}: cc -std=c99 -O2 -I. *.c example/main.c -lm -o nose && ./nose </dev/null")


def _show(terminal: Terminal, export: "Export", board: str | None) -> None:
    if smaller := export.smaller:
        terminal.say(f"The model does not fit the {board}, so this is one with {smaller.caps.describe()}.", "bold")
        uncapped, capped = smaller.uncapped_live or smaller.uncapped, smaller.capped_live or smaller.capped
        terminal.say(f"Without the caps: {uncapped.describe()}")
        terminal.say(f"With them:        {capped.describe()}")
        loss = 100 * (uncapped.accuracy - capped.accuracy)
        terminal.say(f"Loss of accuracy: {loss:.1f} points. The new model is {export.files[-1]}.", "bold")
    terminal.say(f"Readings, in order: {listed((channel.name for channel in export.readings), 32)}")
    terminal.say(f"{'Labels' if export.labels else 'Values'}, in order: {listed(export.labels or export.values, 12)}")
    terminal.say(f"In flash: {export.contents}")
    terminal.table(
        ["processor", "flash bytes, at most", "RAM bytes, at most"],
        [(family, f"{size.flash_bytes:,}", f"{size.ram_bytes:,}") for family, size in export.footprints.items()],
    )
    terminal.say(f"Fits: {', '.join(export.fits) or 'none of the known boards'}")
    if export.could_fit:
        terminal.say(f"Fits once it is shrunk, if you name the --board: {', '.join(export.could_fit)}")
    if export.wiring:
        terminal.table(("Sensor", "Wiring, from the supply to ground"), export.wiring.items())
    terminal.warn(export.warnings)


def _summary(export: "Export") -> dict[str, object]:
    smaller = export.smaller and {
        "model": str(export.files[-1]),
        "max_vectors": export.smaller.caps.vectors,
        "max_features": export.smaller.caps.features,
        "uncapped": export.smaller.uncapped,
        "held_out": export.smaller.capped,
        "uncapped_live": export.smaller.uncapped_live,
        "held_out_live": export.smaller.capped_live,
        "loss": export.smaller.loss,
    }
    return {
        "files": [str(path) for path in export.files],
        "live": export.live,
        "readings": [channel.name for channel in export.readings],
        "labels": export.labels,
        "values": export.values,
        "footprint": {family: footprint._asdict() for family, footprint in export.footprints.items()},
        "fits": export.fits,
        "could_fit": export.could_fit,
        "wiring": export.wiring,
        "smaller": smaller,
        "warnings": export.warnings,
    }
