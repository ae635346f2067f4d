"""Tearing down 25 of 250 clusters, turn about with Cloud Custodian."""

from tests.bench import fleet
from tests.bench.custodian import Custodian
from tests.bench.results import Result
from tests.bench.stack import Stack
from tests.bench.usage import total

NODES = 4
TERMINATE = "ec2:TerminateInstances"


def run(rig):
    took = {}
    for way in (_expire, _take_down, _custodian):
        with Stack(rig) as stack:
            fleet.populate(stack, rig.size(225, 20), NODES)
            leaked = fleet.populate(stack, 25, NODES, leaked=True)
            took |= way(stack, leaked)
            assert stack.terminated().keys() == fleet.instances_of(leaked)
    result = Result(raw=took)
    result.usage_table("teardown", took)
    calls = took["expired: the worker, cold"].calls[TERMINATE]
    result.at_most("Tearing down 25 expired clusters: TerminateInstances calls", calls, 2)
    return result


def _expire(stack, leaked):
    _settle(stack)
    stack.skip(fleet.SHORT_SECONDS)
    stack.run_until(stack.terminated, periods=10)
    return {
        "expired: the sweep that ends them, warm": stack.sweeps[-1],
        "expired: the worker, cold": total(stack.deliveries),
    }


def _take_down(stack, leaked):
    _settle(stack)
    for cluster in leaked:
        stack.post(f"/v1/intents/{cluster.id}/down")
    stack.deliver()
    return {"25 separate `down` calls: the worker, cold": total(stack.deliveries)}


def _custodian(stack, leaked):
    return {"Custodian, cold": Custodian(stack).run(matches=len(fleet.instances_of(leaked)))}


def _settle(stack):
    fleet.settle(stack)
    stack.teardown.stop()
    stack.deliveries.clear()
