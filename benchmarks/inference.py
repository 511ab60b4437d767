"""One decision against onnxruntime and scikit-learn.

The peers give a label alone. Ours also gives confidence and `recognised`. The repair of a failed sensor, which
the peers lack and which can change a label, is timed in a row of its own.
"""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, duration, isolated, median_seconds

C = 10.0
CASES = {  # classes, features, exposures, and how far apart the classes lie
    "large": (6, 32, 1250, 0.58),
    "small": (3, 12, 72, 0.9),
    "many": (50, 36, 250, 1.0),
}


def simulated_features(case: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Simulated features to train on, their labels, and features to decide."""
    classes, width, count, spread = CASES[case]
    rng = np.random.default_rng(0)
    labels = np.arange(count + 200) % classes
    x = 50 + spread * rng.normal(size=(classes, width))[labels] + rng.normal(size=(len(labels), width))
    return x[:count], labels[:count], x[count:]


def save_model(case: str, path: Path, repairs: bool = False) -> int:
    """Save a whole model with the SVM that the peers get, and return its number of support vectors."""
    import msgspec

    from calibration.data.channels import Channel
    from calibration.data.exposures import Dataset, Exposure, Recording
    from enose.model.decision.fitting import fit_svm
    from enose.model.decision.repair import Repair
    from enose.model.decision.scaling import Scaler
    from enose.model.learning.training import train

    x, labels, _ = simulated_features(case)
    channels = tuple(Channel(name=f"x{i}") for i in range(x.shape[1]))
    rows = range(3 * CASES[case][0])
    exposures = tuple(Exposure(Recording(str(i), np.zeros(1), x[i : i + 1]), f"{labels[i]:02}") for i in rows)
    scaler = Scaler.fit(x)
    svm = fit_svm(
        scaler(x), labels, np.ones(len(x)), scaler=scaler, stretch=np.ones(x.shape[1]), c=C, gamma=1 / x.shape[1]
    )
    repair = Repair.fit(x[None], labels, np.arange(x.shape[1])) if repairs else None
    msgspec.structs.replace(train(Dataset(channels, exposures, tabular=True)), svm=svm, repair=repair).save(path)
    return svm.support_count


def _each(
    decide: Callable[[np.ndarray], object], samples: list[np.ndarray], repeats: int
) -> tuple[float, list[object]]:
    seconds = median_seconds(lambda: [decide(sample) for sample in samples], repeats)
    return seconds / len(samples), [decide(sample) for sample in samples]


def _ours(case: str, path: Path) -> tuple[float, list[int]]:
    from enose.model.model import Model

    seconds, decisions = _each(Model.load(path).decide, list(simulated_features(case)[2]), 41)
    return seconds, [int(decision.label) for decision in decisions]


def fitted_pipeline(case: str):
    import warnings

    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    warnings.simplefilter("ignore")
    x, labels, _ = simulated_features(case)
    return make_pipeline(StandardScaler(), SVC(C=C, gamma=1 / x.shape[1])).fit(x, labels)


def _scikit_learn(case: str) -> tuple[float, list[int]]:
    import sklearn

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    seconds, labels = _each(fitted_pipeline(case).predict, list(simulated_features(case)[2][:, None]), 5)
    return seconds, [int(label[0]) for label in labels]


def _onnxruntime(case: str, lean: bool) -> float:
    import onnxruntime
    from skl2onnx import to_onnx

    samples = simulated_features(case)[2].astype(np.float32)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    pipeline = fitted_pipeline(case)
    if lean:  # by default, most of the graph turns the SVM's scores into one a class
        pipeline.set_params(svc__decision_function_shape="ovo")
    graph = to_onnx(pipeline, samples[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options, providers=["CPUExecutionProvider"])
    label = [session.get_outputs()[0].name]
    return _each(lambda sample: session.run(label, {"X": sample}), list(samples[:, None]), 41)[0]


def _decision_rows(case: str, folder: Path) -> Iterator[Row]:
    path, (classes, width, *_) = folder / f"{case}.json", CASES[case]
    what = f"{save_model(case, path)} support vectors, {width} features, {classes} classes"
    (ours, labels), (theirs, their_labels) = isolated(_ours, case, path)[0], isolated(_scikit_learn, case)[0]
    factor = 2 if case == "many" else 10
    yield Row(
        what,
        duration(ours),
        f"scikit-learn {duration(theirs)} ({theirs / ours:.1f}x)",
        f"{factor}x, same labels",
        theirs >= factor * ours and labels == their_labels,
    )
    for lean, export in [(False, "default export"), (True, "graph cut to the SVM alone")][case != "large" :]:
        theirs = isolated(_onnxruntime, case, lean)[0]
        target = ("2x", theirs >= 2 * ours) if case == "large" else ("", None)
        yield Row(
            "The same", duration(ours), f"onnxruntime, {export}: {duration(theirs)} ({theirs / ours:.1f}x)", *target
        )
    if case == "large":
        save_model(case, path := folder / "repairing.json", repairs=True)
        yield Row("The same, with each sensor checked against the rest", duration(isolated(_ours, case, path)[0][0]))


def run(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for case in ("large", "small") if quick else CASES:
            yield from _decision_rows(case, Path(folder))
