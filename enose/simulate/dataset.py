"""`record_dataset`: write a simulated data set in the form that `enose record` gives."""

from pathlib import Path

from enose.acquire.events import Samples
from enose.acquire.storage.csv_rows import header_row, sample_rows
from enose.acquire.storage.folder import RecordingFolder
from enose.errors import InputError
from enose.io.manifest import Entry, write_manifest
from enose.progress import Progress, silent
from enose.simulate.nose import VirtualNose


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
    """Write simulated exposures as a folder of CSV files with a manifest, and return its path.

    Args:
        nose: The virtual nose to expose.
        out: The folder, which must not hold recordings already.
        exposures: How many in all, spread evenly over the gases and the days.
        days: How many days the data set spans.
        first_day: The day of the nose's life on which it starts.
        seed: Fixes the order, the concentrations and the noise.
        progress: Called with the stage, the steps done and their total.
    """
    out = Path(out)
    if any(out.glob("*.csv")):
        raise InputError(f"{out} holds recordings already, and simulated ones must not join them. Use another folder.")
    dataset, entries = nose.dataset(exposures, days, first_day=first_day, seed=seed), []
    with RecordingFolder(out) as folder:
        folder.log("simulated", nose=str(nose))
        folder.save_channels(nose.channels, one_device=True)
        for done, made in enumerate(dataset.exposures):
            progress("Recording", done, exposures)
            time_s, name = made.recording.time_s, f"{made.label}-{done // nose.gases + 1:03}.csv"
            samples = Samples("", nose.channels, time_s, made.recording.readings, time_s)
            # Not synced one by one, as a real exposure is: these can be made again.
            with (out / name).open("xb") as file:
                file.write(header_row(samples) + sample_rows(samples))
            entries.append(Entry(name, made.label, None, made.onset_s, made.end_s, made.concentration_ppm, made.group))
        write_manifest(out, entries)
    return out
