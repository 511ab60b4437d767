"""What is written, for which board, and what is refused."""

import re
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from calibration.data.channels import Channel
from enose.errors import InputError
from enose.export.boards import AVR_ARRAY_BYTES, BOARDS
from enose.export.exporting import export_model
from enose.export.footprint import spare_bytes
from enose.export.literals import c_float, c_string, passed_ms, reached_ms
from enose.export.programs import program_of
from enose.export.svm import vectors_module
from enose.io.profile import Profile
from enose.model.learning.recalibration import recalibrate
from enose.model.live.status import State
from enose.model.model import Model
from tests.export import models
from tests.export.machines import ATTENTION, HERE, LEAN, PROBLEMS, STRICT, Host, call
from tests.export.models import LABELS, NAMES, with_odd_names
from tests.model.noses import write_folder
from tests.rigs.arduino import build_for_uno, build_simulator, run_uno
from tests.support import enose_json, run_enose


def with_copies(model, copies):
    """The same decisions from many more vectors."""
    svm = model.svm
    larger = replace(
        svm,
        counts=tuple(copies * count for count in svm.counts),
        vectors=tuple(vector for vector in svm.vectors for _ in range(copies)),
        coefficients=tuple(tuple(np.repeat(row, copies) / copies) for row in svm.coefficients),
    )
    return replace(model, svm=larger)


def sketch_for(model, folder, board="uno"):
    library = folder / "libraries" / "Enose"
    export = export_model(model, library, target="arduino", board=board)
    fqbn = "mega:cpu=atmega2560" if board == "mega" else board
    return export, build_for_uno(library / "examples" / "Nose", folder / "build", libraries=library.parent, board=fqbn)


def test_odd_names_stay_text_and_states_are_spelt_as_in_python(tmp_path):
    host = Host(with_odd_names(models.model("stored")), tmp_path)
    assert host.names() == ["", *LABELS, "", *NAMES, *get_args(State), *PROBLEMS, *ATTENTION] + [""] * (
        16 - len(ATTENTION)
    )
    assert all(path.read_text().isascii() for path in tmp_path.rglob("*.*") if path.suffix != ".bin")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=60))
def test_a_string_literal_reads_back(text):
    inside = c_string(text)[1:-1]
    assert not re.search(r'["*/?\n]|\\(?![0-3][0-7]{2})', inside)
    assert inside.encode().decode("unicode_escape").encode("latin-1").decode() == text


@given(st.floats(width=32, allow_nan=False, allow_infinity=False, allow_subnormal=False))
def test_a_float_literal_loses_nothing(value):
    assert re.fullmatch(r"-?\d+(\.\d+(e[+-]\d+)?|e[+-]\d+)f", c_float(value))
    assert np.float32(c_float(value)[:-1]) == value


def test_times_round_towards_the_same_comparison():
    assert (passed_ms(4.35), reached_ms(4.35), passed_ms(0.0015), reached_ms(0.0015)) == (4350, 4350, 1, 2)


def test_the_command_and_its_example(tmp_path):
    result = enose_json("export", models.STORED, "--out", tmp_path)
    assert (result["readings"], result["live"], result["smaller"]) == (["S1", "S2", "S3"], True, None)
    assert f"| avr | {result['footprint']['avr']['flash_bytes']:,} |" in (tmp_path / "README.md").read_text()
    call("gcc", *STRICT, "-O2", "-I.", *tmp_path.glob("*.c"), "example/main.c", "-lm", "-o", "nose", cwd=tmp_path)
    rows = "".join(f"{t}, {800 + t % 2},{1200 + t % 2} {'nan' if t > 15 else 1100 + t % 2}\r\n" for t in range(30))
    lines = call(str(tmp_path / "nose"), input=rows).splitlines()
    assert [line.strip() for line in lines] == ["0.000 warming-up", "10.000 clean-air", "21.000 fault S3 is missing;"]
    # Nothing but libm and memory copies, and so no heap.
    call("gcc", "-r", "-nostdlib", "-fno-stack-protector", *tmp_path.glob("*.c"), "-o", "all.o", cwd=tmp_path)
    needed = {line.split()[-1] for line in call("nm", "-u", tmp_path / "all.o").splitlines()}
    assert (
        {"expf", "logf"}
        <= needed
        <= {"expf", "logf", "sqrtf", "fminf", "fmaxf", "memcpy", "memset", "memcmp", "_GLOBAL_OFFSET_TABLE_"}
    )


