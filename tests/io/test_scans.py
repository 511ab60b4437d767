"""Bosch kit files, and other data in which a sensor scans a heater profile."""

import json
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from enose.errors import InputError
from enose.io import bosch_kit
from enose.io.bosch_kit import KitFile
from enose.io.data import read_data
from tests.io.samples import write
from tests.rigs import bosch
from tests.rigs.bosch import SLOW, STANDARD, as_bytes, kit_file, label_file

TWO = (STANDARD, STANDARD)
STOCK = {0: "Initial", 1: "Button 1", 2: "Button 2"}


def kit_name(minute, seed, number=1):
    return f"2026_03_01_10_{minute:02}_Board_001122334455_PowerOnOff_1_{seed}_File_{number}"


def kit(path, smells, tags=None, names=None, profiles=TWO):
    """Ten scans of each smell."""
    write(
        path.with_suffix(".bmerawdata"),
        kit_file(bosch.rows(smells, profiles, each_s=109)[: 200 * len(smells)], profiles, tags),
    )
    if names is not None:
        write(path.with_suffix(".bmelabelinfo"), label_file(STOCK | names))


def counts(data, **options):
    return dict(Counter(exposure.label for exposure in read_data(data, **options).exposures))


def gas(dataset):
    return np.concatenate([e.recording.readings for e in dataset.exposures])[:, dataset.columns("gas")]


def test_scans_take_the_names_of_their_tags_and_the_stated_profile(tmp_path):
    kit(tmp_path / "k", ["air", "coffee", "lemon"], {"coffee": 1001, "lemon": 1002}, {1001: "tea", 1002: "wine"})
    dataset = read_data(tmp_path)
    assert counts(tmp_path) == {"tea": 10, "wine": 10} and dataset.sensors == ("sensor0", "sensor1")
    channel = dataset.channels[13]
    assert (channel.name, channel.step, channel.unit) == ("sensor1_step3", 3, "ohm")
    assert (channel.heater.celsius[3], channel.heater.durations_s[3]) == (100, 4.2)


def test_the_files_of_one_power_on_share_their_group_and_the_names_of_their_tags(tmp_path):
    tags = {"air": 1001, "coffee": 1002}
    kit(tmp_path / kit_name(0, "abc"), ["air", "coffee"], tags)
    write(tmp_path / f"{kit_name(1, 'abc')}.bmelabelinfo", label_file({1001: "air", 1002: "coffee"}))
    kit(tmp_path / kit_name(50, "abc", 2), ["coffee"], tags, {1002: "Specimen 1002"})
    kit(tmp_path / kit_name(55, "xyz"), ["coffee"], tags, {1002: "tea"})
    assert counts(tmp_path) == {"air": 10, "coffee": 20, "tea": 10}
    assert sorted(Counter(e.group for e in read_data(tmp_path).exposures).values()) == [10, 30]


def test_two_buttons_in_a_recording_stay_apart_and_one_leaves_the_label_to_the_folder(tmp_path):
    kit(tmp_path / "kitchen" / "a", ["air", "coffee"], {"air": 1, "coffee": 2}, {})
    kit(tmp_path / "lemon" / "b", ["lemon"], {"lemon": 1}, {})
    assert counts(tmp_path) == {"Button 1": 10, "Button 2": 10, "lemon": 10}


def test_folders_that_name_the_smells_outweigh_a_renamed_tag_but_not_two(tmp_path):
    kit(tmp_path / "lemon" / "a", ["lemon"], {"lemon": 1001}, {1001: "Specimen 1001"})
    kit(tmp_path / "lemon" / "b", ["lemon"], {"lemon": 1001}, {1001: "half a lemon"})
    kit(tmp_path / "drinks" / "c", ["air", "coffee"], {"air": 1001, "coffee": 1002}, {1001: "tea", 1002: "coffee"})
    assert counts(tmp_path) == {"lemon": 20, "tea": 10, "coffee": 10}


