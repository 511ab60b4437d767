"""One set of tests for every source."""

import socket
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass

import pytest

from enose.simulate.board import VirtualBoard
from firmware_bridge.transports.contract import Chunk, LinkDown, Source
from firmware_bridge.transports.mqtt import MqttSource
from firmware_bridge.transports.replay import ReplaySource
from firmware_bridge.transports.serial_port import SerialSource
from firmware_bridge.transports.settings import Link
from tests.rigs.board import Board
from tests.rigs.broker import Mosquitto
from tests.rigs.waiting import wait_until

LINES = [b"%d,512,33\r\n" % n for n in range(300)]


@dataclass
class Rig:
    """An open source, and the device's end of it."""

    source: Source
    talk: Callable[[], bytes]
    """Makes the device send, and returns all that it sends."""
    heard: Callable[[], bytes] | None = None
    cut: Callable[[], None] | None = None
    mend: Callable[[], None] = lambda: None


def sending(write):
    def talk():
        for line in LINES:
            write(line)
        return b"".join(LINES)

    return talk


@pytest.fixture
def pty(tmp_path):
    with Board(tmp_path) as board, closing(SerialSource(board.port, Link())) as source:
        source.open()
        yield Rig(source, sending(board.write), board.received, board.unplug, board.plug)


@pytest.fixture
def tcp():
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = SerialSource(f"socket://127.0.0.1:{server.getsockname()[1]}", Link())
        source.open()
        peers = [server.accept()[0]]

        def write(line):
            if peers[-1].fileno() < 0:
                peers.append(server.accept()[0])
            peers[-1].sendall(line)

        yield Rig(source, sending(write), lambda: peers[-1].recv(99, socket.MSG_PEEK), peers[0].close)
        source.close()
        peers[-1].close()


@pytest.fixture
def mqtt(tmp_path):
    with Mosquitto(tmp_path) as broker:
        commands = broker.listen("nose/command")
        with closing(MqttSource(broker.url("nose/#"), Link(command_topic="nose/command"))) as source:
            source.open()
            talk = sending(lambda line: broker.publish("nose/raw", line))
            yield Rig(source, talk, lambda: b"".join(payload for _, payload in commands), broker.stop, broker.start)


@pytest.fixture
def replay(tmp_path):
    (tmp_path / "capture.txt").write_bytes(b"".join(LINES))
    with closing(ReplaySource(tmp_path / "capture.txt")) as source:
        source.open()
        yield Rig(source, lambda: b"".join(LINES))


@pytest.fixture
def sim():
    source, twin = (VirtualBoard.parse("sim:sensors=3,speed=0,duration_s=300") for _ in range(2))
    source.open()
    return Rig(source, lambda: twin.read(0)[0].data)


@pytest.fixture
def rig(request):
    return request.getfixturevalue(request.param)


def on(*kinds):
    return pytest.mark.parametrize("rig", kinds, indirect=True)


ALL, LINKS, FINITE = on("pty", "tcp", "mqtt", "replay", "sim"), on("pty", "tcp", "mqtt"), on("replay", "sim")


def read_all(source, size):
    packets = []

    def data():
        return b"".join(p.data if isinstance(p, Chunk) else p.payload for p in packets)

    def more():
        with suppress(EOFError):
            packets.extend(source.read(0.1))
        source.acknowledge()
        return len(data()) >= size

    wait_until(more)
    return data(), packets


@ALL
def test_everything_arrives_once_and_in_order(rig):
    sent = rig.talk()
    assert read_all(rig.source, len(sent))[0] == sent


@ALL
def test_closing_twice_is_harmless_and_it_opens_again(rig):
    rig.source.close()
    rig.source.close()
    rig.source.open()
    assert isinstance(rig.source.read(0.01), list)


@LINKS
def test_silence_gives_nothing(rig):
    assert rig.source.live and rig.source.read(0.01) == []


@LINKS
def test_a_command_reaches_the_device_and_does_not_come_back(rig):
    rig.source.write("PUMP ON")
    assert wait_until(rig.heard).strip() == b"PUMP ON"
    assert rig.source.read(0.05) == []


@LINKS
def test_a_lost_link_is_reported_and_can_be_mended(rig):
    rig.cut()
    with pytest.raises(LinkDown):
        wait_until(lambda: rig.source.read(0.1))
    rig.source.close()
    with pytest.raises(LinkDown):
        rig.source.write("PUMP ON")
    rig.mend()
    rig.source.open()
    sent = rig.talk()
    data, packets = read_all(rig.source, len(sent))
    assert data == sent
    if isinstance(packets[0], Chunk):
        assert [packet.joined for packet in packets] == [True] + [False] * (len(packets) - 1)


@FINITE
def test_a_finite_source_starts_on_a_line_and_says_when_it_ends(rig):
    assert not rig.source.live and not rig.source.read(0)[0].joined
    with pytest.raises(EOFError):
        rig.source.read(0)
