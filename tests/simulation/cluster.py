"""A cluster or a tagged instance as its people know it. Nothing here comes from the records."""

import math
from copy import deepcopy
from dataclasses import dataclass, field

from tests.fakes.ec2 import Region, Resource
from tests.simulation.promises import Ledger

INTENT_TAG, TTL_TAG, IDLE_TAG = "leaksweep-intent", "leaksweep-ttl", "leaksweep-idle"
KEEP_TAG, UNDO_TAG = "leaksweep-keep", "leaksweep-undo"
COMPUTE = (
    "instance",
    "auto-scaling-group",
    "fleet",
    "spot-fleet-request",
    "spot-instances-request",
    "eks-node-group",
    "eks-fargate-profile",
    "emr-cluster",
    "sagemaker-endpoint",
    "sagemaker-inference-component",
    "sagemaker-notebook-instance",
    "sagemaker-processing-job",
    "sagemaker-training-job",
    "sagemaker-transform-job",
)


@dataclass
class Recorded:
    """What the table in use was seen to have. A restore takes it back to that of the backup."""

    lease: float = 0  # One that the stack has raised stays raised.
    known: set = field(default_factory=set)  # Ids that the service accepted, or showed to us.
    known_while_live: set = field(default_factory=set)
    reported: set = field(default_factory=set)  # Those of them that its launcher named.
    claimed: set = field(default_factory=set)  # Ids that it reported or adopted, and did not make.
    named: set = field(default_factory=set)  # Ids that an event said would be left running.


@dataclass(eq=False)
class Cluster:
    id: str  # The intents of an enrolled instance come and go, so it has the instance's id here.
    name: str
    region: Region
    ledger: Ledger
    asked_at: float
    settings: list  # Those that were in force while it was being opened. One of them applies.
    recorded: Recorded = field(default_factory=Recorded)
    token: str = ""
    delete: tuple = ()
    own_lease: bool = False
    instance: Resource | None = None  # Only if it is enrolled.

    lengths: list = field(default_factory=list)  # Each ttl or lease that it has been given.
    starts: list = field(default_factory=list)  # (When, the instance), of each restart.
    exits: list = field(default_factory=list)  # The reports of its first job that may end it.
    relaunch_exits: list = field(default_factory=list)  # These can only park it, after those.
    vouchers: list = field(default_factory=list)  # Requests that set its deadline, and approvals.
    downs: list = field(default_factory=list)
    taken_down_at: float = math.inf  # When `down` was first sent.
    keep_times: list = field(default_factory=list)  # Each `keep_disks` that it may have had.
    kept_until: list = field(default_factory=list)  # What people were told of its snapshots.
    ended: bool = False  # A reply said so.

    # What may have landed without an answer.
    maybe_up: bool = False
    maybe_rescued: bool = False
    maybe_abandoned: bool = False

    rewound: bool = False  # The stack has been switched to another table since it was opened.
    lost: bool = False  # The table in use has no record of it.

    made: list = field(default_factory=list)  # What goes when the intent does.
    may_stay: set = field(default_factory=set)  # Those of them that something else may spare.
    must_stay: set = field(default_factory=set)  # What looks like a part of it, and is never to go.
    groups: dict = field(default_factory=dict)  # The word that `kinds` must have for each extra.
    to_report: list = field(default_factory=list)  # What bears its tag, stays, and must be named.
    outsiders: set = field(default_factory=set)  # Bystanders that depend on one of its extras.
    long_gone: set = field(default_factory=set)  # Ids that only the Tagging API has.
    misreported: bool = False  # It may have an instance that does not bear its tag.

    def __post_init__(self):
        self.at_opening = deepcopy(self.recorded)

    @property
    def tags(self):
        return {INTENT_TAG: self.id}

    @property
    def grace(self):
        return min((settings.grace for settings in self.settings), default=0)

    @property
    def given_up(self):
        """Whether a request has been sent that may have ended it."""
        return self.taken_down_at < math.inf or any(each.may_end for each in self.exits)

    @property
    def may_stop(self):
        return any(terms.may_stop for terms in self.ledger.every_terms())

    def resources(self):
        """Return what it made, with every instance that those have launched since."""
        children = (c for parent in self.made if parent.kind != "volume" for c in parent.children)
        return [r for r in (*self.made, *children) if r not in self.must_stay]

    def nodes(self):
        """Return its instances, with any that bear the keep tag or that its groups launched."""
        self.region.now()
        if self.instance:
            return [] if INTENT_TAG in self.instance.tags else [self.instance]
        tagged = (r for r in self.region.resources.values() if r.tags.get(INTENT_TAG) == self.id)
        every = dict.fromkeys((*tagged, *filter(has_owner, self.resources())))
        return [r for r in every if r.kind == "instance" and r not in self.must_stay]

    def left(self):
        """Return what is still there, and must go once the intent has ended."""
        self.region.now()
        doomed = (r for r in self.resources() if self.may_stay.isdisjoint((r, r.parent)))
        return [resource for resource in doomed if resource.alive]

    def running(self, ids):
        return [resource for resource in self.left() if resource.id in ids]

    def share(self, instance):
        """Another intent may claim this instance, which would spare its parent too."""
        self.may_stay.add(instance.parent or instance)
        if (whole := _whole_of(instance)).kind == "eks-cluster":
            self.may_stay.update(each for each in self.made if _whole_of(each) is whole)

    def shares(self, resource):
        return not self.may_stay.isdisjoint((resource, resource.parent))


def is_untraceable(resource):
    """Only a record leads to an untagged instance whose parent has gone, and a restore loses it."""
    parent = resource.parent
    return bool(parent and not parent.alive and INTENT_TAG not in resource.tags)


def has_owner(node):
    """Tell whether a group or fleet would replace it, were it stopped."""
    return bool(node.parent) and node.parent.kind != "spot-instances-request"


def is_one_time(node):
    return bool(node.parent) and node.parent.type == "one-time"


def erased_with(node, at):
    parts = node.as_of(at).attachments
    return [each for each in parts if each.kind == "volume" and each.delete_on_termination]


def was_completed(snapshot):
    return any(each.state == "completed" for _, each in (*snapshot._past, (0, snapshot)))


def was_saved(volume, cluster):
    return any(was_completed(s) and s.tags.get(UNDO_TAG) == cluster.id for s in volume.children)


def stopped_at(node, version):
    """Return when it came to rest, going back from one of its states."""
    since = node.born
    for until, earlier in node._past:
        if earlier is version:
            break
        if earlier.state != "stopped":
            since = until
    return since


def _whole_of(resource):
    return _whole_of(resource.parent) if resource.parent else resource
