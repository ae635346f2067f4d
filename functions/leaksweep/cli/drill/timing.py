"""How long each step of a drill may take, going by the stack's settings."""

from collections.abc import Mapping
from dataclasses import dataclass

from leaksweep.domain.basics.durations import MINUTE, parse_duration
from leaksweep.domain.basics.settings import MAX_GAP_PERIODS

_SLACK = 30  # Seconds for EC2 to show a change, and for a function to start.
_SHUTDOWN = 10 * MINUTE  # For EC2 to take an instance from shutting-down to terminated.
_MERGING = MINUTE  # An alert that is not urgent may be held back, to share a message with others.
_FOR_CLEANING_UP = 15 * MINUTE


@dataclass(frozen=True)
class Timing:
    """All times are in seconds."""

    limits: Mapping[str, float]  # By step, counted from the end of the step before.
    poll: float
    usual: float

    @classmethod
    def of(cls, settings: Mapping[str, str]) -> "Timing":
        period, grace, recheck, backoff = (
            parse_duration(settings[name]) for name in ("period", "grace", "recheck", "backoff")
        )
        # The longest healthy gap between two sweeps, and then the sweep itself.
        sweep = MAX_GAP_PERIODS * period + period + _SLACK
        retries = backoff * (2 ** (int(settings["attempts"]) - 1) - 1)
        limits = {
            "seen": sweep,
            "warned": sweep,
            "ended": grace + sweep,
            "terminated": retries + sweep,
            "confirmed": _SHUTDOWN + recheck + sweep,
            "alerted": _MERGING + sweep,
        }
        return cls(limits, poll=min(10, period / 2), usual=grace + 3 * period)

    @property
    def last_resort(self) -> float:
        """When the instance shuts itself down. No drill that is still running lasts this long."""
        return sum(self.limits.values()) + _FOR_CLEANING_UP
