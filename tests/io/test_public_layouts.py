"""The public layouts: made-up files in each, and the real data sets where they are at hand."""

from collections import Counter

import numpy as np
import pytest

from enose.io.data import read_data, why_unlabelled
from tests.io.samples import column, groups, labels, lines, write
from tests.support import public_data


def test_home_activity_as_it_is_downloaded(tmp_path):
    write(
        tmp_path / "HT_Sensor_metadata.dat",
        "id\tdate\t\tclass\tt0\tdt\n0\t07-04-15\twine\t13.49\t0.5 \n1\t07-05-15\twine\t9\t0.25\n",
    )
    rows = [[id_, hours, *range(10, 18), 26.5, 55.5] for id_ in (0, 1) for hours in (-0.5, -0.25, 0, 0.25, 0.5, 0.75)]
    header = "id time\t R1 R2 R3 R4 R5 R6 R7 R8 Temp. Humidity\n"
    write(tmp_path / "HT_Sensor_dataset" / "HT_Sensor_dataset.dat", header + lines(None, rows, "  "))
    dataset = read_data(tmp_path)
    assert [(e.clean_air, e.exposed) for e in dataset.exposures] == [
        (slice(0, 2), slice(2, 5)),
        (slice(0, 2), slice(2, 4)),
    ]
    assert (groups(dataset), dataset.group_name) == (["07-04-15", "07-05-15"], "day")
    assert [(c.name, c.unit) for c in dataset.gas_channels] == [(f"R{n}", "kohm") for n in range(1, 9)]


@pytest.mark.parametrize(("dose", "ppm"), [(";50.000000", 50), ("", None)])
def test_drift_batches(tmp_path, dose, ppm):
    features = " ".join(f"{index}:{index}.5" for index in range(1, 17))
    for batch in (10, 2):
        write(tmp_path / f"batch{batch}.dat", f"1{dose} {features} \n6{dose} {features} \n1{dose} 1:3.5 2:")
    dataset = read_data(tmp_path)
    assert (labels(dataset), groups(dataset)) == (list("1616"), ["batch2", "batch2", "batch10", "batch10"])
    assert (dataset.sensors, dataset.exposures[0].concentration_ppm) == (("S1", "S2"), ppm)
    assert (column(dataset, "S2_ratio")[0], dataset.channels[9].unit) == (10.5, "ratio")


@pytest.mark.parametrize(
    ("name", "exposures", "sensors", "classes", "group_count"),
    [
        ("home-activity", 97, 8, 3, 57),
        ("drift", 5933, 16, 6, 6),
        ("wine", 184, 6, 3, 17),
        ("smellnet/offline_training", 250, 8, 50, 1),
        ("beef", 48, 11, 4, 12),
        ("bme688", 140, 8, 2, 6),
    ],
)
def test_real_data_sets(name, exposures, sensors, classes, group_count):
    dataset = read_data(public_data(name))
    assert len({exposure.source for exposure in dataset.exposures}) == exposures
    assert (len(dataset.sensors), len(Counter(labels(dataset))), len(set(groups(dataset)))) == (
        sensors,
        classes,
        group_count,
    )


def test_dynamic_mixtures_has_no_classes_and_says_why():
    dataset = read_data(public_data("dynamic-mixtures"))
    assert (labels(dataset), len(dataset.sensors)) == ([None], 16)
    assert "set concentrations (co_ppm, ethylene_ppm)" in why_unlabelled(dataset)
    assert np.diff(dataset.exposures[0].recording.time_s).max() == 0.5
