"""Each condition for a delete, as a table. Nothing has looked at the record beforehand."""

import copy
from dataclasses import replace
from operator import attrgetter

import pytest

from leaksweep.domain import safety
from leaksweep.domain.basics.kinds import GROUPS
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.observe.observations import Observation, Place
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.record import terms
from leaksweep.domain.record.claims import Attempts
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.intent import Intent, Member, Record
from leaksweep.domain.record.parts import Ending, Enrolment, Lifetime, Lock, Stop
from leaksweep.domain.safety import Denied, Evidence, Permit, Reason

ID, REGION = "main-" + "a" * 20, "us-east-1"
OPENED, ENDED, NOW = 100_000, 110_000, 110_010
OURS = {"leaksweep-intent": ID}
KEPT = OURS | {"leaksweep-keep": ""}
OTHER = "main-" + "b" * 20
FOREIGN = {"leaksweep-intent": OTHER}
NODE, GROUP, VOLUME, KEY = "i-1", f"asg/{REGION}/workers", "vol-1", "key-1"
SETTINGS, RESTORED = Settings(mode="enforce"), Control(restored_at=NOW)
ARN = f"arn:aws:eks:{REGION}:1:"
EKS, NODE_GROUP, PROFILE = (
    ARN + "cluster/ml",
    ARN + "nodegroup/ml/a/1",
    ARN + "fargateprofile/ml/b/1",
)
NODE_OF_EKS = OURS | {"eks:nodegroup-name": "a"}
ALL = replace(SETTINGS, kinds=GROUPS)
LOCK = Lock(token="token", by="me", until=NOW)
CONTROLLED = OURS | {"karpenter.sh/nodepool": "gpu"}


class Scene:
    """An ended intent with one resource that may be deleted. Each method changes one thing."""

    def __init__(self, target=NODE, **facts):
        intent = Intent(
            id=ID,
            name="train",
            account="1",
            owner="me",
            regions=[REGION],
            state="tearing_down",
            lifetime=Lifetime(kind="forever"),
            terms=terms.at_opening(SETTINGS),
            opened_at=OPENED,
            ending=Ending(at=ENDED, by="me", reason="", attempts=Attempts(claim="ours")),
            opener="token",
        )
        self.target, self.users = target, ()
        self.record, self.seen = Record(intent), Observation(NOW, all_kinds=True, claimed={})
        self.evidence = Evidence(self.record, self.seen, Control(), SETTINGS, "ours", set())
        self.add(target, **facts)

    def add(self, resource_id, **facts):
        found = Resource(
            resource_id, REGION, **{"state": "active", "tags": OURS, "born": OPENED} | facts
        )
        self.seen.resources[resource_id] = found
        self.record.members[resource_id] = Member(id=resource_id, state=found.state, tagged=True)
        return self

    def member(self, resource_id=None, **fields):
        return self._set(self.record.members[resource_id or self.target], fields)

    def intent(self, **fields):
        return self._set(self.record.intent, fields)

    def part(self, name, **fields):
        return self._set(attrgetter(name)(self.record.intent), fields)

    def observed(self, **fields):
        return self._set(self.seen, fields)

    def given(self, **fields):
        self.evidence = replace(self.evidence, **fields)
        return self

    def all_kinds(self):
        return self.part("terms", kinds=list(GROUPS), edition=1).given(settings=ALL)

    def searched(self, *users):
        self.users = users
        return self

    def unrecorded(self, resource_id):
        del self.record.members[resource_id]
        return self

    def hidden(self, resource_id):
        del self.seen.resources[resource_id]
        return self

    def _set(self, target, fields):
        for name, value in fields.items():
            setattr(target, name, value)
        return self

    def verdict(self):
        return safety.may_delete(self.evidence, self.target, self.users)


def parked(restarted="", **other):
    """The sweeper has ended it, after both of its nodes were seen stopped."""
    still = {"state": "stopped", "started": OPENED}
    scene = Scene(**still).add("i-2", **still | other)
    scene.member(started=OPENED).member("i-2", started=OPENED)
    return scene.intent(stop=Stop(cause="expiry", at=OPENED + 1, epoch=0, restarted=restarted))


def group(**node):
    scene = Scene(GROUP, respawns=True, children=(NODE,))
    return scene.add(NODE, parents=(GROUP,), **node)


