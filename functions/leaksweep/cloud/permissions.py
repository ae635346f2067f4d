"""Asks IAM what the deleting roles may do. Nothing is tried, not even as a dry run.

An answer of None means that IAM's simulator cannot tell.
"""

import re

from leaksweep.cloud.accounts import Clouds
from leaksweep.cloud.calls import Delete, Json
from leaksweep.cloud.kinds import deletes_of, snapshot
from leaksweep.domain.basics.kinds import EC2, GROUPS
from leaksweep.domain.basics.names import INTENT_TAG, RANDOM_LENGTH, parse_kinds
from leaksweep.domain.basics.undo_tags import UNDO_TAG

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
    action, tags = operation.action, tags or _member_tags(clouds)
    return _allowed(clouds, role, [action], tags, "instance/i")[action]


def may_keep_disks(clouds: Clouds, role: str) -> dict[str, bool | None]:
    """Tell of each right that keeping disks takes whether the role has it."""
    member, kept = _member_tags(clouds), _member_tags(clouds, UNDO_TAG)
    whole, single = snapshot.OF_INSTANCE.action, snapshot.OF_VOLUME.action
    questions = (
        ("instance/i", member, [snapshot.PROTECTION.action, whole]),
        ("volume/vol", member, [whole, single]),
        ("snapshot/snap", kept, [whole, single, "ec2:CreateTags", snapshot.DELETE.action]),
        ("image/ami", kept, [snapshot.DEREGISTER.action]),
    )
    return {
        f"{action} on {resource.partition('/')[0]}s": answer
        for resource, tags, actions in questions
        for action, answer in _allowed(clouds, role, actions, tags, resource).items()
    }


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
    """Return a member stack's Mode, Enrol and Kinds, from its delete role's description."""
    iam = clouds.clients("iam", clouds.home, clouds.reader(account).role)
    role = iam.get_role(RoleName=f"leaksweep-{clouds.settings.deployment}-delete")["Role"]
    text = role.get("Description", "")
    if not (stated := re.search(r"(?:Mode=(\w+) )?Enrol=(\w+) Kinds=(.*)", text)):
        raise LookupError("its delete role's description does not state Enrol and Kinds")
    return {"Mode": stated[1] or "", "Enrol": stated[2], "Kinds": ",".join(parse_kinds(stated[3]))}


def _member_tags(clouds: Clouds, key: str = INTENT_TAG) -> dict[str, str]:
    return {key: f"{clouds.settings.deployment}-{'0' * RANDOM_LENGTH}"}


def _allowed(
    clouds: Clouds, role: str, actions: list[str], tags: dict[str, str], resource: str = ""
) -> dict[str, bool | None]:
    context = {f"{by}:ResourceTag/{key}": tags[key] for by in ("aws", "ec2") for key in tags}
    context |= {"aws:RequestedRegion": clouds.home, "aws:PrincipalArn": role}
    context["application-autoscaling:service-namespace"] = "sagemaker"
    owner, lists = clouds.hub, {}
    if UNDO_TAG in tags:  # The ARN of a snapshot or an image has no account.
        owner, lists = "", {"aws:TagKeys": UNDO_TAG}
        context[f"aws:RequestTag/{UNDO_TAG}"] = tags[UNDO_TAG]
        context["ec2:CreateAction"] = snapshot.OF_INSTANCE.name
    arn = f"arn:{clouds.partition}:ec2:{clouds.home}:{owner}:{resource}-{'0' * 17}"
    reply = clouds.clients("iam", clouds.home, None).simulate_principal_policy(
        PolicySourceArn=role,
        ActionNames=actions,
        ContextEntries=[
            {"ContextKeyName": key, "ContextKeyValues": [value], "ContextKeyType": kind}
            for kind, entries in (("string", context), ("stringList", lists))
            for key, value in entries.items()
        ],
        **({"ResourceArns": [arn]} if resource else {}),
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
