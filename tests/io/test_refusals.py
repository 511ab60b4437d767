"""Each refusal of DATA names a way out, and taking it gets the data read."""

import pytest

from enose.errors import InputError
from enose.io.data import read_data
from tests.io.samples import lines, recording, waves, write

GOOD = recording()
ROWS = waves(40)
MQ2_IN = '[[channel]]\nname = "MQ2"\nunit = "{}"\n'
CIRCUIT = "[circuit]\nload_ohm = 1000\nsupply_v = 5\n"


def table(header, row, count=40, separator=","):
    return lines(header.split(","), map(row, range(count)), separator)


def listing(*rows, header="file,label,onset_s,end_s,ppm"):
    return {"manifest.csv": "\n".join([header, *rows]) + "\n"}


def bad_row(row):
    return {"a.csv": GOOD} | listing(row)


MENDED = listing("a.csv,tea,5,9,1")
LONG = "sensor,value\n" + "MQ2,1.5\nMQ3,2.5\n" * 9

# The advice, the files and options that draw it, and what the user then changes. None removes a file.
CASES = [
    ("unpack any archive", {"a.zip": "PK"}, {"a.csv": GOOD}),
    ("Record it again", {"a.csv": table("date,U1", lambda r: [f"2024-01-01 10:{r:02}", "N/A"])}, {"a.csv": GOOD}),
    ("Export it as CSV", {"a.json": '{"a": 1}'}, {"a.json": None, "a.csv": GOOD}),
    ("Export it again", {"a.json": "[]"}, {"a.json": '[{"MQ2": 1.5}, {"MQ2": 2.5}]'}),
    ("malformed.*Correct it", {"a.json": '[{"MQ2": 1.5} {"MQ2": 2.5}]'}, {"a.json": '[{"MQ2": 1.5}, {"MQ2": nan},]'}),
    ("export it as CSV", {"a.xlsx": "damaged"}, {"a.xlsx": None, "a.csv": GOOD}),
    ("with a column for each sensor", {"a.csv": LONG + "MQ2,1.5\n" * 3}, {"a.csv": lines(["MQ2", "MQ3"], ROWS)}),
    ("--rows sensor", {"a.csv": lines(None, waves(5000).T)}, {"rows": "sensor"}),
    (
        "save it with semicolons",
        {"a.csv": table("MQ2,MQ3", lambda r: [f"{r},5", "7,25"])},
        {"a.csv": table("MQ2,MQ3", lambda r: [f"{r},5", "7,25"], separator=";")},
    ),
    (
        "no thousands separator",
        {"a.csv": table("MQ2,MQ3", lambda r: ["1,023" if r % 2 else 987, 5], separator=";")},
        {"a.csv": table("MQ2,MQ3", lambda r: [1023 if r % 2 else 987, 5], separator=";")},
    ),
    (
        "set rate_hz",
        {"a.csv": table("timestamp,MQ2,MQ3", lambda r: [10 * r, *ROWS[r]])},
        {"device.toml": "rate_hz = 0.1"},
    ),
    (
        r"clock_unit = .* under \[layout\]",
        {"a.csv": table("timestamp,MQ2,MQ3", lambda r: [10 * r, *ROWS[r]])},
        {"device.toml": '[layout]\nclock_unit = "ms"'},
    ),
    (
        "or in seconds",
        {"a.csv": table("when,MQ2,MQ3", lambda r: [f"tick {r}", *ROWS[r]]), "time_column": "when"},
        {"a.csv": table("when,MQ2,MQ3", lambda r: [r, *ROWS[r]])},
    ),
    (
        'role = "gas"',
        {"a.csv": lines(["heater", "flow"], ROWS)},
        {"device.toml": '[[channel]]\nname = "heater"\nrole = "gas"'},
    ),
    (
        'the role "ignore"',
        {"a.csv": table("MQ2,MQ3", lambda r: ["off", ROWS[r][0]]), "device.toml": MQ2_IN.format("ohm")},
        {"device.toml": '[[channel]]\nname = "MQ2"\nrole = "ignore"'},
    ),
    (
        r"List a \[\[channel\]\] for each column",
        {"a.csv": lines(None, ROWS), "device.toml": MQ2_IN.format("ohm")},
        {"device.toml": MQ2_IN.format("ohm") + '[[channel]]\nname = "MQ3"'},
    ),
    (
        "a device.toml with the unit and circuit",
        {"tea/a.csv": GOOD, "tea/device.toml": MQ2_IN.format("ohm")}
        | {"fig/a.csv": GOOD, "fig/device.toml": MQ2_IN.format("volts")},
        {"fig/device.toml": CIRCUIT + MQ2_IN.format("volts")},
    ),
    ("or remove it", {"a.csv": GOOD, "device.toml": "# empty"}, {"device.toml": None}),
    ("with a point", {"a.csv": GOOD, "device.toml": "rate_hz = 1,5"}, {"device.toml": "rate_hz = 1.5"}),
    ("Its columns are time_s", {"a.csv": GOOD, "time_column": "t"}, {"time_column": "time_s"}),
    ("The columns are time_s, MQ2", {"a.csv": GOOD, "ignore": "MQ9"}, {"ignore": "MQ2"}),
    ("Give --target one of .*MQ3", {"a.csv": GOOD, "targets": "brix"}, {"targets": "MQ3"}),
    ("The labels are fig", {"fig.csv": GOOD, "tea.csv": GOOD, "drop_label": "gin"}, {"drop_label": "fig"}),
    ("Drop fewer", {"fig.csv": GOOD, "tea.csv": GOOD, "drop_label": ["fig", "tea"]}, {"drop_label": "fig"}),
    ("one of sample", {"a.csv": GOOD, "rows": "time"}, {"rows": "sample"}),
    (r"a \* stands for any text", {"a_1.csv": GOOD, "pattern": "{label}-1"}, {"pattern": "{label}_*"}),
    (
        "--label-column",
        {"a.csv": GOOD} | listing("a.csv,tea", header="file,drink"),
        {"label_column": "drink"},
    ),
    ("Rename them", {"a.csv": GOOD} | listing("a.csv,tea", header="what,label"), MENDED),
    ("Correct or remove its row", bad_row("b.csv,tea,5,9,1"), MENDED),
    ("Complete or remove it", bad_row(",tea,5,9,1"), MENDED),
    ("not after its onset", bad_row("a.csv,tea,9,5,1"), MENDED),
    ("or leave it empty", bad_row("a.csv,tea,5,9,-1"), listing("a.csv,tea,5,9,")),
    ("Write a number", bad_row("a.csv,tea,five,9,1"), MENDED),
    ("Put text in quotes", bad_row("a.csv,tea, green,5,9,1"), listing('a.csv,"tea, green",5,9,1')),
]


def arrange(folder, things):
    """Write the files among these things, and return the rest as options."""
    for name, text in things.items():
        if text is None:
            (folder / name).unlink()
        elif "." in name:
            write(folder / name, text)
    return {name: value for name, value in things.items() if "." not in name}


@pytest.mark.parametrize(("advice", "given", "cure"), CASES, ids=[case[0] for case in CASES])
def test_the_advice_gets_the_user_through(tmp_path, advice, given, cure):
    options = arrange(tmp_path, given)
    with pytest.raises(InputError, match=advice):
        read_data(tmp_path, **options)
    dataset = read_data(tmp_path, **options | arrange(tmp_path, cure))
    assert dataset.exposures
    assert not dataset.rejected
