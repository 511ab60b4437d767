"""The live engine on two simulated noses with unlike physics, and on public recordings replayed with no marks."""

import json
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.harness import DATA, Row
from enose.io.data import read_data
from enose.model.decision.novelty import FALSE_REJECTIONS
from enose.model.learning.live_fit import TICK_REJECTIONS
from enose.model.learning.live_smells import SmellFitter
from enose.model.learning.replay import FoldModel, Replay, summarise_replay
from enose.model.learning.training import train
from enose.model.live.status import Status
from enose.model.model import Model
from enose.model.validation.splits import folds
from enose.model.validation.study import Study
from enose.web.gateway import run_gateway
from tests.rigs import rooms

WINE = DATA / "wine"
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


def _on_one_window(model: Model) -> Model:
    """The same model as format 1 would run it."""
    return msgspec.structs.replace(model, live=None)


def _wine(quick: bool) -> Iterator[Row]:
    wine = read_data(WINE)
    model, study = train(wine, window_s=10), Study.of(wine, 10)
    assert model.onset is not None
    # Only the live part is fitted again for each bottle, which is all that the gateway runs.
    fitter, outcomes = SmellFitter(study, model.recipe, model.onset, 0, None, TICK_REJECTIONS * FALSE_REJECTIONS), {}
    for known, new in folds(study.labels, study.groups, 0, len(set(study.groups)))[:: 6 if quick else 1]:
        live = fitter.fit(known, final=True)
        assert live is not None and live.classifier is not None
        outcomes |= Replay([FoldModel(model.recipe, (model.onset, live, live.classifier))], study, [new]).outcomes()[0]
    score = summarise_replay(study, outcomes, by_time=False)
    on_window = FoldModel(model.recipe, _on_one_window(model).live_parts)
    (windowed,) = Replay([on_window], study, [np.array(list(outcomes))[::4]]).outcomes()
    window_s = float(np.nanmedian([outcome.verdict_s for outcome in windowed.values()]))
    yield Row(
        f"Wine replayed with no marks, each of {score.groups} bottles left out in turn",
        f"{score.accuracy:.1%} right; {score.wrong} wrong, {sum(score.no_label)} with no label, of {score.exposures}",
        target="93%",
        met=score.accuracy >= 0.93,
    )
    yield Row(
        "Wine, median time to the verdict",
        f"{score.verdict_s:.1f} s",
        f"a window of 10 s: {window_s:.1f} s",
        "half",
        score.verdict_s is not None and score.verdict_s <= window_s / 2,
    )
    files = [WINE / exposure.source for exposure in wine.exposures[:: 92 if quick else 31]]
    links = [_same_on_live_links(model, f, list(run_gateway(model, f, device=WINE / "device.toml"))) for f in files]
    for link, same in zip(("a pty", "mosquitto"), zip(*links, strict=True), strict=True):
        what = f"Wine over {link} gives the replay's states, times and labels"
        yield Row(what, f"{sum(same)} of {len(same)}", target="all", met=all(same))


def _home_activity(quick: bool) -> Iterator[Row]:
    data = read_data(DATA / "home-activity")
    models = [train(data, seed=seed) for seed in range(1 if quick else 3)]
    scores = [(m.held_out_live, m.held_out) for m in models if m.held_out_live and m.held_out]
    live, whole = (float(np.mean([score[k].accuracy for score in scores])) for k in (0, 1))
    first_s = max(score[0].verdict_s for score in scores)
    yield Row(
        f"Home activity replayed, held out by day, mean of {len(scores)} seeds: the last verdict is right",
        f"{live:.1%}",
        f"`predict`, nearest class: {whole:.1%}",
        "no less",
        live >= whole,
    )
    yield Row("Home activity, median time to a first verdict", f"{first_s / 60:.0f} min", "", "10 min", first_s <= 600)


