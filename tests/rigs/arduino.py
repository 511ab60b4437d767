"""Builds sketches for the Uno, and runs them on a simulated one."""

import subprocess
from pathlib import Path

from tests.support import program


def _run(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, timeout=300, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done


def build_for_uno(sketch_folder, build_folder, *, libraries=None, board="uno"):
    """The ELF file of a sketch, which is named after its folder. `libraries` is a folder of Arduino libraries."""
    program("avr-gcc")
    build_folder.mkdir(parents=True, exist_ok=True)
    _run(
        program("arduino-builder"), "-compile", "-fqbn", f"arduino:avr:{board}", "-tools", "/usr/bin",
        *(("-libraries", libraries) if libraries else ()),
        "-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder",
        "-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__",  # Debian's core and compiler disagree
        "-build-path", build_folder.resolve(), sketch_folder / f"{sketch_folder.name}.ino",
    )  # fmt: skip
    return build_folder / f"{sketch_folder.name}.ino.elf"


_built = {}


def build_simulator(folder):
    """The program in uno.c, which is built in `folder` unless an earlier build is still there."""
    program("avr-gcc")
    if not (_built and _built["uno"].exists()):
        source, _built["uno"] = Path(__file__).with_name("uno.c"), folder / "uno"
        _run(program("gcc"), "-O2", "-I/usr/include/simavr", source, "-o", _built["uno"], "-lsimavr", "-lelf")
    return _built["uno"]


def run_uno(simulator, elf, *, seconds, millivolts=(), stdin=b""):
    """What the firmware sent in `seconds` of its own time, or until it halted, and the cycles that took."""
    done = _run(simulator, elf, seconds, *millivolts, input=stdin)
    return done.stdout, int(done.stderr.split()[-1])
