"""What one sweep of one account did and found, as `leaksweep sweep` shows it."""

from dataclasses import dataclass, field
from typing import Any

from leaksweep.domain.record.intent import Intent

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
    denied: list[dict[str, str]] = field(
        default_factory=list
    )  # See domain/sweep/denied_regions.py.
    bad_records: list[dict[str, Any]] = field(default_factory=list)
    not_enrolled: list[dict[str, Any]] = field(default_factory=list)

    def add_action(self, intent: Intent, action: str, reason: str) -> None:
        if len(self.actions) < LISTED:
            outcome = {"intent": intent.id, "name": intent.name, "action": action, "reason": reason}
            self.actions.append({"account": self.account, **outcome})

    def add_unreadable(self, region: str, error: str) -> None:
        self.unreadable.append({"account": self.account, "region": region, "error": error})

    def add_refusal(self, instance: str, region: str, reason: str) -> None:
        if len(self.not_enrolled) < LISTED:
            found = {"region": region, "instance": instance, "reason": reason}
            self.not_enrolled.append({"account": self.account, **found})

    def add_strays(self, tag: str, resources: list[str], reason: str) -> None:
        self.stray_resources += len(resources)
        if resources and len(self.strays) < LISTED:
            found = {"tag": tag, "resources": resources[:100], "reason": reason}
            self.strays.append({"account": self.account, **found})