def test_the_sketch_runs_on_an_uno_and_names_a_fault(tmp_path):
    _, elf = sketch_for(with_odd_names(models.model("stored")), tmp_path)
    sent, _ = run_uno(build_simulator(tmp_path), elf, seconds=6.5, millivolts=(1000, 5000, 1400))
    assert sent.decode().split("\r\n") == ["self-test passed", "warming-up ", f"fault {NAMES[1]} is railed; ", ""]


@pytest.mark.parametrize("unit", ["counts", "kohm"])
def test_the_sketch_turns_pins_into_the_readings_that_python_gets(unit, tmp_path):
    """The simulated Uno's pins cannot change, so the sketch runs on this computer, over a pretend Arduino."""
    model, (time_s, readings) = models.model("shape"), models.sniffs(7)
    trained = [source.channel for source in model.recipe.inputs]
    counts, device = models.columns(readings, trained), Profile(channels=tuple(trained))
    expected = model.start(trained).add(time_s, counts)
    if unit == "kohm":
        device = Profile(channels=tuple(Channel(name=channel.name, unit=unit) for channel in trained))
        ohms = np.array([channel.circuit.load_ohm for channel in trained]) * (4096 / counts - 1)
        counts = 4096 * 10_000 / (ohms + 10_000)
    export_model(model, tmp_path, target="arduino", device=device)
    sources = [HERE / "pretend_arduino.cpp", *tmp_path.glob("src/*.c")]
    call(
        "g++",
        "-Wall",
        "-Werror",
        "-DARDUINO_AVR_UNO",
        "-Isrc",
        "-Iexamples/Nose",
        *sources,
        "-o",
        "sketch",
        cwd=tmp_path,
    )
    lines = call(str(tmp_path / "sketch"), input=" ".join(map(str, (counts / 4).flat))).splitlines()
    assert [re.split(",| !", line)[0] for line in lines[1:]] == [f"{s.state} {s.label or ''}" for s in expected]
    assert any(status.label for status in expected)


def test_a_sketch_fits_only_boards_with_a_pin_for_each_sensor(tmp_path):
    fits = export_model(models.model("shape"), tmp_path, target="arduino", board="mega").fits
    assert {"mega", "esp32s3"} <= set(fits) and not {"pico", "esp32c3"} & set(fits)
    assert f"it fits: {', '.join(fits)}." in (tmp_path / "README.md").read_text()


def test_the_readme_gives_a_ceiling_as_one(tmp_path):
    model = models.model("shape")
    export_model(replace(model, held_out=model.held_out.as_ceiling("One day.")), tmp_path)
    assert f"Accuracy: at most {model.held_out.accuracy:.1%}" in (tmp_path / "README.md").read_text()


def test_a_table_model_exports_its_decision_alone(tmp_path):
    model, rows = models.model("table"), models.table_rows(3, seed=1)[0]
    export, elf = sketch_for(model, tmp_path)
    assert "cannot run from raw readings" in export.warnings[0]
    assert "enose_live.c" not in [path.name for path in export.files]
    lines = [",".join(f"{value:.6e}" for value in rows[1]), "1,2", "1,2,x,4,5", ""]
    # The simulator starts typing before the self-test is over, so spaces go first.
    sent, _ = run_uno(build_simulator(tmp_path), elf, seconds=1.5, stdin=b" " * 900 + "\r\n".join(lines).encode())
    decision = model.decide(model.recipe.levels(export.readings)(rows[1]))
    expected = ["self-test passed", f"{decision.label}, {decision.confidence:.0%} sure", *["not a valid row"] * 2]
    assert sent.decode().splitlines() == expected