def node_in_group(parent=None, **node):
    scene = Scene(parents=(GROUP,), **node).member(parent=GROUP)
    return scene.add(GROUP, **{"respawns": True, "children": (NODE,)} | (parent or {}))


def eks(target, cluster=None, **profile):
    scene = Scene(target).all_kinds().add(EKS, parts=(NODE_GROUP, PROFILE), **cluster or {})
    return scene.add(NODE_GROUP, part_of=EKS).add(PROFILE, part_of=EKS, **profile)


PERMITTED = {
    "a parked cluster that stayed stopped": parked(),
    "an EKS cluster": eks(EKS),
    "its node group": eks(NODE_GROUP),
    "our node group in a shared cluster": eks(NODE_GROUP, {"tags": {}}, tags={}).unrecorded(EKS),
    "a node whose node group does not exist": Scene(tags=NODE_OF_EKS)
    .all_kinds()
    .observed(services={Place(REGION, "eks-cluster")}),
    "a plain instance": Scene(),
    "born at the edge of skew": Scene(born=OPENED - SETTINGS.skew),
    "born at the edge of the late window": Scene(born=ENDED + SETTINGS.late_window),
    "old, but adopted": Scene(born=0).member(adopted=True),
    "late, but in a member group that is going": node_in_group({"state": "deleting"}, born=2 * NOW),
    "within its own skew": Scene(born=OPENED - 600).part("terms", skew=600),
    "approved after a restore": Scene().part("lifetime", vouched_at=NOW).given(control=RESTORED),
    "another intent claims something else": Scene().observed(claimed={"i-2": OTHER}),
    "its group's delete was accepted": node_in_group().given(requested={GROUP}),
    "in a fleet that replaces nothing": Scene(parents=("fleet-1",)).add("fleet-1", tags={}),
    "another resource is kept": Scene(takes=(VOLUME,)).observed(kept={"vol-2"}),
    "another region is unchecked": Scene().observed(unchecked={"eu-west-1"}),
    "a group": group(),
    "a group whose instance never had the tag": group(tags={}).member(NODE, tagged=False),
    "a group whose kept instance has terminated": group(tags=KEPT, state="terminated"),
    "a group whose hidden instance has gone": group().member(NODE, state="absent").hidden(NODE),
    "a group that its instance has left": Scene(GROUP)
    .add(NODE, tags={})
    .member(NODE, parent=GROUP),
    "a volume that was opted in": Scene(VOLUME).intent(delete=["volumes"]),
    "a leftover, once the instances are going": Scene("eni-1")
    .add(NODE, state="shutting-down")
    .searched(None, None),
    "a node from before its controller first lost one": Scene(tags=CONTROLLED).part(
        "ending", first_kills={"Karpenter": OPENED + 1}
    ),
    "a key pair that twice had no user": Scene(KEY).searched(None, None),
}
DENIED = {
    Reason.REPORT_MODE: [Scene().given(settings=Settings())],
    Reason.PAUSED: [Scene().given(control=Control(paused_by="operator"))],
    Reason.LIVE: [
        Scene().intent(state=state, ending=None, lock=LOCK) for state in ("launching", "up")
    ],
    Reason.NEEDS_APPROVAL: [Scene().part("ending", needs_approval=True)],
    Reason.RESTORED: [Scene().given(control=RESTORED), Scene().part("ending", restored=True)],
    Reason.NOT_CLAIMED: [
        Scene().part("ending.attempts", claim="another worker's"),
        Scene().given(claim=None),
        Scene().given(claim=None).part("ending.attempts", claim=None),
    ],
    Reason.NOT_A_MEMBER: [
        Scene().unrecorded(NODE),
        Scene().member(state="terminated"),
        *(Scene().member(standing=s) for s in ("kept", "left_behind", "stray", "untagged")),
        Scene().member(standing="abandoned"),
        Scene().member(was_stray=True),
    ],
    Reason.NOT_SHOWN: [Scene().hidden(NODE)],
    Reason.UNCHECKED: [
        Scene().observed(unchecked={REGION}),
        Scene().observed(all_kinds=False),
        Scene().observed(claimed=None),
        Scene(tags=NODE_OF_EKS).all_kinds(),
    ],
    Reason.NOT_TAGGED: [Scene(tags={}), Scene(tags=FOREIGN), Scene(tags={}).member(adopted=True)],
    Reason.UNDATED: [
        Scene().member(tagged=False),
        Scene().member(state="unseen"),
        eks(EKS).member(born=OPENED - 1),
    ],
    Reason.BORN_BEFORE: [
        Scene(born=OPENED - SETTINGS.skew - 1),
        Scene(born=OPENED - 6).part("terms", skew=5),
        node_in_group({"state": "deleting"}, born=0),
    ],
    Reason.BORN_AFTER: [
        Scene(born=ENDED + SETTINGS.late_window + 1),
        Scene(born=ENDED + 6).part("terms", late_window=5),
        node_in_group({"state": "deleting"}, born=2 * NOW).member(GROUP, standing="stray"),
    ],
    Reason.OTHER_KIND: [Scene("vpc-1"), Scene("arn:aws:rds:us-east-1:1:db:main")],
    Reason.NOT_ENABLED: [
        Scene("nat-1"),
        Scene("nat-1").given(settings=ALL),
        Scene("nat-1").all_kinds().given(settings=SETTINGS),
    ],
    Reason.NEWER_KIND: [Scene("arn:aws:sagemaker:us-east-1:1:processing-job/a").all_kinds()],
    Reason.NOT_OPTED_IN: [Scene(VOLUME), Scene("eipalloc-1").intent(delete=["volumes"])],
    Reason.UNTOUCHABLE: [Scene(untouchable="is managed by an AWS service")],
    Reason.KEEP_TAG: [Scene(tags=KEPT), Scene().observed(kept={NODE})],
    Reason.CLAIMED_ELSEWHERE: [Scene().observed(claimed={NODE: OTHER})],
    Reason.IN_KEPT_PARENT: [
        node_in_group().observed(kept={GROUP}),
        node_in_group().member(GROUP, standing="kept"),
        node_in_group().member(GROUP, standing="left_behind").hidden(GROUP),
    ],
    Reason.TAKES_KEPT: [
        Scene(takes=(VOLUME,)).observed(kept={VOLUME}),
        group(tags=KEPT),
        group(tags=KEPT).unrecorded(NODE),
        group(tags=KEPT).member(NODE, parent="sir-1"),
        group(tags=KEPT).member(NODE, state="absent"),
        group(tags=FOREIGN),
        group(born=0).unrecorded(NODE),
        group().observed(claimed={NODE: OTHER}),
        group().member(NODE, was_stray=True),
        group(tags={}),
        group(untouchable="is managed by an AWS service"),
        group(takes=(VOLUME,)).observed(kept={VOLUME}),
        group().member(NODE, standing="kept"),
        group().member(NODE, standing="stray"),
        Scene(GROUP).add(NODE).member(NODE, standing="kept", parent=GROUP).hidden(NODE),
    ],
    Reason.CHILD_NOT_SHOWN: [
        group().hidden(NODE),
        group().hidden(NODE).unrecorded(NODE),
        Scene(NODE_GROUP, part_of=EKS, respawns=True, children=(NODE,))
        .all_kinds()
        .add(EKS, tags={})
        .unrecorded(EKS),
    ],
    Reason.STAYS_WHOLE: [
        *(eks(each, tags=tags) for each in (EKS, NODE_GROUP) for tags in (KEPT, FOREIGN, {})),
        eks(NODE_GROUP, {"tags": KEPT}),
        eks(NODE_GROUP, born=0),
        eks(PROFILE).add(NODE_GROUP, part_of=EKS, children=(NODE,)).add(NODE, tags=KEPT),
    ],
    Reason.WHOLE_NOT_SHOWN: [eks(EKS).hidden(PROFILE), eks(NODE_GROUP).hidden(EKS)],
    Reason.PROTECTED: [eks(each, {"protected": True}) for each in (EKS, NODE_GROUP)],
    Reason.ENDED_BY_PARENT: [
        Scene(tags=NODE_OF_EKS, parents=(NODE_GROUP,)).all_kinds().add(NODE_GROUP, state="deleting")
    ],
    Reason.FOREIGN_RESPAWNER: [node_in_group({"tags": {}}).member(parent="").unrecorded(GROUP)],
    Reason.RESPAWNER_REMAINS: [node_in_group()],
    Reason.REPLACEMENT: [
        scene.part("ending", first_kills={"Karpenter": OPENED})
        for scene in (Scene(tags=CONTROLLED), group(tags=CONTROLLED))
    ],
    Reason.GATE_HELD: [
        Scene("eni-1").add(NODE),
        Scene("eni-1").add(GROUP),
        Scene("eni-1").add(NODE).unrecorded(NODE),
    ],
    Reason.ALREADY_GOING: [Scene(state="shutting-down")],
    Reason.ATTACHED: [Scene("eni-1", state="in-use")],
    Reason.USERS_UNREAD: [Scene(KEY), Scene(KEY).searched(None)],
    Reason.ENROLLED: [Scene().intent(enrolment=Enrolment(key="leaksweep-ttl"))],
    Reason.RESTARTED: [parked(restarted="i-2")],
    Reason.NOT_SEEN_STOPPED: [
        parked(state="running"),
        parked(state="stopping"),
        parked(started=NOW),
        parked(started=None),
        parked().hidden("i-2"),
        parked(state="running").member("i-2", standing="kept"),
        parked().add(GROUP, respawns=True),
    ],
    Reason.USED_ELSEWHERE: [Scene(KEY).searched("i-2"), Scene(KEY).searched(None, "i-2")],
}


