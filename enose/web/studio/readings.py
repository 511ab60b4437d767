"""The readings of one recording. They are read by replay, which needs none of the heavy libraries."""

from pathlib import Path

import numpy as np

from enose.acquire.events import Samples, concatenate
from enose.acquire.feed import open_feed
from enose.errors import InputError
from enose.io.manifest import Entry
from enose.web.studio.files import inside

MAX_PLOTTED_POINTS = 1500
GAP_INTERVALS = 5
"""A step of this many usual intervals is drawn as a break."""


def read_readings(folder: Path, entry: Entry) -> Samples:
    path = inside(folder, entry.file)
    if not path.is_file():
        raise InputError(f"{entry.file} is listed in the manifest, but is not in the folder.")
    with open_feed(path) as feed:
        parts = [event for event in feed if isinstance(event, Samples)]
        if not parts:
            raise InputError(feed.explain())
    return concatenate([part for part in parts if part.device == parts[0].device])


def plot_points(samples: Samples, entry: Entry) -> dict[str, object]:
    """Thin the readings for a plot. Of a long file, only the exposure and its surroundings are kept."""
    if len(samples.time_s) > MAX_PLOTTED_POINTS and entry.onset_s is not None and entry.end_s is not None:
        margin_s = 3 * (entry.end_s - entry.onset_s)
        start, stop = samples.time_s.searchsorted([entry.onset_s - margin_s, entry.end_s + margin_s])
        samples = samples[start:stop] if stop > start else samples
    samples = samples[:: len(samples.time_s) // MAX_PLOTTED_POINTS + 1]
    times, rows = samples.time_s.tolist(), samples.readings.tolist()
    steps_s = np.diff(samples.time_s)
    for before in np.flatnonzero(steps_s > GAP_INTERVALS * np.median(steps_s))[::-1] if len(steps_s) else ():
        times.insert(before + 1, times[before])
        rows.insert(before + 1, None)
    channels = [{"name": channel.name, "role": channel.role, "unit": channel.unit} for channel in samples.channels]
    return {"times": times, "rows": rows, "channels": channels}
