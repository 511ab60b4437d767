"""A `Model` as a `Program`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from calibration.data.channels import Channel
from enose.export.contract import Program
from enose.export.engine import engine_modules, made_up_smell
from enose.export.kernel import IN_16_BITS, blocks_stand_in, in_16_bits, scaler_module
from enose.export.readings import clean_ohm, conversions, reading_channels, readings_module
from enose.export.svm import decision_modules, repair_module, vectors_module
from enose.export.ticks import readings_for, stream_module, tick_modules
from enose.export.upkeep import upkeep_modules
from enose.model.decision.classifier import Classifier
from enose.model.decision.scaling import Scaler
from enose.model.live.engine import LiveClassifier
from enose.model.model import Model

_NO_REPAIR = "a sensor that disagrees with the others is no longer repaired"


def classifier_program(model: Model, device: Sequence[Channel] | None) -> Program:
    """Describe the model as C. For time series that is the live classifier, which may not be that of `predict`."""
    recipe, channels = model.recipe, reading_channels(model.recipe.inputs, model.channels, device)
    classifier: Classifier = model
    if recipe.tabular:
        inputs, streaming, repairing = conversions(recipe.inputs, channels, None), [], []
    else:
        thresholds, live, classifier = model.live_parts
        inputs = conversions(recipe.inputs, channels, live.air.clean if live.air else model.reference.baseline)
        ageing, *repairing = upkeep_modules(classifier, live, model.classes)
        smell = made_up_smell(recipe, live)
        streaming = [
            *tick_modules(recipe, thresholds, live, model.trained_on.interval_s, channels),
            *engine_modules(recipe, live, model.classes),
            stream_module(lambda: LiveClassifier(model, channels), readings_for(inputs, recipe.compensation), *smell),
            ageing,
        ]
    svm, repair = classifier.svm, classifier.repair
    modules = [
        readings_module(channels, inputs, model.classes),
        *streaming,
        *decision_modules(classifier, model.classes),
    ]
    repairing += [repair_module(repair)] if repair else []

    def capped(vectors: int, features: int) -> Program:
        """Return the stand-in for a capped model, which has no repair.

        Capped training does not whiten, and gives a tick the same features whatever the cap. Recalibration keeps both
        the features and the kind of scaler.
        """
        width = len(inputs) * features if classifier is model and not model.recalibrated else classifier.width
        sources = width // len(inputs) * max(Counter(source.channel.owner for source in recipe.inputs).values())
        scaler = Scaler((0.0,) * width, ((0,) * sources,) * width, ((0.0,) * sources,) * width)
        rows = blocks_stand_in(vectors, width + len(svm.counts) + 1, 2 * len(svm.counts) + 2)
        return replace(program, modules=(*modules, scaler_module(svm.scaler if model.recalibrated else scaler), rows))

    score = model.held_out_live or model.held_out
    program = Program(
        readings=channels,
        labels=model.classes,
        modules=(*modules, scaler_module(svm.scaler), *repairing, vectors_module(svm)),
        live=not recipe.tabular,
        clean_ohm=clean_ohm(recipe.inputs, inputs),
        contents=svm.describe(),
        accuracy=f"Accuracy: {score.describe()}." if score else "",
        savings={
            IN_16_BITS: lambda: _compact(model, True),
            f"{IN_16_BITS}, and {_NO_REPAIR}": lambda: _compact(model, False),
        },
        capped=capped,
        features_per_input=len(recipe.features),
    )
    return program


def _compact(model: Model, repairs: bool) -> Model:
    """Return the model with the vectors of the classifier that is exported rounded to 16 bits."""
    live = model.live
    whole = live.classifier if live and live.classifier else model
    svm = structs.replace(
        whole.svm, vectors=in_16_bits(whole.svm.vectors), coefficients=in_16_bits(whole.svm.coefficients)
    )
    changes = {"svm": svm} if repairs else {"svm": svm, "repair": None, "memory": None}
    if live and live.classifier:
        return structs.replace(model, live=structs.replace(live, classifier=structs.replace(whole, **changes)))
    return structs.replace(model, **changes)
