"""One sweep of the stack: the probe, every account, and the alerts."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

from leaksweep.cloud.calls import explain
from leaksweep.cloud.queues import Sweep
from leaksweep.domain.basics.errors import Problem
from leaksweep.domain.basics.text import timestamp
from leaksweep.domain.record.control import Control
from leaksweep.domain.sweep import rota
from leaksweep.service.alerts import publisher
from leaksweep.service.basics import controls
from leaksweep.service.basics.context import Services, log
from leaksweep.service.sweep import errands, watch
from leaksweep.service.sweep.account import AccountSweep
from leaksweep.service.sweep.result import AccountReport

_FOR_ALERTS = 0.15  # The share of the time that is kept for publishing.
_NOT_WATCHED = watch.Watched((), 0, True)  # Queued sweeps leave that to the scheduled one.


def scheduled(services: Services, deadline: float) -> dict[str, Any]:
    """Sweep the hub's account here. The others go by queue, so that none delays it."""
    control = controls.after_probe(services)
    hub, *members = services.clouds.accounts
    watched = watch.run(services, control, on_request=False)
    faults = errands.ask_for_digest(services, control) + errands.ask_for_indexing(services, control)
    faults += _queue(services, members) if members else 0
    return _run(services, control, [hub], deadline, faults=faults, watched=watched)


def _queue(services: Services, members: Sequence[str]) -> int:
    """Ask for the sweeps of the member accounts, and return the number of faults."""
    faults, now = 0, services.clock.now()
    try:
        states = services.store.accounts.all()
    except Problem as error:
        log.error("the accounts are queued in no special order: %s", explain(error))
        faults, states = 1, {}
    groups = rota.groups(members, states, now, services.settings)
    for group, result in services.each(lambda it: services.queues.send(Sweep(it, now)), groups):
        if isinstance(result, Exception):
            log.error("cannot queue the sweep of %s: %s", ", ".join(group), explain(result))
            faults += 1
    return faults


def queued(services: Services, message: Sweep, deadline: float) -> dict[str, Any]:
    """Sweep a message's accounts side by side."""
    _, *members = swept = services.clouds.accounts
    accounts, at = [each for each in message.accounts if each in swept], message.at
    in_full = rota.listed_in_full(members, at, services.settings)
    return _run(services, controls.current(services), accounts, deadline, in_full, queued_at=at)


def on_request(
    services: Services, deadline: float, only: Collection[str] | None = None
) -> dict[str, Any]:
    """Sweep every kind now, in every account or `only` some. The hub's part does the rest."""
    accounts = [each for each in services.clouds.accounts if only is None or each in only]
    if services.clouds.hub not in accounts:
        return _run(services, controls.current(services), accounts, deadline, accounts)
    control = controls.after_probe(services)
    watched = watch.run(services, control, on_request=True)
    faults = errands.ask_for_indexing(services, control)
    return _run(services, control, accounts, deadline, accounts, faults, watched)


def _run(
    services: Services,
    control: Control,
    accounts: list[str],
    deadline: float,
    in_full: Collection[str] = (),
    faults: int = 0,
    watched: watch.Watched = _NOT_WATCHED,
    queued_at: float | None = None,
) -> dict[str, Any]:
    began = services.clock.now()
    until = deadline - _FOR_ALERTS * (deadline - began)

    def sweep(account: str) -> AccountReport | None:
        work = AccountSweep(services, account, control, until)
        # One sweep answers every earlier request, so that a backlog cannot build up.
        answered = queued_at is not None and queued_at < work.state.swept_at <= began
        report = None if answered else work.run(account in in_full)
        if queued_at is not None:
            watch.note_queued_sweep(services, control, account)
        return report

    reports = []
    results = services.everywhere(sweep, accounts, deadline, rota.LARGEST_GROUP)
    for account, result in results.items():
        if isinstance(result, Exception):
            log.error("the sweep of account %s failed", account, exc_info=result)
            result = AccountReport(account, faults=1, finished=False)
            result.add_unreadable("all", "the sweep failed: see the sweeper's log")
        if result is not None:
            reports.append(result)
    faults += publisher.flush(services, deadline, swept=accounts)

    def joined(name: str) -> list[Any]:
        return [each for report in reports for each in getattr(report, name)]

    faults += watched.faults + sum(report.faults for report in reports)
    unswept = watched.unswept
    finished = watched.finished and all(report.finished for report in reports)
    return {
        "time": timestamp(began),
        "seconds": round(services.clock.now() - began, 3),
        "mode": services.settings.mode,
        "paused": bool(control.paused_by),
        "probe_error": control.probe_error or None,
        "complete": finished and not (joined("unreadable") or joined("bad_records") or unswept),
        "finished": finished,
        "faults": faults,
        **{name: joined(name) for name in ("actions", "strays", "unreadable", "bad_records")},
        **{name: joined(name) for name in ("not_enrolled", "resting", "denied")},
        "unswept": [each.view() for each in unswept],
        "accounts": [
            {name: value for name, value in asdict(report).items() if not isinstance(value, list)}
            for report in reports
        ],
    }
