"""Knows nothing of leaksweep. A test that mocks EC2 in the way that its argument names."""

import os
import sys

import boto3
from botocore.stub import Stubber

for name in [each for each in os.environ if each.startswith("AWS_ENDPOINT_URL")]:
    if sys.argv[1] != "stubber":
        del os.environ[name]  # moto answers only for AWS's own addresses.
os.environ.update(https_proxy="http://127.0.0.1:9", no_proxy="")  # A call that it misses fails.

ONE = {"ImageId": "ami-12c6146b", "MinCount": 1, "MaxCount": 1}


def stubber():
    ec2 = boto3.client("ec2")
    launch = {**ONE, "LaunchTemplate": {"LaunchTemplateName": "web"}}
    made_up = {"OwnerId": "123456789012", "Instances": [{"InstanceId": "i-0123456789abcdef0"}]}
    with Stubber(ec2) as stub:
        stub.add_response("run_instances", made_up, launch)
        stub.add_response("delete_tags", {}, {"Resources": ["i-0123456789abcdef0"]})
        ec2.run_instances(**launch)
        ec2.delete_tags(Resources=["i-0123456789abcdef0"])
        stub.assert_no_pending_responses()


def check(**where):
    from moto.ec2.models import ec2_backends

    boto3.client("ec2", **where).run_instances(**ONE)
    database = {"DBInstanceClass": "db.m5.large", "Engine": "postgres"}
    boto3.client("rds", **where).create_db_instance(DBInstanceIdentifier="db", **database)
    assert ec2_backends["123456789012"]["us-east-1"].describe_tags() == []


def moto():
    from moto import mock_aws

    with mock_aws():
        check()


def moto_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    check(endpoint_url="http://{}:{}".format(*server.get_host_and_port()))
    server.stop()


globals()[sys.argv[1]]()
