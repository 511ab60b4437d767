"""The stated flash and RAM against what compilers and emulators find."""

import pytest

from enose.export.exporting import export_model
from enose.export.footprint import footprints
from enose.export.programs import program_of
from tests.export import models
from tests.export.machines import CORTEX_M4F, LEAN, NAMES, CortexM, Uno, call

CORTEX_M0 = ["-mcpu=cortex-m0plus", "-mthumb", "-mfloat-abi=soft"]
COMPILERS = {
    "avr": ("avr-", ["-mmcu=atmega2560"]),
    "m0": ("arm-none-eabi-", [*CORTEX_M0, "--specs=nano.specs", "--specs=nosys.specs"]),
    "m4": ("arm-none-eabi-", [*CORTEX_M4F, "--specs=nano.specs", "--specs=nosys.specs"]),
    "esp32c3": (
        "riscv64-unknown-elf-",
        ["-march=rv32imc", "-mabi=ilp32", "--specs=picolibc.specs", "-Wl,--defsym=__flash_size=1M"],
    ),
}
KINDS = [
    ("stored", None),
    ("six", None),
    ("wide", 12),
    ("whitened", None),
    ("levels", None),
    ("doses", None),
    ("rows", None),
    ("volterra", None),
]


def flash_and_static_ram(compiler, folder):
    """What the whole interface adds to an empty program."""
    prefix, flags = COMPILERS[compiler]
    (folder / "example" / "main.c").write_text("int main(void) { return 0; }\n")
    public = "self_test decide decide_row start reheat add mark_clean_air features"
    public += " label_name value_name reading_name state_name problem_name attention_name"
    kept, sizes = [f"-Wl,-u,enose_{name}" for name in public.split()], []
    for code in ([], [*kept, *folder.glob("*.c")]):
        call(f"{prefix}gcc", "-std=c99", *flags, *LEAN, *code, "example/main.c", "-lm", "-o", "elf", cwd=folder)
        text, data, bss = map(int, call(f"{prefix}size", folder / "elf").splitlines()[1].split()[:3])
        sizes.append((text + data, data + bss))
    return sizes[1][0] - sizes[0][0], sizes[1][1] - sizes[0][1]


@pytest.mark.parametrize(
    ("compiler", "kind", "vectors"),
    [
        *((compiler, *kind) for compiler in ("avr", "esp32c3") for kind in KINDS),
        ("m0", "six", None),
        ("m4", "six", None),
    ],
)
def test_the_stated_flash_is_a_close_upper_bound(compiler, kind, vectors, tmp_path):
    export = export_model(models.model(kind, vectors), tmp_path)
    stated = export.footprints["avr" if compiler == "avr" else "32-bit"]
    flash, static_ram = flash_and_static_ram(compiler, tmp_path)
    assert stated.table_bytes < flash <= stated.flash_bytes
    if compiler in ("avr", "esp32c3"):  # the largest of each family
        assert stated.flash_bytes < 1.25 * flash
    assert static_ram <= (0 if compiler == "avr" else 120)  # newlib's errno


@pytest.mark.parametrize(
    ("kind", "vectors"),
    [("doses", None), ("level", None), ("activity", 18), ("whitened", None), ("volterra", None)],
)
@pytest.mark.parametrize(("machine_type", "flags"), [(Uno, []), (CortexM, [*CORTEX_M0, *LEAN])])
def test_the_stated_ram_is_a_close_upper_bound(machine_type, flags, kind, vectors, tmp_path):
    model = models.model(kind, vectors)
    stated = footprints(program_of(model))["avr" if machine_type is Uno else "32-bit"]
    nose, deciding, testing = machine_type(model, tmp_path, "stack_depth.c", flags).answers(NAMES)[0].tolist()
    assert nose <= stated.nose_bytes <= 1.2 * nose
    assert deciding <= stated.stack_bytes < 2 * deciding
    assert nose + testing <= stated.ram_bytes < 1.5 * (nose + testing)
