"""A sweep of 1,000 healthy instances in 250 clusters, turn about with Cloud Custodian."""

from collections import defaultdict

from tests.bench import endpoints, fleet
from tests.bench.custodian import Custodian
from tests.bench.endpoints import HOME
from tests.bench.results import Result
from tests.bench.stack import Stack
from tests.bench.usage import total, typical

NODES = 4
WORK = "Steady sweep of 1,000 instances"


def on_standin(rig):
    with Stack(rig) as stack:
        clusters = fleet.populate(stack, 10, NODES)
        fleet.settle(stack)
        small = fleet.steady_sweep(stack, clusters)
        Custodian(stack).run()  # This writes its bytecode.
    with Stack(rig) as stack:
        clusters = fleet.populate(stack, rig.size(250, 25), NODES)
        result, took = _compare(stack, clusters, "steady", rig.rounds)
    for start in ("cold", "warm"):
        ratio = took[f"narrow, {start}"].cpu / took[f"Custodian, {start}"].cpu
        result.at_most(f"{WORK}: CPU over Custodian's on the stand-in, {start}", ratio, 0.25)
    for width in ("narrow", "wide"):
        calls = took[f"{width}, warm"].calls_to("ec2")
        result.at_most(f"{WORK}: EC2 calls a region, {width}", calls, 3)
    extra = took["narrow, warm"].write_units - small.write_units
    result.at_most(f"{WORK}: write units beyond those for 10 clusters", extra, 0)
    return result


def on_moto(rig):
    with endpoints.moto(rig.scratch) as moto, Stack(rig, ec2=moto) as stack:
        Custodian(stack).run()  # This writes its bytecode, and has moto load its code.
        ec2 = rig.client("ec2", moto)

        def run_instances(_, clusters):
            for cluster in clusters:
                tags = [{"Key": key, "Value": value} for key, value in cluster.tags.items()]
                kinds = ("instance", "volume", "network-interface")
                started = ec2.run_instances(
                    ImageId="ami-12c6146b",
                    InstanceType="m6i.large",
                    MinCount=NODES,
                    MaxCount=NODES,
                    TagSpecifications=[{"ResourceType": kind, "Tags": tags} for kind in kinds],
                )
                cluster.instances = [each["InstanceId"] for each in started["Instances"]]

        first, *rest = clusters = [fleet.invent(HOME, NODES) for _ in range(rig.size(250, 10))]
        fleet.launch(stack, first, run_instances, ttl=fleet.LONG)
        run_instances(stack, rest)
        fleet.copy_records(stack, first, rest)
        result, took = _compare(stack, clusters, "steady-moto", rig.size(3, 1))
    for start in ("cold", "warm"):
        ratio = took[f"narrow, {start}"].wall / took[f"Custodian, {start}"].wall
        result.at_most(f"{WORK}: wall time over Custodian's on moto, {start}", ratio, 0.5)
    return result


def _compare(stack, clusters, name, rounds):
    first, custodian, samples = fleet.settle(stack), Custodian(stack), defaultdict(list)
    for _ in range(rounds):
        for width in ("narrow", "wide"):
            stack.sweeper.stop()
            for start in ("cold", "warm"):
                usage = fleet.steady_sweep(stack, clusters, wide=width == "wide")
                samples[f"{width}, {start}"].append(usage)
        custodian.function.stop()
        for start in ("cold", "warm"):
            samples[f"Custodian, {start}"].append(custodian.run())
    took = {label: typical(usages) for label, usages in samples.items()}
    result = Result(raw={**samples, "first": first})
    result.usage_table(name, {**took, "first sweep, cold": total(first)})
    return result, took