@pytest.mark.parametrize("block_bytes", [97, 2**20])
def test_a_kit_file_reads_the_same_however_it_was_saved_or_cut(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(bosch_kit, "_CHUNK_BYTES", block_bytes)
    rows = bosch.rows(["air"], TWO)[:200]
    whole = kit_file(rows, TWO)
    expected = np.array([row.ohm for row in sorted(rows, key=lambda row: row.sensor)]).reshape(2, 10, 10)
    forms = {
        "whole": whole,
        "sorted keys, on one line": json.dumps(json.loads(whole), sort_keys=True),
        "Windows": "\ufeff" + whole.replace("\n", "\r\n"),
        "not numbers": whole.replace("25.5", "nan", 1).replace("40.5", "ovf", 1),
        "never closed": whole[: whole.rindex("]", 0, whole.rindex("]")) + 1] + ",\n[1, 99" + "\0" * 300,
        "half closed": whole[:-2],
    }
    for form, content in forms.items():
        (path := tmp_path / "k.bmerawdata").write_bytes(content.encode())
        dataset = read_data(path)
        assert np.array_equal(gas(dataset), np.hstack(expected)), form
        assert dataset.channels[0].heater.celsius and ("closed" in form) == ("cut short" in " ".join(dataset.notes))


def test_bad_kit_files_are_named(tmp_path):
    kit(tmp_path / "a", ["air"])
    write(tmp_path / "b.bmerawdata", "")
    write(tmp_path / "c.bmerawdata", '{"a": 1}')
    write(tmp_path / "d.bmerawdata", kit_file(bosch.rows(["air"])[:7]))
    write(tmp_path / "e.bmerawdata", kit_file(bosch.rows(["air"])).replace("25.5,", "", 1))
    reasons = [rejection.reason for rejection in read_data(tmp_path).rejected]
    expected = ["is empty", "not from a BME688 kit", "before its first whole scan", "not every row has 9"]
    assert all(part in reason for part, reason in zip(expected, reasons, strict=True))


def test_memory_does_not_grow_with_a_kit_file(tmp_path, monkeypatch):
    monkeypatch.setattr(bosch_kit, "_CHUNK_BYTES", 2**12)
    path = write(tmp_path / "k.bmerawdata", kit_file(bosch.rows(["air"], each_s=10_000)))
    tracemalloc.start()
    scans, peak = sum(1 for _ in KitFile(path)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scans > 900 and peak < path.stat().st_size / 4


def test_the_sensors_limit_is_no_reading(tmp_path):
    rows = [row._replace(ohm=102.4e6) if row.step == 1 and row.ms < 40e3 else row for row in bosch.rows(["air"])]
    dataset = read_data(write(tmp_path / "k.bmerawdata", kit_file(rows)))
    assert dataset.channels[1].rails[1] == 102.4e6
    assert "In 4 of 10 scans, the sensor's limit of 102,400,000 ohm was reached by sensor0_step1." in " ".join(
        dataset.notes
    )


@pytest.mark.parametrize(("sketch", "header"), [(bosch.dev_kit, True), (bosch.dev_kit, False), (bosch.bsec, True)])
def test_a_saved_serial_output_gives_the_scans_of_the_kit_file_and_can_join_it(tmp_path, sketch, header):
    profiles = (STANDARD, SLOW)
    rows = bosch.rows(["air"], profiles, each_s=200)
    from_kit = read_data(write(tmp_path / "tea" / "k.bmerawdata", kit_file(rows, profiles)))
    (tmp_path / "wine").mkdir()
    (tmp_path / "wine" / "log.txt").write_bytes(as_bytes(sketch(rows)[not header :]))
    from_log = read_data(tmp_path / "wine")
    assert from_log.tabular and np.array_equal(gas(from_log), gas(from_kit))
    assert [c.name for c in from_log.gas_channels] == [c.name for c in from_kit.gas_channels]
    assert read_data(tmp_path).gas_channels == from_kit.gas_channels


def test_a_label_column_beside_the_steps_labels_the_scans(tmp_path):
    rows = bosch.rows(["coffee", "lemon"], each_s=109)[:200]
    labels = ["label", *(row.smell for row in rows)]
    write(tmp_path / "log.csv", "\n".join(map(", ".join, zip(bosch.parallel_mode(rows), labels, strict=True))))
    assert counts(tmp_path) == {"coffee": 10, "lemon": 10}


def test_recordings_with_different_heater_profiles_are_refused(tmp_path):
    kit(tmp_path / "a", ["air"], profiles=TWO)
    kit(tmp_path / "b", ["air"], profiles=(STANDARD, ((300, 5), *STANDARD[1:])))
    with pytest.raises(InputError, match="sensor1 has the heater profile"):
        read_data(tmp_path)


def test_a_scan_that_lost_a_step_is_left_out_by_name(tmp_path):
    rows = bosch.rows(["air"])
    dataset = read_data(write(tmp_path / "k.bmerawdata", kit_file(rows[:23] + rows[24:])))
    assert len(dataset.exposures) == 9 and [r.name[-4:] for r in dataset.rejected] == ["@33s"]


@pytest.mark.parametrize("sketch", [bosch.parallel_mode, bosch.bsec])
def test_a_log_whose_heater_profile_changes_is_refused(tmp_path, sketch):
    lines = sketch(bosch.rows(["air"])) + sketch(bosch.rows(["air"], [SLOW]))
    with pytest.raises(InputError, match="changes part of the way"):
        read_data(write(tmp_path / "log.txt", "\n".join(lines)))
