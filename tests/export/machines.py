"""Exported code with driver.c, built for this computer, a Cortex-M4F under QEMU and a simulated Uno."""

import subprocess
from itertools import compress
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
MARK_CLEAN_AIR, REHEAT = 1, 2
PROBLEMS = [problem for problem in get_args(Problem) if problem != "silent"]
ATTENTION = {  # C's names, bit by bit, and words of the gateway's sentence for each
    "other scale": "another scale",
    "other board": "Clean air reads unlike",
    "swapped": "look swapped",
    "dead sensor": "no longer move",
    "started in smell": "like a smell since the start",
    "lasting smell": "for over an hour",
    "never recognised": "Nothing has been recognised",
    "all railed": "Every sensor is out of range",
    "failed sensor": "no longer responds as",
    "many unrecognised": "Many smells are not",
    "ageing": "the model is ageing",
    "out of reach": "values are withheld",
}


def call(name, *words, **options):
    done = subprocess.run([program(name), *map(str, words)], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Machine:
    def __init__(self, model, folder, main="driver.c", flags=(), **options):
        self.export, self.folder, self.flags = export_model(model, folder, **options), folder, flags
        self.model, self.channels = self.export.model, self.export.readings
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

    def follow(self, time_s, readings, start_ms=0, commands=None):
        """Each change of status, with the readings that it suspects and the features that the nose held then."""
        clock_ms = (np.rint(1000 * time_s).astype(np.int64) + start_ms) % 2**32
        then = [(commands or {}).get(row, 0) for row in range(len(time_s))]
        words = np.column_stack([clock_ms, then, readings.astype(np.float32).view(np.uint32)])
        labels, names, changes = [*self.export.labels, None], [channel.name for channel in self.channels], []
        for line in self.answers(STREAM, words):
            ends = np.cumsum([4, 3, 1, len(names), len(names), len(self.export.values)])
            head, numbers, bits, faults, suspects, values, features = np.split(line.view(np.float32), ends)
            (row, state, label, nearest), numbers = head.astype(int), [None if x != x else x for x in numbers.tolist()]
            status = Status(
                float(time_s[row]),
                get_args(State)[state],
                labels[label],
                *numbers[:2],
                labels[nearest],
                {name: PROBLEMS[int(fault) - 1] for name, fault in zip(names, faults, strict=True) if fault},
                intensity=numbers[2],
                values={name: x for name, x in zip(self.export.values, values.tolist(), strict=True) if x == x},
                attention=tuple(name for bit, name in enumerate(ATTENTION) if int(bits[0]) >> bit & 1),
            )
            changes.append((status, list(compress(names, suspects)), features))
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
