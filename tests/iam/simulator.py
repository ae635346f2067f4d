"""Ask whether IAM would allow a request, with no AWS account."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Principal(NamedTuple):
    arn: str
    policies: list


class Request(NamedTuple):
    action: str
    resource: str = "*"
    context: tuple = ()  # pairs of condition key and value


def role(stack, logical):
    return Principal(stack.arn(logical), stack.policies(logical))


def holder(stack, policy):
    """Return a role of the stack's account that has only this managed policy."""
    return Principal(f"arn:aws:iam::{stack.account}:role/ci", [stack[policy]["PolicyDocument"]])


def administrator(account):
    everything = {"Effect": "Allow", "Action": "*", "Resource": "*"}
    policy = {"Version": "2012-10-17", "Statement": [everything]}
    return Principal(f"arn:aws:iam::{account}:role/administrator", [policy])


@contextmanager
def simulator():
    """Yield `allows(principal, request, resource_policy=None)`."""
    command = ["node", Path(__file__).with_suffix(".js")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as node:

        def allows(principal, request, resource_policy=None):
            print(json.dumps(_simulation(principal, request, resource_policy)), file=node.stdin)
            node.stdin.flush()
            answer = json.loads(node.stdout.readline())
            # A request that the simulator cannot read must never pass for one that is denied.
            assert "errors" not in answer, (request, answer)
            return answer["result"] == "Allowed"

        yield allows


def _simulation(principal, request, resource_policy):
    account = _account(request.resource) or _account(principal.arn)
    context = {
        "aws:PrincipalArn": principal.arn,
        "aws:PrincipalAccount": _account(principal.arn),
        "aws:ResourceAccount": account,
        **dict(request.context),
    }
    return {
        "request": {
            "principal": principal.arn,
            "action": request.action,
            "resource": {"resource": request.resource, "accountId": account},
            "contextVariables": context,
        },
        "identityPolicies": [
            {"name": str(number), "policy": policy}
            for number, policy in enumerate(principal.policies)
        ],
        "serviceControlPolicies": [],
        "resourceControlPolicies": [],
        **({"resourcePolicy": resource_policy} if resource_policy else {}),
    }


def _account(arn):
    return "" if arn == "*" else arn.split(":")[4]
