"""Finding the baud rate by listening: at a wrong rate, text arrives as noise."""

import itertools
import re

USUAL_BAUDS = (115200, 9600, 57600, 38400, 19200, 230400, 250000, 460800, 500000, 921600, 1000000, 74880, 4800)
NOISE_S = 1.2
"""Longer than a boot ROM's message, which comes at a rate of its own."""
ANSWER_S = 4.0
"""A board that was sent a command has had time to leave its bootloader and answer."""
_KEPT_BYTES = 48
_NOISE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f\ufffd]")


class BaudSearch:
    """Stays on a rate until it gives text or lasting noise; or, if the board `asks` for commands, silence."""

    def __init__(self, *, asks: bool) -> None:
        # The two rates that nearly all boards use get a second try before the rare ones.
        self._bauds = itertools.cycle(USUAL_BAUDS[:2] + USUAL_BAUDS)
        self._asks = asks
        self.found, self.tries = False, 0
        self._try_next()

    def _try_next(self) -> None:
        self.baud = next(self._bauds)
        self.tries += 1
        self._heard = b""
        self._since_s: float | None = None

    def hear(self, data: bytes, now_s: float) -> None:
        """Take in what one read gave, even nothing; `baud` may change."""
        if self.found or not (data or self._asks):
            return
        if self._since_s is None or (data and not self._heard):
            self._since_s = now_s
        self._heard = (self._heard + data)[-_KEPT_BYTES:]
        text, waited_s = self._heard.decode(errors="replace"), now_s - self._since_s
        noisy = len(_NOISE.findall(text)) > len(text) / 10
        still_noisy = noisy and waited_s > NOISE_S and _NOISE.search(data.decode(errors="replace"))
        unanswered = self._asks and waited_s > ANSWER_S and not re.search(r"[ -~]{4}", text)
        if not noisy and len(text) >= _KEPT_BYTES / 2 and re.search(r"\d", text) and re.search(r"[\r\n]", text):
            self.found = True
        elif still_noisy or unanswered:
            self._try_next()
