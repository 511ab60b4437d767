import json
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.features.extraction import feature_table
from enose.errors import InputError
from enose.model.model import Model
from tests.fuzz.model_file import STORED, check, mutated, places
from tests.model.noses import later, trained

TEXT = STORED.read_text("utf-8")


def test_the_stored_model_opens_and_predicts_known_labels():
    from enose.model.inference.prediction import predict

    predictions = predict(STORED, STORED.parent / "sniffs").predictions
    assert [(p.label, p.predicted, p.recognised) for p in predictions] == [
        (gas, gas, True) for gas in ("acetone", "ammonia", "ethanol")
    ]


def test_a_saved_model_decides_exactly_as_before_one_at_a_time_or_all_at_once(tmp_path):
    trained().save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    table = feature_table(later(), model.recipe)
    assert model == trained() and model.decide_all(table) == trained().decide_all(table)
    for one, same in zip(map(model.decide, table), model.decide_all(table), strict=True):
        assert one == pytest.approx(same)
    assert model.decide_all(table[:0]) == []
    with pytest.raises(InputError, match="features, not 2"):
        model.decide(np.zeros(2))


def test_loading_and_deciding_import_nothing_heavy():
    script = (
        "import sys, numpy, enose.model.model as m; model = m.Model.load(sys.argv[1]);"
        "print(model.decide(numpy.array(model.svm.scaler.mean)).label in model.classes);"
        "print([name for name in ('numba', 'sklearn', 'scipy', 'pandas', 'matplotlib') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, STORED], text=True).split() == ["True", "[]"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (TEXT[: len(TEXT) // 2].encode(), "damaged"),
        (b"\x80\x04cos\nsystem\n.", "damaged"),
        (b"[" * 100_000, "damaged"),
        (b'{"sensors": ["S1"]}', "not an enose model"),
        (b'{"format": "enose-selection", "version": 1}', "not an enose model"),
        (b'{"format": "enose-model", "version": 99}', "newer enose"),
    ],
    ids=range(7),
)
def test_a_foreign_or_cut_file_is_named_with_the_cause(tmp_path, content, message):
    (tmp_path / "m.json").write_bytes(content)
    with pytest.raises(InputError, match=f"m.json.*{message}"):
        Model.load(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("classes", 0), "ammonia", "must differ"),
        (("classes",), ["a", "b"], "the model's classes"),
        (("svm", "gamma"), -1, "gamma"),
        (("svm", "scaler", "sources", 0, 0), 99, "not a feature"),
        (("svm", "scaler", "mean", 0), math.nan, "damaged"),
        (("svm", "vectors", 0, 0), 1e200, "vectors"),
        (("svm", "vectors", 0), [1.0], "one entry a feature"),
        (("svm", "counts", 0), 0, "counts"),
        (("svm", "coefficients", 1), [], "coefficients"),
        (("svm", "intercepts"), [0.0], "each pair"),
        (("recipe", "features"), ["level"], "recipe's features"),
        (("svm", "discount", 0), 200.0, "shorter than 1"),
        (("onset",), None, "onset thresholds"),
        (("ppm",), [], "one entry a class"),
        (("ppm", 0, "weights"), [1.0], "damaged"),
        (("ppm", 0, "low_ppm"), 1e9, "low_ppm"),
        (("reference", "scatter"), [], "reference"),
    ],
)
def test_parts_that_do_not_fit_are_refused_on_load(tmp_path, place, value, message):
    (tmp_path / "m.json").write_text(mutated(TEXT, [(place, value)]))
    with pytest.raises(InputError, match=message):
        Model.load(tmp_path / "m.json")


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3), st.lists, max_leaves=3
)


@settings(max_examples=150)
@given(st.sampled_from(places(json.loads(TEXT))), VALUES)
def test_any_edit_is_refused_or_still_gives_sound_decisions(tmp_path_factory, place, value):
    check(mutated(TEXT, [(place, value)]).encode(), tmp_path_factory.getbasetemp() / "edited-model.json")


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("ppm", 0, "weights"), [1.0], "one weight a feature"),
        (("repair", "residuals", 0), [1.0], "repair's tables"),
        (("repair", "owners", 0), 99, "repair's tables"),
        (("repair", "most"), 99, "not all"),
        (("repair", "failed"), [99], "failed"),
        (("memory", "values"), "AAAA", "memory needs"),
        (("memory", "labels", 0), 7, "the model's classes"),
        (("memory", "per_input"), 97, "among its sensors"),
    ],
)
def test_damage_to_what_format_2_added_is_refused_on_load(tmp_path, place, value, message):
    trained().save(path := tmp_path / "m.json")
    path.write_text(mutated(path.read_text("utf-8"), [(place, value)]))
    with pytest.raises(InputError, match=message):
        Model.load(path)
