"""The virtual nose as a board, and the SOURCE `sim:`. It prints frames as time passes, and obeys commands."""

import math
import time
import zlib
from collections import deque
from dataclasses import asdict
from typing import Literal, Self

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.data.labels import is_clean_air
from enose.errors import InputError
from enose.simulate.nose import DEMO_NOSE, PPM, Puff, VirtualNose
from enose.simulate.physics import MEMORY_S
from firmware_bridge.reference import HEADER_PERIOD_S, data_line, header_line
from firmware_bridge.transports.contract import Chunk, Source
from firmware_bridge.transports.settings import Commands

Format = Literal["reference", "csv", "json"]
COMMANDS = Commands(expose="expose {label}", purge="purge")
READINGS_AT_ONCE = 2**14


class BoardSettings(msgspec.Struct, frozen=True, kw_only=True):
    """The board's timing. `speed` is simulated seconds in a real one, or 0 for as many as can be had."""

    rate_hz: float = 1.0
    speed: float = 10.0
    duration_s: float = math.inf
    every_s: float = 400.0
    """The time between puffs, or 0 for none."""
    exposure_s: float = 30.0
    build_s: float = 0.0
    """How long each puff takes to reach its full concentration."""
    first_s: float | None = None
    """When the first puff comes, if not after three quarters of `every_s`."""

    def __post_init__(self) -> None:
        if not 0.001 <= self.rate_hz <= 1000:
            raise InputError(f"the virtual nose takes rate_hz from 0.001 to 1000, not {self.rate_hz}")
        if not (0 <= self.speed < math.inf and self.duration_s > 0 and self.exposure_s > 0):
            raise InputError("the virtual nose needs a speed of 0 or more, and a duration_s and an exposure_s above 0")
        if not (0 <= self.build_s <= self.exposure_s and 0 <= (self.first_s or 0) < math.inf):
            raise InputError("the virtual nose needs a first_s of 0 or more, and a build_s from 0 to its exposure_s")
        if self.every_s and not max(1, self.exposure_s) <= self.every_s < math.inf:
            raise InputError(f"puffs of {self.exposure_s:g} s cannot come every {self.every_s:g} s")


def reference_header(nose: VirtualNose) -> bytes:
    described = [msgspec.to_builtins(channel) for channel in nose.channels]
    return header_line([channel | channel.get("circuit", {}) for channel in described])


def reference_lines(first: int, time_s: Floats, readings: Floats) -> list[bytes]:
    rows = zip(np.rint(time_s * 1000).astype(int).tolist(), readings.tolist(), strict=True)
    return [data_line(first + n, clock_ms, values) for n, (clock_ms, values) in enumerate(rows)]


