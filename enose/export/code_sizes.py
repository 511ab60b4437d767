"""The flash and stack that each part of the runtime takes, apart from what grows with the model.

The figures are for GCC at -Os, with what the part calls of libm and of software floating point. For 32-bit processors
they are those of RISC-V, which needs most. tests/export/test_footprint.py holds their sums just above real builds.
"""

from enose.export.boards import Family
from enose.export.contract import Code

FEW_INPUTS = 8
"""Beyond this, arrays are out of reach of the short instructions, which is the part `wide`."""
_PARTS = {  # flash on AVR, flash on 32 bits, stack on AVR, stack on 32 bits
    "base": (5_700, 10_850, 28, 208),
    "wide": (750, 250, 24, 16),
    "soft": (0, 0, 92, 56),
    "classifier": (0, 0, 0, 0),
    "ppm": (200, 200, 28, 12),
    "repair": (1_400, 600, 0, 0),
    "ticks": (4_500, 3_150, 0, 0),
    "compensation": (600, 250, 0, 0),
    "engine": (0, 0, 0, 0),
    "air": (6_200, 4_350, 8, 44),
    "smell ticks": (0, 200, 88, 104),
    "running means": (50, 0, 0, 0),
    "windows": (450, 300, 0, 0),
    "slopes": (200, 200, 0, 4),
}


def code_size(*parts: str | None) -> dict[Family, Code]:
    """The sum over these parts. None stands for a part that a model does without."""
    avr_flash, flash, avr_stack, stack = map(sum, zip(*(_PARTS[part] for part in parts if part), strict=True))
    return {"avr": Code(avr_flash, avr_stack), "32-bit": Code(flash, stack)}
