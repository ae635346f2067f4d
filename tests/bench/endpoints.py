"""Starts the servers on loopback, and talks to their controls."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
ACCOUNT, HOME = "123456789012", "us-east-1"
_NOWHERE = "http://127.0.0.1:9"

# Every child gets this and nothing inherited, so a call that names no endpoint fails on loopback.
OFFLINE = {
    "PATH": os.environ["PATH"],
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": HOME,
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_ENDPOINT_URL": _NOWHERE,
    "http_proxy": _NOWHERE,
    "https_proxy": _NOWHERE,
    "no_proxy": "127.0.0.1",
}


class Endpoint:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def __call__(self, control, **arguments):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request("POST", body=json.dumps(arguments), **self._address(control))
            reply = connection.getresponse()
            text = reply.read()
        finally:
            connection.close()
        assert reply.status == 200, text
        return json.loads(text)

    def _address(self, control):
        return {"url": f"/bench/{control}"}


class DynamoDbEndpoint(Endpoint):
    def _address(self, control):
        return {"url": "/", "headers": {"X-Amz-Target": f"DynamoDB_20120810.{control}"}}


def standin(scratch):
    return _module("standin", scratch)


def moto(scratch):
    return _module("moto_ec2", scratch, MOTO_EC2_LOAD_DEFAULT_AMIS="false")


def dynamodb(scratch, python):
    endpoint = DynamoDbEndpoint(_free_port())
    env = {
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(endpoint.port),
        "IOT_MTLS_ENABLED": "0",
        "SFTP_ENABLED": "0",
        "LOG_LEVEL": "WARNING",
        "TMPDIR": str(scratch),
    }
    command = [python, "-I", HERE / "servers/dynamodb.py"]
    return _serving(endpoint, command, env, scratch / "dynamodb.log")


def _module(name, scratch, **env):
    endpoint = Endpoint(_free_port())
    command = [sys.executable, "-m", f"tests.bench.servers.{name}", str(endpoint.port)]
    return _serving(endpoint, command, {"PYTHONPATH": str(ROOT), **env}, scratch / f"{name}.log")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


@contextmanager
def _serving(endpoint, command, env, log):
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=OFFLINE | env, cwd=log.parent, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 120
        while not _listening(endpoint.port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield endpoint
    finally:
        process.kill()
        process.wait()


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
