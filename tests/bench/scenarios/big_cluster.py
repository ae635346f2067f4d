"""One cluster of 5,000 nodes: its heartbeat, and its teardown."""

from tests.bench import fleet
from tests.bench.endpoints import HOME
from tests.bench.results import Result, number
from tests.bench.servers.ec2 import TERMINATED_INSTANCES
from tests.bench.stack import SETTINGS, Stack
from tests.bench.usage import total, typical

WORK = "One cluster of 5,000 nodes"


def heartbeats(stack, cluster, count=21):
    """Return the usage of a heartbeat that writes."""
    path = f"/v1/intents/{cluster.id}/renew"
    usages = []
    for _ in range(count):
        stack.skip(SETTINGS.lease)
        usages.append(stack.post(path, token=cluster.token)[1])
    assert all(usage.write_units for usage in usages), "a heartbeat wrote nothing"
    return typical(usages)


def run(rig):
    nodes = rig.size(5_000, 1_100)
    with Stack(rig) as stack:
        small, big = (fleet.launch(stack, fleet.invent(HOME, size)) for size in (1, nodes))
        first = total(fleet.sweep_until_recorded(stack))
        one, many = heartbeats(stack, small), heartbeats(stack, big)
        stack.post(f"/v1/intents/{small.id}/hold")

        stack.sweeps.clear()
        stack.deliveries.clear()
        began, (_, down) = stack.now(), stack.post(f"/v1/intents/{big.id}/down")
        stack.deliver()
        stack.run_until(lambda: stack.has_closed(big), periods=20)
        terminated = stack.terminated()
        assert terminated.keys() == set(big.instances)
        assert not stack.cloud("snapshots"), "an owner's own `down` keeps no disks"
        assert not [event for event in stack.events() if event["kind"] == "teardown_failed"]

    worker, sweeps = total(stack.deliveries), total(stack.sweeps)
    result = Result(raw={"first": first, "sweeps": stack.sweeps, "worker": stack.deliveries})
    rows = {
        "heartbeat, 1 node": one,
        f"heartbeat, {nodes:,} nodes": many,
        "first sweep": first,
        "the `down` call": down,
        "teardown worker, slowest run": max(stack.deliveries, key=lambda usage: usage.wall),
        "teardown worker, all runs": stack.deliveries,
        "sweeps from `down` until the intent closed": stack.sweeps,
    }
    result.usage_table("big-cluster", rows)
    burst, refill = TERMINATED_INSTANCES
    seconds = max(terminated.values()) - began
    result.figures["teardown worker, from `down` to the last termination"] = {"wall s": seconds}
    result.tables["big-cluster-time"] = [
        ["time from `down` to the last termination", "shortest time that EC2's rate limit allows"],
        [f"{seconds:.0f} s", f"{(nodes - burst) / refill:.0f} s"],
    ]
    everything = total([first, down, worker, sweeps])
    result.at_most(
        f"{WORK}: EC2 calls that were throttled", everything.refusals["RequestLimitExceeded"], 0
    )
    largest = everything.largest_item / 1024
    result.under(f"{WORK}: largest DynamoDB item (the limit is 400 KB)", largest, 100, " KB")
    units = [f"{number(u.read_units)} read, {number(u.write_units)} write" for u in (one, many)]
    result.judge(
        f"{WORK}: DynamoDB units for one heartbeat",
        f"the same as for one node: {units[0]}",
        units[1],
        units[0] == units[1],
    )
    return result