def _beef(quick: bool) -> Iterator[Row]:
    data, right, controls = read_data(DATA / "beef"), [], []
    sheets = sorted({str(exposure.group) for exposure in data.exposures})[:: 6 if quick else 1]
    for sheet in sheets:
        model = train(data.take(row for row, exposure in enumerate(data.exposures) if exposure.group != sheet))
        engine, changes = model.start(data.channels), []
        for exposure in (exposure for exposure in data.exposures if exposure.group == sheet):
            time_s = exposure.recording.time_s
            changes += engine.add(time_s, exposure.recording.readings)
            standing = np.searchsorted([status.time for status in changes], time_s, "right") - 1
            right += [changes[k].label == exposure.label for k in standing]
        controls.append(model.controls.time_only)
    yield Row(
        f"Beef replayed, each of {len(sheets)} sheets left out in turn: minutes with the right label",
        f"{np.mean(right):.1%}",
        f"the time since the start alone: {np.mean(controls):.1%}",
        "83%",
        bool(np.mean(right) >= 0.83),
    )


def _smellnet(quick: bool) -> Iterator[Row]:
    score = train(DATA / "smellnet").held_out_live
    ours = f"{'at most ' * score.ceiling}{score.accuracy:.1%}"
    yield Row("SmellNet replayed, 50 foods, held out by recording: time with the right label", ours)


def _simulated(name: str, nose: rooms.Virtual | rooms.LangmuirNose, quick: bool) -> Iterator[Row]:
    model, count, where = rooms.model_of(nose), 12 if quick else 48, f"Simulated, {name} nose:"
    for what, length_s, every_s in (("of 8 s", 8, 200), ("of 30 s", 30, 300), ("of 30 s, one a minute", 30, 60)):
        (ours, ours_s), (theirs, theirs_s) = (
            rooms.score_sniffs(each, nose, length_s, every_s, count) for each in (model, _on_one_window(model))
        )
        yield Row(
            f"{where} {count} sniffs {what}",
            _sniffs(ours, ours_s),
            f"one window: {_sniffs(theirs, theirs_s)}",
            "90% right, none wrong, in half the time",
            ours["right"] >= 0.9 * count
            and not ours["wrong"]
            and bool(2 * np.median(ours_s) <= np.median(theirs_s or np.inf)),
        )
    for what, ramp_s in (("stays", 0), ("builds over 10 minutes, and stays", 600)):
        right, clean_s = zip(
            *(rooms.score_lasting(model, nose, gas, ramp_s, 1800) for gas in nose.gas_names), strict=True
        )
        yield Row(
            f"{where} each smell {what} for half an hour",
            f"its label for {min(right):.0%} of the time or more; {sum(clean_s)} s of `clean-air`",
            target="95%; none",
            met=bool(min(right) >= 0.95 and not sum(clean_s)),
        )
    days = 1 if quick else 7
    changes = rooms.play(model, nose, nose.stream(days * DAY_S, rate_hz=0.25))
    yield Row(
        f"{where} {days} days of weather and drift, a sample every 4 s",
        f"{len(changes) - 2} changes of status after warm-up",
        target="none",
        met=[status.state for status in changes] == ["warming-up", "clean-air"],
    )
    twins = sum(
        (rooms.score_sniffs(model, rooms.twin(nose, k), 30, 200, 12)[0] for k in range(1, 2 if quick else 6)), Counter()
    )
    yield Row(
        f"{where} {twins.total()} sniffs on twin boards", _sniffs(twins, []), "", "none wrong", not twins["wrong"]
    )


def _sniffs(counts: Counter[str], delays_s: list[float]) -> str:
    return f"{counts['right']} right, {counts['wrong']} wrong" + (f"; {np.median(delays_s):.1f} s" if delays_s else "")


def run(quick: bool) -> Iterator[Row]:
    for name, nose in rooms.NOSES.items():
        yield from _simulated(name, nose, quick)
    public = {"wine": _wine, "home-activity": _home_activity, "beef": _beef, "smellnet": _smellnet}
    for folder, rows in public.items():
        if (DATA / folder).exists():
            yield from rows(quick)
