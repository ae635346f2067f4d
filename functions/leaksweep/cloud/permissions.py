"""Asks IAM what the deleting roles may do. Nothing is tried, not even as a dry run.

An answer of None means that IAM's simulator cannot tell.
"""

import re

from leaksweep.cloud.accounts import Clouds
from leaksweep.cloud.calls import Delete, Json
from leaksweep.cloud.kinds import deletes_of
from leaksweep.domain.basics.kinds import EC2, GROUPS
from leaksweep.domain.basics.names import INTENT_TAG, RANDOM_LENGTH, parse_kinds

# SageMaker makes these calls as whoever deletes an auto-scaled endpoint.
_BEHIND = {
    "sagemaker": (
        "application-autoscaling:DeleteScalingPolicy",
        "application-autoscaling:DeregisterScalableTarget",
    )
}


def may(
    clouds: Clouds, role: str, operation: Delete, tags: dict[str, str] | None = None
) -> bool | None:
    """Tell whether the role may send it for an instance with these tags, or else for a member."""
    instance = f"arn:{clouds.partition}:ec2:{clouds.home}:{clouds.hub}:instance/i-{'0' * 17}"
    action, tags = operation.action, tags or _member_tags(clouds)
    return _allowed(clouds, role, [action], tags, ResourceArns=[instance])[action]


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


def member_parameters(clouds: Clouds, account: str) -> dict[str, str]:
    """Return a member stack's Enrol and Kinds, which it puts in its delete role's description."""
    iam = clouds.clients("iam", clouds.home, clouds.reader(account).role)
    role = iam.get_role(RoleName=f"leaksweep-{clouds.settings.deployment}-delete")["Role"]
    if not (stated := re.search(r"Enrol=(\w+) Kinds=(.*)", role.get("Description", ""))):
        raise LookupError("its delete role's description does not state Enrol and Kinds")
    return {"Enrol": stated[1], "Kinds": ",".join(parse_kinds(stated[2]))}


def _member_tags(clouds: Clouds) -> dict[str, str]:
    return {INTENT_TAG: f"{clouds.settings.deployment}-{'0' * RANDOM_LENGTH}"}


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
