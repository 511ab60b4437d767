"""Runs one heavy job at a time in a process of its own, which can be cancelled at once and never stalls the nose."""

import shutil
import subprocess
import sys
import tempfile
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Literal, get_args

import msgspec

from enose.errors import InputError
from enose.web.forms import FieldError, Form
from enose.web.studio.files import ARDUINO_LIBRARY, INSPECTION, keep_earlier

Kind = Literal["inspect", "select", "train", "recalibrate", "export"]
HEAVY_LIBRARIES = ("jinja2", "matplotlib", "numba", "pandas", "scipy", "sklearn")


class Request(msgspec.Struct, frozen=True):
    """What the worker is to do. It reads `folder`, and writes only into `draft`."""

    kind: Kind
    folder: str
    draft: str
    max_sensors: int | None = None


class Job(msgspec.Struct, frozen=True):
    """How far a job has come. The worker prints one as a line of JSON at each step."""

    kind: Kind
    message: str
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    done: int = 0
    total: int = 0


class Jobs:
    def __init__(self, folder: Path) -> None:
        self.full_install = all(map(find_spec, HEAVY_LIBRARIES))
        self.latest: Job | None = None
        self._folder, self._lock, self._cancelled = folder.resolve(), threading.Lock(), False
        self._running: tuple[subprocess.Popen[bytes], threading.Thread] | None = None

    def start(self, form: Form) -> None:
        kind = next((kind for kind in get_args(Kind) if kind == form.get("kind")), None)
        if kind is None:
            raise FieldError("kind", "There is no such job.")
        if not self.full_install:
            raise InputError("this machine has the gateway-only install. Do that on a computer with all of enose.")
        max_sensors = form.integer("max_sensors", 1, 4096) if kind == "select" and form.text("max_sensors") else None
        with self._lock:
            if self.latest and self.latest.state == "running":
                if self.latest.kind == kind:
                    return
                raise InputError("other work is under way. Wait for it, or cancel it.")
            request = Request(kind, str(self._folder), tempfile.mkdtemp(prefix=".work-", dir=self._folder), max_sensors)
            # -P: a file in the current folder must not be imported in place of a library.
            command = [sys.executable, "-P", "-m", "enose.web.studio.worker", msgspec.json.encode(request).decode()]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self.latest, self._cancelled = Job(kind, "Starting"), False
            follower = threading.Thread(target=self._follow, args=(process, request), name="job", daemon=True)
            self._running = process, follower
            follower.start()

    def cancel(self) -> None:
        with self._lock:
            if self._running:
                process, follower = self._running
                self._cancelled = True
                process.kill()
                follower.join()

    def _follow(self, process: "subprocess.Popen[bytes]", request: Request) -> None:
        outcome = Job(request.kind, "The work ended unexpectedly. The terminal may say why.", "failed")
        try:
            with process:
                assert process.stdout
                outcome = self._read_steps(process.stdout) or outcome
                process.wait()  # before its input is closed, which would tell it to discard the results
            if self._cancelled:
                outcome = Job(request.kind, "Cancelled. Nothing was changed.", "cancelled")
            elif outcome.state == "done":
                self._publish(Path(request.draft))
        except (InputError, OSError) as error:
            outcome = Job(request.kind, f"The results could not be saved: {error}", "failed")
        finally:
            shutil.rmtree(request.draft, ignore_errors=True)
            self.latest = outcome

    def _read_steps(self, lines: IO[bytes]) -> Job | None:
        """Show each step, and return the outcome if the worker gets as far as one."""
        for line in lines:
            if not line.endswith(b"\n"):  # it was killed in mid-line
                break
            if (job := msgspec.json.decode(line, type=Job)).state != "running":
                return job
            self.latest = job
        return None

    def _publish(self, draft: Path) -> None:
        for result in [path for path in draft.iterdir() if path.is_file()]:
            if result.name not in (ARDUINO_LIBRARY, INSPECTION):  # these can be made again
                keep_earlier(self._folder / result.name)
            result.replace(self._folder / result.name)
