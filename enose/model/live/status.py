"""What a live engine says."""

from typing import Literal

import msgspec

State = Literal["warming-up", "clean-air", "sampling", "detected", "unrecognised", "recovering", "fault", "measuring"]
Problem = Literal["missing", "railed", "flat", "silent", "unresponsive", "rescaled"]


class Status(msgspec.Struct, frozen=True):
    """A change in what a nose says. As JSON it is a line of `enose run --json`, and an MQTT payload."""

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
    intensity: float | None = None
    """In `detected` and `unrecognised`, the strength of the response: 1 is that of a usual training exposure."""
    values: dict[str, float] = {}
    """In `measuring`, the numbers that a regressor or a Volterra model gives, by name."""
    attention: tuple[str, ...] = ()
    """What the user should do, in short sentences. Empty when all is well."""
    ask: bool = False
    """Whether this is one of the few smells whose label would help the model most."""
    exposure: str | None = None
    """The name under which the gateway logs this smell, and takes a label for it."""

    @property
    def summary(self) -> tuple[object, ...]:
        """The fields in which any change is reported at once."""
        return self.state, self.label, self.faults, self.attention

    @property
    def detail(self) -> str:
        """What the state alone does not say, for people."""
        if self.label is not None:
            return f"{self.label}, {self.confidence:.0%} sure" + (f", about {self.ppm:.3g} ppm" if self.ppm else "")
        if self.values:
            return ", ".join(f"{name} {value:.4g}" for name, value in self.values.items())
        if self.nearest is not None:
            return f"nearest is {self.nearest}"
        if set(self.faults.values()) == {"silent"}:
            return "no frames arrive"
        return ", ".join(f"{name} is {problem}" for name, problem in self.faults.items())
