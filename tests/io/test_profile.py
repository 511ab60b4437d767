import contextlib
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.data.channels import Channel, Circuit
from enose.errors import InputError
from enose.io.profile import Profile, load_profile, parse_profile, profile_text, save_profile
from firmware_bridge.layout import Layout
from firmware_bridge.transports.settings import Commands, Link
from tests.io.samples import write

CIRCUIT = Circuit(load_ohm=1000, adc_bits=10, adc_reference_v=3.3)
NOSE = Profile(channels=(Channel(name="millis", role="time"), Channel(name="MQ2"), Channel(name="MQ3")))


def test_round_trip(tmp_path):
    profile = Profile(
        rate_hz=1e-05,
        channels=(
            Channel(name="time", unit="counts", part='MQ "3"', circuit=CIRCUIT),
            Channel(name="湿度", role="humidity"),
        ),
        link=Link(baud=9600, dtr=False, line_end="\r\n"),
        commands=Commands(labels={"green tea": "V1"}, purge="V0"),
        layout=Layout(family="regex", pattern=r"a: (\d+)", select={"id": 3}),
    )
    save_profile(tmp_path / "device.toml", profile)
    assert load_profile(tmp_path / "device.toml") == profile


@given(st.text())
def test_any_command_survives_a_round_trip(text):
    profile = Profile(link=Link(start=text))
    assert parse_profile(profile_text(profile)) == profile


def test_removing_the_comment_marks_finishes_a_saved_profile():
    text = profile_text(Profile(channels=(Channel(name="a"),)))
    finished = "\n".join(
        line.removeprefix("# ") if "=" in line or "# [" in line else line for line in text.splitlines()
    )
    assert parse_profile(finished).channels[0].gives_resistance


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_people_type_it(tmp_path, encoding):
    text = 'Rate_Hz = "2"\r\n[[Channel]]\r\nName = "Temp °C"\r\n[[Channel]]\r\nname = "a"\r\n'
    text += 'role = "Gas"\r\nunit = "kOhm"\r\n'
    assert load_profile(write(tmp_path / "d.toml", text, encoding)) == Profile(
        rate_hz=2, channels=(Channel(name="Temp °C", role="temperature"), Channel(name="a", unit="kohm"))
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rate_hz = 18,5", "line 1"),
        ("rate_hz = 0", "rate_hz"),
        ("rate_hz = nan", "rate_hz"),
        ("rate = 2", "unknown field `rate`"),
        ("version = 0", "file's format, 1"),
        ("version = 2", "newer enose"),
        ('[[channel]]\nname = "a"\nrole = "smell"', "Choose from gas"),
        ('[[channel]]\nname = "a"\n[[channel]]\nname = "a"', "two channels"),
        ('[circuit]\nload_ohm = 1\n[[channel]]\nname = "a"', "needs a unit"),
        ('[circuit]\nload_ohm = 1\n[[channel]]\nname = "a"\nunit = "counts"', "adc_bits"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_slips_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_profile(text)


@given(
    st.sampled_from(["", "[[channel]]\nname = 'a'", "[channel]", "[circuit]", "[link]", "[layout]", "[commands]"]),
    st.sampled_from(["version", "rate_hz", "channel", "role", "unit", "circuit", "load_ohm", "baud", "pattern"]),
    st.sampled_from(["1", "-1", "inf", "'('", "''", "[]", "[1]", "{}", "true", "2024-01-01", "9" * 400]),
)
def test_any_setting_gives_a_profile_or_our_error(section, key, value):
    with contextlib.suppress(InputError):
        assert isinstance(parse_profile(f"{section}\n{key} = {value}"), Profile)


@pytest.mark.parametrize(
    ("names", "count", "expected"),
    [
        (["mq3", "Temp", "MQ 2"], 3, ["MQ3", "Temp", "MQ2"]),
        (None, 3, ["millis", "MQ2", "MQ3"]),
        (None, 2, ["MQ2", "MQ3"]),
        (["A0", "A1", "time_s"], 3, ["MQ2", "MQ3", "time_s"]),
    ],
)
def test_columns_are_matched_by_name_or_position(names, count, expected):
    assert [channel.name for channel in NOSE.channels_for(names, count)] == expected


def test_a_log_of_the_wire_takes_its_names_and_clock_from_the_layout():
    layout = Layout(columns=("n", "up", "MQ2"), clock="up", clock_unit="ms", sequence="n")
    channels = Profile(channels=(Channel(name="MQ2"),), layout=layout).channels_for(None, 3)
    assert [(c.role, c.unit) for c in channels] == [("sequence", None), ("time", "ms"), ("gas", None)]


def test_no_break_spaces_from_a_web_page():
    assert parse_profile("rate_hz\u00a0=\u00a02").rate_hz == 2


def test_a_count_that_cannot_fit_is_refused():
    with pytest.raises(InputError, match="5 unnamed columns"):
        NOSE.channels_for(None, 5)


def test_the_gateways_modules_need_no_pandas():
    code = "import sys, enose.io.profile, enose.io.manifest, enose.io.data; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_byte_order_mark_after_the_start_is_refused_by_name(tmp_path):
    (tmp_path / "device.toml").write_bytes(b"rate_hz = 1\n" + "[link]".encode("utf-16"))
    with pytest.raises(InputError, match=r"device\.toml cannot be read as text"):
        load_profile(tmp_path / "device.toml")
