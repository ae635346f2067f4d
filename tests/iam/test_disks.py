"""Only the worker can snapshot, only members, and it can do nothing with one but delete its own."""

import random

import pytest

from leaksweep.domain.basics import undo_tags
from leaksweep.domain.basics.names import INTENT_TAG, KEEP_TAG
from leaksweep.domain.basics.undo_tags import UNDO_TAG
from leaksweep.service.doctor import rights
from tests.iam.deployment import doctors_services
from tests.iam.disks import asking_for, on, snapshot_of_volume, snapshots_of_instance
from tests.iam.simulator import Principal, Request, administrator, holder, role
from tests.iam.templates import HUB, MEMBER, REGION, Stack, member_of
from tests.iam.test_deleting import tags_of

EXPIRIES = [("DeleteSnapshot", "snapshot"), ("DeregisterImage", "image")]


def undo_of(deployment):
    return {UNDO_TAG: tags_of(deployment)[INTENT_TAG]}


def not_ours(key):
    ours = tags_of("main")[INTENT_TAG]
    cases = {
        "untagged": {},
        "under the other tag": {UNDO_TAG if key == INTENT_TAG else INTENT_TAG: ours},
        "id cut short": {key: ours[:-1]},
        "wildcard": {key: "*"},
        "kept": {key: ours, KEEP_TAG: "yes"},
        "kept with an empty value": {key: ours, KEEP_TAG: ""},
        **{name: {key: tags_of(name)[INTENT_TAG]} for name in ("other", "main-2", "domain")},
    }
    return pytest.mark.parametrize("tags", cases.values(), ids=cases)


def calls_on_member(account, tags, wanted):
    return [
        snapshots_of_instance(account, tags, [{}], wanted),
        snapshot_of_volume(account, tags, wanted),
        [on("DescribeInstanceAttribute", "instance", account, tags)],
    ]


def every_call(account, deployment="main"):
    kept = undo_of(deployment)
    expiries = [[on(action, kind, account, kept)] for action, kind in EXPIRIES]
    return [*calls_on_member(account, tags_of(deployment), kept), *expiries]


@pytest.fixture
def may(allows):
    """Return whether the principal may make each of these calls."""
    return lambda who, calls: {all(allows(who, each) for each in call) for call in calls}


@pytest.fixture(scope="module")
def stacks():
    chat = {"SlackWorkspaceId": "T1", "SlackChannelId": "C1"}
    key = f"arn:aws:kms:{REGION}:{HUB}:key/of-the-table"
    hub = Stack(Mode="enforce", Kinds="all", Enrol="tag", Accounts=MEMBER, KmsKeyArn=key, **chat)
    return {"TeardownRole": hub, "DeleteRole": member_of(hub, MEMBER)}


def everyone(stack):
    roles = {name: role(stack, name) for name in stack.of_type("AWS::IAM::Role")}
    return roles | {name: holder(stack, name) for name in stack.of_type("AWS::IAM::ManagedPolicy")}


def assert_nobody_may(allows, stacks, request_in, resource_policy=lambda _: None):
    for stack in stacks.values():
        asked = (request_in(stack.account), resource_policy(stack.account))
        assert allows(administrator(stack.account), *asked)  # So the request makes sense.
        assert [name for name, each in everyone(stack).items() if allows(each, *asked)] == []


@pytest.mark.parametrize("deployment", ["main", "team-a"])
@pytest.mark.parametrize("keep_disks", ["7d", "off"])
def test_the_worker_can_keep_disks_whatever_the_default_is(may, deleter, deployment, keep_disks):
    worker, account = deleter(Deployment=deployment, KeepDisks=keep_disks)
    assert may(worker, every_call(account, deployment)) == {True}


def test_nothing_of_it_is_allowed_in_report_mode(allows, deleter):
    worker, account = deleter(Mode="report")
    assert [each for call in every_call(account) for each in call if allows(worker, each)] == []


def test_no_other_role_or_callers_policy_has_any_of_these_rights(allows, stacks):
    for worker, stack in stacks.items():
        requests = {each for call in every_call(stack.account) for each in call}
        able = {n for n, who in everyone(stack).items() if any(allows(who, r) for r in requests)}
        assert able == {worker, "DisksPolicy"}


@not_ours(INTENT_TAG)
def test_what_is_no_member_cannot_be_snapshotted_or_have_its_user_data_read(may, deleter, tags):
    worker, account = deleter(Enrol="tag")
    calls = calls_on_member(account, tags | {"leaksweep-ttl": "8h"}, undo_of("main"))
    calls += [snapshots_of_instance(account, tags, [tags_of("main")], undo_of("main"))]
    assert may(worker, calls) == {False}


@not_ours(UNDO_TAG)
def test_a_new_snapshot_must_bear_our_undo_tag(may, deleter, tags):
    worker, account = deleter()
    assert may(worker, calls_on_member(account, tags_of("main"), tags)[:2]) == {False}


