"""What `leaksweep doctor` says of each member stack's Enrol. tests/iam has the hub's checks."""

import pytest

from leaksweep.service.doctor import checks as doctor_checks
from tests.protocol.doctor.test_kind_checks import MEMBER, WithIam, deployed


@pytest.mark.parametrize(
    ("hub", "description", "expected"),
    [
        ("off", "Enrol=off Kinds=ec2", []),
        ("off", None, []),
        ("off", "Enrol=tag Kinds=ec2", [(False, "it has Enrol=tag, and the hub has Enrol=off")]),
        ("tag", "Enrol=tag Kinds=ec2", [(True, "each has Enrol=tag")]),
        ("tag", "Enrol=off Kinds=ec2", [(False, "it has Enrol=off")]),
        ("tag", None, [(None, "AccessDenied")]),
    ],
)
def test_member_accounts_enrol_is_compared_with_the_hubs(hub, description, expected):
    aws = WithIam(member_role=description and {"Description": description})
    checks = doctor_checks.checks(deployed(aws, enrol=hub, accounts=MEMBER))
    names = (f"enrolment in {MEMBER}", "member accounts' enrolment")
    found = [check for check in checks if check.check in names]
    for check, (ok, detail) in zip(found, expected, strict=True):
        assert check.ok is ok and detail in check.detail
        assert ok or f"Enrol={hub}" in check.fix
