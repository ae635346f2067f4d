"""Grouping, signs of a leak, names to adopt under, and the price cache."""

import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaksweep.domain.basics.durations import DAY
from leaksweep.domain.basics.names import deployment_of, parse_name
from leaksweep.domain.observe.resources import Resource
from leaksweep.scan import clusters, naming, prices
from leaksweep.service.basics import costs
from tests.fakes import Aws
from tests.fakes.world import World

NOW = 100 * DAY
KEY = "us-east-1/m5.large"
SKY = {"skypilot-cluster-name": "c", "ray-cluster-name": "c"}
SKY_HEAD, SKY_WORKER = SKY | {"skypilot-head-node": "1"}, SKY | {"skypilot-head-node": "0"}
RAY = {"ray-cluster-name": "c"}
RAY_HEAD, RAY_WORKER = RAY | {"ray-node-type": "head"}, RAY | {"ray-node-type": "worker"}
_serials = itertools.count()


def node(tags, state="running", region="us-east-1", born=0):
    return Resource(f"i-{next(_serials):017x}", region, state, tags, born, type="m5.large")


@pytest.mark.parametrize(
    ("tags", "launcher"),
    [
        (SKY, "SkyPilot"),
        (RAY, "Ray"),
        ({"parallelcluster:cluster-name": "c"}, "ParallelCluster"),
        ({"createdBy": "dask-cloudprovider", "Dask Cluster": "c"}, "Dask"),
        ({"karpenter.sh/nodepool": "c"}, "Karpenter"),
        ({"eks:eks-cluster-name": "c", "aws:autoscaling:groupName": "g"}, "EKS"),
        ({"aws:elasticmapreduce:job-flow-id": "c"}, "EMR"),
        ({"aws:autoscaling:groupName": "c"}, "Auto Scaling"),
        ({"leaksweep-intent": "c"}, "leaksweep"),
    ],
)
def test_a_launchers_tag_makes_one_cluster(tags, launcher):
    (cluster,) = clusters.group([node(tags), node(tags)])
    assert (cluster.launcher.name, cluster.name, len(cluster.nodes)) == (launcher, "c", 2)


@pytest.mark.parametrize(
    "pair",
    [
        (node({"Name": "test"}), node({"Name": "test"})),
        (node(SKY), node(SKY, region="us-west-2")),
        (node(SKY), node(RAY)),
        (node({"createdBy": "dask-cloudprovider"}), node({"createdBy": "dask-cloudprovider"})),
    ],
)
def test_what_only_looks_alike_stays_apart(pair):
    assert len(clusters.group(pair)) == 2


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ([node(SKY), node(SKY)], "half-launched: no node was ever marked as its head"),
        ([node(SKY_WORKER)], "1 worker running with no head"),
        ([node(RAY_WORKER), node(RAY_WORKER)], "2 workers running with no head"),
        ([node(RAY_HEAD, "stopped"), node(RAY_WORKER)], "1 worker running with a stopped head"),
        ([node(SKY_HEAD), node(SKY_WORKER), node(SKY)], None),
        ([node(SKY_HEAD, "stopped"), node(SKY_WORKER, "stopped")], None),
        ([node(SKY, "stopped")], None),
        ([node(RAY_HEAD), node(RAY_WORKER)], None),
        ([node(RAY)], None),
        ([node({})], None),
    ],
)
def test_signs_of_a_leak(nodes, reason):
    (cluster,) = clusters.group(nodes)
    assert clusters.leaks(cluster, NOW) == ([reason] if reason else [])


def test_a_new_cluster_may_still_be_launching():
    (cluster,) = clusters.group([node(SKY, born=NOW - 30)])
    assert "may still be launching" in clusters.leaks(cluster, NOW)[0]


@given(st.lists(st.text(max_size=256) | st.sampled_from(["a b", "a-b", "main-" + "a" * 20])))
def test_any_tags_give_distinct_valid_names(labels):
    names = naming.suggest(clusters.group(node({"Name": label}) for label in labels))
    assert len(set(names)) == len(labels)
    assert all(parse_name(name) == name and not deployment_of(name) for name in names)


def test_a_price_is_asked_for_once_a_week_and_an_old_one_outlasts_a_failure(tmp_path):
    aws, cache = Aws(), tmp_path / "new" / "prices.json"

    def price(days):
        return prices.look_up(aws.clients, [KEY, KEY], cache, NOW + days * DAY)[0].hourly({KEY: 1})

    assert price(0) == 0.096
    aws.pricing.hourly["m5.large"] = 0.2
    assert (price(6), len(aws.calls)) == (0.096, 1)
    aws.fail("get_products")
    assert (price(8), price(8)) == (0.096, 0.2)


@pytest.mark.parametrize("content", ["", "[]", '{"k": 1}', f'{{"{KEY}": [NaN, 1e99]}}', None])
def test_a_broken_cache_is_ignored(tmp_path, content):
    cache = tmp_path / "prices.json"
    cache.mkdir() if content is None else cache.write_text(content)
    assert prices.look_up(Aws().clients, [KEY], cache, NOW)[0].hourly({KEY: 1}) == 0.096


def test_a_sample_price_is_labelled_and_never_saved(tmp_path):
    aws, cache = Aws(), tmp_path / "prices.json"
    aws.pricing.version = "sample"
    found, _ = prices.look_up(aws.clients, [KEY], cache, NOW)
    assert (found.hourly({KEY: 1}), found.basis, cache.exists()) == (0.096, "sample prices", False)


def test_another_endpoint_neither_reads_nor_changes_the_saved_prices(tmp_path):
    aws, cache = Aws(), tmp_path / "prices.json"
    assert prices.look_up(aws.clients, [KEY], cache, NOW)[0].basis == "on-demand list price"
    saved = cache.read_bytes()
    aws.pricing.endpoint, aws.pricing.hourly["m5.large"] = "http://127.0.0.1:5000", 7
    assert prices.look_up(aws.clients, [KEY], cache, NOW)[0].hourly({KEY: 1}) == 7
    assert cache.read_bytes() == saved


def test_the_stack_remembers_that_a_price_is_a_sample():
    world = World()
    world.aws.pricing.version = "sample"
    costs.look_up(world.services, [KEY], math.inf)
    stored = costs.Costs(world.services)
    assert (stored.hourly({KEY: 1}), stored.basis) == (0.096, "sample prices")
