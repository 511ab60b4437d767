"""What the live classifier says."""

from typing import Literal

import msgspec

State = Literal["warming-up", "clean-air", "sampling", "detected", "unrecognised", "recovering", "fault"]
Problem = Literal["missing", "railed", "flat", "silent"]


class Status(msgspec.Struct, frozen=True):
    """A change of state. As JSON it is a line of `enose run --json`, and the payload of an MQTT message."""

    time: float
    """Seconds on the clock of the nose's frames."""
    state: State
    label: str | None = None
    """Set only in `detected`, as are `confidence` and `ppm`."""
    confidence: float | None = None
    ppm: float | None = None
    nearest: str | None = None
    """In `unrecognised`, the class that came closest."""
    faults: dict[str, Problem] = {}
    """In `fault`, what is wrong with each channel."""
    nose: str = ""
    """Which nose, where a source carries several."""
    utc: str | None = None
    """When the gateway saw the change, in ISO 8601. A replay has none."""

    @property
    def detail(self) -> str:
        """What the state alone does not say, for people."""
        if self.label is not None:
            return f"{self.label}, {self.confidence:.0%} sure" + (f", about {self.ppm:.3g} ppm" if self.ppm else "")
        if self.nearest is not None:
            return f"nearest is {self.nearest}"
        if set(self.faults.values()) == {"silent"}:
            return "no frames arrive"
        return ", ".join(f"{name} is {problem}" for name, problem in self.faults.items())
