"""Access to the hub's own account, and to member accounts through their roles."""

import math
from dataclasses import dataclass, field

from leaksweep.cloud.calls import Clients, Read, explain
from leaksweep.cloud.clock import Clock
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.durations import HOUR
from leaksweep.domain.basics.errors import Unavailable
from leaksweep.domain.basics.settings import ALL_REGIONS, Settings

DESCRIBE_REGIONS = Read("ec2", "DescribeRegions")


@dataclass(frozen=True)
class Access:
    """One role in one account."""

    clients: Clients
    role: str | None
    clock: Clock
    account: str
    partition: str

    def region(self, name: str, deadline: float) -> Region:
        return Region(
            name, self.clients, self.role, self.clock, deadline, self.account, self.partition
        )


@dataclass
class Clouds:
    clients: Clients
    clock: Clock
    settings: Settings
    hub: str
    home: str
    partition: str = "aws"
    _enabled: dict[str, tuple[float, tuple[str, ...]]] = field(default_factory=dict)

    @property
    def accounts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.hub, *self.settings.accounts)))

    def reader(self, account: str) -> Access:
        return self._access(account, "read")

    def deleter(self, account: str) -> Access:
        return self._access(account, "delete")

    def _access(self, account: str, purpose: str) -> Access:
        if account == self.hub:
            return Access(self.clients, None, self.clock, account, self.partition)
        if account not in self.settings.accounts:
            raise Unavailable(f"account {account} is not in this stack's Accounts parameter")
        name = f"leaksweep-{self.settings.deployment}-{purpose}"
        role = f"arn:{self.partition}:iam::{account}:role/{name}"
        try:
            reached = self.clients("sts", self.home, role).get_caller_identity()["Account"]
        except Exception as error:
            raise Unavailable(f"cannot assume {role}: {explain(error)}") from error
        if reached != account:
            raise Unavailable(f"assuming {role} led to account {reached}")
        return Access(self.clients, role, self.clock, account, self.partition)

    def never_denied(self, account: str) -> set[str]:
        """The stack runs in its own region, so a denial there is no policy about regions."""
        return {self.home} if account == self.hub else set()

    def watched(self, account: str, reader: Access | None = None) -> tuple[str, ...]:
        """Return the regions to sweep. With `all`, the account's list is at most an hour old."""
        if self.settings.regions != ALL_REGIONS:
            return self.settings.regions or (self.home,)
        now = self.clock.now()
        asked_at, regions = self._enabled.get(account, (0, ()))
        if not regions or now - asked_at >= HOUR:
            home = (reader or self.reader(account)).region(self.home, math.inf)
            try:
                regions = enabled_regions(home)
            except Exception as error:
                if regions:
                    return regions
                raise Unavailable(f"cannot list the enabled regions: {explain(error)}") from error
            self._enabled[account] = (now, regions)
        return regions


def enabled_regions(home: Region) -> tuple[str, ...]:
    enabled = home.read(DESCRIBE_REGIONS)["Regions"]
    return tuple(sorted({home.name, *(each["RegionName"] for each in enabled)}))
