"""The C of `Upkeep` and `PatternUpkeep`: ageing, failed sensors, and the repair of a tick's pattern."""

from enose.export.contract import Module, Size, Table, code_size
from enose.export.ticks import constants_of
from enose.model.decision import ageing
from enose.model.decision.classifier import Classifier
from enose.model.live import pattern_repair, upkeep
from enose.model.live.settings import LiveSettings


def upkeep_modules(classifier: Classifier, live: LiveSettings, labels: tuple[str, ...]) -> list[Module]:
    """Return the module for ageing, and then any for failed sensors."""
    on_patterns = live.air is not None and live.evidence == "ticks"
    mending = pattern_repair.repair_for(classifier) if on_patterns else None
    finds_failures = bool(mending if on_patterns else classifier.repair)
    largest = upkeep.largest_sizes(classifier) if on_patterns else {}
    sizes = Table("float", "enose_largest_sizes", ("CLASSES",), [largest.get(label, 1.0) for label in labels])
    modules = [
        Module(
            title="Ageing and failed sensors.",
            files=("enose_upkeep.c", "enose_patterns.c") if on_patterns else ("enose_upkeep.c",),
            sizes={"VERDICTS": upkeep.VERDICTS, "EXAMINED": upkeep.REPAIRS},
            constants={"FINDS_FAILURES": int(finds_failures), "MENDS_PATTERNS": int(bool(mending))}
            | constants_of(ageing, "AGEING_"),
            tables=[sizes] * on_patterns,
            state=[(12,), (4, "VERDICTS")],
        )
    ]
    if finds_failures:
        state: list[Size] = [(4,), ("SENSORS",), (12, "EXAMINED"), ("SENSORS", "EXAMINED")]
        modules.append(Module(title="", code=code_size("failures"), state=state))
    if mending:
        count, inputs = mending.patterns.shape
        modules.append(
            Module(
                title="The patterns that stand in for a failed sensor.",
                sizes={"KNOWN_PATTERNS": count, "SENSORS": inputs},
                constants=constants_of(pattern_repair, "MEND_"),
                tables=[
                    Table("float", "enose_known_patterns", ("KNOWN_PATTERNS", "INPUTS"), mending.patterns),
                    Table("int16_t", "enose_known_classes", ("KNOWN_PATTERNS",), mending.labels),
                ],
                code=code_size("mending"),
                state=[(4, "INPUTS")],
                stack=[(8, "INPUTS")],
                slow=True,
            )
        )
    return modules
