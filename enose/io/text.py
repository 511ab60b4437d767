"""Files to text, and the spelling of names."""

import codecs
import io
import locale
import math
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from enose.errors import InputError
from enose.io.limits import MAX_FILE_BYTES, MAX_LINE_BYTES

# A table has too few words to judge its language by. Of these, the first in which it is valid is taken.
# On Windows, this computer's own code page is the one in which its spreadsheets save.
_OWN_ENCODING = codecs.lookup(locale.getencoding()).name.replace("-", "_")
_ENCODINGS = ["utf_8", "utf_16", "utf_32", _OWN_ENCODING, "gb2312", "cp1252", "cp932", "latin_1"]
_BLOCK_BYTES = MAX_LINE_BYTES + 2**16  # room to tell that a line is too long, and small enough to stay in the cache
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
FORMULA = re.compile(r"'*(?:[=+\-@#%`]|//)")
"""How text starts that a spreadsheet would run, or a reader take for a comment. It is written after an apostrophe."""


def check_size(path: Path, limit: int) -> None:
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path}: no such file. Check the path.")
    if path.stat().st_size > limit:
        raise InputError(f"{path} is over {limit >> 20} MiB, the limit for this kind of file. Split it.")


def read_utf8(path: Path, limit: int) -> bytes:
    """The file's text as UTF-8, with line feeds for line ends."""
    check_size(path, limit)
    return _as_utf8(path.read_bytes())


def read_blocks(path: Path) -> Iterator[bytes]:
    """The same in blocks of whole lines, for a file that may be large."""
    check_size(path, MAX_FILE_BYTES)
    with path.open("rb") as file:
        wide = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # cannot be cut at a byte
        stream = io.BytesIO(_as_utf8(file.read())) if wide else file
        while block := stream.read(_BLOCK_BYTES):
            start = 0
            while len(block) - start > MAX_LINE_BYTES:
                if (start := _past_last_line_end(block, start, start + MAX_LINE_BYTES + 1)) == 0:
                    raise InputError(f"{path} has a line of over {MAX_LINE_BYTES >> 20} MiB, the limit for a table.")
            if len(block) == _BLOCK_BYTES and (end := _past_last_line_end(block, 0, len(block))):
                stream.seek(end - len(block), io.SEEK_CUR)
                block = block[:end]
            yield _as_utf8(block)


def _past_last_line_end(block: bytes, start: int, stop: int) -> int:
    return block.rfind(b"\n", start, stop) + 1 or block.rfind(b"\r", start, stop) + 1


def _as_utf8(data: bytes) -> bytes:
    if not data.isascii():  # most files are, and the library would copy them three times
        from charset_normalizer import from_bytes

        matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
        data = min(matches, key=lambda match: min(map(_ENCODINGS.index, match.could_be_from_charset))).output()
    data = data.replace(b"\0", b"")  # left by a card that loses power
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def tidy(text: str) -> str:
    """A name or label as its author saw it."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    text = " ".join(text.split())
    return text[1:] if text.startswith("'") and FORMULA.match(text, 1) else text


def fold(text: str) -> str:
    """The same for two spellings that differ only in letter case or spaces."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=8192)
def keyword(text: str) -> str:
    """The same for `onset_s`, `Onset (s)` and `ONSET S`."""
    return re.sub(r"[\W_]+", "", fold(text))
