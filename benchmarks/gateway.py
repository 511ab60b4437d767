"""How quickly the gateway starts, how much memory it takes, and how many noses it can follow."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, duration, median_seconds, peak_mib
from enose.model.learning.training import train
from enose.model.live.engine import LiveClassifier
from enose.simulate.nose import VirtualNose
from enose.web.gateway import run_gateway
from tests.rigs.broker import Mosquitto
from tests.support import ENOSE

NOSE = VirtualNose(sensors=8)
NAMES = [channel.name for channel in NOSE.channels]
NOSES, RATE_HZ = 100, 10


def write_replay(path: Path, duration_s: float) -> None:
    """Write a stream of `NOSE` with a smell every 400 s."""
    recording = NOSE.stream(duration_s, NOSE.schedule(int(duration_s // 400)))
    rows = (",".join(map(str, [t, *row])) for t, row in zip(recording.time_s, recording.readings.tolist(), strict=True))
    path.write_text("\n".join([",".join(["time_s", *NAMES]), *rows]) + "\n")


def _first_line(command: list[object]) -> tuple[float, float]:
    """Seconds until a process prints its first line, and its peak memory in MiB by then."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        if not process.stdout.readline():
            raise RuntimeError(f"{command} printed nothing")
        result = time.perf_counter() - start, peak_mib(process.pid)
        process.kill()
    return result


def _start(model: Path, replay: Path, repeats: int) -> Iterator[Row]:
    ours = [*ENOSE, "run", model, replay, "--json", "--real-time"]
    peer = [sys.executable, "-c", "import sklearn.svm, time; print(flush=True); time.sleep(9)"]
    runs = [(*_first_line(ours), *_first_line(peer)) for _ in range(repeats + 1)][1:]
    ours_s, ours_mib, peer_s, peer_mib = map(statistics.median, zip(*runs, strict=True))
    yield Row(
        "`enose run`, start to first frame",
        duration(ours_s),
        f"importing sklearn.svm: {duration(peer_s)} ({peer_s / ours_s:.1f}x)",
        "half the time",
        ours_s <= peer_s / 2,
    )
    yield Row(
        "`enose run`, memory", f"{ours_mib:.0f} MiB", f"sklearn.svm: {peer_mib:.0f} MiB", "under 60 MiB", ours_mib < 60
    )


def _cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _fleet(model: Path, folder: Path, live_s: int) -> Row:
    """Each nose sends JSON on its own topic, evenly staggered. CPU is measured while all meet a smell."""
    from paho.mqtt.client import CallbackAPIVersion, Client

    end_s, last_s, messages = 24, 42, []
    for number in range(NOSES):
        recording = NOSE.stream(last_s, NOSE.schedule(1, start_s=12, seed=number), rate_hz=RATE_HZ, seed=number)
        for time_s, row in zip(recording.time_s.tolist(), recording.readings.tolist(), strict=True):
            frame = {"time_s": round(time_s, 3), **dict(zip(NAMES, row, strict=True))}
            messages.append((time_s + number / NOSES / RATE_HZ, f"noses/{number}", json.dumps(frame)))
    with Mosquitto(folder) as broker, (folder / "states").open("w") as states:
        command = [*ENOSE, "run", model, broker.url("noses/+"), "--json", "--publish", broker.url("out")]
        with subprocess.Popen(command, stdout=states, stderr=subprocess.DEVNULL) as process:
            broker.wait_for_subscriptions(3)  # two of the publisher, and the source
            client = Client(CallbackAPIVersion.VERSION2)
            client.connect("127.0.0.1", broker.port)
            client.loop_start()

            def send(from_s: float, until_s: float, speed: float) -> None:
                start_s = time.perf_counter()
                for time_s, topic, payload in sorted(each for each in messages if from_s <= each[0] < until_s):
                    time.sleep(max(start_s + (time_s - from_s) / speed - time.perf_counter(), 0))
                    client.publish(topic, payload)

            send(0, end_s - live_s, 3)  # what is not measured goes faster, to save time
            cpu_s, start_s = _cpu_s(process.pid), time.perf_counter()
            send(end_s - live_s, end_s, 1)
            share = (_cpu_s(process.pid) - cpu_s) / (time.perf_counter() - start_s)
            send(end_s, last_s, 3)
            time.sleep(0.3)
            mib = peak_mib(process.pid)
            process.terminate()
            client.disconnect()
    lines = map(json.loads, (folder / "states").read_text().splitlines())
    decided = len({line["nose"] for line in lines if line["state"] in ("detected", "unrecognised")})
    return Row(
        f"{NOSES} simulated noses at {RATE_HZ} Hz, in and out over mosquitto",
        f"{share:.0%} of a core, {mib:.0f} MiB, {decided} decided",
        target="under a quarter of a core and 70 MiB",
        met=share < 0.25 and mib < 70 and decided == NOSES,
    )


def run(quick: bool) -> Iterator[Row]:
    dataset = NOSE.dataset(60, 4)
    model = train(dataset, window_s=8)
    with tempfile.TemporaryDirectory() as name:
        folder, frames = Path(name), 20_000 if quick else 86_400
        model.save(folder / "model.json")
        write_replay(folder / "short.csv", 600)
        write_replay(folder / "long.csv", frames)
        yield from _start(folder / "model.json", folder / "short.csv", 1 if quick else 7)
        yield _fleet(folder / "model.json", folder, 2 if quick else 12)
        replay_s = median_seconds(lambda: list(run_gateway(model, folder / "long.csv")), 1)
        yield Row(f"`run_gateway` replays {frames:,} frames of 8 sensors", duration(replay_s))

    recording = NOSE.stream(2000, NOSE.schedule(5))

    def one_by_one() -> None:
        live = LiveClassifier(model, NOSE.channels)
        for sample in zip(recording.time_s, recording.readings, strict=True):
            live.add(*sample)

    yield Row("`LiveClassifier.add`, one frame at a time", duration(median_seconds(one_by_one) / 2000))
