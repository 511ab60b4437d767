"""Versioned JSON documents: models, selections and Volterra models. Loading one never runs code."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import msgspec

from enose.errors import InputError
from enose.io.limits import MAX_JSON_BYTES
from enose.io.output import write_file

Migration = Callable[[dict[str, Any]], dict[str, Any]]
"""Rewrites the decoded JSON of one format version as that of the next."""


class _Header(msgspec.Struct):
    format: str = ""
    version: int = 0


class Document(msgspec.Struct, frozen=True, kw_only=True):
    """A stored result. A subclass names its format, and checks itself in `__post_init__`.

    To change a format, append a migration and keep a file of the old version in tests/stored.
    """

    FORMAT: ClassVar[str]
    MIGRATIONS: ClassVar[tuple[Migration, ...]] = ()
    """From version 1 to 2, from 2 to 3, and so on. Their number sets the version that `save` writes."""

    @classmethod
    def format_version(cls) -> int:
        return len(cls.MIGRATIONS) + 1

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write the document to `path`, whole or not at all. An existing file is replaced only with `force`."""
        content = {"format": self.FORMAT, "version": self.format_version()} | msgspec.structs.asdict(self)
        write_file(Path(path), msgspec.json.encode(content) + b"\n", force=force)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read the document at `path`, in this or any earlier format version. The file is left as it is."""
        return load_document(path, {cls.FORMAT: lambda: cls})


D = TypeVar("D", bound=Document)


def load_document(path: str | Path, kinds: Mapping[str, Callable[[], type[D]]]) -> D:
    """Read a document of any of several formats. Messages call it by the first.

    `kinds` has, for each format, a function that returns its class, so that only the file's own need be imported.
    """
    path, name = Path(path), next(iter(kinds)).replace("-", " ")
    if not path.is_file():
        problem = (
            "that is a folder" if path.is_dir() else "that is a device or a pipe" if path.exists() else "no such file"
        )
        raise InputError(f"{path}: {problem}. Give the path of an {name} file.")
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path} is over {MAX_JSON_BYTES >> 20} MiB, the limit for an {name} file.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
        kind = kinds[header.format]() if header.format in kinds else None
        if kind and 1 <= header.version <= kind.format_version():
            return msgspec.json.decode(_migrated(text, kind.MIGRATIONS[header.version - 1 :]), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not an {name} file: {error}. Make it again.") from None
    if kind and header.version > 0:
        raise InputError(f"{path} was written by a newer enose (format version {header.version}). Upgrade enose.")
    raise InputError(f"{path} is not an {name} file (its format is {header.format!r}, version {header.version}).")


def _migrated(text: str, migrations: tuple[Migration, ...]) -> str | bytes:
    if not migrations:
        return text
    content = msgspec.json.decode(text)
    try:
        for migrate in migrations:
            content = migrate(content)
    except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError) as error:
        raise msgspec.ValidationError(f"it does not hold what its version should ({error!r})") from None
    return msgspec.json.encode(content)
