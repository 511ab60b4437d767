"""The error of a regression on held-out groups, as it is stored and printed."""

import msgspec
import numpy as np

from calibration.arrays import Floats

POOR_R2 = 0.2


class HeldOutValues(msgspec.Struct, frozen=True, kw_only=True):
    """From estimates by models that nothing of the row's group went into. Each dict has an entry for each target."""

    rmse: dict[str, float]
    r2: dict[str, float]
    split: str
    groups: int
    rows: int
    ceiling: bool = False
    """True where nothing shows that test and training come from separate occasions. The true error may be higher."""
    ceiling_reason: str | None = None
    mean_only: dict[str, float] = {}
    """A control: the RMSE of always giving the mean."""
    time_only: dict[str, float] = {}
    """A control for long runs: the RMSE from the time since the start, with no sensor at all."""

    def describe(self) -> str:
        least, most = ("at least ", "at most ") if self.ceiling else ("", "")
        each = (f"{name}: RMSE {least}{rmse:.3g}, R2 {most}{self.r2[name]:.2f}" for name, rmse in self.rmse.items())
        return f"{'; '.join(each)}, held out by {self.split} ({self.rows:,} rows in {self.groups} groups)"

    def describe_controls(self) -> str:
        named = {"the mean alone": self.mean_only, "the time since the start alone": self.time_only}
        return "; ".join(
            f"{name} {', '.join(f'{rmse:.3g}' for rmse in errors.values())}" for name, errors in named.items() if errors
        )

    def warnings(self) -> tuple[str, ...]:
        """Name the targets that the sensors tell no better than a control does."""
        poor = [name for name, r2 in self.r2.items() if r2 < POOR_R2]
        timed = [name for name, rmse in self.time_only.items() if rmse < self.rmse[name] and name not in poor]
        sentences = {
            f"The sensors hardly tell {', '.join(poor)}: always giving the mean does about as well.": poor,
            f"A clock tells {', '.join(timed)} better than the sensors do, since every run takes the same course. "
            "Record runs that go at different speeds, to show that the nose follows the air.": timed,
        }
        return tuple(sentence for sentence, names in sentences.items() if names)

    def as_ceiling(self, reason: str) -> "HeldOutValues":
        return msgspec.structs.replace(self, ceiling=True, ceiling_reason=self.ceiling_reason or reason)


def rmse_by_name(names: tuple[str, ...], estimates: Floats, truth: Floats) -> dict[str, float]:
    return dict(zip(names, np.sqrt(((estimates - truth) ** 2).mean(axis=0)).tolist(), strict=True))


def held_out_values(names: tuple[str, ...], estimates: Floats, truth: Floats, split: str, groups: int) -> HeldOutValues:
    """Compare estimates (rows, targets) with the truth."""
    rmse, spread = rmse_by_name(names, estimates, truth), rmse_by_name(names, truth.mean(axis=0), truth)
    r2 = {name: 1 - (rmse[name] / spread[name]) ** 2 if spread[name] else 0.0 for name in names}
    return HeldOutValues(rmse=rmse, r2=r2, split=split, groups=groups, rows=len(truth), mean_only=spread)
