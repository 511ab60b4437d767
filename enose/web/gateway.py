"""The gateway as users start it: with the live page, if they ask for that."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from enose.acquire.sources import Device, SourceLike
from enose.gateway.gateway import Gateway
from enose.model.contract import LiveModel
from enose.web.live import LiveView


def run_gateway(
    model: LiveModel | str | Path,
    source: SourceLike,
    *,
    device: Device = None,
    publish: str | None = None,
    discovery_prefix: str | None = "homeassistant",
    web: bool | str = False,
    log: str | Path | None = None,
    real_time: bool = False,
    stop: threading.Event | None = None,
    notify: Callable[[str], None] = warnings.warn,
) -> Gateway:
    """Run a model on a source. Iterate the result for each `Status`, until a replay ends, `stop` or `close()`.

    Args:
        model: A model, or the path of one. A file that is replaced is taken up without a restart.
        source: A serial port, `mqtt://host/topic`, `sim:`, a file to replay, or any other SOURCE.
        device: A profile that names and describes the channels.
        publish: An `mqtt://host/topic` URL under which to publish statuses and take commands.
        discovery_prefix: Home Assistant's discovery prefix; None announces nothing.
        web: True, or the `[HOST:]PORT` at which to serve the live page.
        log: A folder for the raw frames, and for a manifest of the smells.
        real_time: Replay a file at its own pace.
        stop: Set it, from any thread, to end the iteration.
        notify: Is given each message for people, such as a lost link.
    """
    page = _Page(None if web is True else web, notify) if web else None
    return Gateway(
        model,
        source,
        device=device,
        publish=publish,
        discovery_prefix=discovery_prefix,
        log=log,
        real_time=real_time,
        stop=stop,
        notify=page.notify if page else notify,
        observers=[page] if page else [],
    )


class _Page(LiveView):
    """Serves the page for as long as the gateway runs."""

    def __init__(self, address: str | None, notify: Callable[[str], None]) -> None:
        super().__init__()
        self._address, self._notify = address, notify

    @contextmanager
    def attached(self, gateway: Gateway) -> Iterator[None]:
        from enose.web.server import serve_live  # without a page, a small Pi starts sooner

        with super().attached(gateway), serve_live(self, "run", self._address) as link:
            self._notify(f"The live page is at {link}")
            yield

    def notify(self, text: str) -> None:
        self.note(text)
        self._notify(text)
