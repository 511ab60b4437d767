"""Turns one decision a tick into a verdict that comes early and then stands."""

import math

from enose.model.decision.classifier import Decision

MOST_PER_TICK = 3.0
"""The log odds that one tick can add. Neighbouring ticks are too alike to count for more."""
LEAST_LOG_ODDS = 0.5
"""Only log odds beyond this count, a confidence of 62%. The errors of a smell's ticks are alike, so a long run of weak
leanings proves no more than one does."""
TYPICAL = 0.25
"""Beyond this novelty a tick counts less, and at 1 nothing. So a stranger beside a known smell gets no label."""
FAMILIAR = 2.0
"""A standing label is borne out by ticks of its class up to this novelty. A lasting smell goes past any sniff."""


def unrecognised(decision: Decision) -> Decision:
    """Return the decision with its label as no more than the nearest class."""
    return decision._replace(recognised=False, ppm=None, novelty=math.inf)


class Evidence:
    """A sequential test: the log odds of successive ticks of one class add up until they reach `needed`.

    With no label after `wait_s`, the smell is unrecognised. A label falls when no tick has borne it out for `hold_s`.
    """

    def __init__(self, needed: float, wait_s: float, hold_s: float) -> None:
        self._needed, self._wait_s, self._hold_s = needed, wait_s, hold_s
        self.verdict: Decision | None = None
        """None until there is one. It names the nearest class if it is not `recognised`."""
        self._rival: str | None = None
        self._log_odds = self._doubt_s = 0.0

    def add(self, decision: Decision, step_s: float, ticks: float) -> bool:
        """Take in a decision that counts as this many ticks, and return whether the verdict has changed."""
        verdict = self.verdict
        named = verdict is not None and verdict.recognised
        if verdict and named and decision.label == verdict.label and decision.novelty <= FAMILIAR:
            self.verdict = decision if decision.recognised else verdict
            self._log_odds = self._doubt_s = 0.0
            return False
        self._doubt_s += step_s
        if not decision.recognised:
            self._log_odds /= 2
        else:
            log_odds = math.log(decision.confidence / max(1 - decision.confidence, 1e-6)) - LEAST_LOG_ODDS
            weight = min(log_odds * min((1 - decision.novelty) / (1 - TYPICAL), 1.0), MOST_PER_TICK)
            earlier = self._log_odds if decision.label == self._rival else 0.0
            self._rival, self._log_odds = decision.label, earlier + ticks * max(weight, 0.0)
        # A smell that stays has many chances to pass for another, so a later verdict needs more evidence.
        enough = decision.recognised and self._log_odds >= self._needed * (1 if verdict is None else 2)
        if named and self._doubt_s < self._hold_s:
            return False
        if enough:
            self.settle(decision)
            return True
        if named or (verdict is None and self._doubt_s >= self._wait_s * (2 if decision.recognised else 1)):
            self.verdict = unrecognised(decision)
            return True
        return False

    @property
    def in_doubt(self) -> bool:
        """Whether the latest tick spoke against a standing label."""
        return self._doubt_s > 0 and self.verdict is not None and self.verdict.recognised

    def settle(self, verdict: Decision | None) -> None:
        """Replace the verdict, and start the evidence afresh."""
        self.verdict, self._log_odds, self._doubt_s = verdict, 0.0, 0.0
