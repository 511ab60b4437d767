"""Files to text, and the spelling of names."""

import codecs
import re
import stat
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from enose.errors import InputError
from enose.io.limits import MAX_LINE_BYTES

_UNICODE = ("utf-8", "utf-8-sig", "utf-16")
_CODE_PAGES = ("cp1252", "cp1251", "gb18030", "cp932")
"""A table has too few words to tell more of them apart. The profile's `encoding` names any other."""
_NON_ASCII_WORDS = re.compile(rb"[A-Za-z]{0,16}[\x80-\xff][^\n,;\t]*")
_BLOCK_BYTES = 2**20
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
FORMULA = re.compile(r"'*(?:[=+\-@#%`]|//)")
"""How text starts that a spreadsheet would run, or a reader take for a comment. It is written after an apostrophe."""


def check_size(path: Path, limit: int) -> int:
    """The size of a file in bytes. Refuses what is larger than `limit`, or is no file."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path}: no such file. Check the path.") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is not a file.")
    if status.st_size > limit:
        raise InputError(f"{path} is over {limit >> 20} MiB, the limit for this kind of file. Split it.")
    return status.st_size


def read_utf8(path: Path, limit: int, encoding: str | None = None) -> bytes:
    """The file's text as UTF-8, with line feeds for line ends."""
    check_size(path, limit)
    return b"".join(utf8_chunks(path, encoding, _BLOCK_BYTES))


def read_blocks(path: Path, encoding: str | None = None) -> Iterator[bytes]:
    """Yield a file's text as UTF-8 in blocks of whole lines, for a table that may be large."""
    block = b""
    for chunk in utf8_chunks(path, encoding, _BLOCK_BYTES):
        if end := block.rfind(b"\n") + 1:
            yield block[:end]
        block = block[end:] + chunk
        if len(block) > MAX_LINE_BYTES and block.find(b"\n", 0, MAX_LINE_BYTES + 1) < 0:
            raise InputError(f"{path} has a line of over {MAX_LINE_BYTES >> 20} MiB, the limit. Give each row a line.")
    yield block


def utf8_chunks(path: Path, encoding: str | None, size: int) -> Iterator[bytes]:
    """Yield a file's text as UTF-8 in chunks that may end anywhere. `encoding` applies unless it is Unicode."""
    decoder = None
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(size):
            if decoder is None and not chunk.isascii():
                decoder = codecs.getincrementaldecoder(_encoding_of(chunk, encoding))("replace")
            try:
                chunk = decoder.decode(chunk).encode() if decoder else chunk
            except UnicodeError as error:
                raise InputError(f"{path} cannot be read as text ({error}). Save it as UTF-8.") from None
            chunk = chunk.translate(None, b"\0") if b"\0" in chunk else chunk  # left by a card that loses power
            yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk


def _encoding_of(data: bytes, stated: str | None) -> str:
    import chardet

    words = b" ".join(dict.fromkeys(_NON_ASCII_WORDS.findall(data)))  # the numbers would drown them
    found = chardet.detect(words, include_encodings=_UNICODE + (() if stated else _CODE_PAGES), no_match_encoding=None)
    return found["encoding"] or stated or "utf-8"


def check_decoded(source: str, texts: Iterable[str | None]) -> None:
    """Refuse names or labels in which a letter could not be decoded. In a title or a boot message, it does no harm."""
    if text := next((text for text in texts if text and "\N{REPLACEMENT CHARACTER}" in text), None):
        raise InputError(
            f"{source}: {text[:40]!r} is not UTF-8, and its encoding cannot be told. Save the file as UTF-8, or name "
            'its code page at the top of device.toml, such as encoding = "cp1250" (Polish) or "cp949" (Korean).'
        )


def tidy(text: str) -> str:
    """Strip invisible characters, extra blanks and the apostrophe that guards a formula from a name or label."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    text = " ".join(text.split())
    return text[1:] if text.startswith("'") and FORMULA.match(text, 1) else text


def fold(text: str) -> str:
    """A key under which spellings that differ only in letter case or spaces are equal."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=8192)
def keyword(text: str) -> str:
    """A key that also ignores punctuation: equal for `onset_s`, `Onset (s)` and `ONSET S`."""
    return re.sub(r"[\W_]+", "", fold(text))
