"""`enose ports`."""

from enose.cli.options import Json
from enose.cli.terminal import Terminal, unused


def command(as_json: Json = False) -> None:
    """List the serial ports, likely boards first. None is opened.

    Example: enose ports
    """
    from firmware_bridge.ports import list_ports

    terminal, ports = Terminal(as_json), list_ports()
    terminal.result({"ports": ports})
    if ports:
        rows = ((port.device, port.board or "", port.usb_id or "", port.description) for port in ports)
        terminal.table(("port", "board", "USB id", "description"), rows)
    if ports and ports[0].usb_id:
        terminal.suggest("probe", ports[0].device, "--save", unused("device.toml"))
    else:
        terminal.say("No USB serial device is plugged in. If one should be, try another cable: some carry only power.")
        terminal.suggest("probe", "sim:")
