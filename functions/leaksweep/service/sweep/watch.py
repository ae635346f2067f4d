"""Looks for what would otherwise fail in silence: unswept accounts, and lost subscribers.

Each look is made about every five minutes, and on every sweep while something is wrong. What it
remembers is in the controls, which a sweep reads anyway.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import NamedTuple

from leaksweep.cloud.calls import explain
from leaksweep.domain.alerts import words
from leaksweep.domain.alerts.pacing import PEOPLE
from leaksweep.domain.basics.durations import HOUR, MINUTE
from leaksweep.domain.basics.errors import Problem
from leaksweep.domain.record import subscribers
from leaksweep.domain.record.alert import Alert, Notifier
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.subscribers import Audience, Subscriber
from leaksweep.domain.sweep import unswept
from leaksweep.domain.sweep.unswept import Unswept
from leaksweep.service.basics.context import Services, log

_EVERY = 5 * MINUTE
_ACCOUNTS = "unswept accounts"
_LOOKING = 5  # Seconds that a sweep waits for the looks.


class Watched(NamedTuple):
    unswept: Sequence[Unswept]
    faults: int
    finished: bool  # False if the look for unswept accounts failed, so that there may be more.


def run(services: Services, control: Control, on_request: bool) -> Watched:
    """Make the looks that are due."""
    found, faults = unswept.announced(control, services.clouds.accounts), 0

    def accounts() -> int:
        nonlocal found
        found = _announce_unswept(services, control)
        return 0

    looks: dict[str, Callable[[], int]] = {}
    if on_request or _accounts_are_due(services, control):
        looks[_ACCOUNTS] = accounts
    now = services.clock.now()
    if not on_request and (_is_turn(services, _EVERY) or control.audience.is_in_doubt(now)):
        looks["lost subscribers"] = partial(_count_lost_subscribers, services, control)
    results = services.everywhere(lambda name: looks[name](), list(looks), now + _LOOKING)
    for name, result in results.items():
        if isinstance(result, Exception):
            log.error("cannot look for %s: %s", name, explain(result))
        faults += 1 if isinstance(result, Exception) else result
    return Watched(found, faults, not isinstance(results.get(_ACCOUNTS), Exception))


def note_queued_sweep(services: Services, control: Control, account: str) -> None:
    def note(latest: Control, alerts: list[Alert]) -> None:
        notifier = Notifier(latest.incidents, alerts, services.clock.now(), account=account)
        unswept.note_swept(latest, notifier)

    if unswept.is_doubted(control, account):
        with suppress(Problem):  # The account's next sweep tries again.
            services.store.control.change(note)


def find_unswept(
    services: Services, control: Control
) -> tuple[dict[str, float], dict[Unswept, list[str]]]:
    """Return the late accounts, and the intents, perhaps none, of each that is not swept."""
    swept, now, settings = services.clouds.accounts, services.clock.now(), services.settings
    states = services.store.accounts.all()
    late = unswept.late(control, states, swept, now, settings)
    announced = unswept.announced(control, swept)
    suspects = dict.fromkeys([*announced, *unswept.suspects(late, states, swept, now, settings)])

    def with_intents(suspect: Unswept) -> tuple[Unswept, list[str]]:
        active = services.store.intents.active(suspect.account)
        return suspect, sorted(i for i, summary in active.items() if summary.state != "closed")

    return late, dict(services.each_or_raise(with_intents, list(suspects)))


def list_subscribers(services: Services) -> list[Subscriber]:
    return [each for topic in _topics(services) for each in services.topics.subscribers(topic)]


def missed(services: Services, audience: Audience, listed: list[Subscriber]) -> list[Subscriber]:
    email, now = services.topics.alert_email, services.clock.now()
    return subscribers.review(audience, listed, _topics(services), email, now)


def _topics(services: Services) -> list[str]:
    return [topic for topic in PEOPLE if topic in services.topics.arns]


def _is_turn(services: Services, every: float) -> bool:
    return services.clock.now() % every < services.settings.period


def _accounts_are_due(services: Services, control: Control) -> bool:
    _, *members = swept = services.clouds.accounts
    changed = control.members != unswept.fingerprint(members)
    in_doubt = bool(control.late_accounts or unswept.announced(control, swept))
    return changed or in_doubt or _is_turn(services, _EVERY if members else HOUR)


def _announce_unswept(services: Services, control: Control) -> list[Unswept]:
    _, *members = swept = services.clouds.accounts
    late, intents = find_unswept(services, control)

    def record(latest: Control, alerts: list[Alert]) -> None:
        # A queued sweep may have cleared an account since `control` was read.
        cleared = {
            account
            for account in members
            if unswept.is_doubted(control, account) and not unswept.is_doubted(latest, account)
        }
        kept = {*members, *(each.account for each, ids in intents.items() if ids)} - cleared
        latest.members = unswept.fingerprint(members)
        latest.late_accounts = {account: at for account, at in late.items() if account in kept}
        for each, ids in intents.items():
            if each.account not in cleared:
                now = services.clock.now()
                notifier = Notifier(latest.incidents, alerts, now, account=each.account)
                unswept.announce(notifier, each, ids)

    return unswept.announced(_change(services, control, record), swept)


def _count_lost_subscribers(services: Services, control: Control) -> int:
    listed, lost = list_subscribers(services), list[Subscriber]()

    def record(latest: Control, _: list[Alert]) -> None:
        lost[:] = missed(services, latest.audience, listed)

    _change(services, control, record)
    for each in lost:
        log.error("alerts are not arriving: %s. Run `leaksweep doctor`", words.problem(each))
    return len(lost)


def _change(
    services: Services, control: Control, apply: Callable[[Control, list[Alert]], None]
) -> Control:
    """Change the controls, with no call to the table if our copy shows nothing to change."""
    trial, alerts = deepcopy(control), list[Alert]()
    apply(trial, alerts)
    return control if trial == control and not alerts else services.store.control.change(apply)
