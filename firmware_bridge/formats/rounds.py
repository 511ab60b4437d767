"""Where one round of messages ends and the next begins, when each sensor sends its own, in any order."""

import math

from firmware_bridge.formats.cells import Row
from firmware_bridge.formats.family import PartialRow

_SHORTEST_PAUSE_S = 0.05
"""Less is the network's doing, or a broker's backlog."""
_ORDERED_ROUNDS = 8


class Rounds:
    """Gathers a row, which is whole when every column has a fresh value. A lost message must not join two rounds.

    Pauses tell where there are any. Without them `b c a` is either a round out of order or one that lost its `a`,
    so it waits for one more message: after a loss that is `b` again.
    """

    def __init__(self, parts: PartialRow) -> None:
        self._parts = parts
        self._arrival_s: float | None = None
        self._pause_s = self._longest_wait_s = 0.0
        self._usual_wait_s = math.inf
        self._since_shuffled = _ORDERED_ROUNDS
        self._rotations = 0

    def add(self, index: int, value: float, arrival_s: float | None) -> list[Row]:
        parts = self._parts
        waited_s = 0.0 if arrival_s is None or self._arrival_s is None else arrival_s - self._arrival_s
        self._arrival_s = arrival_s
        paused = bool(parts.cells) and self._is_pause(index, waited_s)
        if not paused and self._straddles(index):
            begun = {earlier: parts.cells[earlier] for earlier in range(index)}
            parts.drop()
            parts.cells = begun
        rows = self._close() if paused or index in parts.cells else []
        if parts.cells:
            self._longest_wait_s = max(self._longest_wait_s, waited_s)
        else:
            self._pause_s, self._longest_wait_s = waited_s, 0.0
        parts.cells[index] = value
        if len(parts.cells) == parts.width and not self._may_span_two_rounds():
            rows += self._close()
        return rows

    def _is_pause(self, index: int, waited_s: float) -> bool:
        if index == 0 and self._pause_s > _SHORTEST_PAUSE_S:
            return waited_s > self._pause_s / 2
        return waited_s > _SHORTEST_PAUSE_S + self._pause_s / 2 + 4 * self._usual_wait_s

    def _may_span_two_rounds(self) -> bool:
        order, width = list(self._parts.cells), self._parts.width
        rotated = order[0] and order == [*range(order[0], width), *range(order[0])]
        self._rotations = self._rotations + 1 if rotated else 0
        if not rotated or self._pause_s > _SHORTEST_PAUSE_S:
            return False
        return self._since_shuffled >= _ORDERED_ROUNDS or self._rotations >= _ORDERED_ROUNDS

    def _straddles(self, index: int) -> bool:
        """Whether this column comes again right after those before it, which then began a new round."""
        cells = self._parts.cells
        if not index or index not in cells or list(cells)[-index:] != list(range(index)):
            return False
        return len(cells) == self._parts.width or self._since_shuffled >= _ORDERED_ROUNDS

    def _close(self) -> list[Row]:
        if len(self._parts.cells) == self._parts.width:
            self._since_shuffled = 0 if next(iter(self._parts.cells)) else self._since_shuffled + 1
            self._usual_wait_s = self._longest_wait_s
        return self._parts.close()
