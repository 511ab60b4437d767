import warnings
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from calibration.data.channels import Channel
from calibration.response.clustering import cluster_sensors
from calibration.response.concentration import fit_curves
from calibration.response.responses import measure_responses
from calibration.response.sensitivity import sensitivity_matrix
from enose.report import plots
from enose.report.figures import inline_svg, save_png, shorten
from enose.report.overview import overview
from tests.calibration.made_up import TRUTH, series, table

AWKWARD = ["$\\nonsense{$", "白酒\x00", "_" + "long " * 40]


@pytest.fixture
def pixels(tmp_path):
    def draw(figure):
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            save_png(figure, tmp_path / "plot.png", force=True)
        return imread(tmp_path / "plot.png")

    return draw


def test_any_name_is_drawn_as_text_without_a_warning(pixels):
    dataset = series(TRUTH[:, :3], repeats=3, ppm=[(5, 20, 100)] * 3)
    dataset = replace(
        dataset,
        channels=tuple(Channel(name=name, unit="kohm") for name in AWKWARD),
        exposures=tuple(replace(e, label=AWKWARD[int(e.label[1])]) for e in dataset.exposures),
    )
    responses = measure_responses(dataset)
    for figure in (
        plots.heat_map(sensitivity_matrix(responses)),
        plots.dendrogram(cluster_sensors(responses)),
        plots.concentration_curves(responses, fit_curves(responses)),
        overview(dataset),
    ):
        assert pixels(figure)[..., :3].std() > 0.05


def test_response_curves_end_at_the_true_response():
    (axes,) = plots.response_curves(series().with_sensors(["s2"])).axes
    assert [line[-1, 1] for line in axes.collections[0].get_segments()] == pytest.approx(-TRUTH[:, 2], abs=0.01)


def test_a_response_curve_ends_where_most_of_its_recordings_have():
    dataset = series(repeats=5).with_sensors(["s2"])
    first = [e for e in dataset.exposures if e.label == "g0"]
    rows = len(first[0].recording.time_s) * 3 // 4

    def cut(exposure):
        kept = exposure.recording
        return replace(exposure, recording=replace(kept, time_s=kept.time_s[:rows], readings=kept.readings[:rows]))

    exposures = (*map(cut, first[:3]), *first[3:], *(e for e in dataset.exposures if e.label != "g0"))
    (axes,) = plots.response_curves(replace(dataset, exposures=exposures)).axes
    short, whole = (line[-1, 0] for line in axes.collections[0].get_segments()[:2])
    assert short == pytest.approx(first[0].recording.time_s[rows - 1] - first[0].start_s, abs=0.5)
    assert whole > short + 5


def test_a_huge_array_gives_a_picture_of_bounded_size_that_names_the_chosen(pixels):
    values = np.random.default_rng(0).lognormal(size=(100, 1024))
    responses = measure_responses(table(values, [f"gas {i % 50}" for i in range(100)]))
    figure = plots.heat_map(sensitivity_matrix(responses), chosen=["s333"])
    names = [tick.get_text() for tick in figure.axes[0].get_xticklabels()]
    assert "s333" in names
    assert len(names) <= plots.MAX_NAMES
    assert max(pixels(figure).shape) < 1600
    assert len(plots.dendrogram(cluster_sensors(responses)).axes[0].collections[0].get_segments()) == 1023


def test_the_embedded_form_is_repeatable_svg_with_names_as_text():
    matrix = replace(sensitivity_matrix(measure_responses(series(TRUTH[:, :3]))), sensors=("<b>&", "白酒\x00", "$x$"))
    svg = inline_svg(plots.heat_map(matrix))
    assert svg == inline_svg(plots.heat_map(matrix))
    drawing = ElementTree.fromstring(svg)
    assert {"<b>&", "白酒", "$x$"} <= {text.strip() for text in drawing.itertext()}


def test_shortened_names_keep_their_ends():
    assert shorten("sensor_on_the_left_of_the_board_17", 12) == "sensor_…d_17"
