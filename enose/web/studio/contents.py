"""Describes the studio's folder for the page: the recordings, doubtful ones first, and the model."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path, PurePath

import msgspec

from calibration.diagnosis.finding import Finding
from enose.acquire.storage.folder import read_events
from enose.errors import InputError
from enose.io.manifest import MANIFEST_NAME, PENDING_NAME, Entry, read_manifest
from enose.model.model import Model
from enose.models import AnyModel, load_model
from enose.web.studio.advice import COVERED_FINDINGS, count_classes, lacking
from enose.web.studio.edits import Editor
from enose.web.studio.files import ARDUINO_LIBRARY, EDITS, INSPECTION, MODEL, REPORT, modified_ns

RESULTS = (MODEL, REPORT, ARDUINO_LIBRARY)
"""The files that the page may fetch."""


class _Inspection(msgspec.Struct):
    findings: list[Finding]


def revision(folder: Path) -> str:
    """Return a text that changes whenever `describe` would, whichever program changed the folder."""
    return " ".join(
        str(modified_ns(folder / name)) for name in (MANIFEST_NAME, PENDING_NAME, EDITS, INSPECTION, *RESULTS)
    )


def describe(folder: Path, editor: Editor) -> dict[str, object]:
    stamp = revision(folder)  # first, so that a change made meanwhile is fetched again
    entries, undo, problem = [], None, None
    model, model_problem = None, None
    try:
        entries = read_manifest(folder)
        undo = editor.last_edit(entries)
    except (InputError, OSError) as error:
        problem = str(error)
    try:
        model = load_model(folder / MODEL) if (folder / MODEL).exists() else None
    except (InputError, OSError) as error:
        model_problem = str(error)
    classes = count_classes(entries)
    return {
        "revision": stamp,
        "problem": problem,
        "recordings": _describe_recordings(folder, entries, model if isinstance(model, Model) else None),
        "classes": classes,
        "lacking": list(lacking(classes)),
        "findings": _findings(folder),
        "undo": undo and {"number": undo.number, "text": undo.describe()},
        "model": model and _describe_model(model),
        "model_problem": model_problem,
        "files": [name for name in RESULTS if _is_current(folder, name)],
    }


def _describe_model(model: AnyModel) -> dict[str, object]:
    """Describe a classifier in full. A model of numbers, which the commands make, can only be run here."""
    return {
        "sensors": list(dict.fromkeys(channel.owner for channel in model.channels if channel.role == "gas")),
        "classes": model.labels,
        "values": model.value_names,
        "held_out": model.held_out if isinstance(model, Model) else None,
        "warnings": model.warnings if isinstance(model, Model) else (),
    }


def _is_current(folder: Path, name: str) -> bool:
    made_ns = modified_ns(folder / name)
    return made_ns > 0 and (name != ARDUINO_LIBRARY or made_ns >= modified_ns(folder / MODEL))


def _describe_recordings(folder: Path, entries: Sequence[Entry], model: Model | None) -> list[dict[str, object]]:
    row_of, events = _row_finder(entries), read_events(folder)
    doubts = {event.file: f"when it was recorded, {event.doubts}." for event in events if event.doubts}
    suspects = {row_of(each.source): each for each in model.suspects} if model else {}
    mistakes = {row_of(each.source): each for each in model.held_out.mistakes} if model and model.held_out else {}
    recordings, ranks = [], []
    for row, entry in enumerate(entries):
        suspect, mistake = suspects.get(row), mistakes.get(row)
        # A new label is the user's answer to the suspicion.
        suspicion = suspect.reason if suspect and suspect.label == entry.label else doubts.get(entry.file)
        suspicion = None if entry.set_aside else suspicion
        fields = ("file", "label", "day", "onset_s", "end_s", "set_aside", "predicted", "ask")
        recordings.append(
            {name: getattr(entry, name) for name in fields}
            | {"row": row, "suspicion": suspicion, "mistake": mistake and (mistake.label, mistake.predicted)}
        )
        ranks.append((not suspicion, not (entry.ask and not entry.label and not entry.set_aside), -row))
    return [recordings[row] for row in sorted(range(len(entries)), key=ranks.__getitem__)]


def _row_finder(entries: Sequence[Entry]) -> Callable[[str], int | None]:
    """Return a function from an exposure's `source` to its row. The folder may have had another path in training."""
    named = {}
    for row, entry in enumerate(entries):
        file = PurePath(entry.file).as_posix()
        named[file] = row
        if entry.onset_s is not None:
            named[f"{file}@{entry.onset_s:.10g}s"] = row

    def row_of(source: str) -> int | None:
        parts = re.split(r"[/\\]", re.sub(r"\+[\d.]+s$", "", source))  # a window of a long run ends in its offset
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((named[tail] for tail in tails if tail in named), None)

    return row_of


def _findings(folder: Path) -> list[str]:
    """Return the findings of the last check, unless the manifest has changed since."""
    if modified_ns(folder / INSPECTION) > modified_ns(folder / MANIFEST_NAME):
        with suppress(msgspec.DecodeError):
            findings = msgspec.json.decode((folder / INSPECTION).read_bytes(), type=_Inspection).findings
            return [str(finding) for finding in findings if finding.kind not in COVERED_FINDINGS]
    return []
