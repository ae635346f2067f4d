"""What leaksweep and Cloud Custodian each leave running, and say, under the same faults."""

from dataclasses import replace

from tests.bench import fleet
from tests.bench.custodian import Custodian
from tests.bench.endpoints import HOME
from tests.bench.results import Result
from tests.bench.stack import SETTINGS, Stack
from tests.bench.usage import total

PERIODS = 30
LATE = 15  # Periods until a late instance shows: long enough for an intent to close.
_PROTECTED = "one node has termination protection"
# The fault, on how many nodes of the first leaked cluster, and the error that shows it struck.
FAULTS = {
    "none": ("", 0, None),
    _PROTECTED: ("protected", 1, "OperationNotPermitted"),
    "terminating one cluster is denied": ("denied", 4, "UnauthorizedOperation"),
    "stopping and terminating one cluster are denied": ("denied too", 4, "UnauthorizedOperation"),
    "for one cluster, terminate answers 200 and does nothing": ("ignored", 4, None),
    "for one cluster, stop and terminate answer 200 and do nothing": ("ignored too", 4, None),
    f"EC2 lists a node {LATE} minutes late; the launcher reported it": ("late", 1, None),
    f"EC2 lists a node {LATE} minutes late; the launcher never reported it": (
        "unreported",
        1,
        None,
    ),
}
_LEFT, _LOST = "leaked instances still running", "wanted instances stopped or terminated"
_STOPPED = "only stopped"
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
    times = ["last end of billing", "last termination"]
    header = ["fault", "tool", _LEFT, _STOPPED, _LOST, *times, "what the tool reported"]
    result.tables["faults"] = [header, *rows]
    return result


def _outcome(rig, watch, fault, nodes, error):
    with Stack(rig, latency=0) as stack:
        wanted, leaked = fleet.populate(stack, 3, 4), fleet.populate(stack, 6, 4, leaked=True)
        stack.skip(fleet.SHORT_SECONDS)
        began = stack.now()
        _strike(stack, leaked[0], fault, nodes)
        reported, usages = watch(stack)
        unbilled, terminated = stack.unbilled(), stack.terminated()
    used = total(usages)
    assert used.calls["ec2:TerminateInstances"], "nothing was tried"
    if fault == "protected" and used.calls["ec2:DescribeInstanceAttribute"]:
        error = None  # A tool that reads the protection has no need to run into it.
        assert leaked[0].instances[0] not in unbilled, "the protected node was stopped"
    assert used.refusals.keys() == {error} - {None}, used.refusals
    left = fleet.instances_of(leaked) - unbilled.keys()
    lost = fleet.instances_of(wanted) & unbilled.keys()

    def last(times):
        return f"minute {(max(times.values()) - began) / 60:.0f}" if times else "none"

    cells = [
        f"{len(left)} of {len(fleet.instances_of(leaked))}",
        len(unbilled) - len(terminated),
        f"{len(lost)} of {len(fleet.instances_of(wanted))}",
        last(unbilled),
        last(terminated),
        reported,
    ]
    return cells, {_LEFT: len(left), _LOST: len(lost)}


def _strike(stack, cluster, fault, nodes):
    if fault == "unreported":
        extra = replace(cluster, instances=fleet.invent(HOME, nodes).instances)
        fleet.start(stack, [extra])
        cluster.instances = extra.instances + cluster.instances
    change = {"fault": fault.removesuffix(" too"), "fault_stops": fault.endswith(" too")}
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
