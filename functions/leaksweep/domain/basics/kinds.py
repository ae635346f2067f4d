"""The table of resource kinds. The rules read a kind's row, and never its position."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Any

from leaksweep.domain.basics.durations import HOUR

EC2 = "ec2"  # The source that lists the tags of EC2 and Auto Scaling, and the default group.
TAGGING = "tagging"  # The Resource Groups Tagging API. It only suggests what may exist.
GROUPS = (EC2, "network", "eks", "emr", "sagemaker", "hosts")  # The words of the setting `kinds`.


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

    name: str  # leaksweep.cloud.kinds finds its driver by this.
    ids: str  # A regular expression for how its ids begin.
    source: str  # What lists it by tag: EC2, TAGGING, or the name of a kind whose driver does.
    phase: Phase
    holds_gate: bool  # Failover waits until every member of this kind is going.
    pages: bool  # Failed deletes count as attempts and alert a person. Otherwise it is left behind.
    absence: Absence
    delete_takes: float = HOUR  # The longest that a healthy delete may take, in seconds.
    in_steps: bool = False  # Its driver may answer Working, so it always gets all of that time.
    group: str = EC2  # The word that the setting `kinds` must name before it may be deleted.
    opt_in: str | None = None  # The word that `--delete` must name before it may be deleted.
    check_users: bool = False  # Other clusters may share it, so its driver must look for them.
    reusable_ids: bool = False  # A new resource can have the id of a deleted one.
    stops: bool = False  # Its driver only stops it.
    node_tag: str = ""  # AWS puts this tag on its instances, which only it may then terminate.
    edition: int = 1  # The edition of this table that added it. An older intent only reports it.

    def __post_init__(self) -> None:
        if self.holds_gate and not self.pages:
            raise ValueError(f"{self.name} holds the gate, so its failures must page a person")


def _arn(service: str, resource: str) -> str:
    return f"arn:[a-z-]+:{service}:[a-z0-9-]+:[0-9]+:{resource}"


def _compute(name: str, ids: str, source: str, group: str, **rules: Any) -> Kind:
    """Another service's compute. It holds the gate, goes first, and may have to wait its turn."""
    return Kind(name, ids, source, RESPAWNERS, True, True, AFTER_GRACE, in_steps=True, group=group,
                **rules)  # fmt: skip


def _shared(name: str, ids: str, source: str, group: str, pages: bool = True, **rules: Any) -> Kind:
    """A leftover that other clusters may depend on."""
    return Kind(name, ids, source, LEFTOVERS, False, pages, AT_ONCE, group=group, check_users=True,
                **rules)  # fmt: skip


def _reported(name: str, ids: str) -> Kind:
    """Its driver only checks that it exists. Many of these ARNs hold a name, which can recur."""
    return Kind(name, ids, TAGGING, REPORTED, False, False, AT_ONCE, reusable_ids=True)


def _job(word: str) -> Kind:
    name, edition = f"sagemaker-{word}-job", 1 if word == "training" else 2
    return _compute(name, _arn("sagemaker", f"{word}-job/"), "sagemaker-training-job", "sagemaker",
                    stops=True, edition=edition)  # fmt: skip


_ELB = "elasticloadbalancing"

