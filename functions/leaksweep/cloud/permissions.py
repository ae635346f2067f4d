"""Asks IAM what the deleting roles may do. Nothing is tried, not even as a dry run.

An answer of None means that IAM's simulator cannot tell.
"""

import re

from leaksweep.cloud.accounts import Clouds
from leaksweep.cloud.calls import Delete, Json
from leaksweep.cloud.kinds import deletes_of
from leaksweep.cloud.kinds.instance import STOP, TERMINATE
from leaksweep.domain.basics.kinds import EC2, GROUPS
from leaksweep.domain.basics.names import INTENT_TAG, RANDOM_LENGTH, ttl_tag

# SageMaker makes these calls as whoever deletes an auto-scaled endpoint.
_BEHIND = {
    "sagemaker": (
        "application-autoscaling:DeleteScalingPolicy",
        "application-autoscaling:DeregisterScalableTarget",
    )
}


def may_terminate(clouds: Clouds, role: str) -> bool | None:
    """Tell whether the role may terminate an instance that bears this deployment's tag."""
    return _may(clouds, role, TERMINATE, _member_tags(clouds))


def may_stop(clouds: Clouds, role: str) -> bool | None:
    return _may(clouds, role, STOP, _member_tags(clouds))


def may_stop_enrolled(clouds: Clouds, role: str) -> bool | None:
    """Tell whether the role may stop an instance that bears only the tag that enrols."""
    return _may(clouds, role, STOP, {ttl_tag(clouds.settings.deployment): "8h"})


def may_delete_by_group(clouds: Clouds, role: str) -> dict[str, dict[str, bool | None]]:
    """Tell of each delete, in each group besides `ec2`, whether the role may send it."""
    actions = {
        group: [*sorted({each.action for each in deletes_of(group)}), *_BEHIND.get(group, ())]
        for group in GROUPS
        if group != EC2
    }
    asked = [action for each in actions.values() for action in each]
    allowed = _allowed(clouds, role, asked, _member_tags(clouds))
    return {group: {a: allowed[a] for a in each} for group, each in actions.items()}


def member_kinds(clouds: Clouds, account: str) -> str:
    """Return a member stack's parameter Kinds, which it puts in its delete role's description."""
    stated = re.search(r"Kinds=(.*)", _description(clouds, account))
    return stated[1] if stated else EC2


def member_enrol(clouds: Clouds, account: str) -> str | None:
    """Return a member stack's parameter Enrol, or None if its template is too old to have it."""
    stated = re.search(r"Enrol=(\w+)", _description(clouds, account))
    return stated[1] if stated else None


def _description(clouds: Clouds, account: str) -> str:
    iam = clouds.clients("iam", clouds.home, clouds.reader(account).role)
    role = iam.get_role(RoleName=f"leaksweep-{clouds.settings.deployment}-delete")["Role"]
    return str(role.get("Description", ""))


def _member_tags(clouds: Clouds) -> dict[str, str]:
    return {INTENT_TAG: f"{clouds.settings.deployment}-{'0' * RANDOM_LENGTH}"}


def _may(clouds: Clouds, role: str, operation: Delete, tags: dict[str, str]) -> bool | None:
    instance = f"arn:{clouds.partition}:ec2:{clouds.home}:{clouds.hub}:instance/i-{'0' * 17}"
    return _allowed(clouds, role, [operation.action], tags, ResourceArns=[instance])[
        operation.action
    ]


def _allowed(
    clouds: Clouds, role: str, actions: list[str], tags: dict[str, str], **resources: list[str]
) -> dict[str, bool | None]:
    context = {f"{by}:ResourceTag/{key}": tags[key] for by in ("aws", "ec2") for key in tags}
    context |= {"aws:RequestedRegion": clouds.home, "aws:PrincipalArn": role}
    context["application-autoscaling:service-namespace"] = "sagemaker"
    reply = clouds.clients("iam", clouds.home, None).simulate_principal_policy(
        PolicySourceArn=role,
        ActionNames=actions,
        ContextEntries=[
            {"ContextKeyName": key, "ContextKeyValues": [value], "ContextKeyType": "string"}
            for key, value in context.items()
        ],
        **resources,
    )
    return {each["EvalActionName"]: _decision(each) for each in reply["EvaluationResults"]}


def _decision(result: Json) -> bool | None:
    """The simulator judges an SCP's conditions without the values that a real call would have."""
    if result["EvalDecision"] == "allowed":
        return True
    parts = [result, *result.get("ResourceSpecificResults", ())]

    def denies(kind: str) -> bool:
        details = (part.get(f"{kind}DecisionDetail", {}) for part in parts)
        return any(each.get(f"AllowedBy{kind}") is False for each in details)

    # The statements that IAM names are never an SCP's.
    own_deny = result["EvalDecision"] == "explicitDeny" and result.get("MatchedStatements")
    only_by_scp = denies("Organizations") and not (own_deny or denies("PermissionsBoundary"))
    return None if only_by_scp else False
