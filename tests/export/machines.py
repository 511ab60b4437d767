"""Exported code with driver.c, built for this computer, a Cortex-M4F under QEMU and a simulated Uno."""

import subprocess
from pathlib import Path
from typing import get_args

import numpy as np

from enose.export.exporting import export_model
from enose.model.live.status import Problem, State, Status
from tests.rigs.arduino import build_simulator, run_uno
from tests.support import program

HERE = Path(__file__).parent
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wvla", "-Werror"]
LEAN = ["-Os", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
CORTEX_M4F = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
STREAM, FEATURES, ROWS, NAMES = range(4)


def call(name, *words, **options):
    done = subprocess.run([program(name), *map(str, words)], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Machine:
    def __init__(self, model, folder, main="driver.c", flags=(), **options):
        self.model, self.folder, self.flags = model, folder, flags
        self.channels = export_model(model, folder, **options).readings
        self.sources = [f"-I{folder}", *folder.glob("*.c"), HERE / main, "-lm", "-o", folder / "driver"]
        self.build()

    def build(self):
        pass

    def answers(self, job, words=()):
        """The driver's lines, once its self-test has passed."""
        text = self.run(np.append(np.uint32(job), np.asarray(words, np.uint32)))
        failed, *lines = (np.array([int(word, 16) for word in line.split()], np.uint32) for line in text.splitlines())
        assert failed == [0], f"check {failed[0]} of the self-test failed"
        return lines

    def decide(self, rows, job=FEATURES):
        """For each row, its label, recognised, confidence, ppm, novelty and margin; nothing where it was refused."""
        return [line.view(np.float32) for line in self.answers(job, rows.astype(np.float32).view(np.uint32))]

    def follow(self, time_s, readings, start_ms=0):
        """Each change of status, and the features that the nose held then."""
        clock_ms = (np.rint(1000 * time_s).astype(np.int64) + start_ms) % 2**32
        words = np.column_stack([clock_ms.astype(np.uint32), readings.astype(np.float32).view(np.uint32)])
        names, problems, changes = [*self.model.classes, None], [None, *get_args(Problem)], []
        for line in self.answers(STREAM, words):
            row, state, label, nearest, confidence, ppm, *rest = line.view(np.float32).tolist()
            confidence, ppm = (None if np.isnan(value) else value for value in (confidence, ppm))
            faults = {c.name: problems[int(fault)] for c, fault in zip(self.channels, rest, strict=False) if fault}
            state, label, nearest = get_args(State)[int(state)], names[int(label)], names[int(nearest)]
            status = Status(float(time_s[int(row)]), state, label, confidence, ppm, nearest, faults)
            changes.append((status, np.array(rest[len(self.channels) :])))
        return changes

    def names(self):
        return [bytes(line.tolist()).decode() for line in self.answers(NAMES)]


class Host(Machine):
    def build(self):
        checks = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
        call("gcc", *STRICT, "-Wconversion", "-Wdouble-promotion", *checks, *self.sources)

    def run(self, words):
        words.tofile(self.folder / "input.bin")
        # There is no heap to leak, and the leak checker does not start in many containers.
        return call(str(self.folder / "driver"), cwd=self.folder, env={"ASAN_OPTIONS": "detect_leaks=0"})


class CortexM(Machine):
    def build(self):
        boot = ["--specs=rdimon.specs", "-Wl,--section-start=.vectors=0,-u,vectors", HERE / "cortex_m.c"]
        call(
            "arm-none-eabi-gcc",
            *STRICT,
            *(self.flags or [*CORTEX_M4F, "-O2", "-ffp-contract=fast"]),
            *boot,
            *self.sources,
        )

    def run(self, words):
        words.tofile(self.folder / "input.bin")
        options = "-M mps2-an386 -display none -monitor none -serial none -nic none -semihosting -kernel driver"
        return call("qemu-system-arm", *options.split(), cwd=self.folder)


class Uno(Machine):
    def run(self, words):
        listed = ", ".join(map(hex, words.tolist()))
        (self.folder / "input.h").write_text(f"static const uint32_t input[] PROGMEM = {{{listed}}};\n")
        call("avr-gcc", *STRICT, "-mmcu=atmega328p", *LEAN, *self.sources)
        sent, _ = run_uno(build_simulator(self.folder), self.folder / "driver", seconds=60)
        return sent.decode()
