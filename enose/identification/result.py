"""What an identification found."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from calibration.arrays import Floats
from calibration.volterra.basis import Laguerre
from calibration.volterra.regression import Regularization
from calibration.volterra.series import StepTimes
from enose.identification.model import Output, VolterraModel


@dataclass(frozen=True)
class Step:
    """What an output does when one input steps from `low` to `high` and back, with the others at their low levels."""

    input: str
    low: float
    high: float
    times: StepTimes


@dataclass(frozen=True, eq=False)
class OutputFit:
    model: Output
    dead_time_s: float
    static_nrmse: float
    """The held-out error of a straight-line fit with no memory, to compare with."""
    regularization: Regularization
    steps: tuple[Step, ...]
    """Forward only, and only for inputs whose effect stands clear of the model's error."""
    measured: Floats
    estimated: Floats
    """Like `measured`, on the even clock; from the fit on the first stretch."""
    tuning_errors: tuple[float, ...]
    convergence: Floats
    """For a colony or a swarm: after each round, the RMS distance from the final fit over the output's SD."""

    def summary(self) -> dict[str, Any]:
        series = self.model.series[0]
        laguerre = series.basis if isinstance(series.basis, Laguerre) else None
        return {
            "name": self.model.name,
            "held_out_nrmse": self.model.held_out_nrmse,
            "static_nrmse": self.static_nrmse,
            "dead_time_s": self.dead_time_s,
            "order": series.order,
            "basis": "laguerre" if laguerre else "lags",
            "size": series.basis.size,
            "pole": laguerre.pole if laguerre else None,
            "scale": laguerre.scale if laguerre else "linear",
            "ridge": self.regularization.ridge,
            "drifting": self.regularization.drifting,
            "series": len(self.model.series),
            "offset": series.offset,
            "kernel": series.kernel,
            "steps": [{"input": s.input, "low": s.low, "high": s.high} | vars(s.times) for s in self.steps],
        }


@dataclass(frozen=True, eq=False)
class Identification:
    model: VolterraModel
    method: str
    outputs: tuple[OutputFit, ...]
    interval_s: float
    fitted_steps: int
    """The steps before this one were for choosing and fitting, and the rest for the error."""
    warnings: tuple[str, ...]

    @property
    def kernel(self) -> Floats:
        """The first output's: h1(0..M-1), then h2 at (0,0), (0,1), ..., (M-1,M-1), then h3 likewise."""
        return np.array(self.outputs[0].model.series[0].kernel)

    @property
    def held_out_nrmse(self) -> float:
        """RMSE / SD on the later stretch; the median, if there are several outputs."""
        return float(np.median([output.model.held_out_nrmse for output in self.outputs]))

    def summary(self) -> dict[str, Any]:
        """What `enose identify --json` prints."""
        return {
            "kernel": self.kernel.tolist(),
            "offset": self.outputs[0].model.series[0].offset,
            "held_out_nrmse": self.held_out_nrmse,
            "dead_time_s": self.outputs[0].dead_time_s,
            "direction": self.model.direction,
            "method": self.method,
            "interval_s": self.interval_s,
            "fitted_steps": self.fitted_steps,
            "held_out_steps": len(self.outputs[0].measured) - self.fitted_steps,
            "inputs": self.model.inputs,
            "outputs": [output.summary() for output in self.outputs],
            "warnings": self.warnings,
        }
