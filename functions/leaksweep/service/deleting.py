"""Asks for a permit for each resource of one kind in one region, and hands it to the driver."""

from collections.abc import Sequence
from dataclasses import dataclass

from leaksweep.cloud.calls import explain
from leaksweep.cloud.driver import BatchDriver, Driver
from leaksweep.cloud.region import Region
from leaksweep.domain import safety
from leaksweep.domain.outcomes import Deferred, Outcome, Refused
from leaksweep.domain.safety import Denied, Evidence, Permit, Reason
from leaksweep.domain.wording import denials
from leaksweep.service.batches import Batches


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
    for candidates in intents:
        batched.append([])
        for resource_id in candidates.ids:
            if deleter.expired:
                outcomes[resource_id] = Deferred()
                continue
            try:
                verdict = _ask(driver, reader, candidates.evidence, resource_id)
                if isinstance(verdict, Denied):
                    outcomes[resource_id] = Refused(denials.explain(verdict))
                elif isinstance(driver, BatchDriver):
                    batched[-1].append(verdict)
                else:
                    outcomes[resource_id] = driver.advance(deleter, verdict)
            except Exception as error:
                outcomes[resource_id] = Refused(explain(error))
    if isinstance(driver, BatchDriver):
        outcomes |= Batches(driver, deleter).send(batched)
    return outcomes


def _ask(driver: Driver, reader: Region, evidence: Evidence, resource_id: str) -> Permit | Denied:
    """Ask for a permit, searching for the resource's users as often as the rules require."""
    users: list[str | None] = []
    while True:
        verdict = safety.may_delete(evidence, resource_id, users)
        if isinstance(verdict, Permit) or verdict.reason is not Reason.USERS_UNREAD:
            return verdict
        users.append(driver.user(reader, evidence.seen.resources[resource_id]))
