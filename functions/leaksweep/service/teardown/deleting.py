"""Asks for a permit for each resource of one kind in one region, and hands it to the driver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from leaksweep.cloud.calls import explain
from leaksweep.cloud.driver import BatchDriver, Driver, TiedDriver
from leaksweep.cloud.region import Region
from leaksweep.domain import failures, safety
from leaksweep.domain.basics.kinds import is_arn
from leaksweep.domain.observe.outcomes import Deferred, DeleteFailed, Outcome, Requested
from leaksweep.domain.record import node_managers
from leaksweep.domain.safety import Denied, Evidence, Permit, Reason
from leaksweep.service.teardown.batches import Batches
from leaksweep.service.teardown.ties import Ties


@dataclass(frozen=True)
class Candidates:
    """Some members of one intent, for which a permit seems to be within reach."""

    evidence: Evidence
    ids: list[str]


def is_candidate(evidence: Evidence, resource_id: str) -> bool:
    """Tell whether every condition holds, apart from any search for users that is still to come."""
    verdict = safety.may_delete(evidence, resource_id)
    return isinstance(verdict, Permit) or verdict.reason is Reason.USERS_UNREAD


def delete(
    driver: Driver, reader: Region, deleter: Region, intents: Sequence[Candidates]
) -> dict[str, Outcome]:
    """Return what came of each candidate. One failure never stops the rest (P8)."""
    outcomes: dict[str, Outcome] = {}
    batched: list[list[Permit]] = []
    ties = Ties(driver, reader, deleter) if isinstance(driver, TiedDriver) else None
    # The candidates share what each search has read lately, and the searches share nothing.
    searches = [replace(reader) for _ in range(safety.USER_READS)]
    for candidates in intents:
        batched.append([])
        for resource_id in candidates.ids:
            if deleter.expired:
                outcomes[resource_id] = Deferred()
                continue
            try:
                verdict = _ask(driver, searches, candidates.evidence, resource_id)
                verdict = _unless_changed(driver, reader, verdict)
                if isinstance(verdict, Denied):
                    outcomes[resource_id] = failures.denied(verdict)
                elif isinstance(driver, BatchDriver):
                    batched[-1].append(verdict)
                elif not (ties and ties.hold_back(candidates.evidence, verdict)):
                    outcomes[resource_id] = driver.advance(deleter, verdict)
            except Exception as error:
                outcomes[resource_id] = DeleteFailed(explain(error))
    outcomes |= Batches(driver, deleter).send(batched) if isinstance(driver, BatchDriver) else {}
    return _with_controllers(ties.delete(outcomes) if ties else outcomes, intents)


def _ask(
    driver: Driver, searches: Sequence[Region], evidence: Evidence, resource_id: str
) -> Permit | Denied:
    """Ask for a permit, searching for the resource's users as often as the rules require."""
    users: list[str | None] = []
    while True:
        verdict = safety.may_delete(evidence, resource_id, users)
        if isinstance(verdict, Permit) or verdict.reason is not Reason.USERS_UNREAD:
            return verdict
        users.append(driver.user(searches[len(users)], evidence.seen.resources[resource_id]))


def _unless_changed(driver: Driver, reader: Region, verdict: Permit | Denied) -> Permit | Denied:
    """Describe once more what is deleted by a name that its ARN does not make unique."""
    if isinstance(verdict, Denied):
        return verdict
    found = verdict.resource
    if not (found.kind.reusable_ids and is_arn(found.id)):
        return verdict
    check = safety.is_unchanged(verdict, next(driver.describe(reader, [found.id]), None))
    return verdict if check is safety.ALLOWED else check


def _with_controllers(
    outcomes: dict[str, Outcome], intents: Sequence[Candidates]
) -> dict[str, Outcome]:
    """Say whose nodes each delete ends. A later look cannot, since the tags may have gone."""
    for candidates in intents:
        seen = candidates.evidence.seen
        for each in candidates.ids:
            if isinstance(outcomes[each], Requested):
                outcomes[each] = Requested(tuple(node_managers.behind(seen.resources[each], seen)))
    return outcomes
