"""Renders the report: one HTML file that needs no network and no script."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from calibration.data.exposures import Dataset, Rejection
from calibration.diagnosis.reasons import said_of
from calibration.wording import counted, listed, plural
from enose.io.matrix import Matrix
from enose.model.validation.estimate import HeldOut
from enose.regression.result import TargetSelection
from enose.report.selection import tradeoffs
from enose.report.selection.data_plots import plot_data
from enose.report.selection.privacy import shortener_for, without_folders
from enose.selection.result import Selection

_SIMULATED_PART = re.compile(r"SIM-\d+")


class Mistake(NamedTuple):
    true: str
    predicted: str
    exposures: int
    share: float
    """Of the true class."""


def render_report(
    selection: Selection | TargetSelection, data: Dataset | Matrix | None = None, note: str | None = None
) -> str:
    """Return the report as HTML. Without `data`, which the selection was made from, it has no response plots."""
    local = shortener_for(selection, data)
    selection = without_folders(selection, local)
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        counted=counted,
        listed=listed,
        plural=plural,
        percent="{:.1%}".format,
        whole_percent="{:.0%}".format,
        amount=_amount,
        local=local,
    )
    templates.globals.update(
        selection=selection,
        estimate=selection.held_out,
        note=note,
        simulated=any(_SIMULATED_PART.fullmatch(part.part or "") for part in selection.parts),
        price=_total([part.price for part in selection.parts]),
        power_mw=_total([part.power_mw for part in selection.parts]),
        rejected=_by_reason(selection.rejected),
        version=version("enose"),
    )
    if isinstance(selection, TargetSelection):
        return templates.get_template("targets.html").render(data_plots=None)
    return templates.get_template("report.html").render(
        data_plots=None if data is None else plot_data(selection, data),
        size_chart=tradeoffs.size_chart(selection),
        price_chart=tradeoffs.cost_chart(selection, lambda member: member.price, "price of the sensors"),
        power_chart=tradeoffs.cost_chart(selection, lambda member: member.power_mw, "heater power, mW"),
        robustness_by_size=tradeoffs.robustness_by_size(selection),
        robustness_by_price=tradeoffs.robustness_by_price(selection),
        entropy_chart=tradeoffs.entropy_chart(selection),
        shortlist=tradeoffs.shortlist(selection),
        votes=_votes(selection),
        mistakes=_mistakes(selection.held_out) if selection.held_out else [],
    )


def _total(amounts: Sequence[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if len(known) == len(amounts) else None


def _amount(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"{value:.2g}" if 0 < value < 0.1 else f"{value:,.2f}".removesuffix(".00")


def _votes(selection: Selection) -> list[tuple[str, float]]:
    """List the recommended sensors and all that some fold chose, the most often chosen first."""
    votes = [(name, share) for name, share in selection.chosen_share.items() if share or name in selection.sensors]
    return sorted(votes, key=lambda vote: (-vote[1], vote[0] not in selection.sensors))


def _mistakes(estimate: HeldOut) -> list[Mistake]:
    mistakes = [
        Mistake(true, predicted, count, count / sum(row))
        for true, row in zip(estimate.classes, estimate.confusion, strict=True)
        for predicted, count in zip(estimate.classes, row, strict=True)
        if count and predicted != true
    ]
    return sorted(mistakes, key=lambda mistake: -mistake.exposures)


def _by_reason(rejected: Sequence[Rejection]) -> list[tuple[str, str, list[str]]]:
    """Group rejections as (kind, reason, names). Channels come first, since a lost sensor bears most on the choice."""
    names: dict[tuple[str, str], list[str]] = {}
    for rejection in sorted(rejected, key=lambda rejection: rejection.kind != "channel"):
        names.setdefault((rejection.kind, rejection.reason), []).append(rejection.name)
    return [(kind, said_of(reason, len(each)), each) for (kind, reason), each in names.items()]
