"""Serves the virtual board on a pty, TCP or MQTT, for trying programs that expect a device.

Each server has the `source` that reaches it, and an `exchange` that sends lines and returns the commands received.
Like a real board, it does not wait for a reader: what is not read in time is lost.
"""

import os
import socket
import threading
from contextlib import suppress

from enose.errors import InputError
from enose.simulate.board import VirtualBoard
from firmware_bridge.transports.receiver import TICK_S

MAX_COMMAND_BYTES = 1024


def serve_board(board: VirtualBoard, server: "PtyServer | TcpServer | MqttServer", stop: threading.Event) -> None:
    """Serve the board until `stop` is set or its `duration_s` is over."""
    with suppress(EOFError):
        while not stop.is_set():
            for command in server.exchange(board.lines(TICK_S)):
                board.write(command)


class _LineBuffer:
    def __init__(self) -> None:
        self._rest = b""

    def split(self, data: bytes) -> list[str]:
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest[-MAX_COMMAND_BYTES:]
        return [line.decode(errors="replace") for line in lines]


class PtyServer:
    def __init__(self) -> None:
        if os.name != "posix":
            raise InputError("this system has no pseudo-terminals. Use --tcp.")
        import tty

        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.source, self._commands = os.ttyname(self._slave), _LineBuffer()

    def exchange(self, lines: list[bytes]) -> list[str]:
        with suppress(BlockingIOError):
            os.write(self._master, b"".join(lines))
        try:
            return self._commands.split(os.read(self._master, MAX_COMMAND_BYTES))
        except BlockingIOError:
            return []

    def close(self) -> None:
        os.close(self._master)
        os.close(self._slave)


class TcpServer:
    """Listens on `[HOST:]PORT`, where port 0 picks a free one."""

    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        try:
            self._server = socket.create_server((host or "127.0.0.1", int(port)))
        except (OSError, ValueError, OverflowError) as error:
            raise InputError(f"cannot listen on {address}: {error}. Give a free port, such as 5000.") from None
        self._server.setblocking(False)
        self.source = "socket://{}:{}".format(*self._server.getsockname())
        self._clients: dict[socket.socket, _LineBuffer] = {}

    def exchange(self, lines: list[bytes]) -> list[str]:
        with suppress(BlockingIOError, ConnectionError):
            client = self._server.accept()[0]
            client.setblocking(False)
            self._clients[client] = _LineBuffer()
        commands = []
        for client in list(self._clients):
            try:
                with suppress(BlockingIOError):  # read first: a client's last command comes just before it leaves
                    commands += self._clients[client].split(client.recv(MAX_COMMAND_BYTES))
                with suppress(BlockingIOError):
                    client.send(b"".join(lines))
            except OSError:
                del self._clients[client]
                client.close()
        return commands

    def close(self) -> None:
        for connection in (*self._clients, self._server):
            connection.close()


class MqttServer:
    """Publishes each line at QoS 1, and takes commands on the topic's `/command`."""

    def __init__(self, url: str) -> None:
        from firmware_bridge.transports.broker import Broker

        broker = Broker.parse(url)
        if not broker.topic or set(broker.topic) & set("+#"):
            raise InputError(f"{broker} needs a topic with no wildcard to publish on, such as /nose.")
        self.source, self._topic, self._commands = str(broker), broker.topic, list[str]()
        self._client = broker.client()
        self._client.max_queued_messages_set(10_000)
        self._client.on_connect = lambda client, *_: client.subscribe(f"{broker.topic}/command", qos=1)
        self._client.on_message = lambda _, __, message: self._commands.append(message.payload.decode(errors="replace"))
        broker.connect(self._client)
        self._client.loop_start()

    def exchange(self, lines: list[bytes]) -> list[str]:
        sent = [self._client.publish(self._topic, line.rstrip(), qos=1) for line in lines]
        if sent and not sent[-1].rc:
            sent[-1].wait_for_publish(5.0)
        return [self._commands.pop(0) for _ in range(len(self._commands))]

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()
