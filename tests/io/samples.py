"""Small made-up tables, and ways to look at what was read."""

import re
import shlex

import numpy as np

from enose.io.data import read_data


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def lines(header, rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [*([header] if header else []), *rows])


def waves(count, channels=2, seed=0):
    """Smooth traces with two decimals that never settle, so that no onset is found in them."""
    rng = np.random.default_rng(seed)
    sizes = 100.0 * np.arange(1, channels + 1)
    return (sizes * (2 + np.sin(np.arange(count)[:, None] / 7 + rng.uniform(0, 0.3, channels)))).round(2)


def recording(count=40, seed=0):
    return lines(["time_s", "MQ2", "MQ3"], ([row, *values] for row, values in enumerate(waves(count, seed=seed))))


def sniffs(onsets_s, length_s, count, seed=0):
    """A recording at 1 Hz of three resistances that fall during each exposure and recover after it."""
    rng, time_s = np.random.default_rng(seed), np.arange(count)
    dose = np.zeros(count)
    for onset_s in onsets_s:
        rise = 1 - np.exp(-np.clip(time_s - onset_s, 0, length_s) / 5)
        dose += rise * np.exp(-np.clip(time_s - onset_s - length_s, 0, None) / 10)
    ohms = 1e4 * np.exp(-dose[:, None] * [0.5, 1.0, 0.3] + rng.normal(0, 0.002, (count, 3)))
    return lines(
        ["time_s", "a_ohm", "b_ohm", "c_ohm"], ([t, *row] for t, row in zip(time_s, ohms.round(1), strict=True))
    )


def read_text(tmp_path, text, encoding="utf-8", **options):
    return read_data(write(tmp_path / "table.csv", text, encoding), **options)


def column(dataset, name, exposure=0):
    place = [channel.name for channel in dataset.channels].index(name)
    return dataset.exposures[exposure].recording.readings[:, place]


def roles(dataset):
    return {channel.name: channel.role for channel in dataset.channels}


def labels(dataset):
    return [exposure.label for exposure in dataset.exposures]


def groups(dataset):
    return [exposure.group for exposure in dataset.exposures]


def noted(dataset, words):
    return any(words in note for note in dataset.notes)


def follow(advice, path):
    """Read `path` with the first option that a message offers, as it is written there."""
    option, value = shlex.split(re.search(r"--[a-z-]+ (?:'[^']*'|\"[^\"]*\"|[^\s`]+)", advice)[0])
    return read_data(path, **{"targets" if option == "--target" else option[2:].replace("-", "_"): value})
