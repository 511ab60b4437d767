"""Runs the benchmarks, one after another, and prints their tables as Markdown."""

import argparse
import importlib
import os
import platform
import re
import sys
from datetime import date
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import DATA, Row

AREAS = {
    "search": "Entropy search against NSGA-II: 20,000 evaluations, median of 7 simulated matrices",
    "search_accuracy": "Entropy search: exact fronts",
    "selection": "Selection by accuracy: speed",
    "selection_accuracy": "Selection by accuracy: public data",
    "paper_accuracy": "The paper's comparison: 4 of 8 sensors on home activity, nested, by day, mean of 5 seeds",
    "model_accuracy": "Models: drift, unknown gases and concentration",
    "inference": "One decision",
    "gateway": "Gateway: speed",
    "gateway_accuracy": "Gateway: decisions",
    "regression": "Models of numbers",
    "export": "Exported C",
    "decoder": "Wire decoder",
    "acquisition": "Acquisition",
    "reading": "Reading files",
    "scans": "Heater scans",
    "report": "The selection report",
    "studio": "The studio and the live page",
    "volterra": "Volterra models: speed",
    "volterra_accuracy": "Volterra models: fit",
    "swarms": "Continuous swarms",
    "growth": "Python functions: CPU time on 200 simulated exposures of 16 sensors and 5 gases, and how it grows",
    "commands": "Commands, from start to exit",
    "release": "Commands, against release 0.1.0 on the same input",
}
PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
MARK = "<!-- Everything below is written by `python -m benchmarks --write`. -->\n"
LIBRARIES = ("numpy", "numba", "scikit-learn", "pandas", "pygmo", "pymoo", "pyswarms", "mlxtend", "onnxruntime")


def _machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"Measured on {date.today()}: {model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
        f"{platform.system()}, Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
        + ".\n"
    )


def _table(title: str, rows: list[Row]) -> str:
    verdicts = {None: "", True: "met", False: "**missed**"}
    columns = {
        "What": [row.what for row in rows],
        "enose": [row.ours for row in rows],
        "Beside it": [row.peer for row in rows],
        "Target": [": ".join(filter(None, (row.target, verdicts[row.met]))) for row in rows],
    }
    kept = [[name, "---", *cells] for name, cells in columns.items() if any(cells)]
    lines = ("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in zip(*kept, strict=True))
    return f"\n## {title}\n\n" + "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of: {', '.join(AREAS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="smaller inputs and fewer repeats")
    parser.add_argument("--write", action="store_true", help="put the tables of a full run in docs/benchmarks.md")
    asked = parser.parse_args()
    if unknown := set(asked.areas) - set(AREAS):
        parser.error(f"no such area: {', '.join(unknown)}")
    if asked.write and (asked.quick or asked.areas or not DATA.exists()):
        parser.error("--write needs one full run of every area, with the public data in ENOSE_DATA")
    if not DATA.exists():
        print("ENOSE_DATA does not name the public recordings, so their rows are left out.", file=sys.stderr)
    parts = [_machine()]
    print(parts[0], end="")
    for area in asked.areas or AREAS:
        if rows := list(importlib.import_module(f"benchmarks.{area}").run(asked.quick)):
            parts.append(_table(AREAS[area], rows))
            print(parts[-1], end="", flush=True)
    if asked.write:
        PAGE.write_text(PAGE.read_text().split(MARK)[0] + MARK + "\n" + "".join(parts))


if __name__ == "__main__":
    main()
