"""Sends the profile's commands for pumps and valves."""

from collections.abc import Sequence
from contextlib import suppress

from enose.acquire.feed import Feed
from enose.errors import InputError
from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.contract import LinkDown
from firmware_bridge.transports.receiver import PATIENCE_S


class Valves:
    """Create it before the feed is opened, so that an MQTT source can register the safe command as its last will."""

    def __init__(self, feed: Feed, labels: Sequence[str]) -> None:
        self._feed, self._commands = feed, feed.source.own_commands or feed.profile.commands
        self.fitted = bool(self._commands.expose or self._commands.labels)
        """Whether the device brings the samples to the sensors itself."""
        if self.fitted and (missing := [label for label in labels if not self._commands.to_expose(label.strip())]):
            raise InputError(f"the profile has no command for {missing[0]!r}. Add it to labels under [commands].")
        self._safe = self._commands.safe or self._commands.purge
        if self._safe:
            feed.source.expect_commands(last_will=self._safe)

    def expose(self, label: str) -> None:
        self._send(self._commands.to_expose(label))

    def purge(self) -> None:
        self._send(self._commands.purge)

    def _send(self, command: str | None) -> None:
        # The run sees the lost link, sets the exposure aside, and purges once the device is back.
        with suppress(LinkDown):
            if command:
                self._feed.send(command)

    def make_safe(self) -> None:
        try:
            if self._safe:
                self._feed.send(self._safe, PATIENCE_S)
        except LinkDown as error:
            raise BridgeError(
                f"{self._safe!r} could not be sent, so check the pump and the valves now: {error}"
            ) from None
