"""Asks IAM what the teardown role may do. Nothing is tried, not even as a dry run."""

from leaksweep.cloud.accounts import Clouds
from leaksweep.domain.names import INTENT_TAG, RANDOM_LENGTH


def may_terminate(clouds: Clouds, role: str) -> bool:
    """Tell whether the role may terminate an instance that bears this deployment's tag."""
    tag = f"{clouds.settings.deployment}-{'0' * RANDOM_LENGTH}"
    reply = clouds.clients("iam", clouds.home, None).simulate_principal_policy(
        PolicySourceArn=role,
        ActionNames=["ec2:TerminateInstances"],
        ResourceArns=[
            f"arn:{clouds.partition}:ec2:{clouds.home}:{clouds.hub}:instance/i-{'0' * 17}"
        ],
        ContextEntries=[
            {"ContextKeyName": key, "ContextKeyValues": [value], "ContextKeyType": "string"}
            for key, value in {
                f"aws:ResourceTag/{INTENT_TAG}": tag,
                f"ec2:ResourceTag/{INTENT_TAG}": tag,
                "aws:RequestedRegion": clouds.home,
            }.items()
        ],
    )
    return bool(reply["EvaluationResults"][0]["EvalDecision"] == "allowed")
