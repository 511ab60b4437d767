"""The process of one job: calls the public functions, and prints its progress for `jobs.py`."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import msgspec

import enose
from calibration.wording import counted
from enose.progress import Progress
from enose.web.studio.files import ARDUINO_LIBRARY, INSPECTION, MODEL
from enose.web.studio.jobs import Job, Kind, Request


def _inspect(request: Request, progress: Progress) -> str:
    inspection = enose.inspect_data(request.folder)
    Path(request.draft, INSPECTION).write_bytes(msgspec.json.encode(inspection.summary()))
    return "The signals were checked. Anything wrong with them is listed above."


def _select(request: Request, progress: Progress) -> str:
    from enose.selection.precompile import compiling_kernels

    with compiling_kernels(lambda stage: progress(stage, 0, 0)):
        data = enose.read_data(request.folder)
    selection = enose.select_sensors(data, max_size=request.max_sensors, progress=progress)
    enose.train(data, selection=selection, progress=progress).save(Path(request.draft, MODEL))
    progress("Writing the report", 0, 0)
    enose.save_selection(selection, request.draft, data)
    return f"Chose {counted(len(selection.sensors), 'sensor')}, and trained a model."


def _train(request: Request, progress: Progress) -> str:
    enose.train(request.folder, progress=progress).save(Path(request.draft, MODEL))
    return "Trained a model on all sensors."


def _recalibrate(request: Request, progress: Progress) -> str:
    result = enose.recalibrate(Path(request.folder, MODEL), request.folder, progress=progress)
    result.model.save(Path(request.draft, MODEL))
    learnt, kept = counted(sum(result.learnt.values()), "new recording"), result.retained
    outcome = f"It has learnt {learnt}, and gets {kept.after:.0%} of its old ones right ({kept.before:.0%} before)."
    return " ".join(["Recalibrated.", outcome, *result.warnings])


def _export(request: Request, progress: Progress) -> str:
    library = Path(request.draft, "enose")
    export = enose.export_model(Path(request.folder, MODEL), library, target="arduino", progress=progress)
    shutil.make_archive(str(Path(request.draft, ARDUINO_LIBRARY).with_suffix("")), "zip", request.draft, library.name)
    return " ".join([f"The library is ready. It fits: {', '.join(export.fits) or 'no known board'}.", *export.warnings])


_WORK: dict[Kind, Callable[[Request, Progress], str]] = {
    "inspect": _inspect,
    "select": _select,
    "train": _train,
    "recalibrate": _recalibrate,
    "export": _export,
}


def _end_with_the_studio(pipe: int, draft: str) -> None:
    """Wait for the pipe to close, as it does when the studio ends, even by a kill. Then leave nothing behind."""
    os.read(pipe, 1)
    shutil.rmtree(draft, ignore_errors=True)
    os._exit(1)


def main() -> None:
    request = msgspec.json.decode(sys.argv[1], type=Request)
    # Results name their recordings, and are passed on. So they get a relative path, without the user's home folder.
    os.chdir(Path(request.folder).parent)
    request = msgspec.structs.replace(request, folder=Path(request.folder).name)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the studio too, which ends this process
    # On Windows, loading a compiled library can hang while another thread waits on standard input.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    steps, sys.stdout = sys.stdout.buffer, sys.stderr
    watcher = threading.Thread(target=_end_with_the_studio, args=(pipe, request.draft), daemon=True)

    def report(job: Job) -> None:
        try:
            steps.write(msgspec.json.encode(job) + b"\n")
            steps.flush()
        except OSError:
            watcher.join()  # the studio has gone, and that thread ends the process

    def progress(stage: str, done: int, total: int) -> None:
        report(Job(request.kind, stage, done=done, total=total))

    watcher.start()
    try:
        progress("Reading the recordings", 0, 0)
        report(Job(request.kind, _WORK[request.kind](request, progress), "done"))
    except (enose.InputError, OSError) as error:
        report(Job(request.kind, str(error), "failed"))


if __name__ == "__main__":
    main()
