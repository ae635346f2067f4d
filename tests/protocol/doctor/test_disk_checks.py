"""What `leaksweep doctor` says of the rights to keep disks. tests/iam has the real policies."""

import pytest

from leaksweep.service.doctor import checks as doctor_checks
from tests.protocol.doctor.test_kind_checks import BY_SCP, MEMBER, WithIam, deployed


def found(name, aws, **settings):
    return [each for each in doctor_checks.checks(deployed(aws, **settings)) if each.check == name]


@pytest.mark.parametrize(
    ("hub", "stated", "problem"),
    [
        ("enforce", "Mode=enforce ", None),
        ("report", "Mode=enforce ", None),
        ("report", "Mode=report ", None),
        ("enforce", "Mode=report ", "has Mode=report"),
        ("enforce", "", "an earlier release"),
        ("report", "", "an earlier release"),
    ],
)
def test_member_stack_that_cannot_keep_disks_is_named(hub, stated, problem):
    aws = WithIam(member_role={"Description": f"{stated}Enrol=off Kinds=ec2"})
    checks = found(f"keeping disks in {MEMBER}", aws, mode=hub, accounts=MEMBER)
    assert [(c.ok, problem in c.detail) for c in checks] == ([(False, True)] if problem else [])
    assert all(f"infra/member.yaml in that account, with Mode={hub}" in c.fix for c in checks)


@pytest.mark.parametrize(("denial", "ok"), [(BY_SCP, None), ({}, False)])
def test_hubs_rights_are_unknown_if_only_the_organization_denies_them(denial, ok):
    assert [each.ok for each in found("keeping disks", WithIam(denial=denial))] == [ok]
