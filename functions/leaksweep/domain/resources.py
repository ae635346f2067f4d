"""The kinds of resource, and what a read of the cloud says about them."""

from dataclasses import dataclass, field

INSTANCE = "instance"
GROUP = "auto-scaling-group"
OTHER = "other"

# A kind, and how its ids begin, in the order of teardown. An Auto Scaling group has only a
# name, so its id here is asg/REGION/NAME.
PREFIXES = {
    GROUP: "asg/",
    "fleet": "fleet-",
    "spot-fleet": "sfr-",
    "spot-request": "sir-",
    INSTANCE: "i-",
    "capacity-reservation": "cr-",
    "volume": "vol-",
    "address": "eipalloc-",
    "network-interface": "eni-",
    "security-group": "sg-",
    "placement-group": "pg-",
    "launch-template": "lt-",
    "key-pair": "key-",
}
ORDER = tuple(PREFIXES)
RESPAWNERS = ORDER[: ORDER.index(INSTANCE)]
COMPUTE = (*RESPAWNERS, INSTANCE)
OPT_IN = {"volume": "volumes", "address": "addresses"}

# Instances have EC2's own states. Every other kind is in one of the first four here.
ACTIVE, IN_USE, DELETING, DELETED = "active", "in-use", "deleting", "deleted"
SHUTTING_DOWN, TERMINATED = "shutting-down", "terminated"
UNSEEN = "unseen"  # We know the id, and EC2 has never described it.
ABSENT = "absent"  # Missing from complete reads for long enough to count as gone.

FINAL = (TERMINATED, DELETED)
GOING = (SHUTTING_DOWN, DELETING)
GONE = (*FINAL, ABSENT)
DOWN = (*GOING, *GONE)


def kind_of(resource_id: str) -> str:
    if resource_id.startswith("i-"):
        return INSTANCE
    return next((k for k, prefix in PREFIXES.items() if resource_id.startswith(prefix)), OTHER)


def group_id(region: str, name: str) -> str:
    return f"{PREFIXES[GROUP]}{region}/{name}"


@dataclass(frozen=True, slots=True)
class Resource:
    """One resource as EC2 described it."""

    id: str
    region: str
    state: str
    tag: str | None = None
    keep: bool = False
    born: float | None = None
    type: str = ""
    name: str = ""
    parents: tuple[str, ...] = ()  # What an instance says it belongs to.
    children: tuple[str, ...] = ()  # The instances of a group, fleet or request.
    takes: tuple[str, ...] = ()  # What EC2 deletes along with an instance.
    respawns: bool = False
    goes_with_instance: bool = False
    untouchable: str = ""  # Why this must never be deleted by us.

    @property
    def kind(self) -> str:
        return kind_of(self.id)


@dataclass
class Listing:
    """What bears our tag. A narrow listing holds instances alone, a wide one every kind."""

    at: float
    wide: bool
    regions: tuple[str, ...]
    tagged: dict[str, dict[str, str]] = field(default_factory=dict)  # tag -> id -> region
    # States other than "running". They only say where to look: nothing is decided on them.
    hints: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)  # region -> why
    dark: set[str] = field(default_factory=set)  # Regions that gave nothing but an error.

    def hint(self, resource_id: str) -> str:
        return self.hints.get(resource_id, "running")

    def instances(self, tag: str) -> dict[str, str]:
        return {i: self.hint(i) for i in self.tagged.get(tag, ()) if kind_of(i) == INSTANCE}


@dataclass
class Observation:
    """What one look at the cloud showed of one intent."""

    at: float  # When the look began.
    deep: bool  # It covered every kind, parents, children and keep tags.
    listed: dict[str, str] = field(default_factory=dict)  # id -> region
    resources: dict[str, Resource] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)  # Asked for by id, and not in the answer.
    kept: set[str] = field(default_factory=set)
    errors: dict[str, str] = field(default_factory=dict)  # region -> why
    unsafe: set[str] = field(default_factory=set)  # Regions where a guard could not be checked.

    @property
    def complete(self) -> bool:
        return self.deep and not self.errors