# fmt: off
# SageMaker's jobs that bill by the hour. Those that start other jobs or endpoints come first.
JOBS = tuple(map(_job, (
    "automl", "hyper-parameter-tuning", "ai-recommendation", "inference-recommendations",
    "ai-benchmark", "optimization", "training", "processing", "transform",
)))
KINDS = (
    _compute("emr-cluster", _arn("elasticmapreduce", "cluster/[^/]+$"), "emr-cluster", "emr",
             node_tag="aws:elasticmapreduce:job-flow-id"),
    *JOBS,
    _compute("sagemaker-component", _arn("sagemaker", "inference-component/"),
             "sagemaker-endpoint", "sagemaker", reusable_ids=True),
    _compute("sagemaker-endpoint", _arn("sagemaker", "endpoint/"),
             "sagemaker-endpoint", "sagemaker", reusable_ids=True, delete_takes=2 * HOUR),
    _compute("sagemaker-notebook", _arn("sagemaker", "notebook-instance/"),
             "sagemaker-notebook", "sagemaker", stops=True, reusable_ids=True),
    _compute("eks-node-group", _arn("eks", "nodegroup/"), "eks-cluster", "eks",
             node_tag="eks:nodegroup-name"),
    _compute("eks-fargate-profile", _arn("eks", "fargateprofile/"), "eks-cluster", "eks",
             delete_takes=2 * HOUR),
    _compute("eks-cluster", _arn("eks", "cluster/"), "eks-cluster", "eks",
             reusable_ids=True, delete_takes=3 * HOUR),
    #    name                    ids          source  phase    gate   pages  absence
    Kind("auto-scaling-group",   "asg/",      EC2, RESPAWNERS, True,  True,  AFTER_GRACE,
         reusable_ids=True),
    Kind("fleet",                "fleet-",    EC2, RESPAWNERS, True,  True,  AFTER_GRACE),
    Kind("spot-fleet",           "sfr-",      EC2, RESPAWNERS, True,  True,  AFTER_GRACE),
    Kind("spot-request",         "sir-",      EC2, RESPAWNERS, True,  True,  AFTER_GRACE),
    Kind("instance",             "i-",        EC2, INSTANCES,  True,  True,  AFTER_LATE_WINDOW),
    _shared("load-balancer", _arn(_ELB, "loadbalancer/[a-z]+/"), "load-balancer", "network"),
    _shared("classic-load-balancer", _arn(_ELB, "loadbalancer/[^/]+$"), "classic-load-balancer",
            "network", reusable_ids=True),
    _shared("target-group", _arn(_ELB, "targetgroup/"), "load-balancer", "network", pages=False),
    _shared("vpc-endpoint", "vpce-[0-9a-f]+$", EC2, "network", in_steps=True),
    _shared("nat-gateway", "nat-[0-9a-f]+$", EC2, "network"),
    # A Mac host cannot be released in its first day, or while it is being scrubbed.
    _shared("host", "h-[0-9a-f]+$", EC2, "hosts", in_steps=True, delete_takes=28 * HOUR),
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
    _reported("hyperpod-cluster", _arn("sagemaker", "cluster/")),
    _reported("sagemaker-app", _arn("sagemaker", "app/")),
    _reported("rds-instance", _arn("rds", "db:")),
    _reported("rds-cluster", _arn("rds", "cluster:")),
    _reported("efs-file-system", _arn("elasticfilesystem", "file-system/")),
    _reported("fsx-file-system", _arn("fsx", "file-system/")),
    _reported("ecs-service", _arn("ecs", "service/[^/]+/")),
    _reported("ecs-task", _arn("ecs", "task/[^/]+/")),
    _reported("cloudformation-stack", _arn("cloudformation", "stack/")),
)
# fmt: on

# Ids that match no row have no driver, so a listing is all that is known of them. EC2's shows
# whether one of its own is still there. The Tagging API also lists what was deleted.
OTHER = Kind("other", "", EC2, REPORTED, False, False, AT_ONCE)
UNKNOWN = Kind("other", "arn:", TAGGING, REPORTED, False, False, NEVER)

BY_NAME = {kind.name: kind for kind in KINDS}
INSTANCE, GROUP = BY_NAME["instance"], BY_NAME["auto-scaling-group"]
VOLUME, EKS_CLUSTER = BY_NAME["volume"], BY_NAME["eks-cluster"]
EDITION = max(kind.edition for kind in KINDS)
SOURCES = tuple(dict.fromkeys(kind.source for kind in KINDS))
SERVICES = tuple(source for source in SOURCES if source != EC2)  # The other services' sources.
WITH_NODES = tuple(kind for kind in KINDS if kind.node_tag)
OPT_INS = tuple(dict.fromkeys(kind.opt_in for kind in KINDS if kind.opt_in))

# A sweep asks for the kind of each of these, many times over.
_COMMON = {BY_NAME[n].ids: BY_NAME[n] for n in ("instance", "volume", "network-interface")}
_ROWS = {f"row{number}": kind for number, kind in enumerate((*KINDS, UNKNOWN))}
_IDS = "|".join(f"(?P<{group}>{kind.ids})" for group, kind in _ROWS.items())


def kind_of(resource_id: str) -> Kind:
    if common := _COMMON.get(resource_id[: resource_id.find("-") + 1]):
        return common
    match = re.match(_IDS, resource_id)  # Most sweeps never come here, and so never compile it.
    return _ROWS[match.lastgroup] if match and match.lastgroup else OTHER


def instances_among(ids: Iterable[str]) -> list[str]:
    return [each for each in ids if each.startswith(INSTANCE.ids)]


def is_arn(resource_id: str) -> bool:
    """Everything outside EC2 and Auto Scaling is named by its ARN."""
    return resource_id.startswith("arn:")


def in_phases(*phases: Phase) -> list[Kind]:
    """Return the kinds of these phases, in the order in which they are deleted."""
    return [kind for phase in phases for kind in KINDS if kind.phase is phase]


def group_id(region: str, name: str) -> str:
    """An Auto Scaling group has only a name, so its id here is asg/REGION/NAME."""
    return f"{GROUP.ids}{region}/{name}"
