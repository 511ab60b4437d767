"""A simulated nose, a model of it and streams from it, for the tests of everything live."""

from functools import cache

import numpy as np

from enose.model.learning.training import train
from enose.simulate.nose import VirtualNose

NOSE = VirtualNose(sensors=6, gases=4, seed=0)
KNOWN = NOSE.gas_names[:3]
PUFFS = NOSE.schedule(3, gases=KNOWN, start_s=60, every_s=300, ppm=(100, 150))
NAMES = [channel.name for channel in NOSE.channels]


@cache
def model():
    return train(NOSE.dataset(60, 4, gases=KNOWN), window_s=15)


def stream(duration_s=900, puffs=PUFFS, **options):
    return NOSE.stream(duration_s, puffs, **options)


def csv_lines(recording):
    rows = np.column_stack([recording.time_s, recording.readings]).tolist()
    return [",".join(["time_s", *NAMES]) + "\n", *(",".join(map(repr, row)) + "\n" for row in rows)]
