"""The C of a `Classifier`. This is the exporter's only file that knows about the SVM."""

import math

import numpy as np

from enose.errors import InputError
from enose.export.contract import Module, Table, code_size
from enose.export.kernel import blocks_module, cases_near
from enose.export.literals import Symbol
from enose.io.limits import MAX_CLASSES
from enose.model.decision import ppm
from enose.model.decision.classifier import Classifier
from enose.model.decision.repair import Repair, score_repaired
from enose.model.decision.svm import Svm

TESTED_CLASSES = 3
"""Every case of the self-test runs over all the vectors, so a few say as much as many."""
_NO_CURVE = Symbol("NULL"), 0, 0, 0, 0


def decision_modules(classifier: Classifier, labels: tuple[str, ...]) -> list[Module]:
    """Return all modules but the scaler, the repair and the vectors. A class outside `labels` becomes no label."""
    svm, confidence = classifier.svm, classifier.confidence
    if len(classifier.classes) > MAX_CLASSES:
        raise InputError(f"the model has {len(classifier.classes):,} classes; the limit for export is {MAX_CLASSES:,}.")
    numbers = {name: labels.index(name) if name in labels else -1 for name in classifier.classes}
    stretched = not svm.softening and not np.allclose(svm.stretch, 1, rtol=0, atol=1e-9)
    core = Module(
        title="The SVM, with its confidence and novelty.",
        files=("enose_decide.c",),
        sizes={"SVM_CLASSES": len(numbers), "PAIRS": len(svm.intercepts)},
        constants={
            "TEST_SCALE": 1.0,
            "GAMMA": float(svm.gamma),
            "STRETCHED": int(stretched),
            "SOFTENED": int(bool(svm.softening)),
            "SOFTENING": float(svm.softening or 0),
            "NOVELTY_LIMIT": float(classifier.recognition.limit),
            "GIVES_PPM": int(any(classifier.ppm)),
            "REPAIRS": classifier.repair.most if classifier.repair else 0,
            **{f"CONFIDENCE_{name.upper()}": float(getattr(confidence, name)) for name in confidence.__struct_fields__},
        },
        tables=[
            *([Table("float", "enose_stretch", ("FEATURES",), svm.stretch)] if stretched else []),
            Table("float", "enose_discount", ("FEATURES",), svm.discount),
            Table("float", "enose_intercepts", ("PAIRS",), svm.intercepts),
            Table("int16_t", "enose_labels", ("SVM_CLASSES",), list(numbers.values())),
        ],
        cases=_cases(classifier, numbers),
        code=code_size("classifier"),
        stack=[(4, "PAIRS"), (8, "SVM_CLASSES")],
    )
    return [core, _ppm_module(classifier.ppm)] if any(classifier.ppm) else [core]


def vectors_module(svm: Svm) -> Module:
    """Return the support vectors and landmarks, each with the term that novelty needs."""
    vectors = np.array(svm.vectors)
    terms = ((vectors**2).sum(axis=1) + svm.softening) ** -0.5 if svm.softening else vectors @ svm.discount
    return blocks_module(vectors, np.array(svm.coefficients).T, svm.labels, terms)


def _ppm_module(curves: tuple[ppm.PpmCurve | None, ...]) -> Module:
    weights = [Table("float", f"ppm_{n}", ("FEATURES",), curve.weights) for n, curve in enumerate(curves) if curve]
    rows = [
        (Symbol(f"ppm_{n}"), curve.offset, curve.low_ppm, curve.high_ppm, curve.max_novelty) if curve else _NO_CURVE
        for n, curve in enumerate(curves)
    ]
    return Module(
        title="Concentration.",
        constants={"PPM_EDGE": math.exp(ppm.EDGE)},
        tables=[*weights, Table("enose_curve", "enose_curves", ("SVM_CLASSES",), rows, struct_bytes=20)],
        code=code_size("ppm"),
    )


def repair_module(repair: Repair) -> Module:
    owners, most = np.array(repair.owners), max(map(len, repair.metrics))
    sources, metric = np.zeros((len(owners), most), int), np.zeros((len(owners), most))
    for sensor, block in enumerate(repair.metrics):
        own = np.flatnonzero(owners == sensor)
        sources[own, : len(own)], metric[own, : len(own)] = own, block
    return Module(
        title="The repair of a sensor that disagrees with the others.",
        files=("enose_repair.c",),
        sizes={"SENSORS": len(repair.metrics), "METRIC_SOURCES": most},
        tables=[
            Table("float", "enose_repair_mean", ("FEATURES",), repair.mean),
            Table("float", "enose_residuals", ("FEATURES", "FEATURES"), np.array(repair.residuals).T),
            Table("int16_t", "enose_metric_sources", ("FEATURES", "METRIC_SOURCES"), sources),
            Table("float", "enose_metric", ("FEATURES", "METRIC_SOURCES"), metric),
            Table("int16_t", "enose_owners", ("FEATURES",), owners),
        ],
        code=code_size("repair"),
        stack=[(8, "FEATURES"), (5, "SENSORS"), (24,)],
    )


def _cases(classifier: Classifier, numbers: dict[str, int]) -> list[Table]:
    """Return the self-test's cases: a stored vector of each of a few classes, and then an outlier."""
    svm = classifier.svm
    firsts = np.cumsum((0, *svm.counts[:-1]))[:TESTED_CLASSES]
    rows = cases_near(svm.scaler, np.array([svm.vectors[row] for row in firsts]))
    margins = score_repaired(svm, classifier.repair, rows)[1].margins
    answers = [
        (float(numbers[made.label]), made.confidence, made.ppm, made.novelty, margin)
        for made, margin in zip(classifier.decide_all(rows), margins, strict=True)
    ]
    return [
        Table("float", "case_features", (len(rows), "FEATURES"), rows),
        Table("float", "case_answers", (len(rows), 5), answers),
    ]
