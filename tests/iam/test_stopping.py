"""The tag that enrols allows a stop and nothing else, and only with Enrol=tag when enforcing.

test_deleting.py covers stopping what bears an intent's tag, as it does every delete.
"""

from types import SimpleNamespace

import pytest

from leaksweep.cloud import permissions
from leaksweep.domain.basics.names import KEEP_TAG, ttl_tag
from leaksweep.service.doctor import rights
from tests.iam.deletes import RESOURCE_TYPES, delete
from tests.iam.deployment import doctors_services, services_of
from tests.iam.simulator import Request, holder, role
from tests.iam.templates import MEMBER, Stack, member_of
from tests.iam.test_deleting import tags_of

STOP = "ec2:StopInstances"
ENROLLING = {"Mode": "enforce", "Enrol": "tag", "Kinds": "all", "Accounts": MEMBER}
every_mode = pytest.mark.parametrize("mode", ["report", "enforce"])
every_enrol = pytest.mark.parametrize("enrol", ["off", "tag"])


@pytest.fixture(params=["main", "team-a"])
def deployment(request):
    return request.param


@pytest.fixture(params=["hub", "member"])
def deployed(request, deployment):
    """Return a function of the parameters that gives a stack and the name of its worker's role."""

    def build(**parameters):
        hub = Stack(**{**ENROLLING, "Deployment": deployment, **parameters})
        in_hub = request.param == "hub"
        return (hub, "TeardownRole") if in_hub else (member_of(hub, MEMBER), "DeleteRole")

    return build


def enrolled(deployment):
    return {ttl_tag(deployment): "8h"}


def stop(stack, tags):
    return delete(STOP, stack.account, tags, region="eu-west-1")


@every_mode
@every_enrol
def test_the_tag_allows_a_stop_only_with_enrol_and_enforce(
    allows, deployed, deployment, mode, enrol
):
    stack, worker = deployed(Mode=mode, Enrol=enrol)
    allowed = allows(role(stack, worker), stop(stack, enrolled(deployment)))
    assert allowed == (mode == "enforce" and enrol == "tag")


def test_the_tag_allows_no_delete(allows, deployed, deployment):
    stack, worker = deployed()
    requests = [delete(action, stack.account, enrolled(deployment)) for action in RESOURCE_TYPES]
    assert [each.action for each in requests if allows(role(stack, worker), each)] == [STOP]


@pytest.mark.parametrize(
    "action",
    ["StartInstances", "RebootInstances", "CreateTags", "DeleteTags", "ModifyInstanceAttribute"],
)
def test_no_role_can_start_or_change_an_instance(allows, deployed, deployment, action):
    stack, _ = deployed()
    for tags in (enrolled(deployment), tags_of(deployment)):
        request = stop(stack, tags)._replace(action=f"ec2:{action}")
        roles = stack.of_type("AWS::IAM::Role")
        assert [name for name in roles if allows(role(stack, name), request)] == []


@pytest.mark.parametrize(
    "more",
    [
        pytest.param({KEEP_TAG: ""}, id="kept"),
        pytest.param(tags_of("other"), id="in another deployment's intent"),
        pytest.param({"aws:autoscaling:groupName": "web"}, id="in a group"),
    ],
)
def test_an_instance_that_is_spoken_for_cannot_be_stopped(allows, deployed, deployment, more):
    stack, worker = deployed()
    assert not allows(role(stack, worker), stop(stack, enrolled(deployment) | more))


def test_a_managed_instance_cannot_be_stopped(allows, deployed, deployment):
    stack, worker = deployed()
    _, instance, tags = stop(stack, enrolled(deployment))
    managed = Request(STOP, instance, (*tags, ("ec2:ManagedResourceOperator", "eks.amazonaws.com")))
    assert not allows(role(stack, worker), managed)


def test_no_other_tag_allows_a_stop(allows, deployed, deployment):
    stack, worker = deployed()
    others = {"main", "team", "team-a", "team-a-2"} - {deployment}
    for tags in ({}, {"leaksweep-ttl-main": "8h"}, *map(enrolled, others)):
        assert not allows(role(stack, worker), stop(stack, tags)), tags


def test_no_other_role_or_callers_policy_can_stop(allows, deployed, deployment):
    stack, worker = deployed(SlackWorkspaceId="T1", SlackChannelId="C1")
    everyone = {name: role(stack, name) for name in stack.of_type("AWS::IAM::Role")}
    everyone |= {name: holder(stack, name) for name in stack.of_type("AWS::IAM::ManagedPolicy")}

    def who_may_stop(tags):
        return {name for name, each in everyone.items() if allows(each, stop(stack, tags))}

    assert who_may_stop(enrolled(deployment)) == {worker, "EnrolPolicy"}
    assert who_may_stop(tags_of(deployment)) == {worker}


def doctor(allows, hub, worker):
    services = doctors_services(allows, hub, worker)
    return {check.check: check.ok for check in rights.to_stop(services)}


@pytest.mark.parametrize(
    ("settings", "rights", "expected"),
    [
        ("report off", "report off", {}),
        ("report tag", "report tag", {"enrolment": True}),
        ("enforce off", "enforce off", {"stopping": True}),
        ("enforce tag", "enforce tag", {"stopping": True, "enrolment": True}),
        ("enforce tag", "report tag", {"stopping": False, "enrolment": False}),
        ("enforce tag", "enforce off", {"stopping": True, "enrolment": False}),
        ("enforce off", "enforce tag", {"stopping": True, "enrolment": False}),
        ("report tag", "enforce tag", {"stopping": False, "enrolment": False}),
    ],
)
def test_doctor_compares_the_workers_rights_with_the_settings(
    allows, deployment, settings, rights, expected
):
    hub, granting = (
        Stack(Deployment=deployment, Mode=mode, Enrol=enrol)
        for mode, enrol in (settings.split(), rights.split())
    )
    assert doctor(allows, hub, role(granting, "TeardownRole")) == expected


@every_enrol
def test_doctor_reads_a_member_stacks_parameters_from_its_role(enrol):
    hub = Stack(Accounts=MEMBER, Enrol=enrol, Kinds="eks, emr")
    member = SimpleNamespace(
        get_caller_identity=lambda: {"Account": MEMBER},
        get_role=lambda **_: {"Role": member_of(hub, MEMBER)["DeleteRole"]},
    )
    clouds = services_of(hub, "OperatorFunction", clients=lambda *_: member).clouds
    stated = permissions.member_parameters(clouds, MEMBER)
    assert stated == {"Mode": "report", "Enrol": enrol, "Kinds": "ec2,eks,emr"}
