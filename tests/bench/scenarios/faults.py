"""What leaksweep and Cloud Custodian each leave running, and say, under the same faults."""

from dataclasses import replace

from tests.bench import fleet
from tests.bench.custodian import Custodian
from tests.bench.endpoints import HOME
from tests.bench.results import Result
from tests.bench.stack import SETTINGS, Stack

PERIODS = 20
LATE = 15  # Periods until a late instance shows: long enough for an intent to close.
_PROTECTED = "one node has termination protection"
# The fault, on how many nodes of the first leaked cluster, and the error that shows it struck.
FAULTS = {
    "none": ("", 0, None),
    _PROTECTED: ("protected", 1, "OperationNotPermitted"),
    "terminating one cluster is denied": ("denied", 4, "UnauthorizedOperation"),
    "for one cluster, terminate answers 200 and does nothing": ("ignored", 4, None),
    f"EC2 lists a node {LATE} minutes late; the launcher reported it": ("late", 1, None),
    f"EC2 lists a node {LATE} minutes late; the launcher never reported it": (
        "unreported",
        1,
        None,
    ),
}
_LEFT, _LOST = "leaked instances still running", "wanted instances terminated"
_PROGRESS = ("expiring", "suspect", "ended", "torn_down", "closed")  # Sent without any fault too.


def run(rig):
    rows = []
    result = Result(raw={"rows": rows})
    for label in rig.size(FAULTS, [_PROTECTED]):
        cells, result.figures[label] = _outcome(rig, _leaksweep, *FAULTS[label])
        rows.append([label, "leaksweep", *cells])
        if rig.with_custodian:
            cells, _ = _outcome(rig, _custodian, *FAULTS[label])
            rows.append([label, "Custodian", *cells])
    header = ["fault", "tool", _LEFT, _LOST, "last termination", "what the tool reported"]
    result.tables["faults"] = [header, *rows]
    return result


def _outcome(rig, watch, fault, nodes, error):
    with Stack(rig, latency=0) as stack:
        wanted, leaked = fleet.populate(stack, 3, 4), fleet.populate(stack, 6, 4, leaked=True)
        stack.skip(fleet.SHORT_SECONDS)
        began = stack.now()
        _strike(stack, leaked[0], fault, nodes)
        reported, usages = watch(stack)
        terminated = stack.terminated()
    assert any(usage.calls["ec2:TerminateInstances"] for usage in usages), "nothing was tried"
    assert {code for usage in usages for code in usage.refusals} == {error} - {None}
    left = fleet.instances_of(leaked) - terminated.keys()
    lost = fleet.instances_of(wanted) & terminated.keys()
    last = f"minute {(max(terminated.values()) - began) / 60:.0f}" if terminated else "none"
    cells = [
        f"{len(left)} of {len(fleet.instances_of(leaked))}",
        f"{len(lost)} of {len(fleet.instances_of(wanted))}",
        last,
        reported,
    ]
    return cells, {_LEFT: len(left), _LOST: len(lost)}


def _strike(stack, cluster, fault, nodes):
    if fault == "unreported":
        extra = replace(cluster, instances=fleet.invent(HOME, nodes).instances)
        fleet.start(stack, [extra])
        cluster.instances = extra.instances + cluster.instances
    change = {"fault": fault}
    if fault in ("late", "unreported"):
        change = {"shows_at": stack.now() + LATE * SETTINGS.period}
    stack.cloud("alter", region=HOME, instances=cluster.instances[:nodes], **change)


def _leaksweep(stack):
    for _ in range(PERIODS):
        stack.run_period()
    kinds = [event["kind"] for event in stack.events() if event["kind"] not in _PROGRESS]
    alerts = ", then ".join(f"`{kind}`" for kind in kinds)
    return f"alerted: {alerts}" if kinds else "no problem", stack.deliveries


def _custodian(stack):
    custodian, passes = Custodian(stack), []
    for _ in range(PERIODS):
        end = stack.now() + SETTINGS.period
        passes.append(custodian.attempt())
        stack.skip(end - stack.now())
    failed = sum(status != 0 for status, _ in passes)
    reported = f"{failed} of {PERIODS} passes exited with an error" if failed else "no problem"
    return reported, [usage for _, usage in passes]
