"""The exported SVM against m2cgen's and micromlgen's, with one compiler and the same flags; and the time of export.

The peers get features that are scaled already, and give votes or a label alone. Ours also scales them, gives confidence
and novelty, and has landmarks to measure as well. The repair of failed sensors is left out, as they have none.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Row, duration, isolated, median_seconds
from benchmarks.inference import CASES, fitted_pipeline, save_model, simulated_features

FLAGS = ("-O2",)
ROUNDS = 9

_TIMER = """
#include <stdio.h>
#include <time.h>
int classify(float *features);
static float samples[COUNT][WIDTH];

int main(void) {
  if (fread(samples, sizeof samples, 1, stdin) != 1) return 1;
  for (int n = 0; n < COUNT; n++) printf("%d ", classify(samples[n]));
  for (int repeat = 0; repeat < 41; repeat++) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int n = 0; n < COUNT; n++) classify(samples[n]);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("\\n%g", (end.tv_sec - start.tv_sec + 1e-9 * (end.tv_nsec - start.tv_nsec)) / COUNT);
  }
  return 0;
}
"""
_OURS = """
#include "enose.h"
int classify(float *features) {
  enose_decision decision;
  return enose_decide(features, &decision) ? decision.label : -1;
}
"""
_M2CGEN = """
int classify(float *features) {
  double input[WIDTH], duels[CLASSES * (CLASSES - 1) / 2];
  int votes[CLASSES] = {0}, duel = 0, best = 0;
  for (int k = 0; k < WIDTH; k++) input[k] = features[k];
  score(input, duels);
  for (int i = 0; i < CLASSES; i++)
    for (int j = i + 1; j < CLASSES; j++) votes[duels[duel++] > 0 ? i : j]++;
  for (int i = 1; i < CLASSES; i++)
    if (votes[i] > votes[best]) best = i;
  return best;
}
"""
_MICROMLGEN = """
extern "C" int classify(float *features) { return Eloquent::ML::Port::SVM().predict(features); }
"""


class Result(NamedTuple):
    seconds: float
    size: int
    labels: list[int]


def _call(*words: object, stdin: bytes = b"") -> str:
    return subprocess.run(list(map(str, words)), input=stdin, capture_output=True, check=True).stdout.decode()


def _write_peers(case: str, folder: Path) -> np.ndarray:
    """Returns the scaled features that they take."""
    import m2cgen
    import micromlgen

    sys.setrecursionlimit(100_000)
    scaler, svc = fitted_pipeline(case)
    (folder / "m2cgen.c").write_text(m2cgen.export_to_c(svc) + _M2CGEN)
    ported = micromlgen.port(svc).replace("#pragma once", "#include <math.h>\n#include <stdint.h>")
    (folder / "micromlgen.cpp").write_text(ported + _MICROMLGEN)
    return scaler.transform(simulated_features(case)[2])


def _build(case: str, sources: list[Path], count: int) -> tuple[Path, int]:
    """A program that times `classify`, and the bytes of code and constants in the sources' objects."""
    (classes, width, *_), program = CASES[case], sources[0].with_suffix("")
    flags = (*FLAGS, f"-DCLASSES={classes}", f"-DWIDTH={width}", f"-DCOUNT={count}")
    objects = [source.with_suffix(".o") for source in sources]
    for source, made in zip(sources, objects, strict=True):
        _call("gcc", *flags, "-c", source, "-o", made)
    _call("gcc", *flags, *objects, "-x", "c", "-", "-lm", "-o", program, stdin=_TIMER.encode())
    text, data = _call("size", "--totals", *objects).splitlines()[-1].split()[:2]
    return program, int(text) + int(data)


def _time(program: Path, size: int, samples: np.ndarray) -> Result:
    labels, *seconds = _call(program, stdin=samples.astype(np.float32).tobytes()).splitlines()
    return Result(min(map(float, seconds)), size, list(map(int, labels.split())))


def _rows(case: str, folder: Path) -> Iterator[Row]:
    from msgspec.structs import replace

    from enose.export.exporting import export_model
    from enose.model.model import Model

    (classes, width, *_), model, samples = CASES[case], folder / "model.json", simulated_features(case)[2]
    what = f"{save_model(case, model)} support vectors, {width} features, {classes} classes"
    replace(Model.load(model), repair=None).save(model, force=True)
    yield Row(f"export: {what}", duration(median_seconds(lambda: export_model(model, folder, force=True), 3)))
    (folder / "ours.c").write_text(_OURS)
    scaled = isolated(_write_peers, case, folder)[0]
    builds = [["ours.c", "enose_decide.c", "enose_levels.c", "enose_model.c"], ["m2cgen.c"], ["micromlgen.cpp"]]
    with ThreadPoolExecutor() as pool:
        built = list(pool.map(lambda names: _build(case, [folder / name for name in names], len(samples)), builds))
    # A run takes milliseconds, and a machine's speed drifts. So they take turns, and each has its best time.
    pairs = list(zip(built, (samples, scaled, scaled), strict=True))
    ours, *peers = map(min, *([_time(*made, given) for made, given in pairs] for _ in range(ROUNDS)))

    for name, peer in zip(("m2cgen", "micromlgen"), peers, strict=True):
        faster, smaller, same = peer.seconds / ours.seconds, peer.size / ours.size, peer.labels == ours.labels
        speed = ("2x, same labels", faster >= 2 and same) if (case, name) == ("large", "m2cgen") else ("", None)
        size = ("a third", smaller >= 3) if (case, name) == ("large", "micromlgen") else ("", None)
        title = f"C SVM at gcc {' '.join(FLAGS)}: {what}"
        yield Row(f"{title}; time", duration(ours.seconds), f"{name} {duration(peer.seconds)} ({faster:.1f}x)", *speed)
        yield Row(f"{title}; size", f"{ours.size:,} B", f"{name} {peer.size:,} B ({smaller:.1f}x)", *size)


def _uno_row(folder: Path) -> Row:
    import enose

    model = enose.train(enose.VirtualNose(sensors=6, gases=6).dataset(72, 3))
    export = enose.export_model(model, folder, target="arduino")
    used = export.footprints["avr"]
    size = f"at most {used.flash_bytes:,} B of flash and {used.ram_bytes:,} B of RAM"
    return Row("a live model of 6 simulated sensors and 6 gases on AVR", size, "", "fits an Uno", "uno" in export.fits)


def run(quick: bool) -> Iterator[Row]:
    for case in ("small",) if quick else ("small", "large"):
        with tempfile.TemporaryDirectory() as folder:
            yield from _rows(case, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        yield _uno_row(Path(folder))
