"""The gateway on wine recordings replayed with no marks, and on a simulated week of clean air."""

import json
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import DATA, Row, isolated, peak_mib
from enose.model.live.status import Status
from enose.model.model import Model
from enose.web.gateway import run_gateway

WINE = DATA / "wine"
VERDICTS = ("detected", "unrecognised", "fault")
DAY_S = 86_400


def _brief(changes: list[Status]) -> str:
    return json.dumps(
        [(status.time, status.state, status.label, round(status.confidence or 0, 9)) for status in changes]
    )


def _follow(model: Model, source: str, last: Status, opened: threading.Event) -> list[Status]:
    """The changes on a live source up to the replay's last one. The timer ends a stream that never gets there."""
    changes, stop = [], threading.Event()
    timer = threading.Timer(20, stop.set)
    timer.start()
    # The page's address is announced once the source is open.
    for status in run_gateway(
        model, source, device=WINE / "device.toml", web="0", stop=stop, notify=lambda _: opened.set()
    ):
        changes.append(status)
        if status.time >= last.time:
            stop.set()
    timer.cancel()
    return changes


def _same_on_live_links(model: Model, file: Path, replayed: list[Status]) -> tuple[bool, bool]:
    """Whether a pty, and mosquitto with a message a frame, give every change of state that the replay gave."""
    from tests.rigs.board import Board
    from tests.rigs.broker import Mosquitto

    lines = file.read_bytes().splitlines()[: round(replayed[-1].time * 18.5) + 2]
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(1) as pool:
        with Board(Path(name)) as board:
            over_pty = pool.submit(_follow, model, board.port, replayed[-1], opened := threading.Event())
            opened.wait(20)
            board.write(b"\n".join([b"", *lines, b""]))
            over_pty.result()
        with Mosquitto(Path(name)) as broker:
            over_mqtt = pool.submit(_follow, model, broker.url("wine"), replayed[-1], opened := threading.Event())
            opened.wait(20)
            for line in lines:
                broker.publish("wine", line)
            over_mqtt.result()
    return _brief(over_pty.result()) == _brief(replayed), _brief(over_mqtt.result()) == _brief(replayed)


def _wine(quick: bool) -> Iterator[Row]:
    from enose.io.data import read_data
    from enose.model.learning.training import train

    wine = read_data(WINE)
    bottles = sorted({exposure.group for exposure in wine.exposures})[:: 6 if quick else 1]
    right, verdicts, delays_s, links = [], [], [], []
    for bottle in bottles:
        model = train(wine.take(i for i, e in enumerate(wine.exposures) if e.group != bottle), window_s=10)
        for exposure in (e for e in wine.exposures if e.group == bottle):
            changes = list(run_gateway(model, WINE / exposure.source, device=WINE / "device.toml"))
            verdicts.append([status for status in changes if status.state in VERDICTS])
            right.append([status.label for status in verdicts[-1]] == [exposure.label])
            delays_s += [status.time - exposure.onset_s for status in verdicts[-1]]
        links.append(_same_on_live_links(model, WINE / exposure.source, changes))
    count, once = len(right), sum(len(each) == 1 for each in verdicts)
    unknown = sum(status.state == "unrecognised" for each in verdicts for status in each)
    yield Row(
        f"Wine replayed with no marks, `--window 10`, each of {len(bottles)} bottles left out in turn",
        f"{sum(right) / count:.1%} right ({sum(right)} of {count}; {unknown} of the rest unrecognised)",
        target="90%",
        met=sum(right) / count >= 0.9,
    )
    yield Row("Wine recordings with exactly one verdict", f"{once} of {count}", target="all", met=once == count)
    yield Row(
        "Wine, latest verdict after the marked onset", f"{max(delays_s):.1f} s", target="15 s", met=max(delays_s) <= 15
    )
    for link, same in zip(("a pty", "mosquitto"), zip(*links, strict=True), strict=True):
        what = f"Wine over {link} gives the replay's states, times and labels (a recording a bottle)"
        yield Row(what, f"{sum(same)} of {len(same)}", target="all", met=all(same))


def _clean_air(model: Path, seed: int, days: int) -> tuple[list[str], float]:
    """The states, and how many MiB the peak memory grows after a first run of one day."""

    def states(days: int) -> list[str]:
        source = f"sim:sensors=8,seed={seed},speed=0,every_s=0,duration_s={days * DAY_S}"
        return [status.state for status in run_gateway(model, source)]

    states(1)
    before_mib = peak_mib()
    return states(days), peak_mib() - before_mib


def _week(days: int, seed: int = 0) -> Row:
    from enose.model.learning.training import train
    from enose.simulate.nose import VirtualNose

    with tempfile.TemporaryDirectory() as name:
        train(VirtualNose(sensors=8, seed=seed).dataset()).save(model := Path(name) / "model.json")
        (states, growth_mib), _ = isolated(_clean_air, model, seed, days)
    return Row(
        f"{days} simulated days of clean air at 1 Hz, with drift and daily humidity swings",
        f"{len(states) - 2} changes of state after warm-up; memory {growth_mib:+.1f} MiB over one day's",
        target="no detection, flat memory",
        met=states == ["warming-up", "clean-air"] and growth_mib < 2,
    )


def run(quick: bool) -> Iterator[Row]:
    if WINE.exists():
        yield from _wine(quick)
    yield _week(2 if quick else 7)
