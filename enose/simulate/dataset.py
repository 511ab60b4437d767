"""A simulated data set on disk, made the way a real one is: printed by a board, decoded, and recorded."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from calibration.data.exposures import Dataset
from enose.acquire.storage.append_file import header_row, sample_rows
from enose.acquire.storage.folder import Folder
from enose.acquire.track import Track
from enose.errors import InputError
from enose.io.manifest import HEADINGS, MANIFEST_NAME, Entry
from enose.io.output import write_csv
from enose.io.profile import Profile
from enose.progress import Progress, silent
from enose.simulate.board import reference_header, reference_lines
from enose.simulate.nose import VirtualNose
from firmware_bridge.decoder import Decoder
from firmware_bridge.frames import Event, Frame


def record_dataset(
    nose: VirtualNose,
    out: str | Path,
    exposures: int = 100,
    days: int = 5,
    *,
    first_day: int = 0,
    seed: int = 0,
    progress: Progress = silent,
) -> Path:
    """Write `nose.dataset(exposures, days)` as a manifest folder, which must not hold recordings already."""
    out = Path(out)
    if any(out.glob("*.csv")):
        raise InputError(f"{out} holds recordings already, and simulated ones must not join them. Use another folder.")
    dataset, decoder = nose.dataset(exposures, days, first_day=first_day, seed=seed), Decoder()
    frames = (event for event in _decoded(decoder, reference_header(nose), dataset) if isinstance(event, Frame))
    entries = []
    with Folder(out) as folder:
        folder.log("simulated", nose=str(nose))
        for done, made in enumerate(dataset.exposures):
            progress("Recording", done, exposures)
            own = list(islice(frames, len(made.recording.time_s)))
            if not done:
                track = Track(decoder, Profile(), live=False)
                folder.describe(track.channels, alone=True)
            samples, name = track.samples(own), f"{made.label}-{done // nose.gases + 1:03}.csv"
            # Not synced one by one, as a real exposure is: these can be made again.
            with (out / name).open("xb") as file:
                file.write(header_row(samples) + sample_rows(samples, samples.time_s[0]))
            entries.append(Entry(name, made.label, None, made.onset_s, made.end_s, made.concentration_ppm, made.group))
        rows = ([getattr(entry, field) for field in HEADINGS] for entry in entries)
        write_csv(out / MANIFEST_NAME, [HEADINGS, *rows], force=False)
    return out


def _decoded(decoder: Decoder, header: bytes, dataset: Dataset) -> Iterator[Event]:
    yield from decoder.feed(header)
    sent = 0
    for recording in (exposure.recording for exposure in dataset.exposures):
        yield from decoder.feed(b"".join(reference_lines(sent, sent + recording.time_s, recording.readings)))
        sent += len(recording.time_s)
    yield from decoder.finish()
