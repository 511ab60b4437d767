"""The flash and stack that each part of the runtime takes, apart from what grows with the model.

The figures are for GCC at -Os, with what the part calls of libm and of software floating point. For 32-bit processors
they are those of RISC-V, which needs most. tests/export/test_footprint.py holds their sums just above real builds.
"""

from enose.export.boards import Family
from enose.export.contract import Code

FEW_INPUTS = 8
"""Beyond this, arrays are out of reach of the short instructions, which is the part `wide`."""
_PARTS = {  # flash on AVR, flash on 32 bits, stack on AVR, stack on 32 bits
    "base": (3_350, 9_800, 0, 156),
    "wide": (700, 700, 12, 36),
    "soft": (1_150, 350, 124, 92),
    "classifier": (1_400, 600, 0, 0),
    "ppm": (350, 200, 36, 8),
    "repair": (1_150, 600, 0, 8),
    "ticks": (1_500, 1_350, 0, 0),
    "compensation": (500, 150, 0, 0),
    "activity": (1_300, 600, 0, 0),
    "engine": (3_200, 1_950, 0, 0),
    "air": (7_000, 4_700, 0, 84),
    "smell ticks": (1_600, 1_350, 96, 120),
    "running means": (1_600, 900, 0, 0),
    "windows": (1_500, 1_050, 0, 0),
    "failures": (1_300, 500, 88, 180),
    "mending": (1_350, 1_000, 16, 0),
    "regressor": (200, 100, 64, 0),
    "volterra": (3_000, 1_250, 60, 92),
    "slopes": (750, 800, 0, 0),
}


def code_size(*parts: str | None) -> dict[Family, Code]:
    """The sum over these parts. None stands for a part that a model does without."""
    avr_flash, flash, avr_stack, stack = map(sum, zip(*(_PARTS[part] for part in parts if part), strict=True))
    return {"avr": Code(avr_flash, avr_stack), "32-bit": Code(flash, stack)}
