"""What one sweep of one account did and found, as `leaksweep sweep` shows it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from leaksweep.domain.record.intent import Intent
from leaksweep.domain.stops.enrolment import Refusal

LISTED = 500  # The most entries in each list of a report.


@dataclass
class AccountReport:
    account: str
    finished: bool = True  # False if some intents were not reached.
    faults: int = 0
    regions: int = 0
    instances: int = 0
    live: int = 0
    suspect: int = 0
    ended: int = 0
    stray_resources: int = 0
    actions: list[dict[str, Any]] = field(default_factory=list)
    strays: list[dict[str, Any]] = field(default_factory=list)
    unreadable: list[dict[str, Any]] = field(default_factory=list)
    resting: list[dict[str, str]] = field(default_factory=list)  # Empty regions, left unread.
    denied: list[dict[str, str]] = field(default_factory=list)  # See denied_regions.py.
    bad_records: list[dict[str, Any]] = field(default_factory=list)
    not_enrolled: list[dict[str, Any]] = field(default_factory=list)

    def add_action(self, intent: Intent, action: str, reason: str) -> None:
        self._add(self.actions, intent=intent.id, name=intent.name, action=action, reason=reason)

    def add_unreadable(self, region: str, error: str) -> None:
        self.unreadable.append({"account": self.account, "region": region, "error": error})

    def add_refusals(self, refusals: Mapping[str, Refusal]) -> None:
        for resource, each in refusals.items():
            self._add(self.not_enrolled, region=each.region, instance=resource, reason=each.reason)

    def add_strays(self, tag: str, resources: list[str], reason: str) -> None:
        self.stray_resources += len(resources)
        if resources:
            self._add(self.strays, tag=tag, resources=resources[:100], reason=reason)

    def _add(self, entries: list[dict[str, Any]], **entry: Any) -> None:
        if len(entries) < LISTED:
            entries.append({"account": self.account, **entry})
