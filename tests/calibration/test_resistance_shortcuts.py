"""The converter's shortcuts for long tables and for one kind of unit, against one reading at a time."""

import numpy as np
import pytest

from calibration.data.channels import Channel, Circuit
from calibration.data.levels import ResistanceConverter

KOHM = Channel(name="a", unit="kohm")
COUNTS = Channel(name="b", unit="counts", circuit=Circuit(load_ohm=4700, supply_v=5, adc_bits=10, adc_reference_v=5))
MIXED = ResistanceConverter([KOHM, COUNTS])


@pytest.mark.parametrize("odd", [500.0, np.nan, 0.0, -1.0, 1023.0, 2000.0, np.inf, 2.0**32 - 5])
@pytest.mark.parametrize("columns", [[0], [1], [0, 1]])
def test_a_long_table_gives_what_each_row_gives(columns, odd):
    readings = np.random.default_rng(0).uniform(1, 1000, (300, 2))
    readings[7] = odd
    converter = ResistanceConverter([(KOHM, COUNTS)[k] for k in columns])
    expected = np.array([MIXED.ohms(row) for row in readings])[:, columns]
    np.testing.assert_array_equal(converter.ohms(readings[:, columns]), expected)
    assert np.isfinite(expected[8:]).all() and (odd == 500 or np.isnan(MIXED.ohms(readings[7])[1]))
