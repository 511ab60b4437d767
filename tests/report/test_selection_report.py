import os
import re
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.data.exposures import Rejection
from calibration.response.responses import measure_responses
from calibration.wording import listed
from enose.errors import InputError
from enose.io.matrix import read_matrix, write_matrix
from enose.model.validation.estimate import Mistake
from enose.report.selection import data_plots, tradeoffs
from enose.report.selection.privacy import path_shortener
from enose.report.selection.projection import project
from enose.report.selection.saving import save_selection
from enose.selection.from_exposures import select_sensors
from enose.selection.from_matrix import select_from_matrix
from enose.selection.requirements import Requirements
from enose.selection.result import Chosen, Member, Selection
from enose.simulate.nose import VirtualNose
from tests.calibration.made_up import table
from tests.support import program

NASTY = "</title></style><script>document.title='run'</script><img src=//x.test onerror=\"alert(1)\"> $x$ {{7}} 咖啡"


def renamed(dataset):
    """With the awkward text in a class, in every sensor and part, in the groups' name, in a note and in a rejection."""
    return replace(
        dataset,
        channels=tuple(msgspec.structs.replace(c, name=f"{c.name} {NASTY}", part=NASTY) for c in dataset.channels),
        exposures=tuple(replace(e, label=NASTY) if e.label == "ethanol" else e for e in dataset.exposures),
        group_name=NASTY,
        notes=(NASTY,),
        rejected=(Rejection("file", NASTY, NASTY),),
    )


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    """A selection from a noisy virtual nose, and its data."""
    parts = tmp_path_factory.mktemp("parts") / "parts.csv"
    parts.write_text("sensor,price,power_mw\n" + "".join(f"S{k},{k + 0.5},{100 * (7 - k)}\n" for k in range(1, 7)))
    data = VirtualNose(sensors=6, gases=3, noise=30).dataset(45, 5)
    return select_sensors(data, max_size=3, requirements=Requirements(parts=parts)), data


