"""The file of a running model, which may be replaced while the gateway runs."""

from pathlib import Path

from enose.model.contract import LiveModel
from enose.models import load_model


class ModelFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._loaded = self._seen = self._signature()

    def load(self) -> LiveModel:
        """Read a model that can run live. Even if that fails, the file counts as unchanged until it is rewritten."""
        self._loaded = self._signature()
        model = load_model(self.path)
        model.check_live()
        return model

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
