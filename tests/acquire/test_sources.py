"""What a SOURCE may be: addresses, standard input and the caller's own."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest

import enose
from enose.acquire.sources import source_for
from enose.io.profile import Profile
from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.contract import Source
from firmware_bridge.transports.serial_port import SerialSource


def rows(source, **options):
    with enose.open_feed(source, **options) as feed:
        parts = [event for event in feed if isinstance(event, enose.Samples)]
    return np.vstack([np.column_stack([part.time_s, part.readings]) for part in parts]).tolist()


ROWS = [(k / 2, 300 + k * 7 % 5, 450 + k % 3) for k in range(3000)]
FORMS = {
    "dicts": lambda: ({"time_s": t, "MQ2": np.float32(a), "MQ3": np.int64(b)} for t, a, b in ROWS),
    "array": lambda: np.array(ROWS),
    "lines": lambda: [f"time_s={t} MQ2={a} MQ3={b}" for t, a, b in ROWS],
    "bytes": lambda: iter([b"time_s,MQ2,", b"MQ3\n", *(b"%g,%d,%d\n" % row for row in ROWS)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_iterable_is_a_source(form):
    assert rows(FORMS[form]()) == [list(row) for row in ROWS]


def test_a_generator_that_blocks_is_timed_by_arrival_and_can_be_stopped():
    def frames():
        for k in range(30):
            yield {"MQ2": 300 + k % 3, "MQ3": 450}
            time.sleep(0.02)
        time.sleep(600)

    with enose.open_feed(frames()) as feed:
        for _ in feed:
            if feed.health.frames == 30:
                feed.stop.set()
    assert feed.decoders[""].time_base == "arrival"


def test_a_subclass_needs_only_read():
    class Bench(Source):
        name, live, rows = "bench", False, list(ROWS[:40])

        def read(self, timeout_s):
            if not self.rows:
                raise EOFError
            return [dict(zip(("time_s", "a", "b"), self.rows.pop(0), strict=True))]

    assert rows(Bench()) == [list(row) for row in ROWS[:40]]


@pytest.mark.parametrize(
    ("items", "error"), [((1 / k for k in [0]), ZeroDivisionError), ([None], BridgeError), ([{"a": {1j}}], BridgeError)]
)
def test_a_sources_error_reaches_the_caller(items, error):
    with pytest.raises(error):
        rows(items)


def test_a_file_piped_to_standard_input_is_read_whole_and_not_timed_by_arrival():
    text = "MQ2,MQ3\n" + "".join(f"{a},{b}\n" for _, a, b in ROWS)
    words = [sys.executable, "-m", "enose", "probe", "-", "--json"]
    found = json.loads(subprocess.run(words, input=text.encode(), capture_output=True, check=True).stdout)
    assert (found["channels"], found["frames"], found["time_base"]) == (["MQ2", "MQ3"], len(ROWS), "assumed")


@pytest.mark.parametrize(
    "address",
    [
        *(
            f"{start}lab:s3cret@127.0.0.1:1/n"
            for start in ("", "tcp://", "ws://", "mqtt:/", "mqtt//", "socket://", "/")
        ),
        "lab:s3cret:127.0.0.1/n",
        "mqtt:///lab:s3cret@127.0.0.1/n",
        "mqtt://127.0.0.1:1/lab:s3cret@n",
        "mqtt://lab:a@b/s3cret@127.0.0.1/n",
        "mqtt://lab:12/s3cret@127.0.0.1/n",
        "mqtt://127.0.0.1:1/n?password=s3cret",
        f"lab:s3cret{'x' * 300}@127.0.0.1/n",
    ],
    ids=lambda address: address[:40],
)
def test_a_mistyped_login_is_refused_and_not_quoted(address):
    with pytest.raises(BridgeError) as caught:
        source_for(address, Profile())
    assert "s3cret" not in str(caught.value)


def test_an_unknown_scheme_is_not_called_a_serial_port():
    with pytest.raises(BridgeError, match=r"^ws:// is no kind of source.*WebSocket"):
        source_for("ws://127.0.0.1:1/n", Profile())


@pytest.mark.parametrize("name", ["COM3", r"\\.\COM12", "/dev/serial/by-path/pci-0:1.0", "rfc2217://127.0.0.1:1"])
def test_names_of_ports_are_ports(name):
    assert isinstance(source_for(name, Profile()), SerialSource)


def test_a_topic_may_hold_an_at_sign():
    assert source_for("mqtt://me:pw@127.0.0.1/v3/app@ttn/#", Profile()).name == "mqtt://127.0.0.1:1883/v3/app@ttn/#"
