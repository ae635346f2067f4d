"""One moto with faults, one `leaksweep local` that watches it, and one SkyPilot."""

import io
import json
import os
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl

import boto3
import pytest
from werkzeug import Request, Response

from leaksweep import Client
from leaksweep.local import server
from leaksweep.local.aws import EmbeddedAws
from leaksweep.local.faults import FaultyEc2
from tests.support.local import FAST, local_stack

ROOT = Path(__file__).parents[2]
PYTHON = os.environ.get("SKYPILOT_PYTHON", ROOT / ".tools/skypilot/bin/python")
PLUGIN = "leaksweep.integrations.skypilot.Plugin"


class Cloud:
    """A WSGI app. `faults` maps an EC2 action to a function of the call that it stands in for."""

    def __init__(self):
        self.moto = EmbeddedAws()
        self.visibility = FaultyEc2(self.moto)
        self.faults = {}
        self.url = self.ec2 = None  # `ec2` sees the truth.

    def __call__(self, environ, start):
        body = Request(environ).get_data()
        environ["wsgi.input"] = io.BytesIO(body)
        action = dict(parse_qsl(body.decode())).get("Action")
        fault = self.faults.get(action, lambda call: call())
        answer = fault(lambda: Response.from_app(self.visibility, environ, buffered=True))
        return answer(environ, start)

    def nodes(self, name):
        """Return the state of each instance that was ever launched under this name."""
        filters = [{"Name": "tag:ray-cluster-name", "Values": [name]}]
        found = self.ec2.describe_instances(Filters=filters)["Reservations"]
        return {i["InstanceId"]: i["State"]["Name"] for each in found for i in each["Instances"]}

    def states(self, name):
        return sorted(self.nodes(name).values())


class SkyPilot:
    def __init__(self, process, home):
        self._process, self._home, self._child = process, home, None

    def __call__(self, action, name, plugin=True, parameters=None, **more):
        """Return `error` and `fails_over`, or `nodes`; and the `log`."""
        listed = [{"class": PLUGIN, "parameters": parameters or {}}] if plugin else []
        config, log = self._home / "plugins.yaml", self._home / "log"
        config.write_text(json.dumps({"plugins": listed}))
        before = len(log.read_text())
        request = {"action": action, "name": name, "plugins": str(config), **more}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        first = self._process.stdout.readline()
        assert first, log.read_text()
        self._child = int(first)
        result = json.loads(self._process.stdout.readline())
        print(said := log.read_text()[before:])
        return SimpleNamespace(**result, log=said)

    def kill(self):
        os.kill(self._child, signal.SIGKILL)


@pytest.fixture(scope="session")
def _cloud():
    cloud = Cloud()
    with server.serving(cloud) as cloud.url, server.serving(cloud.moto) as truth:
        ec2 = cloud.ec2 = boto3.client("ec2", endpoint_url=truth)
        vpc = ec2.describe_vpcs()["Vpcs"][0]["VpcId"]
        gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
        table = ec2.describe_route_tables()["RouteTables"][0]["RouteTableId"]
        ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
        iam = boto3.client("iam", endpoint_url=truth)
        iam.create_role(RoleName="skypilot-v1", AssumeRolePolicyDocument="{}")
        iam.create_instance_profile(InstanceProfileName="skypilot-v1")
        iam.add_role_to_instance_profile(InstanceProfileName="skypilot-v1", RoleName="skypilot-v1")
        yield cloud


@pytest.fixture
def cloud(_cloud):
    yield _cloud
    _cloud.faults.clear()


@pytest.fixture(scope="session")
def stack(_cloud):
    settings = FAST | {"period": "2s", "lease": "6s", "retry": "2s"}
    with local_stack(f"--ec2-endpoint={_cloud.url}", **settings) as running:
        yield running


@pytest.fixture(scope="session")
def client(stack):
    return Client(url=stack.url, session=boto3.Session("local", "local"))


@pytest.fixture(scope="session")
def sky(_cloud, stack, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    env = stack.env | {
        "HOME": str(home),
        "TMPDIR": str(home),
        "AWS_ENDPOINT_URL": _cloud.url,
        "SKYPILOT_DISABLE_USAGE_COLLECTION": "1",
        # Whatever it might try to fetch fails here, on loopback.
        **dict.fromkeys(["http_proxy", "https_proxy"], "http://127.0.0.1:9"),
        "no_proxy": "127.0.0.1",
    }
    command = [PYTHON, Path(__file__).with_name("driver.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(command, env=env, cwd=home, stderr=log, text=True, **pipes) as process,
    ):
        yield SkyPilot(process, home)