def test_six_sensors_and_six_gases_fit_an_uno_as_they_were_trained(tmp_path):
    model = models.model("six")
    export, elf = sketch_for(model, tmp_path)
    assert export.warnings[0].startswith("To fit the uno, its vectors are rounded to 16 bits")
    whole = export_model(model, tmp_path / "c")
    assert "uno" in whole.could_fit and "pico" in whole.fits and whole.contents == model.live.classifier.svm.describe()
    assert flash_of(elf) <= export.footprints["avr"].flash_bytes + BOARDS["uno"].memory.sketch_flash
    assert run_uno(build_simulator(tmp_path), elf, seconds=3)[0].startswith(b"self-test passed\r\nwarming-up")
    recording = models.NOSE.stream(3600, models.NOSE.schedule(12, gases=model.classes, start_s=60, every_s=300))
    time_s, readings = recording.time_s, recording.readings
    whole, rounded = (each.start(models.NOSE.channels).add(time_s, readings) for each in (model, export.model))
    assert [(s.time, s.state, s.label) for s in rounded] == [(s.time, s.state, s.label) for s in whole]


def test_the_repair_goes_before_the_model_is_refused(tmp_path, monkeypatch):
    model, uno = models.model("whitened"), BOARDS["uno"]
    rounded = program_of(next(iter(program_of(model).savings.values()))())
    tight = uno.memory._replace(flash=uno.memory.flash - spare_bytes(rounded, uno)[0] - 1)
    monkeypatch.setitem(BOARDS, "uno", uno._replace(memory=tight))
    export = export_model(model, tmp_path, board="uno")
    assert model.repair and not export.model.repair and "no longer repaired" in export.warnings[0]
    assert set(export.files) == set(tmp_path.rglob("*.*")) and not (tmp_path / "enose_repair.c").exists()


def test_a_model_that_does_not_fit_is_refused_with_an_offer(tmp_path):
    with pytest.raises(InputError, match=r"not fit the uno: it needs [\d,]+ bytes more flash.*\d+ vectors.*--data"):
        export_model(models.model("activity"), tmp_path / "out", board="uno")
    assert not (tmp_path / "out").exists()
    assert "does not fit an Uno" in export_model(models.model("activity"), tmp_path, target="arduino").warnings[0]


def test_with_its_data_a_smaller_one_is_measured_and_fits(tmp_path):
    whole = models.model("activity")  # as if a selection had estimated less than these sensors get on this data
    replace(whole, held_out=replace(whole.held_out, accuracy=0.5, ceiling=False)).save(tmp_path / "model.json")
    data, library = write_folder(models.recordings(3), tmp_path / "data"), tmp_path / "libraries" / "Enose"
    options = ("--target", "arduino", "--board", "uno", "--data", data)
    smaller = enose_json("export", tmp_path / "model.json", "--out", library, *options)["smaller"]
    model = Model.load(smaller["model"])
    assert len(model.live_parts[2].svm.vectors) <= smaller["max_vectors"]
    assert (model.held_out.accuracy, model.held_out.groups) == (smaller["held_out"]["accuracy"], 3)
    assert model.held_out_live.accuracy == smaller["held_out_live"]["accuracy"]
    assert model.held_out_live.ceiling and "50.0%" in model.held_out.ceiling_reason and smaller["uncapped"]["ceiling"]
    assert smaller["loss"] == smaller["uncapped"]["accuracy"] - model.held_out.accuracy
    elf = build_for_uno(library / "examples" / "Nose", tmp_path / "build", libraries=library.parent)
    assert run_uno(build_simulator(tmp_path), elf, seconds=3)[0].startswith(b"self-test passed\r\nwarming-up")


def test_shrinking_never_undoes_a_recalibration(tmp_path):
    old, later = models.model("six"), models.NOSE.aged(300).dataset(6, 1, gases=models.NOSE.gas_names[:6])
    renewed = recalibrate(old, later).model
    with pytest.raises(InputError, match="undo its recalibration") as refusal:
        export_model(renewed, tmp_path, board="uno", data=models.recordings(6))
    vectors = int(re.search(r"--max-vectors (\d+)", str(refusal.value))[1])
    assert "uno" in export_model(recalibrate(old, later, max_vectors=vectors).model, tmp_path, board="uno").fits
    assert renewed.trained_on.ends_in(later, renewed.recipe)


