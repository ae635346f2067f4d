"""Puts existing instances under an intent. The caller tags them afterwards, with its own rights."""

from collections.abc import Sequence

from leaksweep.cloud.calls import explain
from leaksweep.cloud.kinds import driver_of
from leaksweep.domain import enrolment, lifecycle, names
from leaksweep.domain.errors import BadInput, Refused, Unavailable
from leaksweep.domain.intent import Intent, Member, Record
from leaksweep.domain.kinds import INSTANCE
from leaksweep.domain.resources import DOWN, Resource
from leaksweep.domain.text import count, quoted, some
from leaksweep.domain.wording.enrolment import ADOPTED
from leaksweep.service import launch
from leaksweep.service.context import Caller, Services
from leaksweep.store.intents import Stored

_LOOKING = 40


def adopt(
    services: Services,
    caller: Caller,
    request: launch.Request,
    instances: Sequence[str],
    account: str | None = None,
    dry_run: bool = False,
) -> tuple[Record, list[Resource]]:
    """Return the intent and the instances. A repeat returns the intent of the first time."""
    ids = names.parse_instances(instances)
    if not ids:
        raise BadInput("give at least one instance to adopt")
    intent = _draft(services, caller, request, account or caller.account)
    found = _describe(services, intent, ids)

    intent.state, intent.up_at, intent.lock, intent.lock_until = "up", intent.opened_at, None, 0
    intent.regions = sorted({each.region for each in found})
    intent.log(
        intent.opened_at, caller.arn, "adopted", f"{count(len(ids), 'instance')}: {some(ids)}"
    )
    members = (
        Member(id=r.id, region=r.region, state=r.state, type=r.type, adopted=True) for r in found
    )
    record = Record(intent, {member.id: member for member in members})

    def vacate(current: Stored) -> Stored | None:
        known, earlier = current.record.members, current.record.intent
        same = earlier.live and not earlier.enrolment and earlier.lifetime == intent.lifetime
        if same and all(i in known and known[i].adopted for i in ids):
            return current
        if refusal := lifecycle.refuse_open(current.record, services.clock.now()):
            raise refusal
        return None

    intents = services.store.intents
    current_id = intents.named(intent.account, intent.name)
    current = intents.find(current_id) if current_id else None
    # An enrolment is named after its instance, and gives that name up to the instance's adoption.
    enrolled = (
        current if current and current.record.intent.enrolment and intent.name in ids else None
    )
    repeated = vacate(current) if current and not enrolled else None
    _refuse_taken(services, found, intent.account, repeated.record.intent.id if repeated else None)
    if repeated or dry_run:
        return (repeated.record if repeated else record), found
    if enrolled:
        now, settings = services.clock.now(), services.settings
        intents.change(
            enrolled, lambda it: enrolment.release(it, ADOPTED, now, settings, caller.arn)
        )
    return intents.open(record, vacate).record, found


def _draft(services: Services, caller: Caller, request: launch.Request, account: str) -> Intent:
    if request.ttl is None and not request.forever:
        raise BadInput("give a ttl or forever: nothing sends heartbeats for an adopted cluster")
    accounts = names.parse_accounts([account])
    if len(accounts) != 1:
        raise BadInput("give one account")
    return launch.draft(services, caller, accounts[0], request)


def _describe(services: Services, intent: Intent, ids: Sequence[str]) -> list[Resource]:
    reader, deadline = services.clouds.reader(intent.account), services.clock.now() + _LOOKING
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
