from functools import cache

import msgspec
import pytest

from enose.errors import InputError
from enose.model.learning.training import train
from enose.selection.from_exposures import select_sensors
from tests.model.noses import later, recordings


@cache
def selection(accuracy):
    chosen = select_sensors(recordings(), 2, window_s=10)
    return msgspec.structs.replace(chosen, held_out=msgspec.structs.replace(chosen.held_out, accuracy=accuracy))


def test_the_model_has_the_selections_sensors_window_and_estimate(tmp_path):
    selection(0.71).save(tmp_path / "selection.json")
    model = train(recordings(), selection=tmp_path / "selection.json")
    assert set(model.sensors) == set(selection(0.71).sensors) and model.recipe.window_s == pytest.approx(10)
    assert (model.held_out, model.controls) == (selection(0.71).held_out, selection(0.71).controls)


def test_on_part_of_the_data_or_with_other_settings_the_figure_is_no_rosier():
    for model in (
        train(recordings().take(range(60)), selection=selection(0.5)),
        train(recordings(), selection=selection(0.5), window_s=20),
    ):
        assert model.held_out.accuracy == 0.5
        assert any("is the selection's" in warning for warning in model.warnings)


def test_a_worse_model_does_not_hide_behind_the_selections_figure():
    model = train(recordings(), selection=selection(1.0), max_vectors=3, max_features=1)
    assert model.held_out.accuracy < 1.0


def test_a_selection_of_other_sensors_is_refused():
    with pytest.raises(InputError, match="no sensor 'MQ9'"):
        train(later(), selection=msgspec.structs.replace(selection(0.5), sensors=("MQ9",)))
