"""Gives one stream to exported C and to the Python engine, and compares all that they say."""

import re
from bisect import bisect
from unittest.mock import patch

import numpy as np
import pytest
from msgspec.structs import replace

from enose.model.decision.classifier import Classifier
from tests.export.machines import ATTENTION, MARK_CLEAN_AIR, REHEAT


def python_follows(machine, time_s, readings, commands):
    """Each change of status, and the features that the classifier had last been given by then."""
    engine, changes, start, asked = machine.model.start(machine.channels), [], 0, {-np.inf: np.nan}
    decide = Classifier.decide

    def spy(classifier, features):
        asked[engine._time_s] = features.ravel()
        return decide(classifier, features)

    with patch.object(Classifier, "decide", spy):
        for row, command in [*sorted(commands.items()), (len(time_s), None)]:
            changes += engine.add(time_s[start : row + 1], readings[start : row + 1])
            changes += engine.mark_clean_air() if command == MARK_CLEAN_AIR else []
            start = row + 1
            if command == REHEAT:
                engine.restart()
    times_s = list(asked)
    return changes, [asked[times_s[bisect(times_s, status.time) - 1]] for status in changes]


def numbers_of(status):
    named = {"confidence": status.confidence, "ppm": status.ppm, "intensity": status.intensity} | status.values
    return {name: number for name, number in named.items() if number is not None}


def follow_alike(machine, time_s, readings, start_ms=0, commands=None, within=1e-4, others=()):
    """Checks every change of status, its sample and the features behind it. Returns the changes, as C gives them.

    `others` are more machines with the same model.
    """
    expected, features = python_follows(machine, time_s, readings, commands or {})
    for each in (*others, machine):
        got = each.follow(time_s, readings, start_ms, commands)
        _compare(each, time_s, got, expected, features, within)
    return [status for status, *_ in got]


def _compare(machine, time_s, got, expected, features, within):
    numbers = {"confidence": None, "ppm": None, "intensity": None, "values": {}}
    for (ours, suspects, held), theirs, asked in zip(got, expected, features, strict=False):
        said = " ".join(theirs.attention)
        bits = tuple(name for name, words in ATTENTION.items() if words in said)
        assert replace(ours, **numbers) == replace(theirs, **numbers, attention=bits, ask=False)
        assert all(any(words in sentence for words in ATTENTION.values()) for sentence in theirs.attention)
        assert suspects == [c.name for c in machine.channels if re.search(rf"\b{c.name}\b", said)]
        assert numbers_of(ours) == pytest.approx(numbers_of(theirs), rel=2e-3, abs=within), theirs
        if (
            ours.state in ("detected", "unrecognised")
            and machine.export.labels
            and (np.diff(time_s[time_s >= ours.time][:2]) > 0).all()
        ):
            np.testing.assert_allclose(held, asked, rtol=1e-3, atol=2e-3)
    assert len(got) == len(expected)