def test_another_kind_of_model_in_the_same_folder_still_builds(tmp_path):
    export_model(models.STORED, tmp_path)
    assert Host(models.model("table"), tmp_path, force=True).names()


def flash_of(elf):
    return sum(map(int, call("avr-size", elf).splitlines()[1].split()[:2]))


@pytest.mark.parametrize("name", ["leonardo", "mega"])
def test_the_largest_model_that_is_said_to_fit_does(name, tmp_path):
    board, stored = BOARDS[name], models.model("stored")
    once, twice = (spare_bytes(program_of(with_copies(stored, copies)), board)[0] for copies in (1, 2))
    model = with_copies(stored, (once - 50) // (once - twice) + 1)
    export, elf = sketch_for(model, tmp_path, name)
    assert flash_of(elf) <= export.footprints["avr"].flash_bytes + board.memory.sketch_flash <= board.memory.flash
    static_ram = sum(map(int, call("avr-size", elf).splitlines()[1].split()[1:3]))
    assert static_ram + 64 <= export.footprints["avr"].nose_bytes + board.memory.sketch_ram  # 64: loop() and interrupts
    # Flash pointers reach 64 KiB.
    symbols = [line.split() for line in call("avr-nm", "-S", elf).splitlines() if " rows_" in line]
    assert max(int(start, 16) + int(size, 16) for start, size, *_ in symbols) < 2**16


def test_a_huge_model_is_cut_into_arrays_and_kept_off_avrs(tmp_path):
    model = with_copies(models.model("stored"), 300)
    assert (
        AVR_ARRAY_BYTES - 40
        < max(4 * len(table.values) for table in vectors_module(model.svm).tables)
        <= AVR_ARRAY_BYTES
    )
    assert Host(model, tmp_path).names()[1:4] == list(model.classes)
    with pytest.raises(AssertionError, match="beyond the reach"):
        call("avr-gcc", "-std=c99", "-mmcu=atmega2560", *LEAN, "-fsyntax-only", tmp_path / "enose_decide.c")
    with pytest.raises(AssertionError, match="-ffast-math"):
        call("gcc", "-Ofast", "-fsyntax-only", tmp_path / "enose_decide.c")


def test_too_many_sensors_for_the_ram_are_named_as_the_cause(tmp_path, monkeypatch):
    monkeypatch.setitem(BOARDS, "uno", BOARDS["uno"]._replace(memory=BOARDS["uno"].memory._replace(ram=512)))
    with pytest.raises(InputError, match=r"bytes more RAM.*fewer sensors.*mega"):
        export_model(models.STORED, tmp_path, board="uno")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "rust"}, "neither c nor arduino"),
        ({"board": "z80"}, "Choose from uno"),
        ({"data": "recordings"}, "Name one with --board"),
        ({"device": Profile(channels=(Channel(name="S1"),))}, "needs S2, S3"),
    ],
)
def test_bad_options_are_refused(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        export_model(models.STORED, tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_what_c_cannot_hold_is_refused(tmp_path):
    model = models.model("stored")
    for wrong, message in [
        (replace(model, classes=("a\0b", "c", "d")), "cannot be a name"),
        (replace(model, classes=("a" * 300, "c", "d")), "cannot be a name"),
        (replace(model, onset=replace(model.onset, flat_s=(1e9,) * 3)), "24 days"),
        (replace(model, recipe=replace(model.recipe, step_s=1e-4)), "millisecond clock"),
    ]:
        with pytest.raises(InputError, match=message):
            export_model(wrong, tmp_path)
    assert not list(tmp_path.iterdir())


def test_other_data_is_not_taken_for_the_training_data(tmp_path):
    with pytest.raises(InputError, match="Give the data that the model was trained on"):
        export_model(models.model("activity"), tmp_path, board="uno", data=models.recordings(2))


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert "--force" in run_enose("export", models.STORED, "--out", tmp_path, code=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
