"""The checks behind `leaksweep doctor`."""

from collections.abc import Callable, Iterator

from leaksweep.cloud.calls import explain
from leaksweep.domain.alerts import words
from leaksweep.domain.basics.durations import format_duration
from leaksweep.domain.basics.text import count, some
from leaksweep.domain.record import subscribers
from leaksweep.domain.record.subscribers import Subscriber
from leaksweep.domain.sweep.accounts import Account, bad_records
from leaksweep.domain.sweep.unswept import patience
from leaksweep.service.basics.context import Services
from leaksweep.service.doctor import rights
from leaksweep.service.doctor.check import Check
from leaksweep.service.sweep import watch

_LIST_REGIONS = "Allow ec2:DescribeRegions in your SCPs, or list the regions in Regions."
_DEPLOY_MEMBER = "Deploy infra/member.yaml in that account, or remove it from Accounts."


def checks(services: Services) -> list[Check]:
    parts: dict[str, Callable[[Services], Iterator[Check]]] = {
        "controls": _controls,
        "accounts": _accounts,
        "unswept accounts": _unswept,
        "permissions": rights.to_terminate,
        "stopping": rights.to_stop,
        "keeping disks": rights.to_keep_disks,
        "kinds": rights.to_delete_kinds,
        "member accounts": rights.of_members,
        "subscribers": _subscribers,
        "alerts": _outbox,
    }
    found = []
    for name, part in parts.items():
        try:
            found += list(part(services))
        except Exception as error:
            fix = "Run doctor again. If it stays, see the operator function's log."
            found.append(Check(name, None, f"could not be checked: {explain(error)}", fix))
    return [check if not check.ok else Check(check.check, True, check.detail) for check in found]


def _recent(services: Services, at: float) -> tuple[bool, str]:
    age = services.clock.now() - at
    return age <= patience(services.settings), f"{format_duration(age)} ago" if at else "never"


def _controls(services: Services) -> Iterator[Check]:
    control = services.store.control.get()
    ok, when = _recent(services, max(control.last_good, control.last_failure))
    fix = "Check that the stack's EventBridge rule is enabled, and read the sweeper's log."
    yield Check("last sweep", ok, when, fix)
    if control.last_good or control.last_failure:
        yield Check(
            "probe",
            not control.probe_error,
            control.probe_error or "the sweeper reaches the launcher API",
            "Read the api function's log, and check that no SCP denies Function URLs.",
        )
    paused = f"paused by {control.paused_by}" if control.paused_by else "not paused"
    yield Check("pause", not control.paused_by, paused, "Run `leaksweep resume` when it is safe.")


def _accounts(services: Services) -> Iterator[Check]:
    known = services.store.accounts.all()
    for account in services.clouds.accounts:
        state = known.get(account)
        ok, when = _recent(services, state.swept_at if state else 0)
        if state is None or not ok:
            fix = "Run `leaksweep sweep`, and read the sweeper's log."
            if account != services.clouds.hub:
                fix += " If its sweeps run but fall behind, raise SweepConcurrency."
            yield Check(f"account {account}", False, f"last swept: {when}", fix)
            continue
        for region, error in state.unreadable.items():
            if region == "all":
                fix = _LIST_REGIONS if "enabled regions" in error else _DEPLOY_MEMBER
                yield Check(f"account {account}", False, error, fix)
            else:
                fix = "Enable the region and allow it in your SCPs, or remove it from Regions."
                yield Check(f"account {account} {region}", False, error, fix)
        if "all" not in state.unreadable:
            yield from _regions(account, state, when)
        if bad := bad_records(state):
            fix = "Deploy the release that wrote them, or repair or delete the items."
            yield Check(f"records of {account}", False, f"cannot be read: {some(bad)}", fix)


def _regions(account: str, state: Account, when: str) -> Iterator[Check]:
    denied = [region for region in state.denied if region not in state.unreadable]
    if read := [r for r in state.regions if r not in state.unreadable and r not in denied]:
        rest = f". Not looked at, since an SCP denies them: {some(denied, 40)}" if denied else ""
        yield Check(f"account {account}", True, f"read {when}: {some(read, 20)}{rest}")


def _unswept(services: Services) -> Iterator[Check]:
    _, intents = watch.find_unswept(services, services.store.control.get())
    for each, ids in intents.items():
        if ids:
            yield Check(f"sweeps of {each.account}", False, f"{each.reason}: {some(ids)}", each.fix)


def _subscribers(services: Services) -> Iterator[Check]:
    listed, email = watch.list_subscribers(services), services.topics.alert_email
    missed = watch.missed(services, services.store.control.get().audience, listed)
    if email and (wanted := subscribers.of_address(email, listed)).state != "confirmed":
        missed = list(dict.fromkeys([wanted, *missed]))
    confirmed = [each for each in listed if each.state == "confirmed"]
    pending = [each for each in listed if each.state == "pending"]
    tally = f"{len(confirmed)} confirmed, {len(pending)} pending"
    heard = any(_gets_everything(services, each) for each in confirmed)
    if confirmed and not heard:
        tally += ", but only with filters, so nobody gets the alarms and the stack's own alerts"
    for each in missed or ([] if heard else pending[:1]):
        yield _resubscribe(services, f"{tally}: {words.problem(each)}", each)
    if heard and not missed:
        yield Check("subscribers", True, tally)
    elif not (missed or pending):
        yield _resubscribe(services, tally, Subscriber("alerts", "", "", "deleted"))


def _gets_everything(services: Services, subscriber: Subscriber) -> bool:
    return subscriber.topic != "alerts" or services.topics.filter_of(subscriber.arn) == []


def _resubscribe(services: Services, detail: str, missed: Subscriber) -> Check:
    advice, command = words.fix(missed, services.topics.arns[missed.topic])
    return Check("subscribers", False, detail, f"{advice} {command}".rstrip(), command)


def _outbox(services: Services) -> Iterator[Check]:
    alerts = (unsent.alert for unsent in services.store.outbox.unsent())
    old = sum(alert is None or not _recent(services, alert.time)[0] for alert in alerts)
    fix = "Read the sweeper's log: SNS, or the topics' KMS key, may be refusing them."
    yield Check("alerts", not old, f"{count(old, 'alert')} overdue", fix)
