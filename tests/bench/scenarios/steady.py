"""A sweep of 1,000 healthy instances in 250 clusters, turn about with Cloud Custodian."""

from collections import defaultdict

from tests.bench import endpoints, fleet
from tests.bench.custodian import Custodian
from tests.bench.endpoints import HOME
from tests.bench.fleet import INSTANCES_ONLY, SWEEPS
from tests.bench.results import Result, number
from tests.bench.stack import SETTINGS, Stack
from tests.bench.usage import mean, total, typical

NODES = 4
WORK = "Steady sweep of 1,000 instances"
STARTS = ("cold", "warm")
ENDED = "a cluster has just closed, warm"


def on_standin(rig):
    with Stack(rig) as stack:
        clusters = fleet.populate(stack, 10, NODES)
        fleet.settle(stack)
        small = fleet.steady_sweep(stack, clusters)
        if rig.with_custodian:
            Custodian(stack).run()  # This writes its bytecode.
    with Stack(rig) as stack:
        clusters = fleet.populate(stack, rig.size(250, 25), NODES)
        result, took = _compare(stack, clusters, "steady", rig.size(15, 1), with_ending=True)
    for start in _custodian_starts(rig):
        ratio = took[f"{INSTANCES_ONLY}, {start}"].cpu / took[f"Custodian, {start}"].cpu
        work = f"{WORK}: CPU, divided by Custodian's ({start}, on the EC2 stand-in)"
        result.at_most(work, ratio, 0.25)
    for sweep in SWEEPS:
        calls = took[f"{sweep}, warm"].calls_to("ec2")
        result.at_most(f"{WORK}: EC2 calls in each region ({sweep} sweep)", calls, 3)
    busy = "1,000 instances while clusters end all the time"
    result.at_most(f"{busy}: EC2 calls in each region", took[ENDED].calls_to("ec2"), 3)
    if rig.with_custodian:
        ratio = took[ENDED].cpu / took["Custodian, warm"].cpu
        result.at_most(f"{busy}: CPU, divided by Custodian's (warm)", ratio, 0.08)
    extra = took[f"{INSTANCES_ONLY}, warm"].write_units - small.write_units
    result.at_most(f"{WORK}: write units, minus those for 40 instances", extra, 0)
    return result


def on_moto(rig):
    with endpoints.moto(rig.scratch) as moto, Stack(rig, ec2=moto) as stack:
        if rig.with_custodian:
            Custodian(stack).run()  # This writes its bytecode.
        ec2 = rig.client("ec2", moto)
        ec2.describe_instances()  # This has moto load its code.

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
    for start in _custodian_starts(rig):
        ratio = took[f"{INSTANCES_ONLY}, {start}"].wall / took[f"Custodian, {start}"].wall
        result.at_most(f"{WORK}: wall time, divided by Custodian's ({start}, on moto)", ratio, 0.5)
    return result


def _custodian_starts(rig):
    return STARTS if rig.with_custodian else ()


def _compare(stack, clusters, name, rounds, with_ending=False):
    first, custodian = fleet.settle(stack), Custodian(stack)
    sweeps, passes = defaultdict(list), defaultdict(list)
    for _ in range(rounds):
        # One sweep in five has extra checks. The time of day must not give them to all or none.
        stack.skip(SETTINGS.period)
        for sweep in SWEEPS:
            stack.sweeper.stop()
            for start in STARTS:
                sweeps[f"{sweep}, {start}"].append(fleet.steady_sweep(stack, clusters, sweep))
        custodian.function.stop()
        for start in _custodian_starts(stack.rig):
            passes[f"Custodian, {start}"].append(custodian.run())
    ours, theirs = (
        {label: typical(usages) for label, usages in samples.items()}
        for samples in (sweeps, passes)
    )
    if with_ending:
        ours[ENDED] = mean(fleet.end_clusters(stack, clusters)[1])
    result = Result(raw={**sweeps, **passes, "first": first})
    result.usage_table(name, {**ours, "first sweep, cold": total(first)}, theirs)
    if with_ending:
        result.tables["comparison"] = [["", "wall s", "CPU s", "peak MiB", "EC2 calls"]] + [
            [label, *map(number, (it.wall, it.cpu, round(it.peak), it.calls_to("ec2")))]
            for label, it in (ours | theirs).items()
        ]
    return result, ours | theirs
