"""The terms that an intent was opened under, so that no later setting harms it (P9)."""

import math

from leaksweep.domain.basics.kinds import EDITION
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.record.intent import Intent
from leaksweep.domain.record.parts import Terms

_PACE = 1 / 4  # Of a lease, between a client's heartbeats.
_SHARE = 0.8  # Of a lease: three heartbeats, and their delays.
_LONGEST = 100  # Seconds.


def at_opening(settings: Settings, own_lease: float | None = None) -> Terms:
    return Terms(
        lease=own_lease or settings.lease,
        grace=settings.grace,
        skew=settings.skew,
        late_window=settings.late_window,
        kinds=list(settings.kinds),
        own_lease=own_lease is not None,
        edition=EDITION,
    )


def store(intent: Intent, settings: Settings) -> None:
    """Write down the terms that apply now, before anybody is told of them.

    A lease or grace that was raised stays raised: a client slows its heartbeats to the longer
    lease, and a warning names the later time.
    """
    intent.terms.lease, intent.terms.grace = intent.lease(settings), intent.grace(settings)


def lengthen_lease(intent: Intent, lease: float, settings: Settings) -> None:
    """Take a relaunch's own lease, unless that would cut the first launcher's short."""
    store(intent, settings)
    if lease > intent.terms.lease:
        intent.terms.lease, intent.terms.own_lease = lease, True


def spare(lease: float, grace: float) -> int:
    """Return the time that a heartbeat adds to a lease, so that the next three need no write.

    A write costs ten times as much as the consistent read that then answers them.
    Launchers that fall silent together lapse up to this much further apart. It is small beside the
    grace, so that the breaker counts them all before the first one ends.
    """
    seconds = math.floor(min(_SHARE * lease, _LONGEST, grace / 3))
    return seconds if seconds > _PACE * lease else 0
