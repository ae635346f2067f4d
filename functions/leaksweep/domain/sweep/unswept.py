"""Accounts that have intents, and that no scheduled sweep looks at (P10)."""

import hashlib
from collections.abc import Collection, Mapping
from typing import NamedTuple

from leaksweep.domain.basics.durations import MINUTE
from leaksweep.domain.basics.settings import MAX_GAP_PERIODS, Settings
from leaksweep.domain.record.alert import Notifier, under
from leaksweep.domain.record.control import Control
from leaksweep.domain.sweep import words
from leaksweep.domain.sweep.accounts import Account

_PREFIX = "unswept:"


class Unswept(NamedTuple):
    account: str
    removed: bool  # From `Accounts`. If not, its sweeps are queued and do not run.

    @property
    def reason(self) -> str:
        return words.why_unswept(self.account, self.removed)

    @property
    def fix(self) -> str:
        return words.fix_unswept(self.removed)

    def view(self) -> dict[str, str]:
        return {"account": self.account, "reason": self.reason, "fix": self.fix}


def patience(settings: Settings) -> float:
    """Return how long ago a sweep may have been, while sweeps are working."""
    return MAX_GAP_PERIODS * settings.period + MINUTE


def fingerprint(members: Collection[str]) -> str:
    return hashlib.sha256(" ".join(sorted(members)).encode()).hexdigest()[:12] if members else ""


def announced(control: Control, swept: Collection[str]) -> list[Unswept]:
    """Return the accounts whose incident is open. `swept` are those that should be swept."""
    accounts = sorted(under(_PREFIX, control.incidents))
    return [Unswept(account, account not in swept) for account in accounts]


def late(
    control: Control,
    states: Mapping[str, Account],
    swept: Collection[str],
    now: float,
    settings: Settings,
) -> dict[str, float]:
    """Return each member account whose sweep is late, and when that was first noticed.

    It stays late until a sweep from the queue has run. An operator's sweep proves nothing of that.
    """
    _, *members = swept
    stale = (a for a in members if now - states.get(a, Account()).swept_at > patience(settings))
    return dict.fromkeys(stale, now) | control.late_accounts


def suspects(
    late_since: Mapping[str, float],
    known: Collection[str],
    swept: Collection[str],
    now: float,
    settings: Settings,
) -> list[Unswept]:
    """Return the accounts that are unswept, if they have intents.

    A late account gets time for the sweeps that are queued from then on, since it may be new, or
    the sweeper itself may only just have come back.
    """
    return [
        Unswept(account, account not in swept)
        for account in sorted({*known, *late_since})
        if account not in swept or now - late_since.get(account, now) > patience(settings)
    ]


def announce(notifier: Notifier, found: Unswept, intents: list[str]) -> None:
    key = _PREFIX + found.account
    if intents:
        notifier.incident(words.account_unswept(found.account, found.removed, intents), key)
    else:
        notifier.resolve(key, words.no_intents(found.account))


def note_swept(control: Control, notifier: Notifier) -> None:
    """Record that a sweep of the notifier's account came through the queue."""
    control.late_accounts.pop(notifier.account, None)
    notifier.resolve(_PREFIX + notifier.account, words.swept_again(notifier.account))


def is_doubted(control: Control, account: str) -> bool:
    return account in control.late_accounts or _PREFIX + account in control.incidents
