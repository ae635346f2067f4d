"""What every scenario is given: the tools, the sizes, and servers that start when first used."""

import os
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import boto3

from tests.bench import endpoints
from tests.bench.endpoints import HOME, OFFLINE, ROOT


class Rig(ExitStack):
    def __init__(self, scratch, quick):
        super().__init__()
        self.scratch, self.quick = scratch, quick
        self.rounds = self.size(5, 1)
        self.artifact = _tool("ARTIFACT", "build/artifact")
        self.custodian_python = _tool("CUSTODIAN_PYTHON", ".tools/custodian/bin/python")
        # ministack's interpreter is Lambda's version. With these options it sees no package.
        self.lambda_python = [_tool("MINISTACK_PYTHON", ".tools/ministack/bin/python"), "-I", "-S"]
        self.fleets = {}  # Measurements that several scenarios share.

    def size(self, full, quick):
        return quick if self.quick else full

    @cached_property
    def standin(self):
        return self.enter_context(endpoints.standin(self.scratch))

    @cached_property
    def dynamodb(self):
        return self.enter_context(endpoints.dynamodb(self.scratch, self.lambda_python[0]))

    def client(self, service, endpoint):
        return boto3.client(
            service,
            HOME,
            endpoint_url=endpoint.url,
            aws_access_key_id=OFFLINE["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=OFFLINE["AWS_SECRET_ACCESS_KEY"],
        )


def _tool(variable, default):
    path = Path(os.environ.get(variable, ROOT / default)).absolute()
    if not path.exists():
        raise SystemExit(f"{path} is missing: `make bench` builds it, or set {variable}")
    return path
