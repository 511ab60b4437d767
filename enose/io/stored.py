"""Versioned JSON documents: models, selections and Volterra models. Loading one never runs code."""

from pathlib import Path
from typing import ClassVar, Self

import msgspec

from enose.errors import InputError
from enose.io.output import write_file

MAX_BYTES = 256 * 2**20


class _Header(msgspec.Struct):
    format: str = ""
    version: int = 0


class Document(msgspec.Struct, frozen=True, kw_only=True):
    """A subclass names its format, and checks itself in `__post_init__`."""

    FORMAT: ClassVar[str]
    VERSION: ClassVar[int] = 1

    def save(self, path: str | Path, *, force: bool = False) -> None:
        content = {"format": self.FORMAT, "version": self.VERSION} | msgspec.structs.asdict(self)
        write_file(Path(path), msgspec.json.encode(content) + b"\n", force=force)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        path, kind = Path(path), cls.FORMAT.replace("-", " ")
        if not path.is_file():
            problem = "that is a folder" if path.is_dir() else "no such file"
            raise InputError(f"{path}: {problem}. Give the path of an {kind} file.")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB, the limit for an {kind} file.")
        try:
            text = path.read_text(encoding="utf-8-sig")
            header = msgspec.json.decode(text, type=_Header)
            if header.format == cls.FORMAT and header.version == cls.VERSION:
                return msgspec.json.decode(text, type=cls)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"{path} is damaged, or is not an {kind} file: {error}. Make it again.") from None
        if header.format == cls.FORMAT and header.version > cls.VERSION:
            raise InputError(f"{path} was written by a newer enose (format version {header.version}). Upgrade enose.")
        raise InputError(f"{path} is not an {kind} file (its format is {header.format!r}, version {header.version}).")
