"""Gives each test an empty AWS, a `leaksweep local` that watches it, and a shell."""

import json
import subprocess
from contextlib import closing
from pathlib import Path

import boto3
import pytest
from moto.moto_api._internal.models import moto_api_backend

from leaksweep import Client
from leaksweep.local import server
from tests.launchers.cloud import Cloud
from tests.launchers.shell import Shell
from tests.support.local import FAST, local_stack


@pytest.fixture(scope="session")
def isolated():
    """Refuse to go on outside the namespaces that isolated.sh makes."""
    if b"isolated.sh" in Path("/proc/1/cmdline").read_bytes():
        links = subprocess.check_output(["ip", "-json", "link", "show", "up"])
        if [link["ifname"] for link in json.loads(links) if link] == ["lo"]:
            return
    pytest.fail("this launcher dials made-up addresses: run it with `make launchers`", False)


@pytest.fixture
def cloud():
    moto_api_backend.reset()
    cloud = Cloud()
    with server.serving(cloud) as cloud.url, server.serving(cloud.moto) as cloud.truth:
        cloud.furnish()
        yield cloud
        cloud.released.set()


@pytest.fixture
def kinds():
    return "ec2"


@pytest.fixture
def lease():
    return "15s"


@pytest.fixture
def stack(cloud, kinds, lease):
    settings = FAST | {"period": "2s", "lease": lease, "kinds": kinds}
    with local_stack(f"--ec2-endpoint={cloud.truth}", **settings) as running:
        yield running


@pytest.fixture
def client(stack):
    return Client(url=stack.url, session=boto3.Session("local", "local"))


@pytest.fixture
def shell(cloud, stack, tmp_path_factory):
    env = {name: value for name, value in stack.env.items() if "AWS_ENDPOINT_URL" not in name}
    home = tmp_path_factory.mktemp("home")  # Short, since sockets are made under it.
    with closing(Shell(home, env | {"AWS_ENDPOINT_URL": cloud.url})) as shell:
        yield shell
