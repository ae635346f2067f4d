"""Deletes resources that others of their kind name, such as security groups in a ring."""

from collections.abc import Mapping
from dataclasses import dataclass

from leaksweep.cloud.calls import explain
from leaksweep.cloud.driver import TiedDriver
from leaksweep.cloud.region import Region
from leaksweep.domain import failures, safety
from leaksweep.domain.observe.outcomes import Deferred, DeleteFailed, Outcome, Requested, ids_with
from leaksweep.domain.safety import Denied, Evidence, Permit


@dataclass(frozen=True)
class _Tied:
    evidence: Evidence
    permit: Permit
    named_by: set[str]


class Ties:
    """The tied resources of one kind in one region, during one attempt."""

    def __init__(self, driver: TiedDriver, reader: Region, deleter: Region) -> None:
        self._driver, self._reader, self._deleter = driver, reader, deleter
        self._waiting: dict[str, _Tied] = {}
        self._outcomes: dict[str, Outcome] = {}

    def hold_back(self, evidence: Evidence, permit: Permit) -> bool:
        """Keep the permit for `delete`, if anything of the same kind names its resource."""
        found = permit.resource
        # If one read misses every tie, AWS refuses the plain delete, and nothing is untied.
        if named_by := self._driver.named_by(self._reader, found):
            named_by |= self._driver.named_by(self._reader, found)
            self._waiting[found.id] = _Tied(evidence, permit, named_by)
        return bool(named_by)

    def delete(self, others: Mapping[str, Outcome]) -> dict[str, Outcome]:
        """Take the outcomes of what was not held back, and return them with the rest."""
        self._outcomes = dict(others)
        while self._waiting and not self._deleter.expired:
            if not (self._deny_the_used() or self._delete_the_free()):
                self._untie_one()
        return self._outcomes | dict.fromkeys(self._waiting, Deferred())

    def _deny_the_used(self) -> bool:
        """Whatever names a resource, and is not going with it, is one of its users."""
        going = ids_with(self._outcomes, Requested) | self._waiting.keys()
        before = len(self._waiting)
        for resource_id, tied in list(self._waiting.items()):
            if staying := sorted(tied.named_by - going):
                verdict = safety.may_delete(tied.evidence, resource_id, staying)
                if isinstance(verdict, Denied):
                    self._finish(resource_id, failures.denied(verdict))
        return len(self._waiting) < before

    def _delete_the_free(self) -> bool:
        """Delete one resource that nothing names any more, if there is one."""
        for resource_id, tied in self._waiting.items():
            if tied.named_by.isdisjoint(self._waiting):
                try:
                    self._finish(resource_id, self._driver.advance(self._deleter, tied.permit))
                except Exception as error:
                    self._finish(resource_id, DeleteFailed(explain(error)))
                return True
        return False

    def _untie_one(self) -> None:
        """Only rings are left, and each of their resources has a permit and no other user."""
        holder = min(self._waiting.keys() & {n for t in self._waiting.values() for n in t.named_by})
        named = [tied for tied in self._waiting.values() if holder in tied.named_by]
        permits = (self._waiting[holder].permit, *(tied.permit for tied in named))
        try:
            self._driver.untie(self._reader, self._deleter, *permits)
        except Exception as error:
            self._finish(holder, DeleteFailed(explain(error)))
            return
        for tied in named:
            tied.named_by.remove(holder)

    def _finish(self, resource_id: str, outcome: Outcome) -> None:
        self._outcomes[resource_id] = outcome
        del self._waiting[resource_id]
