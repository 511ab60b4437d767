"""Fuzzes the model loaders: a file is refused with InputError, or it gives sound decisions, and runs on a stream.

python -m tests.fuzz.model_file -max_total_time=120
"""

import json
import sys
import tempfile
import warnings
from contextlib import suppress
from functools import reduce
from importlib import import_module
from operator import getitem
from pathlib import Path

STORED = Path(__file__).parents[1] / "stored" / "model.json"
KINDS = [STORED, *map(STORED.with_name, ("model-2.json", "regressor-1.json", "volterra-1.json", "volterra-1b.json"))]


def places(node, place=()):
    """The path of each value in a JSON document; of a long list, only the first few."""
    keys = node if isinstance(node, dict) else range(min(len(node), 2)) if isinstance(node, list) else ()
    return [found for key in keys for found in [(*place, key), *places(node[key], (*place, key))]]


def mutated(text, edits):
    document = json.loads(text)
    for place, value in edits:
        with suppress(LookupError, TypeError):  # an earlier edit took the place away
            reduce(getitem, place[:-1], document)[place[-1]] = value
    return json.dumps(document)


def check(content, path):
    import numpy as np

    from enose.errors import InputError
    from enose.model.model import Model
    from enose.models import load_model

    path.write_bytes(content)
    with suppress(InputError), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        model = load_model(path)
        if isinstance(model, Model):
            check_decisions(model)
        readings = np.linspace(500, 900, 50)[:, None].repeat(len(model.channels), axis=1)
        model.start(model.channels).add(np.arange(50.0), readings)


def check_decisions(model):
    import numpy as np

    from calibration.features.extraction import Window
    from enose.errors import InputError

    recipe, table = model.recipe, np.outer([-1.0, 0.0, 2.0], np.ones(model.width)) + model.svm.scaler.mean
    decisions = [*model.decide_all(table), *map(model.decide, table)]
    if model.held_out:
        model.held_out.describe()
    if not recipe.tabular:
        readings = np.linspace(500, 900, 50)[:, None].repeat(len(model.channels), axis=1)
        levels = recipe.levels(model.channels)(readings)
        window = Window(recipe, 0.0, levels[0])
        for sample in zip(np.linspace(0, recipe.window_s, 50), levels, strict=True):
            window.add(*sample)
        with suppress(InputError):
            decisions.append(model.decide(window.features()))
    for label, confidence, recognised, ppm, novelty in decisions:
        curve = model.ppm[model.classes.index(label)]
        assert 0 < confidence <= 1 and recognised == (novelty <= 1)
        assert ppm is None or (recognised and curve.low_ppm <= ppm <= curve.high_ppm)


def main():
    import atheris

    with atheris.instrument_imports(include=["enose", "calibration"]):
        for module in ("model.model", "regression.model", "identification.model", "models"):
            import_module(f"enose.{module}")

    files = [(text, places(json.loads(text))) for text in map(Path.read_text, KINDS)]

    def value(draw, depth=0):
        makers = [
            draw.ConsumeFloat,
            draw.ConsumeBool,
            lambda: None,
            lambda: draw.ConsumeIntInRange(-2, 50),
            lambda: draw.ConsumeInt(9),
            lambda: 10.0 ** draw.ConsumeIntInRange(-40, 40),
            lambda: draw.ConsumeUnicode(4),
            lambda: [value(draw, depth + 1) for _ in range(draw.ConsumeIntInRange(0, 3 - depth))],
        ]
        return draw.PickValueInList(makers)()

    def one_input(data):
        draw = atheris.FuzzedDataProvider(data)
        text, everywhere = draw.PickValueInList(files)
        edits = [(draw.PickValueInList(everywhere), value(draw)) for _ in range(draw.ConsumeIntInRange(0, 4))]
        content = mutated(text, edits).encode()
        if draw.ConsumeIntInRange(0, 4) == 4:
            cut = draw.ConsumeIntInRange(0, len(content))
            content = content[:cut] + draw.ConsumeBytes(8) + content[cut + draw.ConsumeIntInRange(0, 8) :]
        check(content, Path(folder) / "model.json")

    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, one_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
