"""Asks IAM what the deleting roles may do. Nothing is tried, not even as a dry run."""

import re

from leaksweep.cloud.accounts import Clouds
from leaksweep.cloud.kinds import deletes_of
from leaksweep.domain.kinds import EC2, GROUPS
from leaksweep.domain.names import INTENT_TAG, RANDOM_LENGTH


def may_terminate(clouds: Clouds, role: str) -> bool:
    """Tell whether the role may terminate an instance that bears this deployment's tag."""
    instance = f"arn:{clouds.partition}:ec2:{clouds.home}:{clouds.hub}:instance/i-{'0' * 17}"
    return bool(_allowed(clouds, role, ["ec2:TerminateInstances"], ResourceArns=[instance]))


def may_delete_by_group(clouds: Clouds, role: str) -> dict[str, dict[str, bool]]:
    """Tell of each delete, in each group besides `ec2`, whether the role may send it."""
    actions = {
        group: sorted({each.action for each in deletes_of(group)})
        for group in GROUPS
        if group != EC2
    }
    allowed = _allowed(clouds, role, [action for each in actions.values() for action in each])
    return {group: {a: a in allowed for a in each} for group, each in actions.items()}


def member_kinds(clouds: Clouds, account: str) -> str:
    """Return a member stack's parameter Kinds, which it puts in its delete role's description."""
    iam = clouds.clients("iam", clouds.home, clouds.reader(account).role)
    role = iam.get_role(RoleName=f"leaksweep-{clouds.settings.deployment}-delete")["Role"]
    stated = re.search(r"Kinds=(.*)", role.get("Description", ""))
    return stated[1] if stated else EC2


def _allowed(clouds: Clouds, role: str, actions: list[str], **resources: list[str]) -> set[str]:
    tag = f"{clouds.settings.deployment}-{'0' * RANDOM_LENGTH}"
    reply = clouds.clients("iam", clouds.home, None).simulate_principal_policy(
        PolicySourceArn=role,
        ActionNames=actions,
        ContextEntries=[
            {"ContextKeyName": key, "ContextKeyValues": [value], "ContextKeyType": "string"}
            for key, value in {
                f"aws:ResourceTag/{INTENT_TAG}": tag,
                f"ec2:ResourceTag/{INTENT_TAG}": tag,
                "aws:RequestedRegion": clouds.home,
            }.items()
        ],
        **resources,
    )
    results = reply["EvaluationResults"]
    return {each["EvalActionName"] for each in results if each["EvalDecision"] == "allowed"}
