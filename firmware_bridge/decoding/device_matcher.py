"""Recognises other devices that send a known layout."""

import re

from msgspec.structs import replace

from firmware_bridge.formats.cells import identifier
from firmware_bridge.formats.checksum import strip_checksum
from firmware_bridge.formats.lines import Line
from firmware_bridge.formats.registry import family_named
from firmware_bridge.formats.topics import match_topic, twin_filter
from firmware_bridge.layout import Layout


def device_name(layout: Layout, topic: str | None, device_id: str | None) -> str:
    """Its topic, or what its sensors' topics share, and its own name for itself."""
    if family_named(layout.family).spans_topics:
        topic = re.split(r"/?[+#]", layout.topic)[0]
    return "/".join(filter(None, (topic, device_id)))


class DeviceMatcher:
    def __init__(self, layout: Layout, given: Layout) -> None:
        """`layout` may be narrowed to the device that it was learnt from; only what was `given` binds its twins."""
        family = family_named(layout.family)
        self._layout = replace(layout, select=given.select, topic=layout.topic if family.spans_topics else given.topic)
        self._reader = family(self._layout, lambda reason: None)

    def find(self, line: Line) -> tuple[str, Layout] | None:
        """The name and the layout of the device that sent the line, if it is of this kind."""
        layout, indices = self._layout, self._reader.indices
        if self._reader.spans_topics:
            layout = replace(layout, topic=twin_filter(layout.topic, line.topic))
            fits = match_topic(layout.topic, line.topic) in indices
            return (device_name(layout, None, None), layout) if fits else None
        if line.topic and layout.topic and match_topic(layout.topic, line.topic) is None:
            return None
        self._reader.reset()
        rows = self._reader.read(
            replace(line, text=strip_checksum(line.text, layout.checksum) or "") if layout.checksum else line
        )
        if not rows:
            begun = self._reader.holding and not (layout.device_key or layout.select)
            return (device_name(layout, line.topic, None), layout) if begun else None
        row = rows[0]
        if any(identifier(row[indices[name]]) != identifier(value) for name, value in layout.select.items()):
            return None
        device_id = identifier(row[indices[layout.device_key]]) if layout.device_key else None
        return device_name(layout, line.topic, device_id), layout
