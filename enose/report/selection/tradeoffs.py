"""What else could have been built: accuracy against size and cost, the entropy fronts, and the best candidates."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TypeVar

from calibration.wording import counted, listed
from enose.report.figures import BLUE, GREEN, GREY, ORANGE, colours
from enose.report.selection.chart import Chart, Point, Series
from enose.selection.result import Member, Selection, SizeEstimate

MAX_SHORTLIST = 12
MAX_POINTS = 300
"""The most points of one series."""

Measure = Callable[[Member], float | None]
_ACCURACY, _PRICE = attrgetter("accuracy"), attrgetter("price")
_ROBUSTNESS = (
    ("unknown smells rejected", GREEN, attrgetter("unknown_rejected")),
    ("accuracy after the worst sensor failure", BLUE, attrgetter("accuracy_if_failed")),
)
Item = TypeVar("Item")


def size_chart(selection: Selection) -> Chart | None:
    """Chart the nested accuracy of each size, beside the figure that ranked the candidates."""
    ranked = [Point(len(m.sensors), m.accuracy, _tooltip(m)) for m in _best_of_each_size(selection) if m.accuracy]
    if len(ranked) < 2:
        return None
    series = [Series("ranking figure (optimistic)", ranked, GREY, "ring", "dashed")]
    if estimate := selection.held_out:
        size = len(selection.sensors)
        nested = [
            Point(s.size, s.accuracy, f"{counted(s.size, 'sensor')}: {s.accuracy:.1%}") for s in selection.by_size
        ]
        if estimate.all_sensors is not None:
            level = [Point(end.x, estimate.all_sensors) for end in (ranked[0], ranked[-1])]
            series.append(Series(f"all {len(selection.chosen_share):,} sensors", level, GREEN, None, "solid"))
        series += [
            Series("", [Point(size, end) for end in estimate.interval], ORANGE, None, "solid"),
            Series(
                "upper bound for each size" if estimate.ceiling else "held-out estimate for each size",
                nested,
                BLUE,
                "dot",
                "solid",
            ),
            Series(
                "recommended, with 95% interval",
                [Point(size, estimate.accuracy, estimate.describe())],
                ORANGE,
                "large-ring",
            ),
        ]
    return Chart("sensors", "accuracy", series, integer_x=True, percent_y=True)


def cost_chart(selection: Selection, cost: Measure, title: str) -> Chart | None:
    """Chart the ranking figure against price or power, and the Pareto front of the two."""
    if len(everything := _points(selection.front, cost)) < 2:
        return None
    series = [
        Series("other candidates", _subsample(everything, MAX_POINTS), GREY, "small-dot"),
        Series("Pareto front", _points(_pareto_front(selection, cost), cost), BLUE, "dot", "solid"),
        Series("recommended", _points(_recommended(selection), cost), ORANGE, "large-ring"),
    ]
    return Chart(title, "ranking figure (optimistic)", series, percent_y=True)


def robustness_by_size(selection: Selection) -> Chart | None:
    """Chart what each size gives up in use: by its nested estimate, or else by its best candidate."""
    sized: list[tuple[int, SizeEstimate | Member]] = [(each.size, each) for each in selection.by_size]
    sized = sized or [(len(member.sensors), member) for member in _best_of_each_size(selection)]
    series, chosen = [], []
    for name, colour, measure in _ROBUSTNESS:
        points = [
            Point(size, y, f"{counted(size, 'sensor')}: {y:.1%}")
            for size, each in sized
            if (y := measure(each)) is not None
        ]
        series.append(Series(name, points, colour, "dot", "solid"))
        chosen += [point for point in points if point.x == len(selection.sensors)]
    return _robustness_chart("sensors", series, Series("recommended size", chosen, ORANGE, "large-ring"))


def robustness_by_price(selection: Selection) -> Chart | None:
    """Chart the best of each measure that a price buys."""
    series, chosen = [], []
    for name, colour, measure in _ROBUSTNESS:
        series.append(
            Series(name, _points(_pareto_front(selection, _PRICE, measure), _PRICE, measure), colour, "dot", "solid")
        )
        chosen += _points(_recommended(selection), _PRICE, measure)
    return _robustness_chart("price of the sensors", series, Series("recommended", chosen, ORANGE, "large-ring"))


def _robustness_chart(x_label: str, series: list[Series], chosen: Series) -> Chart | None:
    if not any(each.points for each in series):
        return None
    whole = all(point.x == round(point.x) for each in series for point in each.points)
    return Chart(x_label, "share of exposures", [*series, chosen], integer_x=whole, percent_y=True)


def entropy_chart(selection: Selection) -> Chart | None:
    """Chart the entropy front of each size. One sensor has no entropy over sensors, so that size has none."""

    def points(members: Sequence[Member]) -> list[Point]:
        return [Point(m.sensor_entropy, m.gas_entropy, _tooltip(m)) for m in members if len(m.sensors) > 1]

    fronts: dict[int, list[Member]] = {}
    for member in sorted(selection.front, key=lambda m: (len(m.sensors), m.sensor_entropy)):
        if member.on_entropy_front and len(member.sensors) > 1:
            fronts.setdefault(len(member.sensors), []).append(member)
    if not fronts:
        return None
    accurate = points([m for m in selection.front if not m.on_entropy_front])
    series = [
        Series("found by accuracy", _subsample(accurate, MAX_POINTS), GREY, "ring"),
        *(
            Series(f"{size} sensors", points(_subsample(members, MAX_POINTS)), colour, "small-dot", "solid")
            for (size, members), colour in zip(fronts.items(), colours(len(fronts)), strict=True)
        ),
        Series("recommended", points(_recommended(selection)), ORANGE, "large-ring"),
    ]
    return Chart("sensor entropy", "gas entropy", series)


def shortlist(selection: Selection) -> list[Member]:
    """Choose the rows of the table: the recommendation, the best of each size, the best value, the next in rank."""
    if selection.front[0].accuracy is None:
        others = _subsample(selection.front, MAX_SHORTLIST - 1)
        return sorted({*_recommended(selection), *others}, key=lambda m: (m.sensor_entropy, m.sensors))
    wanted = [
        *_recommended(selection),
        *_best_of_each_size(selection),
        *reversed(_pareto_front(selection, _PRICE)),
        *selection.front,
    ]
    return sorted(list(dict.fromkeys(wanted))[:MAX_SHORTLIST], key=lambda m: (len(m.sensors), -(m.accuracy or 0)))


def _recommended(selection: Selection) -> list[Member]:
    return [member for member in selection.front if member.sensors == selection.sensors]


def _best_of_each_size(selection: Selection) -> list[Member]:
    best = {len(m.sensors): m for m in sorted(selection.front, key=lambda m: m.accuracy or 0)}
    return [best[size] for size in sorted(best)]


def _pareto_front(selection: Selection, cost: Measure, merit: Measure = _ACCURACY) -> list[Member]:
    """Return, cheapest first, each member that has more merit than all that cost no more."""
    known = [member for member in selection.front if cost(member) is not None and merit(member) is not None]
    kept: list[Member] = []
    for member in sorted(known, key=lambda m: (cost(m), -(merit(m) or 0))):
        if not kept or (merit(member) or 0) > (merit(kept[-1]) or 0):
            kept.append(member)
    return kept


def _points(members: Sequence[Member], cost: Measure, merit: Measure = _ACCURACY) -> list[Point]:
    return [Point(x, y, _tooltip(m)) for m in members if (x := cost(m)) is not None and (y := merit(m)) is not None]


def _subsample(items: Sequence[Item], most: int) -> list[Item]:
    """Take at most `most` items, evenly spaced from the first to the last."""
    return list(items) if len(items) <= most else [items[k * (len(items) - 1) // (most - 1)] for k in range(most)]


def _tooltip(member: Member) -> str:
    return listed(member.sensors, 12)
