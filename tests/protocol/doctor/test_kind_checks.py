"""What `leaksweep doctor` says of the setting `kinds`."""

from types import SimpleNamespace

import pytest

from leaksweep.cloud.kinds import deletes_of
from leaksweep.service.doctor import rights
from tests.fakes import aws_error
from tests.fakes.aws import Aws
from tests.fakes.world import World
from tests.iam.deletes import UNSCALING

MEMBER = "222222222222"
BY_SCP = {"OrganizationsDecisionDetail": {"AllowedByOrganizations": False}}


class WithIam(Aws):
    def __init__(self, may_delete=(), member_role=None, denial=None):
        super().__init__()
        self._actions = {each.action for group in may_delete for each in deletes_of(group)}
        self._member_role, self._denial = member_role, denial or {}

    def clients(self, service, *arguments):
        iam = SimpleNamespace(simulate_principal_policy=self._simulate, get_role=self._get_role)
        return iam if service == "iam" else super().clients(service, *arguments)

    def _simulate(self, ActionNames, **_):
        def decide(name):
            denied = {"EvalDecision": "implicitDeny", **self._denial}
            return {"EvalDecision": "allowed"} if name in self._actions else denied

        results = [{"EvalActionName": name, **decide(name)} for name in ActionNames]
        return {"EvaluationResults": results}

    def _get_role(self, RoleName):
        if self._member_role is None:
            raise aws_error("AccessDenied")
        return {"Role": self._member_role}


def deployed(aws, **settings):
    return World(aws, teardown_role="arn:aws:iam::123456789012:role/worker", **settings).services


@pytest.mark.parametrize(
    ("mode", "may_delete", "failing"),
    [
        ("enforce", ["network", "eks"], []),
        ("enforce", ["network"], ["kinds: eks"]),
        ("enforce", ["network", "eks", "emr"], ["kinds: emr"]),
        ("report", [], []),
        ("report", ["network"], ["kinds: network"]),
    ],
)
def test_each_group_must_be_deletable_exactly_if_it_is_enabled(mode, may_delete, failing):
    services = deployed(WithIam(may_delete), mode=mode, kinds="network,eks")
    checks = list(rights.to_delete_kinds(services))
    assert len(checks) == 6
    assert [check.check for check in checks if not check.ok] == failing


def test_sagemaker_needs_the_rights_behind_the_delete_of_an_auto_scaled_endpoint():
    services = deployed(WithIam(["sagemaker"]), kinds="sagemaker")
    [check] = [check for check in rights.to_delete_kinds(services) if not check.ok]
    assert (check.check, check.ok) == ("kinds: sagemaker", False)
    assert all(action in check.detail for action in UNSCALING)


@pytest.mark.parametrize(
    ("denial", "ok"),
    [
        (BY_SCP, None),
        (BY_SCP | {"EvalDecision": "explicitDeny", "MatchedStatements": []}, None),
        ({"ResourceSpecificResults": [BY_SCP]}, None),
        (BY_SCP | {"EvalDecision": "explicitDeny", "MatchedStatements": [{"Id": "own"}]}, False),
        (
            BY_SCP | {"PermissionsBoundaryDecisionDetail": {"AllowedByPermissionsBoundary": False}},
            False,
        ),
        ({"OrganizationsDecisionDetail": {"AllowedByOrganizations": True}}, False),
    ],
    ids=["SCP", "SCP's deny", "SCP, by resource", "own deny too", "boundary too", "no SCP"],
)
def test_right_is_unknown_if_only_the_organization_denies_it(denial, ok):
    checks = rights.to_delete_kinds(deployed(WithIam(denial=denial), kinds="eks"))
    assert {each.check: each.ok for each in checks if not each.ok} == {"kinds: eks": ok}


@pytest.mark.parametrize(
    ("role", "ok", "detail"),
    [
        ({"Description": "Mode=enforce Enrol=off Kinds=EKS, network"}, True, "the same kinds"),
        (
            {"Description": "Mode=enforce Enrol=off Kinds=all"},
            False,
            "the hub has Kinds=ec2,network,eks",
        ),
        ({"Description": "Mode=enforce Enrol=off Kinds=ec2"}, False, "it has Kinds=ec2,"),
        ({"Description": "edited"}, None, "does not state Enrol and Kinds"),
        (None, None, "AccessDenied"),
    ],
    ids=["same", "wider", "narrower", "not stated", "denied"],
)
def test_member_accounts_kinds_are_compared_with_the_hubs(role, ok, detail):
    services = deployed(WithIam(member_role=role), kinds="network,eks", accounts=MEMBER)
    [check] = rights.of_members(services)
    assert check.ok is ok
    assert detail in check.detail
    assert ok or "Kinds=ec2,network,eks" in check.fix
