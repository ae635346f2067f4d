"""Puts existing resources under an intent. The caller tags them afterwards, with its own rights."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from leaksweep.cloud.accounts import Access
from leaksweep.cloud.calls import explain
from leaksweep.cloud.kinds import driver_of
from leaksweep.domain.basics import names
from leaksweep.domain.basics.errors import BadInput, Refused, Unavailable
from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.basics.options import Choices, Request
from leaksweep.domain.basics.text import printable, quoted, some
from leaksweep.domain.lifecycle import actions, adoption, lifetimes
from leaksweep.domain.lifecycle.actions import Act
from leaksweep.domain.lifecycle.adoption import Takings
from leaksweep.domain.observe.resources import DOWN, Resource
from leaksweep.domain.record import states
from leaksweep.domain.record.intent import Intent, Record
from leaksweep.domain.stops import enrolment
from leaksweep.domain.stops.words import ADOPTED
from leaksweep.service.basics.context import Caller, Services
from leaksweep.service.lifecycle import adopt_groups, launch
from leaksweep.service.status import queries
from leaksweep.store.intents import Stored, Vacate

_LOOKING = 40
_FOR_GROUPS = 30


def adopt(
    services: Services,
    caller: Caller,
    request: Request,
    instances: Sequence[str],
    account: str | None = None,
    dry_run: bool = False,
    with_group: bool = False,
    planned: Sequence[str] | None = None,
) -> tuple[Record, Takings]:
    """Return the intent and what it takes. A repeat returns the intent of the first time.

    A repeat `with_group` adds to that intent whatever it lacks of the groups and their instances.
    """
    ids = names.parse_instances(instances)
    if not ids:
        raise BadInput("give at least one instance to adopt")
    if planned is not None and not with_group:
        raise BadInput("planned needs with_group: nothing else takes more than was named")
    intent = _draft(services, caller, request, account or caller.account)
    takings = _look(services, intent, ids, with_group)
    _choose_end(services, intent, request.wanted, takings)
    if planned is not None:
        adoption.refuse_unplanned(takings, planned)

    states.count_as_up(intent, intent.opened_at)
    intent.lock = None
    intent.regions, intent.named = sorted({each.region for each in takings.named}), None
    record, act = Record(intent), services.act(caller.arn)
    adoption.add(record, takings, act)
    return _record(services, record, request.wanted, takings, act, dry_run), takings


def _record(
    services: Services, new: Record, wanted: Choices, takings: Takings, act: Act, dry_run: bool
) -> Record:
    """Write the record, unless this is a dry run. A repeat completes the earlier one instead."""
    vacate = _vacating(new.intent, takings)
    repeated = _check(services, new.intent, takings, vacate)
    # A repeat must not bring back a hold that it has carried over, and that was released since.
    known = repeated.record.members if repeated else ()
    instances = [each.id for each in takings.instances if each.id not in known or not each.tag]
    heir = repeated.record.intent if repeated else new.intent
    predecessors = _take_over(services, heir, instances, act, dry_run)

    def complete(record: Record) -> Record:
        if record is not new:
            actions.require_live(record.intent)
            lifetimes.add_protection(record, act, _asked_again(record.intent, wanted))
        if takings.groups:
            adoption.widen(record, takings, act)
        for earlier in predecessors:
            lifetimes.inherit(record, earlier, act.now)
        return record

    if dry_run:
        return complete(repeated.record if repeated else new)
    stored = repeated or services.open(complete(new), vacate)
    return new if stored.record is new else services.store.intents.change(stored, complete).record


def _vacating(intent: Intent, takings: Takings) -> Vacate:
    def vacate(current: Stored) -> Stored | None:
        earlier, now = current.record.intent, intent.opened_at
        same = (
            earlier.live and not earlier.enrolment and earlier.lifetime.kind == intent.lifetime.kind
        )
        # A yes would seem to start the ttl again. With a group, `adoption.widen` judges that.
        lapsed = earlier.id != intent.id and earlier.lapses_at <= now and not takings.groups
        if same and not lapsed and adoption.is_repeat(current.record, takings):
            return current
        if refusal := actions.refuse_open(current.record, now):
            raise refusal
        return None

    return vacate


def _check(services: Services, intent: Intent, takings: Takings, vacate: Vacate) -> Stored | None:
    """Refuse a name or an instance that is taken. For a repeat, return the earlier record."""
    current = services.store.intents.current(intent.account, intent.name)
    # An enrolment is named after its instance, and gives that name up to the instance's adoption.
    is_named = any(each.id == intent.name for each in takings.named)
    enrolled = current and current.record.intent.enrolment and is_named
    repeated = vacate(current) if current and not enrolled else None
    own = repeated.record.intent.id if repeated else None
    _refuse_taken(services, takings.everything, intent.account, own)
    if takings.groups:
        _refuse_claimed(services, takings, intent.account, own or intent.id)
    return repeated


def _take_over(
    services: Services, heir: Intent, instances: Sequence[str], act: Act, dry_run: bool
) -> list[Intent]:
    """Return the intents that had them. An enrolment is closed first, so that no hold follows."""
    live: dict[str, list[Intent]] = {}
    found = services.each_or_raise(queries.live_with(services, heir.account), instances)
    for instance, holders in zip(instances, found, strict=True):
        others = [each for each in holders if each.intent.id != heir.id]
        for each in others:
            adoption.refuse_just_untagged(each, instance)
        live[instance] = [each.intent for each in others]
    release = partial(
        enrolment.release, reason=ADOPTED, now=act.now, settings=act.settings, by=act.by
    )

    def take(instance: str) -> list[Intent]:
        last = services.store.intents.current(heir.account, instance)
        if last and last.record.intent.enrolment and not dry_run:
            last = services.store.intents.change(last, release)
        return lifetimes.predecessors(live[instance], last.record.intent if last else None)

    return [each for earlier in services.each_or_raise(take, instances) for each in earlier]


def _asked_again(earlier: Intent, wanted: Choices) -> Choices:
    """A repeat may follow an interruption, so the same ttl does not start again."""
    stops = "stop" if wanted.keep_stopped else wanted.on_expiry
    longer = (wanted.ttl or 0) > (earlier.lifetime.ttl or math.inf)
    return replace(wanted, on_expiry=stops, ttl=wanted.ttl if longer else None)


def _choose_end(services: Services, intent: Intent, wanted: Choices, takings: Takings) -> None:
    """A group cannot be stopped. That changes the default, and a request for a stop is refused."""
    if wanted.on_expiry == "stop" or wanted.keep_stopped or wanted.idle:
        lifetimes.refuse_stops_of(intent.name, takings.instances)
    elif adoption.takes_a_group(takings):
        terminate = Choices(on_expiry="terminate")
        lifetimes.choose_end(intent, terminate, intent.opened_at, services.settings)


def _draft(services: Services, caller: Caller, request: Request, account: str) -> Intent:
    wanted = request.wanted
    if wanted.ttl is None:
        raise BadInput("give a ttl or forever: nothing sends heartbeats for an adopted cluster")
    accounts = names.parse_accounts([account])
    if len(accounts) != 1:
        raise BadInput("give one account")
    if wanted.ttl < math.inf and wanted.on_expiry is None:
        wanted = replace(wanted, on_expiry="stop")  # It is somebody's machine, and not a job's.
    return launch.draft(services, caller, accounts[0], request, wanted)


def _look(services: Services, intent: Intent, ids: Sequence[str], with_group: bool) -> Takings:
    reader = services.clouds.reader(intent.account)
    named = _describe(services, reader, intent, ids)
    until = services.clock.now() + _FOR_GROUPS
    takings = adopt_groups.read(services, reader, named, until) if with_group else Takings(named)
    adoption.refuse_unsafe(takings)
    return takings


def _describe(
    services: Services, reader: Access, intent: Intent, ids: Sequence[str]
) -> list[Resource]:
    deadline = services.clock.now() + _LOOKING
    results = services.everywhere(
        lambda name: list(driver_of(INSTANCE).describe(reader.region(name, deadline), ids)),
        intent.regions,
        deadline,
    )
    found = {r.id: r for each in results.values() if isinstance(each, list) for r in each}
    if missing := [each for each in ids if each not in found]:
        for region, error in results.items():
            if isinstance(error, Exception):
                raise Unavailable(f"{region} could not be read: {explain(error)}")
        where = f"{', '.join(intent.regions)} of account {intent.account}"
        raise BadInput(f"{some(missing)} not found in {where}")
    if dying := [each for each in ids if found[each].state in DOWN]:
        raise BadInput(f"{some(dying)} already terminated, or shutting down")
    return [found[each] for each in ids]


def _refuse_claimed(services: Services, takings: Takings, account: str, own: str) -> None:
    """Another live intent may have adopted or reported one of them, and not tagged it yet."""
    claimed = services.store.intents.claimed(account, {each.id for each in takings.everything})
    for holder in sorted(set(claimed.values()) - {own}):
        ids = printable(some([each for each in claimed if claimed[each] == holder]))
        raise Refused("taken", f"{ids} already in the live intent {holder}", holder)


def _refuse_taken(services: Services, found: list[Resource], account: str, own: str | None) -> None:
    for tag in sorted({each.tag for each in found if each.tag} - {own}):
        ids = [each.id for each in found if each.tag == tag]
        deployment = names.deployment_of(tag)
        if deployment not in (None, services.settings.deployment):
            raise Refused("taken", f"{some(ids)} tagged by another deployment, with {quoted(tag)}")
        other = services.store.intents.find(tag) if deployment else None
        if other is None or other.record.intent.account != account:
            continue
        holder, known = other.record.intent, other.record.members
        taken = [i for i in ids if i not in known or known[i].standing in ("member", "untagged")]
        if taken and holder.live:
            raise Refused("taken", f"{some(taken)} already in the live intent {holder.name}", tag)
        # A worker may have read that record already, so we could acknowledge this and lose.
        if taken and not holder.needs_approval:
            raise Refused(
                "taken",
                f"too late: {some(taken)} being torn down with {holder.name}. "
                f"If that is stuck, run `leaksweep abandon {tag}` first",
                tag,
            )
