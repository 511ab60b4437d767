"""The boards that a sketch can be written for, and that a model can be checked against. Another is one more entry."""

from typing import Literal, NamedTuple

from enose.errors import InputError

Family = Literal["avr", "32-bit"]

AVR_ARRAY_BYTES = 2**15 - 1
AVR_TABLE_BYTES = 60_000
"""Flash pointers have 16 bits, and the interrupt vectors and the sketch's own constants share what they reach."""


class Adc(NamedTuple):
    """A board's analogue inputs."""

    pin_max_v: float
    """More than this damages a pin."""
    reference_v: float
    """The most that it can measure."""
    bits: int | None
    """None where the core gives calibrated millivolts, as Espressif's does."""
    floor_v: float = 0.0
    """Anything less reads as about this much."""


class Memory(NamedTuple):
    """In bytes."""

    flash: int
    """Less the boot loader."""
    ram: int
    sketch_flash: int
    sketch_ram: int
    """Set aside for the Arduino core, the serial port, any Wi-Fi and the example sketch."""


class Board(NamedTuple):
    name: str
    family: Family
    memory: Memory
    adc: Adc
    pins: tuple[str, ...]
    macros: tuple[str, ...]
    """A sketch compiles only where the core defines one of these."""
    wifi: bool = False


def _analogue(count: int) -> tuple[str, ...]:
    return tuple(f"A{pin}" for pin in range(count))


def _avr(name: str, memory: Memory, pins: int, *macros: str) -> Board:
    return Board(name, "avr", memory, Adc(5.0, 5.0, 10), _analogue(pins), tuple(f"ARDUINO_AVR_{m}" for m in macros))


def _arm(name: str, memory: Memory, pins: int, macro: str) -> Board:
    return Board(name, "32-bit", memory, Adc(3.3, 3.3, 12), _analogue(pins), (macro,))


def _espressif(name: str, adc: Adc, *pins: int) -> Board:
    """The pins are those of ADC1, which Wi-Fi leaves free, less any that the chip reads as it boots."""
    memory, macro = Memory(1_310_720, 327_680, 1_100_000, 120_000), f"CONFIG_IDF_TARGET_{name.upper()}"
    return Board(name, "32-bit", memory, adc, tuple(map(str, pins)), (macro,), wifi=True)


BOARDS = {
    board.name: board
    for board in (
        # The larger 5 V boards have the Uno's pins and ADC, so its sketch is right for them too.
        _avr("uno", Memory(32_256, 2_048, 4_000, 300), 6, "UNO", "NANO", "LEONARDO", "MEGA2560"),
        _avr("nano", Memory(30_720, 2_048, 4_000, 300), 8, "NANO"),
        _avr("leonardo", Memory(28_672, 2_560, 6_500, 300), 12, "LEONARDO"),
        _avr("mega", Memory(253_952, 8_192, 4_500, 300), 16, "MEGA2560"),
        _arm("zero", Memory(253_952, 32_768, 20_000, 6_000), 6, "ARDUINO_SAMD_ZERO"),
        _arm("nano33ble", Memory(983_040, 262_144, 100_000, 50_000), 8, "ARDUINO_ARDUINO_NANO33BLE"),
        _arm("pico", Memory(2_093_056, 262_144, 100_000, 50_000), 3, "ARDUINO_ARCH_RP2040"),
        _espressif("esp32", Adc(3.3, 3.1, None, floor_v=0.15), 36, 39, 34, 35, 32, 33),
        _espressif("esp32s3", Adc(3.3, 3.1, None), 1, 2, 4, 5, 6, 7, 8, 9, 10),
        _espressif("esp32c3", Adc(3.3, 2.5, None), 0, 1, 3, 4),
    )
}


def find_board(name: str) -> Board:
    """The board of this name. Letter case and hyphens do not count, so ESP32-S3 is esp32s3."""
    if board := BOARDS.get(name.lower().replace("-", "")):
        return board
    raise InputError(f"the board {name!r} is not known. Choose from {', '.join(BOARDS)}, or leave --board out.")
