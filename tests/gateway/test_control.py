"""Telling a running gateway things: clean air, labels and a new model."""

import json
import threading
from contextlib import contextmanager

import numpy as np
import pytest

from enose.errors import InputError
from enose.io.manifest import read_manifest
from enose.web.gateway import run_gateway
from tests.model.streams import PUFFS, csv_lines, model, stream
from tests.rigs.board import Board
from tests.rigs.broker import Mosquitto
from tests.rigs.waiting import wait_until


class Room:
    """A board that is given a recording piece by piece, and what the gateway has said of it."""

    def __init__(self, board, recording):
        self._board, self._lines, self._time_s, self._sent = board, list(csv_lines(recording)), recording.time_s, 0
        self.statuses, self.messages = [], []

    def play_until(self, time_s):
        rows = int(np.searchsorted(self._time_s, time_s))
        self._board.write(("\n" + "".join(self._lines[self._sent : rows + 1])).encode())
        self._sent = rows + 1
        wait_until(lambda: self.gateway.feed.health.frames >= rows)

    def wait_for(self, state, label=None):
        return wait_until(lambda: next((s for s in self.statuses if (s.state, s.label) == (state, label)), None))


@contextmanager
def room(folder, recording, **options):
    model().save(folder / "model.json")
    with Board(folder) as board:
        here, stop = Room(board, recording), threading.Event()
        here.gateway = run_gateway(
            folder / "model.json", str(board.port), stop=stop, notify=here.messages.append, **options
        )
        thread = threading.Thread(target=lambda: [here.statuses.append(status) for status in here.gateway])
        thread.start()
        try:
            wait_until(lambda: hasattr(here.gateway, "feed"))
            yield here
        finally:
            stop.set()
            thread.join()


def test_a_smell_is_labelled_and_called_clean_air_over_mqtt(tmp_path):
    puff = PUFFS[0]
    with Mosquitto(tmp_path) as broker:
        replies = broker.listen("out/reply")
        broker.publish("out/clean-air/set", "from long ago", retain=True)
        with room(tmp_path, stream(), publish=broker.url("out"), log=tmp_path / "log") as here:
            here.play_until(puff.end_s)
            smell = here.wait_for("detected", puff.gas)
            broker.publish("out/label/set", "green tea")
            broker.publish("out/label/set", json.dumps({"label": "tea", "exposure": "nowhere.csv"}))
            broker.publish("out/noses/cellar/clean-air/set", "")
            wait_until(lambda: len(replies) == 3)
            here.statuses.clear()
            broker.publish("out/clean-air/set", "PRESS")
            here.wait_for("clean-air")
            wait_until(lambda: len(replies) == 4)
    replies = [json.loads(payload) for _, payload in replies]
    assert [reply["ok"] for reply in replies] == [True, False, False, True]
    assert "nowhere.csv" in replies[1]["message"] and "no nose 'cellar'" in replies[2]["message"]
    assert [(e.file, e.predicted, e.label) for e in read_manifest(tmp_path / "log")] == [
        (smell.exposure, puff.gas, "green tea")
    ]


def test_a_new_model_is_taken_up_in_mid_smell_and_a_bad_one_is_not(tmp_path):
    puff, path = PUFFS[0], tmp_path / "model.json"
    with room(tmp_path, stream()) as here:
        here.play_until(puff.onset_s + 3)
        path.write_text((good := path.read_text("utf-8"))[:500])
        wait_until(lambda: any("running model stays" in message and "damaged" in message for message in here.messages))
        path.write_text(good.replace('"S2"', '"MQ9"'))
        wait_until(lambda: any("needs MQ9" in message for message in here.messages))
        assert here.gateway.model.channels == model().channels
        path.write_text(good.replace(f'"{puff.gas}"', '"renamed"'))
        wait_until(lambda: "renamed" in here.gateway.model.labels)
        here.play_until(puff.end_s)
        here.wait_for("detected", "renamed")  # which a baseline taken in the smell would never give
        with pytest.raises(InputError, match="--log"):
            here.gateway.label("tea").result(60)
    with pytest.raises(InputError, match="has stopped"):
        here.gateway.mark_clean_air().result(0)
