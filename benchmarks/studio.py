"""What the page costs the gateway, and how it copes with a wide nose and a full folder. All data is simulated."""

import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import enose
from benchmarks.harness import Row, duration
from enose.io.manifest import read_manifest, write_manifest
from enose.simulate.board import reference_header, reference_lines
from firmware_bridge.transports.contract import Chunk, Packet, Source

RESPONSIVE_S = 0.1
_TIME_REDRAW = """async () => {
  const { redraw } = await import("./static/lib/store.js");
  const start = performance.now();
  redraw();
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return (performance.now() - start) / 1000;
}"""


class _OneAtATime(Source):
    """Gives a frame at each read, as a real nose does. A replay's batches would hide what each event costs."""

    name, live = "bench", False

    def __init__(self, lines: list[bytes]) -> None:
        self._lines = iter(lines)

    def open(self) -> None: ...

    def close(self) -> None: ...

    def read(self, timeout_s: float) -> list[Packet]:
        if line := next(self._lines, None):
            return [Chunk(line)]
        raise EOFError


def _gateway_cost(frames: int) -> Row:
    nose = enose.VirtualNose(sensors=8, gases=3)
    model, stream = enose.train(nose.dataset(30, 3)), nose.stream(frames, nose.schedule(frames // 500))
    lines = [reference_header(nose), *reference_lines(0, stream.time_s, stream.readings)]

    def cpu_s(web: bool | str) -> float:
        gateway = enose.run_gateway(model, _OneAtATime(lines), web=web, notify=lambda _: None)
        next(gateway)  # at the first frames, when the server has started
        start = time.process_time()
        list(gateway)
        return (time.process_time() - start) / frames

    without, unopened = map(min, zip(*((cpu_s(False), cpu_s("0")) for _ in range(5)), strict=True))
    return Row(
        "Gateway CPU for a frame of 8 sensors, with `--web` and no page open",
        duration(unopened),
        f"without `--web`: {duration(without)}",
        "within 5%",
        unopened < 1.05 * without,
    )


def _redraw_row(what: str, page: Any) -> Row:
    seconds = statistics.median(page.evaluate(_TIME_REDRAW) for _ in range(15))
    return Row(what, duration(seconds), target=f"under {duration(RESPONSIVE_S)}", met=seconds < RESPONSIVE_S)


def _page_rows(folder: Path) -> Iterator[Row]:
    from playwright.sync_api import sync_playwright

    enose.record_dataset(enose.VirtualNose(sensors=64, gases=4), folder, 8, 2)
    write_manifest(folder, read_manifest(folder) * 625, force=True)
    # Played fast, so that the traces fill in seconds. That only makes it harder.
    source = "sim:sensors=64,gases=4,rate_hz=10,speed=20"
    with enose.open_studio(folder, source, address="0") as link, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(link)
        page.wait_for_timeout(10_000)
        yield _redraw_row("One redraw of 64 channels at 10 Hz, with full traces, in Chromium with no GPU", page)
        page.get_by_role("button", name="Disconnect").click()
        page.get_by_role("link", name="Review").click()
        page.locator(".list li a").first.click()
        page.locator("#editor canvas").wait_for()
        yield _redraw_row("One redraw with 5,000 recordings", page)
        start = time.perf_counter()
        page.get_by_role("button", name="Set aside").click()
        page.get_by_role("button", name="Use it again").wait_for()
        seconds = time.perf_counter() - start
        yield Row("From an edit to its result, with 5,000 recordings", duration(seconds), "", "under 1 s", seconds < 1)


def run(quick: bool) -> Iterator[Row]:
    yield _gateway_cost(2000 if quick else 5000)
    with tempfile.TemporaryDirectory() as folder:
        yield from _page_rows(Path(folder))
