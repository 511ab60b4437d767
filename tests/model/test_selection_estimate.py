from functools import cache

import msgspec
import pytest

from enose.errors import InputError
from enose.model.learning.training import train
from enose.selection.from_exposures import select_sensors
from tests.model.noses import KNOWN, NOSE, edited, later


@cache
def recordings():
    return NOSE.dataset(27, 3, gases=KNOWN)


@cache
def selected():
    return select_sensors(recordings(), 2, window_s=10)


def selection(accuracy):
    chosen = selected()
    return msgspec.structs.replace(chosen, held_out=msgspec.structs.replace(chosen.held_out, accuracy=accuracy))


def test_the_model_has_the_selections_sensors_window_and_estimate(tmp_path):
    selection(0.71).save(tmp_path / "selection.json")
    model = train(recordings(), selection=tmp_path / "selection.json")
    assert set(model.sensors) == set(selection(0.71).sensors) and model.recipe.window_s == pytest.approx(10)
    assert (model.held_out.accuracy, model.controls) == (0.71, selection(0.71).controls)


def test_other_settings_give_no_rosier_figure_than_the_selections():
    assert train(recordings(), selection=selection(0.5), window_s=20).held_out.accuracy == 0.5


def test_sensors_chosen_on_these_exposures_with_no_estimate_of_their_own_give_a_ceiling():
    chosen = selection(0.123)
    other = tuple(name for name in recordings().sensors if name not in chosen.sensors)[:2]
    for data, choice in (
        (recordings(), msgspec.structs.replace(chosen, held_out=None)),
        (recordings(), msgspec.structs.replace(chosen, sensors=other)),
        (recordings().take(range(18)), chosen),
    ):
        model = train(data, selection=choice)
        assert model.held_out.ceiling and model.held_out.accuracy != 0.123
        assert model.held_out.interval[0] <= 1 / 3 and "at most" in model.held_out.describe()
        assert model.held_out.ceiling_reason in model.warnings


def test_on_other_data_the_model_has_its_own_estimate():
    def late_change(readings):
        readings[30:] += 1

    for data in (later(30, days=3), edited(recordings(), late_change)):
        estimate = train(data, selection=selection(0.123)).held_out
        assert estimate.accuracy > 0.5 and not estimate.ceiling


def test_named_sensors_point_to_the_selection():
    assert any("--selection" in warning for warning in train(later(30, days=3), sensors=["S1", "S2"]).warnings)


def test_a_worse_model_does_not_hide_behind_the_selections_figure():
    model = train(recordings(), selection=selection(1.0), max_vectors=3, max_features=1)
    assert model.held_out.accuracy < 1.0


def test_a_selection_of_other_sensors_is_refused():
    with pytest.raises(InputError, match="no sensor 'MQ9'"):
        train(later(), selection=msgspec.structs.replace(selection(0.5), sensors=("MQ9",)))
