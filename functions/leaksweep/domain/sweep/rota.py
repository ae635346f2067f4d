"""Which member accounts share an invocation of the sweeper, and in which order they are swept.

A sweep mostly waits for AWS, so accounts that are swept side by side need few invocations.
"""

import math
import random
from collections.abc import Mapping, Sequence

from leaksweep.domain.basics.durations import HOUR
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.sweep.accounts import Account
from leaksweep.domain.sweep.unswept import patience

_GROUPS = 20  # Up to this many accounts, each has an invocation of its own.
LARGEST_GROUP = 10  # Each may use 40 threads, and Lambda allows 1,024.
_LARGE = 5000  # Instances.
_SLOW = 20  # Seconds.


def groups(
    members: Sequence[str], states: Mapping[str, Account], now: float, settings: Settings
) -> list[list[str]]:
    """Put each account in one group. What has waited longest is first, so that none starves.

    An account that may harm others is kept from the healthy ones (P8). A large one could use up
    their memory, and a late one may have crashed its invocation. Slow ones wait together, so that
    they take up few of the places.
    """
    state = {account: states.get(account, Account()) for account in members}
    large, late, slow, healthy = list[str](), list[str](), list[str](), list[str]()
    for account in sorted(members, key=lambda each: state[each].swept_at):
        if state[account].instances >= _LARGE:
            large.append(account)
        elif now - state[account].swept_at > patience(settings):
            late.append(account)
        else:
            (slow if state[account].seconds >= _SLOW else healthy).append(account)
    sizes = ((large, 1), (late, _size(late)), (slow, LARGEST_GROUP), (healthy, _size(members)))
    made = [alike[n : n + size] for alike, size in sizes for n in range(0, len(alike), size)]
    # One that always overruns its invocation is always the latest, so the late ones draw lots.
    random.Random(now).shuffle(made)
    return sorted(made, key=lambda group: max(state[group[0]].swept_at, now - patience(settings)))


def _size(accounts: Sequence[str]) -> int:
    return min(max(1, math.ceil(len(accounts) / _GROUPS)), LARGEST_GROUP)


def listed_in_full(members: Sequence[str], now: float, settings: Settings) -> Sequence[str]:
    """Return the accounts whose turn it is to have every kind listed.

    That is due hourly and takes several times as long, so many must not fall due in one period.
    """
    if len(members) <= _GROUPS:
        return ()
    turns = max(1, round(HOUR / settings.period))
    return members[int(now / settings.period) % turns :: turns]
