"""What `leaksweep doctor` says of the setting `kinds`."""

from types import SimpleNamespace

import pytest

from leaksweep.cloud.kinds import deletes_of
from leaksweep.service import kind_checks
from tests.fakes import aws_error
from tests.fakes.aws import Aws
from tests.fakes.world import World

MEMBER = "222222222222"


class WithIam(Aws):
    def __init__(self, may_delete=(), member_role=None):
        super().__init__()
        self._actions = {each.action for group in may_delete for each in deletes_of(group)}
        self._member_role = member_role

    def clients(self, service, *arguments):
        iam = SimpleNamespace(simulate_principal_policy=self._simulate, get_role=self._get_role)
        return iam if service == "iam" else super().clients(service, *arguments)

    def _simulate(self, ActionNames, **_):
        def decide(name):
            return "allowed" if name in self._actions else "implicitDeny"

        results = [{"EvalActionName": name, "EvalDecision": decide(name)} for name in ActionNames]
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
    checks = list(kind_checks.of_hub(services))
    assert len(checks) == 6
    assert [check.check for check in checks if not check.ok] == failing


@pytest.mark.parametrize(
    ("role", "ok", "detail"),
    [
        ({"Description": "Kinds=EKS, network"}, True, "the same kinds"),
        ({"Description": "Kinds=all"}, False, "the hub has ec2,network,eks"),
        ({"Description": "Kinds=ec2"}, False, "it has ec2,"),
        (None, None, "AccessDenied"),
    ],
    ids=["same", "wider", "narrower", "older template"],
)
def test_member_accounts_kinds_are_compared_with_the_hubs(role, ok, detail):
    services = deployed(WithIam(member_role=role), kinds="network,eks", accounts=MEMBER)
    [check] = kind_checks.of_members(services)
    assert check.ok is ok
    assert detail in check.detail
    assert ok or "Kinds=ec2,network,eks" in check.fix
