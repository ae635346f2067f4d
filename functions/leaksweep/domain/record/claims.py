"""The protocol that stops and teardowns share: one worker at a time, backoff, and escalation."""

from leaksweep.domain.basics.codec import Number, Storable
from leaksweep.domain.basics.durations import MINUTE
from leaksweep.domain.basics.settings import Settings

CLAIM = 2 * MINUTE  # The worker's Lambda timeout.
REFILL = 50  # Seconds for EC2's allowance of 1,000 terminations or stops to fill again.
WAVE = 10  # Likewise for its allowance of any calls that name one resource each.
STALLED = 15 * MINUTE  # People are told of an attempt that has been due for this long.


class Attempts(Storable, kw_only=True):
    due_at: Number | None = None  # While it is claimed, when the claim lapses.
    claim: str | None = None
    failures: int = 0
    last_error: str = ""

    def is_due(self, now: float) -> bool:
        return self.due_at is not None and self.due_at <= now

    def is_claimed_by(self, token: str | None) -> bool:
        return token is not None and self.claim == token

    def can_be_taken(self, token: str, now: float) -> bool:
        """A doubled message finds nothing due, and so uses up no attempt."""
        return self.claim != token and self.is_due(now)

    def take(self, token: str, now: float) -> None:
        self.claim, self.due_at = token, now + CLAIM

    def give_back(self, token: str, now: float) -> None:
        """Drop a claim without counting an attempt."""
        if self.claim == token:
            self.claim, self.due_at = None, now

    def hasten(self, now: float) -> None:
        if self.claim is None:
            self.due_at = now

    def is_news(self, error: str, settings: Settings) -> bool:
        """The slow retries would fill the history with the same error."""
        return self.failures < settings.attempts or error != self.last_error

    def fail(self, error: str, now: float, settings: Settings) -> bool:
        """Count a failure, and back off. Return True once the quick retries are used up."""
        self.failures, self.last_error = self.failures + 1, error
        used_up = self.failures >= settings.attempts
        pause = settings.retry if used_up else settings.backoff * 2 ** (self.failures - 1)
        self.due_at = now + pause
        return used_up
