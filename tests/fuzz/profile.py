"""Fuzzes the profile loader: a file is refused with InputError, or it gives a profile that is saved and read unchanged.

python -m tests.fuzz.profile -max_total_time=120
"""

import sys
import tempfile
from pathlib import Path

STORED = Path(__file__).parents[1] / "stored" / "recording" / "device.toml"
VALUES = [
    "0",
    "-1",
    "1e308",
    "nan",
    "inf",
    "9" * 30,
    "true",
    "''",
    "'('",
    "'a'",
    "[]",
    "[1]",
    "['a']",
    "{}",
    "{ a = 1 }",
]
VALUES += ["2024-01-01", "'counts'", "'time'", "'regex'", '"\\u0000"', "{ load_ohm = 1 }"]


def main():
    import atheris

    with atheris.instrument_imports(include=["enose", "calibration", "firmware_bridge", "tomllib"]):
        from calibration.data.channels import Channel, Circuit
        from enose.errors import InputError
        from enose.io.profile import Profile, load_profile, parse_profile, profile_text
        from firmware_bridge.layout import Layout
        from firmware_bridge.transports.settings import Commands, Link

    keys = [
        key for kind in (Profile, Channel, Circuit, Layout, Link, Commands) for key in kind.__struct_encode_fields__
    ]
    sections = [b"[link]", b"[commands]", b"[circuit]", b"[layout]", b"[[channel]]", b""]
    sample = STORED.read_bytes().splitlines()

    def one_input(data):
        draw = atheris.FuzzedDataProvider(data)
        lines = list(sample)
        for _ in range(draw.ConsumeIntInRange(0, 5)):
            place, value = draw.ConsumeIntInRange(0, len(lines) - 1), draw.PickValueInList(VALUES).encode()
            edits = [
                lines[place].partition(b"=")[0] + b"= " + value,
                lines[place] + b"\n" + draw.PickValueInList(keys).encode() + b" = " + value,
                draw.PickValueInList(sections),
                lines[place][:-1] + draw.ConsumeBytes(draw.ConsumeIntInRange(0, 6)) + lines[place][-1:],
            ]
            lines[place] = draw.PickValueInList(edits)
        path.write_bytes(b"\n".join(lines))
        try:
            profile = load_profile(path)
            profile.channels_for(None, len(profile.channels))
        except InputError:
            return
        assert parse_profile(profile_text(profile)) == profile

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "device.toml"
        atheris.Setup(sys.argv, one_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