@pytest.mark.parametrize(
    "key", [INTENT_TAG, "Leaksweep-Intent", "leaksweep-ttl", "leaksweep-recipe-", "Name"]
)
def test_a_new_snapshot_can_be_given_no_other_tag(may, deleter, key):
    worker, account = deleter()
    wanted = undo_of("main") | {key: tags_of("main")[INTENT_TAG]}
    assert may(worker, calls_on_member(account, tags_of("main"), wanted)[:2]) == {False}


def test_every_tag_of_a_long_recipe_is_allowed(may, deleter):
    worker, account = deleter()
    recipe = {"tags": {"i-1": {"noise": random.Random(0).randbytes(6500).hex()}}}
    wanted = undo_tags.write(undo_of("main")[UNDO_TAG], "train-7", "i-1", 0, recipe)
    assert len(wanted) > 40
    assert may(worker, calls_on_member(account, tags_of("main"), wanted)) == {True}


@not_ours(UNDO_TAG)
def test_no_other_snapshot_or_image_can_be_deleted(may, deleter, tags):
    worker, account = deleter()
    assert may(worker, [[on(*each, account, tags)] for each in EXPIRIES]) == {False}


@pytest.mark.parametrize("kind", ["snapshot", "image", "volume", "instance"])
@pytest.mark.parametrize("action", ["CreateTags", "DeleteTags"])
def test_no_role_can_change_the_tags_of_what_exists(allows, stacks, action, kind):
    for has in ({}, tags_of("main") | undo_of("main")):
        change = asking_for(undo_of("main"))
        assert_nobody_may(
            allows, stacks, lambda at, has=has, c=change: on(action, kind, at, has, *c)
        )


@pytest.mark.parametrize("making", ["CopySnapshot", "CreateImage", "ImportSnapshot"])
def test_no_role_can_tag_a_snapshot_that_is_made_in_another_way(allows, stacks, making):
    context = [("ec2:CreateAction", making), *asking_for(undo_of("main"))]
    assert_nobody_may(allows, stacks, lambda at: on("CreateTags", "snapshot", at, {}, *context))


@pytest.mark.parametrize(
    "use",
    [
        "ec2:ModifySnapshotAttribute snapshot",
        "ec2:ModifyImageAttribute image",
        "ec2:CopySnapshot snapshot",
        "ec2:CopyImage image",
        "ec2:CreateVolume snapshot",
        "ec2:CreateVolume volume",
        "ec2:AttachVolume volume",
        "ec2:CreateImage instance",
        "ec2:RegisterImage snapshot",
        "ec2:RegisterImage image",
        "ec2:RunInstances snapshot",
        "ec2:RunInstances instance",
        "ec2:CreateStoreImageTask image",
        "ec2:ExportImage image",
        "ec2:LockSnapshot snapshot",
        "ebs:GetSnapshotBlock snapshot",
        "ebs:ListSnapshotBlocks snapshot",
        "ebs:ListChangedBlocks snapshot",
        "ebs:StartSnapshot snapshot",
        "ebs:PutSnapshotBlock snapshot",
    ],
)
def test_no_role_can_share_copy_or_read_even_our_own_snapshot(allows, stacks, use):
    action, kind = use.split()

    def request(account):
        ours = tags_of("main") | undo_of("main")
        return on("", kind, account, ours, *asking_for(undo_of("main")))._replace(action=action)

    assert_nobody_may(allows, stacks, request)


@pytest.mark.parametrize("action", ["Decrypt", "ReEncryptFrom", "CreateGrant"])
def test_no_role_can_use_a_disks_key(allows, stacks, action):
    def default_policy(account):
        open_to_iam = {"Effect": "Allow", "Principal": {"AWS": account}, "Action": "kms:*"}
        return {"Version": "2012-10-17", "Statement": [open_to_iam | {"Resource": "*"}]}

    def request(account):
        return Request(f"kms:{action}", f"arn:aws:kms:{REGION}:{account}:key/of-a-disk")

    assert_nobody_may(allows, stacks, request, default_policy)


def doctor(allows, hub, worker):
    return list(rights.to_keep_disks(doctors_services(allows, hub, worker)))


@pytest.mark.parametrize(
    ("mode", "granted", "expected"),
    [
        ("report", "report", []),
        ("enforce", "enforce", [True]),
        ("enforce", "report", [False]),
        ("report", "enforce", [False]),
    ],
)
def test_doctor_compares_the_rights_with_the_mode(allows, mode, granted, expected):
    hub, granting = (Stack(Deployment="team-a", Mode=m, KeepDisks="off") for m in (mode, granted))
    assert [each.ok for each in doctor(allows, hub, role(granting, "TeardownRole"))] == expected


@pytest.mark.parametrize(
    "action", sorted({each.action for call in every_call(HUB) for each in call})
)
def test_doctor_names_a_right_that_is_denied(allows, action):
    hub = Stack(Mode="enforce")
    arn, policies = role(hub, "TeardownRole")
    deny = {"Effect": "Deny", "Action": action, "Resource": "*"}
    worker = Principal(arn, [*policies, {"Version": "2012-10-17", "Statement": [deny]}])
    [check] = doctor(allows, hub, worker)
    assert check.ok is False and f"may not call {action} on" in check.detail
