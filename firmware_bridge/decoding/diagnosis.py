"""Why a device gives no frames, and the cure."""

from collections import Counter

from firmware_bridge.layout import Layout
from firmware_bridge.limits import MAX_JSON_DEPTH, MAX_LINE_BYTES


def explain_silence(skipped: Counter[str], sample: str, given: Layout, others: set[str]) -> str:
    """Judge by the counts of skipped lines, the latest of them, the profile's layout and the other devices heard."""
    depth = sum(map(sample.count, "{[")) - sum(map(sample.count, "}]"))
    if not skipped.total():
        return "nothing arrived. The device may be warming up, or waiting for a start command."
    if skipped["too long"]:
        return f"a line is longer than the limit of {MAX_LINE_BYTES} bytes. End each frame with a newline."
    if skipped["too deep"] or depth > MAX_JSON_DEPTH:
        return f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels."
    if skipped["noise"] > skipped["text"]:
        return "what arrives is not text. The baud rate is probably wrong, or the device sends binary data."
    if skipped["cut"] == skipped.total():
        return "bytes arrived, but no whole line. Check the baud rate, and end each frame with a newline."
    if skipped["other topic"] == skipped.total():
        return f"messages arrived, but none on the layout's topic {given.topic!r}."
    if others or given.select:
        return f"no message fits the layout's topic and select. Heard: {', '.join(sorted(others)) or sample}"
    if given != Layout():
        return f"lines such as {sample!r} do not fit the profile's [layout]. Correct it, or delete it to learn anew."
    return (
        f"no steady layout of readings was found in lines such as {sample!r}. If the device is warming up, wait "
        "longer; if these are its readings, give a pattern in the profile's [layout]."
    )
