"""What every scenario is given: a build, the sizes, and servers that start when first used."""

import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import boto3

from tests.bench import endpoints, tools
from tests.bench.endpoints import HOME, OFFLINE
from tests.bench.template import Template


class Rig(ExitStack):
    """It serves one build for one pass over the scenarios, and shares nothing with another rig."""

    def __init__(self, build, quick, with_custodian):
        super().__init__()
        self.name, self.artifact = build.name, build.artifact
        self.template = Template(build.template)
        self.quick, self.with_custodian = quick, with_custodian
        self.rounds = self.size(5, 1)
        self.custodian_python = tools.find("CUSTODIAN_PYTHON", ".tools/custodian/bin/python")
        # ministack's interpreter is Lambda's version. With these options it sees no package.
        ministack_python = tools.find("MINISTACK_PYTHON", ".tools/ministack/bin/python")
        self.lambda_python = [ministack_python, "-I", "-S"]
        self.scratch = Path(self.enter_context(tempfile.TemporaryDirectory()))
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