@pytest.fixture(scope="module")
def browser():
    api, chromium = pytest.importorskip("playwright.sync_api"), program("chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, tmp_path):
    def open_report(selection, data=None, **options):
        return on_a_phone(browser, save_selection(selection, tmp_path, data, force=True, **options)[-1])

    return open_report


@pytest.fixture(scope="module")
def whole(browser, priced, tmp_path_factory):
    """The report of `priced` with all its plots, and with a warning."""
    selection = msgspec.structs.replace(priced[0], warnings=("A control comes close.",))
    return on_a_phone(browser, save_selection(selection, tmp_path_factory.mktemp("report"), priced[1])[-1])


def on_a_phone(browser, path):
    """Opens a report. It must fit, show its images, and ask for nothing but itself."""
    page, requests, complaints = browser.new_page(viewport={"width": 360, "height": 740}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(path.as_uri())
    assert [request for request in requests if not request.startswith("data:")] == [path.as_uri()]
    assert not complaints
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("[...document.querySelectorAll('[role=img]')].every(each => each.clientHeight > 100)")
    return page


def figures(page):
    return page.evaluate("[...document.querySelectorAll('figure')].map(figure => figure.id)")


def cells(page, rows):
    return [row.locator("th, td").all_inner_texts() for row in page.locator(rows).all()]


def test_the_answer_and_its_warnings_are_on_the_first_screen(priced, whole):
    selection, page = priced[0], whole
    page.evaluate("scrollTo(0, 0)")
    estimate, (low, high) = page.inner_text("#estimate"), selection.held_out.interval
    assert page.inner_text("h1") == f"Build with {', '.join(selection.sensors)}"
    assert estimate.startswith(f"{selection.held_out.accuracy:.1%}")
    assert "held out by day" in estimate and f"{low:.0%} to {high:.0%}" in estimate
    for part in ("mark:text('Simulated')", "h1", "#estimate", ".warning"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < 740
    assert page.locator("#parts").bounding_box()["y"] < page.locator("h2").first.bounding_box()["y"]


def test_every_figure_is_there_and_the_tables_hold_the_selection(priced, whole):
    selection, page = priced[0], whole
    assert [name for name in figures(page) if not name.startswith("robustness")] == [
        *("size", "price", "power", "entropy", "controls", "votes", "confusion"),
        *("heat-map", "dendrogram", "responses", "projection"),
    ]
    *lines, total = cells(page, "#parts tbody tr")
    numbers = [int(name[1:]) for name in selection.sensors]
    assert [(line[0], line[2], line[4]) for line in lines] == [
        (f"S{k}", f"{k}.50", f"{selection.chosen_share[f'S{k}']:.0%}") for k in numbers
    ]
    assert [float(cell.replace(",", "")) for cell in total[2:4]] == [
        sum(k + 0.5 for k in numbers),
        sum(100 * (7 - k) for k in numbers),
    ]
    confusion = [tuple(int(cell or 0) for cell in row[1:-1]) for row in cells(page, ".confusion tbody tr")]
    assert tuple(confusion) == selection.held_out.confusion
    assert ["Baseline alone", "", f"{selection.controls.baseline_only:.1%}"] in cells(page, "#controls tr")
    assert all("optimistic" in page.inner_text(part) for part in ("#size", "#price", "#power", "#candidates thead"))


def test_a_ceiling_is_worded_as_one_with_its_reason(priced, opened):
    selection = priced[0]
    page = opened(msgspec.structs.replace(selection, held_out=selection.held_out.as_ceiling("Record on more days.")))
    assert page.inner_text("#estimate").startswith(f"at most {selection.held_out.accuracy:.1%}")
    assert "Record on more days." in page.inner_text("#answer") and "held-out estimate" not in page.inner_text("body")


def test_rejection_failure_and_substitutes_are_shown(opened):
    figures_by_price = {1: (0.1, 0.3), 2: (0.9, 0.2), 3: (0.8, 0.7)}
    front = tuple(
        Member(
            sensors=tuple(f"s{k}" for k in range(price)),
            sensor_entropy=0,
            gas_entropy=0,
            accuracy=0.9,
            price=price,
            unknown_rejected=rejected,
            accuracy_if_failed=failed,
        )
        for price, (rejected, failed) in figures_by_price.items()
    )
    selection = msgspec.structs.replace(of_front(front), parts=(Chosen(sensor="s0", price=1, substitutes=("s8",)),))
    lines = [[point[:2] for point in series.points] for series in tradeoffs.robustness_by_price(selection).series]
    assert lines == [[(1, 0.1), (2, 0.9)], [(1, 0.3), (3, 0.7)], [(3, 0.8), (3, 0.7)]]
    assert [point.y for point in tradeoffs.robustness_by_size(selection).series[0].points] == [0.1, 0.9, 0.8]
    page = opened(selection)
    assert {"robustness-size", "robustness-price"} <= set(figures(page))
    assert cells(page, "#parts tbody tr")[0][-1] == "s8"
    assert cells(page, "#candidates .picked")[0][2:4] == ["80%", "70%"]


def test_users_text_stays_text(opened):
    data = renamed(VirtualNose(sensors=4, gases=3).dataset(18, 3))
    selection = select_sensors(data, max_size=3)
    page = opened(msgspec.structs.replace(selection, warnings=(NASTY,)), data, note=NASTY)
    assert page.title().startswith("Sensor selection: S")
    assert page.locator("script, [onerror], img:not([src^='data:']), mark").count() == 0
    for part in ("h1", ".note", ".warning", "#estimate", "#parts", "#votes", ".confusion", "#projection", "#rejected"):
        assert NASTY in page.inner_text(part)


def test_an_interrupted_selection_claims_no_accuracy(priced, opened):
    selection, data = priced
    page = opened(
        msgspec.structs.replace(selection, held_out=None, controls=None, by_size=(), warnings=(), chosen_share={}), data
    )
    assert "%" not in page.inner_text("#answer") and page.inner_text("#estimate").startswith("No estimate")
    assert "held-out estimate" not in page.inner_text("body")


def test_a_matrix_gives_its_front_and_a_heat_map(tmp_path, opened):
    path, names = tmp_path / "matrix.csv", [f"s{k}" for k in range(100)]
    write_matrix(path, ["a", "b", "c"], names, np.random.default_rng(0).lognormal(size=(3, 100)))
    selection = select_from_matrix(path, 9, evaluations=2000)
    assert figures(opened(selection)) == ["entropy"]
    page = opened(selection, read_matrix(path))
    assert figures(page) == ["entropy", "heat-map"]
    assert page.inner_text("#parts") == ", ".join(selection.sensors)
    assert "Of all 100 sensors" in page.inner_text("#heat-map")


def test_one_sensor_of_a_table_with_many_classes(opened):
    labels = np.arange(80) % 20
    values = np.random.default_rng(0).normal(labels[:, None] + 10.0, 0.7, (80, 4))
    data = table(values, [f"class {label}" for label in labels])
    page = opened(select_sensors(data, 1), data)
    assert "projection" not in figures(page)
    assert "Single exposures were held out" in page.inner_text("#answer")
    assert page.locator("#mistakes tbody tr").count() == 10
    assert page.locator("#confusion .scroll-hint").bounding_box()["width"] > 200
    head = page.locator(".confusion thead span").first
    assert head.evaluate("head => getComputedStyle(head).rotate") == "none"  # it would turn Chinese upside down
    page.set_viewport_size({"width": 1200, "height": 800})
    assert page.locator("#confusion .scroll-hint").bounding_box()["width"] == 0
    page.locator("#responses label", has_text="class 7").click()
    assert standing_out(page, "#responses") == {"class 7"}


def standing_out(page, figure):
    script = (
        "titles => titles.filter(t => [t.parentNode, t.parentNode.parentNode].every(opaque)).map(t => t.textContent)"
    )
    opaque = "(each => getComputedStyle(each).opacity === '1')"
    return set(page.locator(f"{figure} svg title").evaluate_all(script.replace("opaque", opaque)))


def test_the_reader_can_pick_out_a_class(priced, whole):
    page = whole
    for figure in ("#responses", "#projection"):
        assert standing_out(page, figure) == set(priced[0].held_out.classes)
        page.locator(f"{figure} label", has_text="ethanol").click()
        assert standing_out(page, figure) == {"ethanol"}


def test_nothing_is_written_if_the_report_fails(priced, tmp_path):
    with pytest.raises(InputError, match="no sensor"):
        save_selection(priced[0], tmp_path / "out", renamed(priced[1]))
    assert not (tmp_path / "out").exists()


def native(text):
    """The text with its paths as this system writes them."""
    return re.sub(r"(?<!\w)/", "C:/", text).replace("/", "\\") if os.name == "nt" else text


def test_the_results_name_files_but_not_where_they_lie(priced, tmp_path):
    selection, data = priced
    moved = [
        replace(e, recording=replace(e.recording, source=native(f"/home/ada/lab/{e.label}/1.csv")))
        for e in data.exposures
    ]
    data = replace(data, exposures=tuple(moved), notes=(native("Described by /home/ada/lab/device.toml."),))
    rejected = (
        Rejection("file", *map(native, ("/mnt/ada/more/2.csv", "it is a copy of /home/ada/lab/acetone/1.csv"))),
    )
    estimate = msgspec.structs.replace(selection.held_out, mistakes=(Mistake(moved[0].source, "a", "b"),))
    selection = msgspec.structs.replace(selection, held_out=estimate, rejected=rejected, warnings=data.notes)
    for path in save_selection(selection, tmp_path, data)[::2]:
        saved = re.sub(r"\\+", "/", re.sub(r'"data:[^"]*"', "", path.read_text("utf-8")))
        assert "ada/" not in saved
        assert all(text in saved for text in ("more/2.csv", "a copy of acetone/1.csv", "Described by device.toml"))


def test_shortened_paths_still_tell_files_apart():
    monday, friday = (native(f"/home/ada/{day}/tea/1.csv") for day in ("monday", "friday"))
    shorten = path_shortener([monday, friday, "near/1.csv"])
    assert shorten(f"{monday} ({friday})") == native("monday/tea/1.csv (friday/tea/1.csv)")
    assert shorten("near/home/1.csv, ln(R / R0)") == "near/home/1.csv, ln(R / R0)"
    assert shorten(r"by /etc/nose/device.toml or C:\Users\ada\b.toml") == "by device.toml or b.toml"
    assert path_shortener(["/1.csv"])("/1.csv") == "/1.csv"


@pytest.mark.parametrize(("signal", "least", "most"), [(0, 0.0, 0.15), (3, 0.8, 1.0)])
def test_the_projection_separates_only_what_is_separable(signal, least, most):
    """With 60 features and 120 exposures, axes fitted on the drawn points would separate pure noise."""
    rng, labels = np.random.default_rng(0), np.arange(120) % 3
    values = rng.normal(size=(120, 60)) + signal * rng.normal(size=(3, 60))[labels]
    data = table(values, [f"g{label}" for label in labels], groups=[f"day {row // 30}" for row in range(120)])
    projection = project(data, measure_responses(data), None, 0)
    clouds = [np.array([point[:2] for point in series.points]) for series in projection.chart.series]
    explained = 1 - np.mean([cloud.var(axis=0).sum() for cloud in clouds]) / np.vstack(clouds).var(axis=0).sum()
    assert least <= explained <= most
    assert (projection.method, projection.fitted, projection.shown) == ("LDA", 60, 60)


def test_two_classes_get_principal_components():
    data = table(np.random.default_rng(0).normal(size=(40, 3)), ["a", "b"] * 20)
    assert project(data, measure_responses(data), None, 0).method == "PCA"


def of_front(front):
    sensors, parts = front[-1].sensors, tuple(Chosen(sensor=name) for name in front[-1].sensors)
    return Selection(
        sensors=sensors,
        exact=True,
        front=front,
        parts=parts,
        objective="accuracy",
        algorithm="auto",
        evaluations=1,
        seed=0,
    )


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 10)), min_size=2, max_size=30))
def test_the_price_front_is_what_nothing_beats(pairs):
    pairs = [(price, tenths / 10) for price, tenths in pairs]
    front = tuple(
        Member(sensors=(f"s{k}",), sensor_entropy=0, gas_entropy=0, price=price, accuracy=accuracy)
        for k, (price, accuracy) in enumerate(pairs)
    )
    unbeaten = {p for p in pairs if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in pairs)}
    _, drawn, _ = tradeoffs.cost_chart(of_front(front), lambda member: member.price, "price").series
    assert [point[:2] for point in drawn.points] == sorted(unbeaten)
    assert front[-1] in tradeoffs.shortlist(of_front(front))


def test_a_point_names_its_sensors_in_a_tooltip(priced, whole):
    tooltips = whole.locator("#price svg title").all_text_contents()
    assert listed(priced[0].sensors) in tooltips


def test_the_heat_map_of_a_large_array_keeps_the_recommended(monkeypatch):
    drawn, heat_map = [], data_plots.plots.heat_map
    monkeypatch.setattr(data_plots.plots, "heat_map", lambda *given: drawn.append(given[0]) or heat_map(*given))
    values = np.random.default_rng(0).uniform(1, 2, (30, 300)) * np.arange(1, 301)
    selection = of_front((Member(sensors=("s0", "s1"), sensor_entropy=0, gas_entropy=0),))
    data_plots.plot_data(selection, table(values, ["a", "b", "c"] * 10))
    assert drawn[0].sensors[:2] == ("s0", "s1") and len(drawn[0].sensors) == data_plots.MAX_COLUMNS
