"""What the index says of an intent, so that a sweep can pass a healthy one without reading it."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass

from leaksweep.domain.codec import Storable
from leaksweep.domain.durations import DAY, MINUTE
from leaksweep.domain.intent import Intent, Record
from leaksweep.domain.kinds import INSTANCE
from leaksweep.domain.resources import GONE

TTL_WARNING = 15 * MINUTE


@dataclass(slots=True, kw_only=True)
class Summary(Storable):
    """It may be stale, so it only finds candidates."""

    wake_at: float | None = 0  # None: nothing is due until somebody changes something.
    digest: str = ""
    silent_at: float | None = None
    state: str = ""
    suspect: bool = False
    latched: bool = False  # By the breaker.
    approved: bool = False
    would_end: bool = False

    def due(self, now: float) -> bool:
        return self.wake_at is not None and self.wake_at <= now


def summarise(intent: Intent) -> Summary | None:
    """Return None for an intent that sweeps need not think of any more."""
    if intent.state == "closed" and not intent.incidents:
        return None
    wake_at = _wake_at(intent)
    return Summary(
        wake_at=None if wake_at == math.inf else wake_at,
        digest=intent.digest,
        silent_at=intent.silent_at,
        state=intent.state,
        suspect=intent.suspect_since is not None,
        latched=intent.latched and not intent.restored,
        approved=intent.approved,
        would_end=intent.would_end_at is not None,
    )


def _wake_at(intent: Intent) -> float:
    times = [
        incident.announced_at + DAY if incident.clear_since is None else 0
        for incident in intent.incidents.values()
    ]
    if intent.state == "closed":
        return min(times)
    if not intent.live or intent.suspect_since is not None or "overrun" in intent.incidents:
        return 0
    times += [
        intent.overdue_at,
        warning_at(intent),
        relaunch_lapses_at(intent),
        overruns_at(intent),
    ]
    return min([*times, *(at for at in (intent.check_at, intent.survey_at) if at is not None)])


def warning_at(intent: Intent) -> float:
    if intent.lifetime != "ttl" or intent.expires_at is None or intent.warned or intent.held_by:
        return math.inf
    return intent.expires_at - TTL_WARNING


def relaunch_lapses_at(intent: Intent) -> float:
    relaunching = intent.state == "up" and intent.lock and not intent.lapse_announced
    return intent.lock_until if relaunching else math.inf


def overruns_at(intent: Intent) -> float:
    """Return the time from which only a relaunch's lock keeps the intent from being suspect."""
    if relaunch_lapses_at(intent) == math.inf or intent.expires_at is None or intent.held_by:
        return math.inf
    return max(intent.expires_at, intent.extended_until)


def digest(states: Mapping[str, str]) -> str:
    """Fingerprint instance ids with their states."""
    if not states:
        return ""
    text = " ".join(f"{instance}={states[instance]}" for instance in sorted(states))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def expected_digest(record: Record) -> str:
    """Return the digest of a listing that would teach us nothing new about this intent."""
    return digest(
        {
            m.id: m.state if m.tagged and m.absent_since is None else "unconfirmed"
            for m in record.members.values()
            if m.kind is INSTANCE
            and m.state not in GONE
            and m.standing != "untagged"
            and (m.tagged or m.standing == "member")
        }
    )
