"""The table of resource kinds. The rules read a kind's row, and never its position."""

import re
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from leaksweep.domain.durations import HOUR

EC2 = "ec2"  # The source that lists the tags of EC2 and Auto Scaling.


class Phase(IntEnum):
    """When a kind is deleted. Within one phase, kinds go in the order of the table."""

    RESPAWNERS = auto()  # These go first, or they would replace the instances.
    INSTANCES = auto()
    LEFTOVERS = auto()  # These wait until nothing holds the gate.
    REPORTED = auto()  # These are never deleted.


class Absence(Enum):
    """When a member that AWS leaves out of its answers counts as gone."""

    AT_ONCE = auto()  # If the answer was wrong, the listings before closing show it again.
    AFTER_GRACE = auto()  # Or at once, if AWS has just accepted our call to delete it.
    AFTER_LATE_WINDOW = auto()  # AWS may also be leaving it out because it is too new.
    NEVER = auto()


RESPAWNERS, INSTANCES, LEFTOVERS, REPORTED = Phase
AT_ONCE, AFTER_GRACE, AFTER_LATE_WINDOW, NEVER = Absence


@dataclass(frozen=True, eq=False)
class Kind:
    """One row of the table. docs/adding-a-kind.md explains how to choose each value."""

    name: str  # Its driver is the module of this name in leaksweep.cloud.kinds.
    ids: str  # A regular expression for how its ids begin.
    source: str  # What lists it by tag: EC2, or the name of a kind whose driver does.
    phase: Phase
    holds_gate: bool  # Failover waits until every member of this kind is going.
    pages: bool  # Failed deletes count as attempts and alert a person. Otherwise it is left behind.
    absence: Absence
    delete_takes: float = HOUR  # The longest that a healthy delete may take, in seconds.
    in_steps: bool = False  # Its driver may answer Working, so it always gets all of that time.
    opt_in: str | None = None  # The word that `--delete` must name before it may be deleted.
    check_users: bool = False  # Other clusters may share it, so its driver must look for them.
    reusable_ids: bool = False  # A new resource can have the id of a deleted one.

    def __post_init__(self) -> None:
        if self.holds_gate and not self.pages:
            raise ValueError(f"{self.name} holds the gate, so its failures must page a person")


# fmt: off
KINDS = (
    #    name                    ids          source  phase    gate   pages  absence
    Kind("auto-scaling-group",   "asg/",      EC2, RESPAWNERS, True,  True,  AFTER_GRACE,
         reusable_ids=True),
    Kind("fleet",                "fleet-",    EC2, RESPAWNERS, True,  True,  AFTER_GRACE),
    Kind("spot-fleet",           "sfr-",      EC2, RESPAWNERS, True,  True,  AFTER_GRACE),
    Kind("spot-request",         "sir-",      EC2, RESPAWNERS, True,  True,  AFTER_GRACE),
    Kind("instance",             "i-",        EC2, INSTANCES,  True,  True,  AFTER_LATE_WINDOW),
    Kind("capacity-reservation", "cr-",       EC2, LEFTOVERS,  False, True,  AT_ONCE,
         check_users=True),
    Kind("volume",               "vol-",      EC2, LEFTOVERS,  False, False, AT_ONCE,
         opt_in="volumes"),
    Kind("address",              "eipalloc-", EC2, LEFTOVERS,  False, False, AT_ONCE,
         opt_in="addresses"),
    Kind("network-interface",    "eni-",      EC2, LEFTOVERS,  False, False, AT_ONCE,
         check_users=True),
    Kind("security-group",       "sg-",       EC2, LEFTOVERS,  False, False, AT_ONCE,
         check_users=True),
    Kind("placement-group",      "pg-",       EC2, LEFTOVERS,  False, False, AT_ONCE,
         check_users=True),
    Kind("launch-template",      "lt-",       EC2, LEFTOVERS,  False, False, AT_ONCE,
         check_users=True),
    Kind("key-pair",             "key-",      EC2, LEFTOVERS,  False, False, AT_ONCE,
         check_users=True),
)
# fmt: on

# An id that matches no row. EC2's listing shows whether one of EC2's own is still there. An ARN
# was stored by a later release, and this one has no way to see that it has gone.
OTHER = Kind("other", "", EC2, REPORTED, False, False, AT_ONCE)
UNKNOWN = Kind("other", "arn:", "", REPORTED, False, False, NEVER)

BY_NAME = {kind.name: kind for kind in KINDS}
INSTANCE, GROUP = BY_NAME["instance"], BY_NAME["auto-scaling-group"]
SOURCES = tuple(dict.fromkeys(kind.source for kind in KINDS))
GATE_SOURCES = frozenset(kind.source for kind in KINDS if kind.holds_gate)
OPT_INS = tuple(dict.fromkeys(kind.opt_in for kind in KINDS if kind.opt_in))

_ROWS = {f"row{number}": kind for number, kind in enumerate((*KINDS, UNKNOWN))}
_IDS = re.compile("|".join(f"(?P<{group}>{kind.ids})" for group, kind in _ROWS.items()))


def kind_of(resource_id: str) -> Kind:
    if resource_id.startswith(INSTANCE.ids):  # A sweep asks this of every instance.
        return INSTANCE
    match = _IDS.match(resource_id)
    return _ROWS[match.lastgroup] if match and match.lastgroup else OTHER


def in_phases(*phases: Phase) -> list[Kind]:
    """Return the kinds of these phases, in the order in which they are deleted."""
    return [kind for phase in phases for kind in KINDS if kind.phase is phase]


def group_id(region: str, name: str) -> str:
    """An Auto Scaling group has only a name, so its id here is asg/REGION/NAME."""
    return f"{GROUP.ids}{region}/{name}"
