"""Tells whether this is the board that the model knows, from its baseline and from how its sensors respond."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from calibration.arrays import Floats
from calibration.data.levels import Input
from calibration.features.tracking import WEATHER, AirTracker, size_of
from calibration.wording import listed
from enose.model.decision.classifier import Decision
from enose.model.live.evidence import unrecognised
from enose.model.live.settings import LiveSettings
from enose.model.live.status import Problem

SIGMAS = 3.0
HYSTERESIS = 0.8
"""A board that differed from training must come this far inside the limits to be the same again."""
FOLLOWED = 1.7
"""A board that was the same must go this far beyond them, since only weather and age can have changed it."""
UNEVEN_WEATHER = 0.3
"""Sensors differ in their response to weather by this share of it."""
RESCALED = 1.1
"""A shift of every level by this much, a factor of 3, is not drift."""
STRONGEST = 2.5
"""In typical responses: a shift towards a smell that is smaller than this may be that smell."""
SWAP_CHI_SQUARE, SWAP_SHARE = 16.0, 0.75
"""Two channels are swapped if exchanging them lowers the chi-square by this much, and by this share."""
UNRESPONSIVE = 0.25
"""Of an input's `least_share` of the response."""
STRIKES = 2
"""A sensor has failed when it has not responded to this many smells in a row."""

RECALIBRATE = "record each smell again and run `enose recalibrate`"
OTHER_SCALE = f"The readings are on another scale than in training. Give the units with --device, or {RECALIBRATE}."
OTHER_BOARD = f"Clean air reads unlike in training. If this is another board, or it has aged, {RECALIBRATE}."

Board = Literal["unknown", "same", "other", "swapped", "rescaled"]


class BoardCheck:
    """`board` is what the latest baseline said. `unresponsive` says that a sensor ignored the present smell."""

    def __init__(self, live: LiveSettings, inputs: Sequence[Input], names: list[str]) -> None:
        self._live, self._names = live, names
        self._log_knees = np.log([source.knee or 1.0 for source in inputs])  # puts all levels on one scale
        self.board: Board = "unknown"
        self.unresponsive = False
        self._swapped = 0, 0
        self._strikes = np.zeros(len(names), int)
        self.faults: dict[str, Problem] = {}
        self.attention: tuple[str, ...] = ()

    def check_baseline(self, tracker: AirTracker) -> None:
        """Compare the tracker's baseline with that of training."""
        air, scatter, clean = tracker.settings, self._live.scatter, np.array(tracker.settings.clean)
        offset = tracker.baseline - clean
        shared = float(offset.sum()) / len(offset)
        own = offset - shared
        far = (offset * np.sign(shared)).min() > max(RESCALED, SIGMAS * air.spread)
        # A baseline that was followed all the way there has drifted, however far.
        sudden = self.board in ("unknown", "rescaled") and not tracker.vouched
        if far and sudden and not 0 < air.along_smell(offset) < STRONGEST * air.typical:
            self.board = "rescaled"
        elif tracker.doubted:
            self.board = "other"
        elif self._finds_swap(tracker.baseline, clean, float(own.dot(own))):
            self.board = "swapped"
        else:
            uneven = size_of(own) / math.hypot(SIGMAS * scatter, UNEVEN_WEATHER * shared)
            excess = max(uneven, abs(shared) / max(WEATHER, SIGMAS * air.spread))
            self.board = "other" if excess > {"other": HYSTERESIS, "same": FOLLOWED}.get(self.board, 1) else "same"
        self._describe(tracker)

    def _finds_swap(self, baseline: Floats, clean: Floats, squares: float) -> bool:
        """Return whether exchanging two channels explains most of this sum of squares, and note which."""
        if (least := max(SWAP_CHI_SQUARE * self._live.scatter**2, SWAP_SHARE * squares)) >= squares:
            return False
        now, then = baseline + self._log_knees, clean + self._log_knees
        gains = -2 * np.subtract.outer(now, now) * np.subtract.outer(then, then)
        self._swapped = divmod(int(gains.argmax()), len(clean))
        return bool(gains.max() > least)

    def check_response(self, tracker: AirTracker, response: Floats, first: bool) -> None:
        """Look for sensors that have not moved, though every smell of training moved them. Call it at each verdict."""
        expected = np.array(self._live.least_share) * size_of(response)
        telling = expected > np.array(tracker.settings.noise)
        still = telling & (np.abs(response) < UNRESPONSIVE * expected)
        self._strikes = np.where(still, self._strikes + first, np.where(telling, 0, self._strikes))
        self.unresponsive = bool(still.any())
        self._describe(tracker)

    def trusted(self, decision: Decision) -> Decision:
        """Return the decision, less what cannot be trusted on this board."""
        if self.board in ("same", "unknown"):
            return decision
        if self.board == "other" and decision.label in self._live.portable:
            return decision._replace(ppm=None)
        return unrecognised(decision)

    def _describe(self, tracker: AirTracker) -> None:
        dead = [name for name, strikes in zip(self._names, self._strikes.tolist(), strict=True) if strikes >= STRIKES]
        first, second = (self._names[k] for k in self._swapped)
        sentences = {
            OTHER_SCALE: self.board == "rescaled",
            OTHER_BOARD: self.board == "other" and not tracker.doubted,
            f"{first} and {second} look swapped. If they are not, {RECALIBRATE}.": self.board == "swapped",
            f"Smells no longer move {listed(dead or [''], 4)}. Check the heater and wiring, or replace it.": bool(dead),
        }
        self.attention = tuple(sentence for sentence, applies in sentences.items() if applies)
        rescaled = self.board == "rescaled"
        self.faults = dict.fromkeys(self._names if rescaled else dead, "rescaled" if rescaled else "unresponsive")