@pytest.mark.parametrize("name", PERMITTED)
def test_delete_is_permitted(name):
    scene = PERMITTED[name]
    permit = scene.verdict()
    assert isinstance(permit, Permit)
    assert permit.resource is scene.seen.resources[scene.target]


@pytest.mark.parametrize(
    ("reason", "scene"),
    [(reason, scene) for reason, scenes in DENIED.items() for scene in scenes],
    ids=lambda value: getattr(value, "name", ""),
)
def test_delete_is_denied_and_nothing_changes(reason, scene):
    before = copy.deepcopy((scene.record, scene.seen))
    verdict = scene.verdict()
    assert isinstance(verdict, Denied)
    assert verdict.reason is reason
    assert (scene.record, scene.seen) == before


@pytest.mark.parametrize("change", [{"born": NOW}, {"tags": FOREIGN}, {"tags": KEPT}, None])
def test_permit_does_not_cover_a_resource_that_has_changed(change):
    permit = eks(EKS).verdict()
    latest = change and replace(permit.resource, **change)
    assert safety.is_unchanged(permit, permit.resource) is safety.ALLOWED
    assert safety.is_unchanged(permit, latest) == Denied(Reason.CHANGED)


@pytest.mark.parametrize(
    ("resource_id", "fields", "missing_for", "requested", "gone"),
    [
        (NODE, {"state": "terminated"}, None, False, True),
        (NODE, {}, None, True, False),
        (NODE, {}, SETTINGS.late_window - 1, True, False),
        (NODE, {"state": "shutting-down"}, SETTINGS.late_window - 1, True, False),
        (NODE, {}, SETTINGS.late_window, False, True),
        (NODE, {"standing": "stray"}, SETTINGS.recheck - 1, False, False),
        (NODE, {"standing": "stray"}, SETTINGS.recheck, False, True),
        (GROUP, {}, SETTINGS.grace - 1, False, False),
        (GROUP, {}, SETTINGS.grace, False, True),
        (GROUP, {}, 0, True, True),
        (GROUP, {"state": "deleting"}, 0, False, True),
        (GROUP, {"state": "deleting"}, None, True, False),
        (VOLUME, {}, 0, False, True),
        (VOLUME, {}, None, True, False),
        ("arn:aws:sqs:us-east-1:1:main", {"state": "deleting"}, NOW, True, False),
    ],
)
def test_when_a_member_counts_as_gone(resource_id, fields, missing_for, requested, gone):
    member = Member(id=resource_id, **{"state": "active"} | fields)
    seen = Observation(NOW, all_kinds=True)
    if missing_for is not None:
        seen.missing, member.absent_since = {resource_id}, NOW - missing_for
    assert safety.is_gone(Scene().record.intent, member, seen, SETTINGS, requested) is gone


@pytest.mark.parametrize(
    ("resource_id", "fields", "holds"),
    [
        (NODE, {"state": "running"}, True),
        (NODE, {"state": "stopped"}, True),
        (NODE, {"state": "unseen"}, True),
        (NODE, {"state": "shutting-down"}, False),
        (NODE, {"state": "running", "standing": "kept"}, False),
        (GROUP, {"state": "active"}, True),
        (GROUP, {"state": "deleting"}, False),
        (VOLUME, {"state": "active"}, False),
    ],
)
def test_what_holds_the_gate(resource_id, fields, holds):
    assert safety.holds_gate(Member(id=resource_id, **fields)) is holds
