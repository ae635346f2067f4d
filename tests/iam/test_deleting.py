"""Only the teardown worker can delete, only when enforcing, and only what bears our tag."""

import pytest

from leaksweep.domain.basics.names import INTENT_TAG, KEEP_TAG, intent_id_for, parse_kinds
from tests.iam.deletes import BY_GROUP, RESOURCE_TYPES, UNSCALING, delete, unscale
from tests.iam.simulator import Request, holder, role
from tests.iam.templates import HUB, MEMBER, MEMBER_TEMPLATE, Stack, member_of

every_delete = pytest.mark.parametrize("action", RESOURCE_TYPES)


def tags_of(deployment):
    return {INTENT_TAG: intent_id_for(deployment, HUB, "train-7", "token")}


@every_delete
@pytest.mark.parametrize("deployment", ["main", "team-a"])
def test_what_bears_our_tag_can_be_deleted_in_any_region(allows, deleter, action, deployment):
    worker, account = deleter(Deployment=deployment)
    assert allows(worker, delete(action, account, tags_of(deployment), region="eu-west-1"))


@every_delete
@pytest.mark.parametrize(
    "tags",
    [
        pytest.param({}, id="untagged"),
        pytest.param({"Name": tags_of("main")[INTENT_TAG]}, id="id under another key"),
        pytest.param({**tags_of("main"), KEEP_TAG: "yes"}, id="kept"),
        pytest.param({**tags_of("main"), KEEP_TAG: ""}, id="kept with an empty value"),
        pytest.param(tags_of("other"), id="other deployment"),
        pytest.param(tags_of("main-2"), id="deployment that starts like ours"),
        pytest.param(tags_of("domain"), id="deployment that ends like ours"),
        pytest.param({INTENT_TAG: tags_of("main")[INTENT_TAG][:-1]}, id="id cut short"),
        pytest.param({INTENT_TAG: "*"}, id="wildcard"),
    ],
)
def test_nothing_else_can_be_deleted(allows, deleter, action, tags):
    worker, account = deleter()
    assert not allows(worker, delete(action, account, tags))


@every_delete
def test_nothing_can_be_deleted_in_report_mode(allows, deleter, action):
    worker, account = deleter(Mode="report")
    assert not allows(worker, delete(action, account, tags_of("main")))


@pytest.mark.parametrize(
    "kinds", ["ec2", *BY_GROUP, "ALL", "eks,emr", " Network, SageMaker HOSTS ", "Ec2,EKS,Emr"]
)
def test_role_can_delete_exactly_the_groups_that_the_code_reads_from_kinds(allows, deleter, kinds):
    worker, account = deleter(Kinds=kinds)
    for group, actions in BY_GROUP.items():
        allowed = {allows(worker, delete(action, account, tags_of("main"))) for action in actions}
        assert allowed == {group in parse_kinds(kinds)}, group


@pytest.mark.parametrize("action", UNSCALING)
def test_auto_scaling_can_be_removed_only_from_sagemaker_and_only_with_its_deletes(
    allows, deleter, action
):
    worker, account = deleter(Kinds="sagemaker")
    assert allows(worker, unscale(action, account))
    assert not allows(worker, unscale(action, account, "dynamodb"))
    for parameters in ({"Kinds": "eks"}, {"Mode": "report"}):
        assert not allows(deleter(**parameters)[0], unscale(action, account))


def test_by_default_no_role_can_delete_more_than_ec2s_kinds(allows):
    hub = Stack(Mode="enforce")
    member = Stack(
        MEMBER_TEMPLATE, MEMBER, Mode="enforce", ApiFunctionArn=hub.output("ApiFunctionArn")
    )
    for stack, name in ((hub, "TeardownRole"), (member, "DeleteRole")):
        for action in (action for group in BY_GROUP.values() for action in group):
            assert not allows(role(stack, name), delete(action, stack.account, tags_of("main")))


@every_delete
def test_no_other_role_or_policy_can_delete(allows, action):
    hub = Stack(
        Mode="enforce", Kinds="all", Accounts=MEMBER, SlackWorkspaceId="T1", SlackChannelId="C1"
    )
    for stack, deleting in ((hub, "TeardownRole"), (member_of(hub, MEMBER), "DeleteRole")):
        others = [role(stack, name) for name in stack.of_type("AWS::IAM::Role") if name != deleting]
        others += [holder(stack, name) for name in stack.of_type("AWS::IAM::ManagedPolicy")]
        request = delete(action, stack.account, tags_of("main"))
        assert [other for other in others if allows(other, request)] == []


@pytest.mark.parametrize(
    "action", ["ec2:CreateTags", "ec2:DeleteTags", "ec2:ModifyInstanceAttribute"]
)
def test_the_worker_cannot_change_tags_or_lift_protection(allows, deleter, action):
    worker, account = deleter()
    _, instance, context = delete("ec2:TerminateInstances", account, tags_of("main"))
    assert not allows(worker, Request(action, instance, context))
