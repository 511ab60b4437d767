"""`enose demo`."""

from pathlib import Path
from typing import Annotated

import typer

from enose.cli import options
from enose.cli.terminal import Terminal, unused


def command(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Where to leave the files. [default: enose-demo]")
    ] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Run the whole job on a simulated nose.

    Example: enose demo
    """
    from enose.cli.second_process import second_process
    from enose.selection.precompile import compiling_kernels

    terminal = Terminal(as_json)
    with compiling_kernels(terminal.say):
        from enose.cli.select import show
        from enose.demo import DAYS, EXPOSURES_A_DAY, is_free, run_demo
        from enose.simulate.nose import DEMO_NOSE

    folder = folder or unused("enose-demo", is_free)
    terminal.say(
        f"Simulated data: {DEMO_NOSE.sensors} candidate sensors at made-up prices, {DEMO_NOSE.gases} gases, "
        f"{DAYS * EXPOSURES_A_DAY} exposures over {DAYS} days."
    )
    with second_process("enose.report.selection.page") as executor, terminal.progress() as progress:
        demo = run_demo(folder, seed=seed, progress=progress, executor=executor)
    show(terminal, demo.selection)
    if test := demo.a_week_later.held_out:
        terminal.say(
            f"On a new day a simulated week later, the model gets {test.accuracy:.1%} of {test.exposures} exposures."
        )
    terminal.say(f"\nIn {folder}: {', '.join(demo.files)}")
    terminal.say(f"Open {folder / 'report.html'} in a browser to see all this with charts.")
    terminal.result(
        {"folder": str(folder), "sensors": demo.selection.sensors, "held_out": demo.selection.held_out, "later": test}
    )
    terminal.suggest("run", folder / "model.json", "sim:")
