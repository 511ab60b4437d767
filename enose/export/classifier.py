"""A classifier as a `Program`. This is the exporter's only file that knows about the SVM."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibration.data.channels import Channel
from enose.errors import InputError
from enose.export.boards import AVR_ARRAY_BYTES
from enose.export.contract import Code, Module, Program, Table
from enose.export.engine import engine_module
from enose.export.literals import Symbol
from enose.export.readings import conversions, in_single_precision, reading_channels, readings_module
from enose.model.decision import ppm
from enose.model.decision.svm import Svm
from enose.model.model import Model

MAX_FEATURES, MAX_CLASSES = 4096, 1000
TESTED_CLASSES = 4
"""Every case of the self-test runs over all the vectors, so a few say as much as many."""
_BLOCK_BYTES = 12


def classifier_program(model: Model, device: Sequence[Channel] | None) -> Program:
    recipe, score = model.recipe, model.held_out
    channels = reading_channels(recipe, device)
    origins = np.clip(model.reference.baseline or [0.0] * len(recipe.inputs), -50, 50).tolist()
    inputs = conversions(recipe.inputs, channels, origins)
    modules = [readings_module(channels, inputs, model.classes), _decision_module(model)]
    if not recipe.tabular:
        modules.append(engine_module(model, channels, inputs, origins))

    def capped(vectors: int, features: int) -> Program:
        width, blocks = len(inputs) * features, 2 * len(model.classes) + 2
        rows = Table("float", "rows", (vectors, width + len(model.classes)), ())
        runs = Table("enose_block", "enose_blocks", (blocks,), (), _BLOCK_BYTES)
        stand_in = Module(title="", sizes={"FEATURES": width, "SOURCES": features}, tables=[rows, runs])
        return replace(program, modules=(*modules, stand_in))

    program = Program(
        readings=channels,
        labels=model.classes,
        modules=(*modules, vectors_module(model.svm)),
        live=not recipe.tabular,
        clean_ohm={
            source.channel.name: math.exp(at)
            for source, at in zip(recipe.inputs, origins, strict=True)
            if not source.knee
        },
        accuracy=f"Accuracy in training: {score.accuracy:.1%} of {score.exposures:,} held-out exposures."
        if score
        else "",
        capped=capped,
    )
    return program


def _decision_module(model: Model) -> Module:
    svm, width, classes = model.svm, len(model.svm.scaler.mean), len(model.classes)
    if width > MAX_FEATURES or classes > MAX_CLASSES:
        raise InputError(
            f"the model has {width:,} features and {classes:,} classes; the limits for export are "
            f"{MAX_FEATURES:,} and {MAX_CLASSES:,}. `enose select` chooses fewer sensors."
        )
    weights = [Table("float", f"ppm_{n}", ("FEATURES",), curve.weights) for n, curve in enumerate(model.ppm) if curve]
    curves = [
        (Symbol(f"ppm_{n}"), curve.offset, curve.low_ppm, curve.high_ppm) if curve else (Symbol("NULL"), 0, 0, 0)
        for n, curve in enumerate(model.ppm)
    ]
    return Module(
        title="From features, which lie input by input, to a decision.",
        files=("enose_decide.c",),
        sizes={
            "FEATURES": width,
            "FEATURES_PER_INPUT": len(model.recipe.features),
            "SOURCES": len(svm.scaler.sources[0]),
            "PAIRS": len(svm.intercepts),
        },
        constants={
            "STRETCHED": int(not np.allclose(svm.stretch, 1, rtol=0, atol=1e-9)),
            "GAMMA": float(svm.gamma),
            "CONFIDENCE_SLOPE": float(model.confidence.slope),
            "CONFIDENCE_OFFSET": float(model.confidence.offset),
            "NOVELTY_LIMIT": float(model.recognition.limit),
            "PPM_EDGE": math.exp(ppm.EDGE),
        },
        tables=[
            Table("float", "enose_mean", ("FEATURES",), svm.scaler.mean),
            Table("uint16_t", "enose_sources", ("FEATURES", "SOURCES"), svm.scaler.sources),
            Table("float", "enose_weights", ("FEATURES", "SOURCES"), svm.scaler.weights),
            Table("float", "enose_stretch", ("FEATURES",), svm.stretch),
            Table("float", "enose_discount", ("FEATURES",), svm.discount),
            Table("float", "enose_intercepts", ("PAIRS",), svm.intercepts),
            *weights,
            Table("enose_curve", "enose_curves", ("CLASSES",), curves, struct_bytes=16),
        ],
        cases=_decision_cases(model),
        code={"avr": Code(6_300, 120), "32-bit": Code(10_900, 220)},
        stack=[(8, "FEATURES"), (4, "PAIRS"), (8, "CLASSES")],
    )


def vectors_module(svm: Svm) -> Module:
    """The vectors in runs of one class and one kind, each small enough for an AVR's arrays; see `enose_block`."""
    vectors, coefficients = np.array(svm.vectors), np.array(svm.coefficients).T
    labels, supporting = np.repeat(np.arange(len(svm.counts)), svm.counts), coefficients.any(axis=1)
    table = np.column_stack([vectors, vectors @ svm.discount, coefficients])
    tables, blocks = list[Table](), []
    for label in range(len(svm.counts)):
        for supports, width in ((True, table.shape[1]), (False, vectors.shape[1] + 1)):
            rows, most = table[(labels == label) & (supporting == supports), :width], AVR_ARRAY_BYTES // (4 * width)
            for start in range(0, len(rows), most):
                run, name = rows[start : start + most], f"rows_{len(tables)}"
                tables.append(Table("float", name, (run.size,), run.ravel()))
                blocks.append((Symbol(name), len(run), label, supports))
    tables.append(Table("enose_block", "enose_blocks", ("BLOCKS",), blocks, _BLOCK_BYTES))
    return Module(title="Support vectors and landmarks.", sizes={"BLOCKS": len(blocks)}, tables=tables)


def _decision_cases(model: Model) -> list[Table]:
    """A stored vector of each of a few classes, which is a training exposure or a mean of some; then an outlier."""
    svm, mean = model.svm, np.array(model.svm.scaler.mean)
    z = np.array([svm.vectors[row] for row in np.cumsum((0, *svm.counts[:-1]))[:TESTED_CLASSES]])
    z = np.vstack([z, z[0] + np.resize([3.0, -3.0], len(mean))])
    try:
        rows = in_single_precision(mean + np.linalg.solve(svm.scaler(mean + np.eye(len(mean))).T, z.T).T)
    except np.linalg.LinAlgError:
        raise InputError("the model's scaler is damaged: it loses a feature. Train the model again.") from None
    answers = [
        (model.classes.index(made.label), made.recognised, made.confidence, made.ppm, made.novelty, margin)
        for made, margin in zip(model.decide_all(rows), svm.score_all(svm.scaler(rows)).margins, strict=True)
    ]
    return [
        Table("float", "case_features", (len(rows), "FEATURES"), rows),
        Table("enose_decision", "case_decisions", (len(rows),), answers, struct_bytes=24),
    ]
