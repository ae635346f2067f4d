"""Cloud Custodian, with the policy that is nearest to a sweep."""

import json

from leaksweep.domain.basics.names import INTENT_TAG
from tests.bench.endpoints import HERE, HOME
from tests.bench.function import Function

# The tag is matched here and not by EC2: moto is slow at that, which would count against Custodian.
_ALIVE = {"Name": "instance-state-name", "Values": ["pending", "running", "stopping", "stopped"]}
POLICY = {
    "name": "expired",
    "resource": "aws.ec2",
    "query": [{"Filters": [_ALIVE]}],
    "filters": [
        {f"tag:{INTENT_TAG}": "present"},
        {"type": "value", "key": "tag:expires", "value_type": "expiration", "op": "lt", "value": 0},
    ],
    "actions": ["terminate"],
}


class Custodian:
    def __init__(self, stack):
        """It uses the stack's EC2 endpoint and meters, and nothing else of it."""
        self._stack, scratch = stack, stack.rig.scratch
        policies, self._output = scratch / "policy.json", scratch / "custodian"
        policies.write_text(json.dumps({"policies": [POLICY]}))
        options = ["--cache-period", "0", "--skip-validation", "--region", HOME]
        self._arguments = ["run", *options, "--output-dir", str(self._output), str(policies)]
        self.function = Function(
            [stack.rig.custodian_python, "-I"],
            HERE / "inside",
            "custodian_pass.handler",
            {"AWS_ENDPOINT_URL": stack.ec2.url, "HOME": str(scratch)},
            300,
            scratch / "custodian.log",
        )
        stack.callback(self.function.stop)

    def attempt(self):
        """Make one pass, and return its exit status and the usage."""
        result, usage = self._stack.measure(self.function, {"arguments": self._arguments})
        return result["status"], usage

    def run(self, matches=0):
        """Make one pass that must succeed, and return the usage."""
        status, usage = self.attempt()
        assert status == 0 and usage.calls["ec2:DescribeInstances"], self.function.log.read_text()
        matched = json.loads((self._output / POLICY["name"] / "resources.json").read_text())
        assert len(matched) == matches, f"Custodian matched {len(matched)}, not {matches}"
        return usage