class VirtualBoard(Source):
    """Prints a virtual nose's frames. Puffs follow a timetable until the first `expose LABEL` or `purge`."""

    name = "sim:"
    if_silent = "Listen longer (--duration), or raise its rate_hz or speed."
    own_commands: Commands | None = COMMANDS

    def __init__(self, nose: VirtualNose, settings: BoardSettings, line_format: Format = "reference") -> None:
        self.nose, self.settings, self._format = nose, settings, line_format
        self.live = bool(settings.speed)
        self._names = [channel.name for channel in nose.channels]
        self._header = {
            "reference": [reference_header(nose)],
            "csv": [",".join(["time_ms", *self._names]).encode() + b"\r\n"],
            "json": [],
        }[line_format]
        self._rng = np.random.default_rng([nose.seed, 6])
        self._puffs: deque[Puff] = deque()
        self._frames = self._rounds = 0
        self._commanded = False
        self._started_s: float | None = None
        self._header_due_s = 0.0

    @classmethod
    def parse(cls, source: str) -> Self:
        """Make a board from `sim:sensors=8,speed=0`. The names are fields of `VirtualNose` and `BoardSettings`."""
        pairs = (setting.partition("=") for setting in source.removeprefix("sim:").split(",") if setting.strip())
        given = {name.strip(): value.strip() for name, _, value in pairs}
        known = [*VirtualNose.__dataclass_fields__, *BoardSettings.__struct_fields__]
        if unknown := [name for name in given if name not in known]:
            raise InputError(f"{source}: there is no setting {unknown[0]!r}. Choose from {', '.join(known)}.")
        try:
            nose = msgspec.convert(asdict(DEMO_NOSE) | given, VirtualNose, strict=False)
            board = cls(nose, msgspec.convert(given, BoardSettings, strict=False))
        except msgspec.ValidationError as error:
            raise InputError(f"{source}: {error}. Write settings as in sim:sensors=8,speed=100.") from None
        board.name = source
        return board

    @property
    def _now_s(self) -> float:
        return max(self._frames - 1, 0) / self.settings.rate_hz

    def lines(self, timeout_s: float) -> list[bytes]:
        """Return the lines that fall due within `timeout_s`. Raise EOFError after the last."""
        rate_hz, left = self.settings.rate_hz, self.settings.duration_s * self.settings.rate_hz - self._frames
        if left <= 0:
            raise EOFError
        count = math.ceil(min(self._frames_due(timeout_s), left, READINGS_AT_ONCE / self.nose.sensors))
        if count <= 0:
            return []
        first, self._frames = self._frames, self._frames + count
        time_s = np.arange(first, self._frames) / rate_hz
        self._plan_puffs(time_s[0], time_s[-1])
        lines = self._format_lines(first, time_s, self.nose.readings(time_s, self._puffs, self._rng))
        if time_s[0] >= self._header_due_s:  # again and again, for whoever joins late
            self._header_due_s = time_s[0] + HEADER_PERIOD_S
            return self._header + lines
        return lines

    def _frames_due(self, timeout_s: float) -> float:
        frames_per_s = self.settings.rate_hz * self.settings.speed
        if not frames_per_s:  # whoever sends commands must get the chance to
            return math.ceil(self.settings.rate_hz) if self._commanded else math.inf
        if self._started_s is None:
            self._started_s = time.monotonic()
        wait_s = self._started_s + self._frames / frames_per_s - time.monotonic()
        time.sleep(min(max(wait_s, 0.01), timeout_s))
        return math.floor((time.monotonic() - self._started_s) * frames_per_s) + 1 - self._frames

    def _plan_puffs(self, from_s: float, to_s: float) -> None:
        settings, gases = self.settings, self.nose.gases
        every_s, first_s = settings.every_s, 0.75 * settings.every_s if settings.first_s is None else settings.first_s
        while every_s and not self._commanded and (start_s := first_s + self._rounds * gases * every_s) <= to_s:
            self._puffs += self.nose.schedule(
                gases,
                start_s=start_s,
                exposure_s=settings.exposure_s,
                every_s=every_s,
                build_s=settings.build_s,
                seed=self._rounds,
            )
            self._rounds += 1
        while self._puffs and self._puffs[0].end_s + MEMORY_S < from_s:
            self._puffs.popleft()

    def _format_lines(self, first: int, time_s: Floats, readings: Floats) -> list[bytes]:
        if self._format == "reference":
            return reference_lines(first, time_s, readings)
        rows = [
            [round(at_s * 1000), *map(int, values[:-2]), *values[-2:]]
            for at_s, values in zip(time_s.tolist(), readings.tolist(), strict=True)
        ]
        if self._format == "csv":
            return [msgspec.json.encode(row)[1:-1] + b"\r\n" for row in rows]
        keys = ["seq", "time_ms", *self._names]
        return [
            msgspec.json.encode(dict(zip(keys, [first + n, *row], strict=True))) + b"\r\n" for n, row in enumerate(rows)
        ]

    def read(self, timeout_s: float) -> list[Chunk]:
        lines = self.lines(timeout_s)
        return [Chunk(b"".join(lines))] if lines else []

    def expect_commands(self, last_will: str) -> None:
        self.write(last_will)

    def write(self, command: str) -> None:
        """Carry out `expose LABEL` or `purge`. A label that is none of the nose's gases is a fixed blend of them."""
        verb, _, label = command.strip().partition(" ")
        if verb not in ("expose", "purge"):
            return
        now_s, self._commanded = self._now_s, True
        self._puffs = deque(puff._replace(end_s=min(puff.end_s, now_s)) for puff in self._puffs if puff.onset_s < now_s)
        if verb == "purge" or is_clean_air(label):
            return
        ppm, names = float(np.exp(self._rng.uniform(*np.log(PPM)))), self.nose.gas_names
        if label in names:
            self._puffs.append(Puff(label, now_s, math.inf, ppm))
        else:
            shares = np.random.default_rng(zlib.crc32(label.encode())).dirichlet(np.full(len(names), 0.3))
            self._puffs += (Puff(gas, now_s, math.inf, ppm * share) for gas, share in zip(names, shares, strict=True))
