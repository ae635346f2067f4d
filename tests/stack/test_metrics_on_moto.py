"""Reading metrics and instance types, from moto's server."""

import math
from datetime import UTC, datetime

import boto3
import pytest

from leaksweep.cloud import instance_types, metrics
from leaksweep.cloud.clock import SystemClock
from leaksweep.cloud.kinds import instance
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.idle_signals import GPU, REQUIRED
from leaksweep.domain.observe.idleness import judge
from leaksweep.local import server
from leaksweep.local.aws import EmbeddedAws
from tests.fakes import REGION, Aws, Clock
from tests.fakes.ec2.instance_types import TYPES

HOUR = 3600


@pytest.fixture
def moto_url():
    with server.serving(EmbeddedAws()) as url:
        yield url


def test_moto_agrees_about_hardware_and_shows_a_busy_gpu(moto_url):
    services = ("ec2", "cloudwatch")
    clients = {each: boto3.client(each, REGION, endpoint_url=moto_url) for each in services}
    clock = Clock(SystemClock().now() // 300 * 300 + 2 * HOUR)
    region = Region(REGION, lambda service, *_: clients[service], None, clock, math.inf)
    fake = Region(REGION, Aws().clients, None, clock, math.inf)
    assert instance_types.describe(region, TYPES) == instance_types.describe(fake, TYPES)
    [node] = clients["ec2"].run_instances(
        ImageId="ami-12c6146b", InstanceType="g5.xlarge", MinCount=1, MaxCount=1
    )["Instances"]

    def finding():
        nodes = list(instance.DRIVER.describe(region, [node["InstanceId"]]))
        return judge(nodes, metrics.read(region, nodes, HOUR), HOUR, clock.now())

    def put(signal, value, ago, **more):
        dimensions = {"InstanceId": node["InstanceId"], **more}
        point = {
            "MetricName": signal.metric,
            "Dimensions": [{"Name": key, "Value": text} for key, text in dimensions.items()],
            "Value": value,
        }
        times = (datetime.fromtimestamp(clock.now() - each, UTC) for each in ago)
        data = [point | {"Timestamp": time} for time in times]
        clients["cloudwatch"].put_metric_data(Namespace=signal.namespace, MetricData=data)

    for signal in REQUIRED:
        put(signal, 1, range(60, HOUR, 300))
    assert "0 of 1 GPU" in finding().evidence
    put(GPU, 0, range(60, HOUR, 300), index="0", name="NVIDIA A10G")
    assert finding().idle is True
    put(GPU, 90, [1000], index="0", name="NVIDIA A10G")
    assert "GPU 0 reached 90%" in finding().evidence
    clients["ec2"].terminate_instances(InstanceIds=[node["InstanceId"]])
