"""Starts the studio, and lists its routes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import bottle

from enose.acquire.storage.folder import last_start
from enose.errors import InputError
from enose.io.output import check_writable
from enose.io.profile import PROFILE_NAME, load_profile
from enose.web.app import HEADERS, App
from enose.web.forms import FieldError, Form
from enose.web.server import serve
from enose.web.studio import contents
from enose.web.studio.connection import Connection, check_address
from enose.web.studio.device import DeviceForm
from enose.web.studio.edits import Editor, entry_at
from enose.web.studio.files import REPORT, inside
from enose.web.studio.jobs import Jobs
from enose.web.studio.operator import read_plan
from enose.web.studio.readings import plot_points, read_readings
from firmware_bridge.ports import list_ports

_REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
"""The report is a file that anyone may have put there, so it gets no script and none of the page's rights."""


@contextmanager
def open_studio(
    out: str | Path, source: str | Path | None = None, device: str | Path | None = None, *, address: str | None = None
) -> Iterator[str]:
    """Serve the studio until the block ends, and give its link. Whoever has the link may read and change the folder.

    Args:
        out: The folder for recordings and results. It is made if need be, and may hold those of other commands.
        source: The nose to connect to. Without one, the page asks.
        device: A device.toml to open the nose with. By default, that of the folder.
        address: `PORT` or `HOST:PORT`; by default 127.0.0.1:8080. Port 0 picks a free one.
    """
    folder = Path(out)
    check_writable(folder)
    if device:
        load_profile(device)
    studio = _Studio(folder, None if source is None else str(source), Path(device) if device else None)
    with ExitStack() as stack:
        stack.callback(studio.connection.disconnect)
        stack.callback(studio.jobs.cancel)
        link = stack.enter_context(serve(studio.app, address))
        folder.mkdir(parents=True, exist_ok=True)
        if source is not None:
            with suppress(FieldError):  # the page shows why, and offers the ports that there are
                studio.connection.connect(str(source))
        yield link


class _Studio:
    def __init__(self, folder: Path, source: str | None, device: Path | None) -> None:
        self._folder, self._given_source = folder, source
        self._device, self._editor = DeviceForm(folder, device), Editor(folder)
        self.connection, self.jobs = Connection(folder, self._device), Jobs(folder)
        self._last_recorded = start.source if (start := last_start(folder)) else None

        app = self.app = App(private=True)
        app.get("/state.json", self._state)
        app.get("/api/folder", lambda _: contents.describe(folder, self._editor))
        app.get("/api/recording", self._recording)
        for name in contents.RESULTS:
            app.get(f"/files/{name}", lambda _, name=name: self._result(name))  # type: ignore[misc]
        app.post("/api/connect", self._connect)
        app.post("/api/disconnect", lambda _: self.connection.disconnect())
        app.post("/api/device", self._save_device)
        app.post("/api/record", lambda form: self.connection.record(read_plan(form)))
        app.post("/api/record/answer", self._answer)
        app.post("/api/stop", lambda _: self.connection.stop())
        app.post("/api/edit", self._editor.edit)
        app.post("/api/undo", self._editor.undo)
        app.post("/api/job", self.jobs.start)
        app.post("/api/job/cancel", lambda _: self.jobs.cancel())
        app.post("/api/run", lambda _: self.connection.run())
        app.post("/api/clean-air", lambda form: self.connection.view.mark_clean_air(form))
        app.post("/api/label", lambda form: self.connection.view.label(form))

    def _state(self, query: Form) -> dict[str, object]:
        connection = self.connection
        activity, operator = connection.activity, connection.operator
        studio = {
            "folder": self._folder.resolve().name,
            "job": self.jobs.latest,  # before the revision, so that a job is never done without its results
            "revision": contents.revision(self._folder),
            "activity": activity,
            "error": connection.error,
            "source": connection.view.source or self._last_recorded,
            "ports": [port for port in list_ports() if port.usb_id] if activity == "idle" else [],
            "device": self._device.describe() if activity == "watching" else None,
            "recording": operator and operator.describe(),
            "virtual_smells": connection.virtual_smells,
            "full_install": self.jobs.full_install,
        }
        return connection.view.state(query) | {"mode": "studio", "can_change": True, "studio": studio}

    def _connect(self, form: Form) -> None:
        source = form.text("source", required=True, limit=1000)
        if source != self._given_source:
            check_address(source)
        self.connection.connect(source)

    def _save_device(self, form: Form) -> dict[str, str]:
        if self.connection.activity != "watching":
            raise InputError("the channels can be changed only while the nose is connected and at rest.")
        self._device.save(form)
        self.connection.watch()
        return {"message": f"Saved as {PROFILE_NAME}."}

    def _answer(self, form: Form) -> None:
        if operator := self.connection.operator:
            operator.take_answer(form)

    def _recording(self, query: Form) -> dict[str, object]:
        entry = entry_at(self._folder, query.integer("row"))
        return plot_points(read_readings(self._folder, entry), entry)

    def _result(self, name: str) -> bottle.HTTPResponse:
        headers = HEADERS | {"Content-Security-Policy": _REPORT_POLICY}
        if name == REPORT:
            headers["Content-Type"] = "text/html; charset=utf-8"
        else:
            headers |= {
                "Content-Type": "application/octet-stream",
                "Content-Disposition": f"attachment; filename={name}",
            }
        return bottle.HTTPResponse(inside(self._folder, name).read_bytes(), headers=headers)
