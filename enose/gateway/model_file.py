"""The file of a running model, which may be replaced while the gateway runs."""

from pathlib import Path

from enose.model.contract import LiveModel
from enose.models import load_model


def load_live_model(path: str | Path) -> LiveModel:
    """Read any kind of model that can run on a stream."""
    model = load_model(path)
    model.check_live()
    return model


class ModelFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._loaded = self._seen = self._signature()

    def load(self) -> LiveModel:
        """Read the file. Whether or not that succeeds, it counts as unchanged until it is written again."""
        self._loaded = self._signature()
        return load_live_model(self.path)

    def has_changed(self) -> bool:
        """Whether the file is new, and has not changed since the last call, as one that is being copied would."""
        before, self._seen = self._seen, self._signature()
        return self._seen is not None and before == self._seen != self._loaded

    def _signature(self) -> tuple[int, int, int] | None:
        try:
            found = self.path.stat()
        except OSError:
            return None
        return found.st_ino, found.st_size, found.st_mtime_ns
