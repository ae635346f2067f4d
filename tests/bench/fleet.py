"""Puts clusters into the table and the cloud."""

import json
import re
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from leaksweep.domain.basics.names import INTENT_TAG, RANDOM_LENGTH
from tests.bench.endpoints import ACCOUNT
from tests.bench.stack import SETTINGS

LONG, SHORT = "30d", "10m"
SHORT_SECONDS = 600
INSTANCES_ONLY, ALL_KINDS = SWEEPS = ("instances-only", "all-kinds")
_AT_ONCE = 2000
_MOST_SWEEPS = 30


@dataclass
class Cluster:
    id: str
    name: str
    region: str
    zone: str
    instances: list
    leaked: bool = False
    token: str = ""

    @property
    def tags(self):
        """`expires` is what tells Cloud Custodian that a cluster has leaked."""
        expiry = datetime.fromtimestamp(time.time() + (-1 if self.leaked else 30) * 86400, UTC)
        return {INTENT_TAG: self.id, "Name": self.name, "expires": f"{expiry:%Y-%m-%dT%H:%M:%SZ}"}


def instances_of(clusters):
    return {instance for cluster in clusters for instance in cluster.instances}


def invent(region, nodes, number=0, leaked=False):
    return Cluster(
        id=f"main-{secrets.token_hex(RANDOM_LENGTH // 2)}",
        name=f"train-{secrets.token_hex(6)}",
        region=region,
        zone=region + "abc"[number % 3],
        instances=[f"i-0{secrets.token_hex(8)}" for _ in range(nodes)],
        leaked=leaked,
    )


def start(stack, clusters, account=ACCOUNT):
    """Start the instances in the stand-in."""
    tagged = [{**vars(each), "tags": each.tags} for each in clusters]
    stack.cloud("launch", clusters=tagged, account=account)


def launch(stack, cluster, run=start, **terms):
    """Launch one cluster as a launcher does, through the API."""
    cluster.token = secrets.token_hex(16)
    request = {"name": cluster.name, "regions": [cluster.region], "nodes": len(cluster.instances)}
    cluster.id = stack.post("/v1/intents", token=cluster.token, **request | terms)[0]["id"]
    run(stack, [cluster])
    stack.post(f"/v1/intents/{cluster.id}/up", token=cluster.token, instances=cluster.instances)
    return cluster


def populate(stack, count, nodes, leaked=False, regions=None):
    """Launch clusters over these regions, or the stack's. A leaked one has the short ttl.

    The first in each region goes through the API. The others' records are copies of its.
    """
    clusters, regions = [], regions or stack.regions
    for offset, region in enumerate(regions[:count]):
        numbers = range(offset, count, len(regions))
        first, *rest = (invent(region, nodes, n, leaked) for n, _ in enumerate(numbers))
        launch(stack, first, ttl=SHORT if leaked else LONG)
        copy_records(stack, first, rest)
        start(stack, rest)
        clusters += [first, *rest]
    return clusters


def copy_records(stack, original, copies):
    items = []
    for key in (original.id, f"name#{ACCOUNT}#{original.name}"):
        pages = stack.dynamodb.get_paginator("query").paginate(
            TableName=stack.table,
            KeyConditionExpression="pk = :key",
            ExpressionAttributeValues={":key": {"S": key}},
        )
        found = pages.build_full_result()
        assert found["Items"], f"the table has nothing under {key}"
        items += found["Items"]
    names = _names(original)
    pieces = re.split(f"({'|'.join(names)})", json.dumps(items))

    def items_of(copy):
        renamed = dict(zip(names, _names(copy), strict=True))
        return json.loads("".join(renamed.get(piece, piece) for piece in pieces))

    for first in range(0, len(copies), _AT_ONCE):
        batch = [item for copy in copies[first : first + _AT_ONCE] for item in items_of(copy)]
        stack.rig.dynamodb("load", TableName=stack.table, Items=batch)


def _names(cluster):
    return [cluster.id, cluster.name, *cluster.instances]


def sweep_until_recorded(stack):
    """Sweep until every new instance is recorded, and return each sweep's usage."""
    usages = []
    for _ in range(_MOST_SWEEPS):
        report, usage = stack.sweep(may_run_out=True)
        usages.append(usage)
        stack.deliver()
        if report["complete"]:
            return usages
    raise AssertionError(f"{_MOST_SWEEPS} sweeps did not record the fleet: {report['unreadable']}")


def settle(stack):
    """Do as `sweep_until_recorded` does, a day on. The clusters' next survey is then far off."""
    stack.skip(86400)
    return sweep_until_recorded(stack)


def steady_sweep(stack, clusters, sweep=INSTANCES_ONLY):
    """Sweep a fleet that has not changed, check that all of it was seen, and return the usage."""
    stack.skip(3600 if sweep == ALL_KINDS else 0)
    report, usage = stack.sweep()
    (account,) = report["accounts"]
    expected = {"instances": len(instances_of(clusters)), "live": len(clusters), "suspect": 0}
    assert {key: account[key] for key in expected} == expected, account
    assert not report["actions"] and not usage.calls["ec2:DescribeInstances"], usage
    # Only an all-kinds sweep asks Auto Scaling.
    assert (sweep == ALL_KINDS) == bool(usage.calls_to("autoscaling")), usage
    return usage


def end_clusters(stack, clusters):
    """End a cluster in each region. Return the sweeps until all have closed, and those after.

    Those after cover a grace, so one of them lists the other services for late arrivals.
    """
    ending = list({cluster.region: cluster for cluster in clusters}.values())
    for cluster in ending:
        stack.post(f"/v1/intents/{cluster.id}/down")
    before = len(stack.sweeps)
    stack.run_until(lambda: all(map(stack.has_closed, ending)), 12)
    assert stack.terminated().keys() == instances_of(ending)
    closing = stack.sweeps[before:]
    return closing, sweeps_of_a_grace(stack, [each for each in clusters if each not in ending])


def sweeps_of_a_grace(stack, clusters):
    usages = []
    for _ in range(round(SETTINGS.grace / SETTINGS.period)):
        stack.skip(SETTINGS.period)
        report, usage = stack.sweep()
        assert report["accounts"][0]["instances"] == len(instances_of(clusters)), report["accounts"]
        usages.append(usage)
    return usages
