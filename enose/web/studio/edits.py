"""Edits of the manifest, and their undoing. Each is noted in edits.log, so that undo outlives the server."""

import threading
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import msgspec

from enose.acquire.storage.json_lines import read_json_lines
from enose.errors import InputError
from enose.io.manifest import Entry, edit_entry, read_manifest
from enose.web.forms import FieldError, Form
from enose.web.studio.files import EDITS, inside
from enose.web.studio.readings import read_readings

BY_HAND = "by hand"
"""The reason for which a recording is set aside here."""


class Edit(msgspec.Struct, frozen=True, omit_defaults=True):
    """A line of edits.log."""

    number: int
    row: int
    before: Entry
    after: Entry
    undoes: int | None = None

    def describe(self) -> str:
        before, after = self.before, self.after
        if before.set_aside != after.set_aside:
            return f"{after.file} is {'set aside' if after.set_aside else 'in use again'}."
        if before.label != after.label:
            return f"{after.file} is now {after.label or 'without a label'}."
        return f"The marks of {after.file} were moved."


def entry_at(folder: Path, row: int) -> Entry:
    entries = read_manifest(folder)
    if row >= len(entries):
        raise InputError("that recording is no longer in the manifest.")
    return entries[row]


class Editor:
    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()

    def edit(self, form: Form) -> None:
        """Apply the form to its row, if the row is still as the page has `seen` it. A repeat changes nothing."""
        with self._lock:
            row = form.integer("row")
            before = entry_at(self._folder, row)
            after, seen = self._edited(before, form), form.get("seen")
            if after == before:
                return
            if not isinstance(seen, dict) or "file" not in seen or asdict(before) | seen != asdict(before):
                raise InputError("this recording was changed elsewhere meanwhile. Look at it again, and then save.")
            self._apply(row, before, after)

    def undo(self, form: Form) -> None:
        """Reverse the edit of that number, if it is the last that stands."""
        with self._lock:
            last = self.last_edit(read_manifest(self._folder))
            if last and last.number == form.integer("number"):
                self._apply(last.row, last.after, last.before, undoes=last.number)

    def last_edit(self, entries: Sequence[Entry]) -> Edit | None:
        """Return the latest edit that has not been undone, or overtaken by a change made elsewhere."""
        edits, by_row = read_json_lines(self._folder / EDITS, Edit), dict(enumerate(entries))
        undone = {edit.undoes for edit in edits}
        standing = (edit for edit in reversed(edits) if edit.undoes is None and edit.number not in undone)
        return next((edit for edit in standing if by_row.get(edit.row) == edit.after), None)

    def _edited(self, entry: Entry, form: Form) -> Entry:
        if "set_aside" in form:
            return replace(entry, set_aside=(entry.set_aside or BY_HAND) if form["set_aside"] else None)
        onset_s, end_s = form.number("onset_s"), form.number("end_s")
        if (onset_s, end_s) != (entry.onset_s, entry.end_s):
            times_s = read_readings(self._folder, entry).time_s
            first_s, last_s = float(times_s[0]), float(times_s[-1])
            for name, mark_s in (("onset_s", onset_s), ("end_s", end_s)):
                if mark_s is not None and not first_s <= mark_s <= last_s:
                    raise FieldError(name, f"The recording runs from {first_s:.10g} to {last_s:.10g} s.")
            if (last_s if end_s is None else end_s) <= (first_s if onset_s is None else onset_s):
                raise FieldError("end_s", "The smell must end after it starts.")
        return replace(entry, label=form.text("label") or None, onset_s=onset_s, end_s=end_s)

    def _apply(self, row: int, before: Entry, after: Entry, undoes: int | None = None) -> None:
        # The log comes first: a line whose edit never happened does no harm, since it does not match the manifest.
        number = max((edit.number for edit in read_json_lines(self._folder / EDITS, Edit)), default=0) + 1
        with inside(self._folder, EDITS).open("ab") as log:
            log.write(msgspec.json.encode(Edit(number, row, before, after, undoes)) + b"\n")
        edit_entry(self._folder, row, before, after)
