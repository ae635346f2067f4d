"""Sweeps of 100,000 instances in 10,000 clusters over 17 regions, and of a tenth of that."""

from dataclasses import dataclass

from tests.bench import fleet
from tests.bench.results import Result
from tests.bench.stack import Stack
from tests.bench.usage import Usage, mean, total, typical

NODES = 10
REGIONS = (
    *("us-east-1", "us-east-2", "us-west-1", "us-west-2", "ca-central-1", "sa-east-1"),
    *("eu-west-1", "eu-west-2", "eu-west-3", "eu-central-1", "eu-north-1", "ap-south-1"),
    *("ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-southeast-1", "ap-southeast-2"),
)
QUIET, ENDED = "no cluster has ended", "a cluster has just closed in each region"
CLOSING = "a cluster is being torn down in each region"


@dataclass
class Measured:
    clusters: int
    regions: int
    first: list
    samples: dict
    probe: Usage
    indexing: list  # The worker's runs in a turn that finds nothing changed.
    table_bytes: int
    metrics: list
    busy: dict

    def __getitem__(self, label):
        return typical(self.samples[label])


def measure(rig, count, regions=REGIONS):
    """Record a new fleet, then sweep it. The cost scenario uses the same measurements."""
    if (count, regions) not in rig.fleets:
        with Stack(rig, regions) as stack:
            rig.fleets[count, regions] = _measure(stack, count)
    return rig.fleets[count, regions]


def _measure(stack, count):
    clusters = fleet.populate(stack, count, NODES)
    first, samples = fleet.settle(stack), {}
    # Recording may have left a price to look up, and surveys to try again after an hour.
    stack.skip(3600)
    stack.sweep()
    stack.deliver()
    for sweep in fleet.SWEEPS:
        stack.sweeper.stop()
        cold, *warm = (
            fleet.steady_sweep(stack, clusters, sweep) for _ in range(stack.rig.size(4, 2))
        )
        samples |= {f"{sweep}, cold": [cold], f"{sweep}, warm": warm}
    assert not stack.unbilled()
    stack.index()
    table_bytes = stack.rig.dynamodb("size", TableName=stack.table)["bytes"]
    return Measured(
        clusters=count,
        regions=len(stack.regions),
        first=first,
        samples=samples,
        probe=typical(stack.probes),
        indexing=stack.index(),
        table_bytes=table_bytes,
        metrics=sorted(stack.sweeper.metrics() | stack.api.metrics() | stack.teardown.metrics()),
        busy=_busy(stack, clusters) if count == max(sizes(stack.rig)) else {},
    )


def _busy(stack, clusters):
    quiet = fleet.sweeps_of_a_grace(stack, clusters)
    closing, after = fleet.end_clusters(stack, clusters)
    return {QUIET: mean(quiet), CLOSING: mean(closing), ENDED: mean(after)}


def sizes(rig):
    return rig.size((1_000, 10_000), (34, 340))


def run(rig):
    small, large = (measure(rig, count) for count in sizes(rig))
    result, rows = Result(raw={"small": small, "large": large}), {}
    for each in (large, small):
        size = f"{each.clusters * NODES:,} instances"
        rows |= {f"{size}, {label}": each[label] for label in each.samples}
        rows |= {f"{size}, {label}": usage for label, usage in each.busy.items()}
        rows[f"{size}, first sweeps"] = each.first
    result.usage_table("scale", rows)

    work = "Steady sweep of 100,000 instances"
    every = [usage for usages in large.samples.values() for usage in usages]
    result.under(f"{work}: wall time of the slowest", max(usage.wall for usage in every), 60, " s")
    result.under(f"{work}: peak memory", max(usage.peak for usage in every), 256, " MiB")
    for sweep in fleet.SWEEPS:
        growth = f"CPU for 100,000 instances, divided by CPU for 10,000 ({sweep} sweep)"
        result.at_most(growth, large[f"{sweep}, warm"].cpu / small[f"{sweep}, warm"].cpu, 12)
    growth = "Read units for 100,000 instances, divided by read units for 10,000"
    usual = f"{fleet.INSTANCES_ONLY}, warm"
    result.at_most(growth, large[usual].read_units / small[usual].read_units, 12)

    work = "100,000 instances while clusters end all the time"
    ended, quiet = large.busy[ENDED], large.busy[QUIET]
    result.at_most(f"{work}: CPU, divided by a quiet sweep's", ended.cpu / quiet.cpu, 1.2)
    pages = ended.calls_to("ec2") / quiet.calls_to("ec2")
    result.at_most(f"{work}: EC2 pages, divided by a quiet sweep's", pages, 1.2)
    result.share_of_before(
        "First sight of 100,000 instances: CPU", total(large.first).cpu, 0.5, " s"
    )
    return result
