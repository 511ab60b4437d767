import errno
import os
import random
from contextlib import closing
from pathlib import Path

import pytest
import serial

from firmware_bridge.errors import BridgeError
from firmware_bridge.ports import Port, find_again
from firmware_bridge.transports import serial_port
from firmware_bridge.transports.baud import USUAL_BAUDS, BaudSearch
from firmware_bridge.transports.contract import LinkDown
from firmware_bridge.transports.serial_port import SerialSource
from firmware_bridge.transports.settings import Commands, Link
from tests.rigs.board import Board
from tests.support import posix_only

TEXT = b"311,455,197,266\r\n" * 3


def test_a_busy_port_names_the_cure(tmp_path):
    busy = pytest.raises(BridgeError, match=r"is busy.*Close the Arduino serial monitor")
    with Board(tmp_path) as board, serial.Serial(board.port, exclusive=True), busy:
        SerialSource(board.port, Link()).open()


@pytest.mark.parametrize(("group", "to_join"), [("uucp", "uucp"), ("root", "dialout")])
def test_permission_denied_names_the_group_to_join(tmp_path, monkeypatch, group, to_join):
    def refuse(path, flags):  # root, whom CI may run as, is never refused
        raise PermissionError(errno.EACCES, "Permission denied")

    with Board(tmp_path) as board, monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        patch.setattr(Path, "group", lambda path: group)
        with pytest.raises(BridgeError, match=f"permission denied.*usermod -aG {to_join} "):
            SerialSource(board.port, Link()).open()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("/dev/ttyNONE", "no such port or file.*enose ports"),
        pytest.param("/dev/null", "as a serial port", marks=posix_only),
        ("x://y", "Give a port"),
    ],
)
def test_what_is_no_port_is_refused(name, message):
    with pytest.raises(BridgeError, match=message):
        SerialSource(name, Link()).open()


def test_dtr_and_rts_are_set_before_the_port_opens(monkeypatch):
    seen = []
    monkeypatch.setattr(serial.Serial, "open", lambda port: seen.append((port.dtr, port.rts, port.baudrate)))
    SerialSource("/dev/ttyNONE", Link(dtr=False, rts=False, baud=9600)).open()
    assert seen == [(False, False, 9600)]


def test_a_url_with_no_file_descriptor_is_read():
    with closing(SerialSource("loop://", Link())) as source:
        source.open()
        source.write("1,2,3")
        assert source.read(0.1)[0].data == b"1,2,3\n"


def test_a_board_is_found_under_a_new_name_and_its_old_one_is_not_trusted(tmp_path, monkeypatch):
    with Board(tmp_path, "first") as first, Board(tmp_path, "second") as second:
        ports = [Port(first.port, usb_id="2341:0043:A", location="1-1")]
        monkeypatch.setattr(serial_port, "list_ports", lambda: ports)
        with closing(SerialSource(first.port, Link())) as source:
            source.open()
            source.close()
            ports[:] = [Port(first.port, usb_id="0403:6001:GPS", location="1-3")]
            with pytest.raises(LinkDown, match="not plugged in"):
                source.open()
            ports.append(Port(second.port, usb_id="2341:0043:A", location="1-2"))
            source.open()
            second.write(TEXT)
            assert source.read(30)[0].data == TEXT
        with closing(SerialSource("/dev/ttyNONE", Link(usb_id="2341:0043:A"))) as source:
            source.open()
            assert source.identity == ports[1]


def test_a_clone_with_no_serial_number_is_never_mistaken_for_its_neighbour():
    def clone(device, location):
        return Port(device, usb_id="1a86:7523", location=location)

    ours, neighbour = clone("USB0", "1-1"), clone("USB1", "1-2")
    assert find_again(ours, [neighbour], [neighbour]) is None
    assert find_again(ours, [neighbour], [clone("USB0", "1-2"), clone("USB1", "1-1")]).device == "USB1"
    assert find_again(ours, [neighbour], [neighbour, clone("USB2", "1-4")]).device == "USB2"
    assert find_again(ours, [], [clone("USB2", "1-4"), clone("USB3", "1-5")]) is None


def as_heard(text, sent_baud, heard_baud):
    """What a UART at one rate makes of 8N1 sent at another; a framing error reads as 0."""
    bits = [bit for byte in text for bit in (0, *(byte >> place & 1 for place in range(8)), 1)]
    width, at, heard = sent_baud / heard_baud, 0.0, []

    def level(position):
        return bits[int(position)] if position < len(bits) else 1

    while at < len(bits):
        if level(at):
            at = int(at) + 1
            continue
        byte = sum(level(at + (place + 1.5) * width) << place for place in range(8))
        heard.append(byte if level(at + 9.5 * width) else 0)
        at += 9.5 * width
        while not level(at):
            at = int(at) + 1
    return bytes(heard)


@pytest.mark.parametrize("baud", USUAL_BAUDS)
@pytest.mark.parametrize("every_s", [0.1, 1.0])
def test_the_search_ends_on_the_boards_rate(baud, every_s):
    search, draw = BaudSearch(asks=False), random.Random(0)
    for n in range(round(60 / every_s)):
        line = b"%d,%d,%d,%d\r\n" % tuple(draw.randrange(100, 999) for _ in range(4))
        search.hear(as_heard(line, baud, search.baud), n * every_s)
    assert search.found and search.baud == baud


def test_boot_noise_and_a_long_silence_do_not_move_the_search():
    search = BaudSearch(asks=False)
    search.hear(as_heard(b"ets Jan 8 2013,rst cause:2\r\n" * 4, 74880, 115200), 0.0)
    for second in range(1, 60):
        search.hear(b"", second)
    search.hear(TEXT, 60.0)
    assert search.found and search.baud == 115200


def test_a_board_that_does_not_answer_is_asked_at_the_next_rate():
    search = BaudSearch(asks=True)
    for second in range(6):
        search.hear(b"", second)
    assert search.baud == 9600


@pytest.mark.parametrize(
    "make",
    [
        lambda: Link(baud=1200),
        lambda: Link(poll_interval_s=0),
        lambda: Link(command_topic="a/#"),
        lambda: Commands(expose="OPEN"),
    ],
)
def test_unsafe_settings_are_refused(make):
    with pytest.raises(ValueError):
        make()
