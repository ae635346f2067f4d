"""Tearing down 25 of 250 clusters, turn about with Cloud Custodian."""

from tests.bench import fleet
from tests.bench.custodian import Custodian
from tests.bench.results import Result
from tests.bench.stack import Stack
from tests.bench.usage import total

NODES = 4
_WORKER_AFTER_EXPIRY = "25 ttls expire: teardown worker, cold"


def run(rig):
    ours = _measure(rig, _expire) | _measure(rig, _take_down)
    theirs = _measure(rig, _custodian) if rig.with_custodian else {}
    result = Result(raw=ours | theirs)
    result.usage_table("teardown", ours, theirs)
    for action in ("StopInstances", "TerminateInstances"):
        calls = ours[_WORKER_AFTER_EXPIRY].calls[f"ec2:{action}"]
        result.at_most(f"Tearing down 25 expired clusters: {action} calls", calls, 2)
    return result


def _measure(rig, way):
    with Stack(rig) as stack:
        fleet.populate(stack, rig.size(225, 20), NODES)
        leaked = fleet.populate(stack, 25, NODES, leaked=True)
        rows = way(stack, leaked)
        assert stack.terminated().keys() == fleet.instances_of(leaked)
    return rows


def _expire(stack, leaked):
    _prepare(stack)
    stack.skip(fleet.SHORT_SECONDS)
    stack.run_until(stack.unbilled, periods=10)
    ending = stack.sweeps[-1]
    if stack.terminated().keys() != fleet.instances_of(leaked):
        stack.run_until(lambda: stack.terminated().keys() == fleet.instances_of(leaked), periods=10)
    return {
        "25 ttls expire: the sweep that ends the intents, warm": ending,
        _WORKER_AFTER_EXPIRY: total(stack.deliveries),
    }


def _take_down(stack, leaked):
    _prepare(stack)
    for cluster in leaked:
        stack.post(f"/v1/intents/{cluster.id}/down")
    stack.deliver()
    return {"25 separate `down` calls: teardown worker, cold": total(stack.deliveries)}


def _custodian(stack, leaked):
    return {"Custodian, cold": Custodian(stack).run(matches=len(fleet.instances_of(leaked)))}


def _prepare(stack):
    fleet.sweep_until_recorded(stack)
    stack.teardown.stop()
    stack.deliveries.clear()
