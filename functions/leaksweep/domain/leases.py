"""The spare time that a heartbeat adds to a lease, so that the next three need no write.

A write costs ten times as much as the consistent read that then answers them.
"""

import math

_PACE = 1 / 4  # Of a lease, between a client's heartbeats.
_SHARE = 0.8  # Of a lease: three heartbeats, and their delays.
_LONGEST = 100  # Seconds.


def spare(lease: float, grace: float) -> int:
    """Return nothing if it would not last until the next heartbeat.

    Launchers that fall silent together lapse up to this much further apart. It is small beside the
    grace, so that the breaker counts them all before the first one ends.
    """
    seconds = math.floor(min(_SHARE * lease, _LONGEST, grace / 3))
    return seconds if seconds > _PACE * lease else 0
