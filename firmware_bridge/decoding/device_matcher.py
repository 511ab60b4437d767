"""Recognises other devices that send a known layout."""

import re

from msgspec.structs import replace

from firmware_bridge.formats.checksum import strip_checksum
from firmware_bridge.formats.lines import Line
from firmware_bridge.formats.registry import family_named
from firmware_bridge.formats.topics import is_on_topic, match_topic, twin_filter
from firmware_bridge.layout import Layout


def device_name(layout: Layout, topic: str | None, device_id: str | None) -> str:
    """Name a device by its topic, or what its sensors' topics share, and by the name that it sends."""
    if family_named(layout.family).spans_topics:
        topic = re.split(r"/?[+#]", layout.topic)[0]
    return "/".join(filter(None, (topic, device_id)))


class DeviceMatcher:
    """Matches lines to a layout. That may be narrowed to the device it was learnt from; only `given` binds others."""

    def __init__(self, layout: Layout, given: Layout) -> None:
        family = family_named(layout.family)
        self._layout = replace(layout, select=given.select, topic=layout.topic if family.spans_topics else given.topic)
        self._reader = family(self._layout)

    def find(self, line: Line) -> tuple[str, Layout] | None:
        """Return the name and the layout of the device that sent the line, if it is of this kind."""
        layout, reader = self._layout, self._reader
        if reader.spans_topics:
            layout = replace(layout, topic=twin_filter(layout.topic, line.topic))
            fits = match_topic(layout.topic, line.topic) in reader.indices
            return (device_name(layout, None, None), layout) if fits else None
        if not is_on_topic(line, layout) or not (body := strip_checksum(line, layout.checksum)):
            return None
        reader.reset()
        if rows := reader.read_plain(body) or reader.read(body):
            name = device_name(layout, line.topic, reader.device_id(rows[0]))
            return (name, layout) if reader.is_selected(rows[0]) else None
        begun = reader.holding and not (layout.device_key or layout.select)
        return (device_name(layout, line.topic, None), layout) if begun else None
