"""What leaksweep and Cloud Custodian each leave running, and say, under the same faults."""

from tests.bench import fleet
from tests.bench.custodian import Custodian
from tests.bench.endpoints import HOME
from tests.bench.results import Result
from tests.bench.stack import SETTINGS, Stack

PERIODS = 20
LATE = 15  # Periods until the late instance shows: after its intent has closed.
_PROTECTED = "one node is protected"
# The fault, on how many nodes of the first leaked cluster, and the error that shows it struck.
FAULTS = {
    "none": ("", 0, None),
    _PROTECTED: ("protected", 1, "OperationNotPermitted"),
    "terminating one cluster is denied": ("denied", 4, "UnauthorizedOperation"),
    "for one cluster, terminate answers 200 and does nothing": ("ignored", 4, None),
    f"one node shows {LATE} minutes late": ("late", 1, None),
}
_PROGRESS = ("expiring", "suspect", "torn_down", "closed")  # Sent without any fault too.


def run(rig):
    rows = []
    for label in rig.size(FAULTS, [_PROTECTED]):
        for tool, watch in {"leaksweep": _leaksweep, "Custodian": _custodian}.items():
            rows.append([label, tool, *_outcome(rig, watch, *FAULTS[label])])
    header = ["fault", "tool", "leaked, still running", "wanted, terminated"]
    result = Result(raw={"rows": rows})
    result.tables["faults"] = [[*header, "last termination", "what it signalled"], *rows]
    return result


def _outcome(rig, watch, fault, nodes, error):
    with Stack(rig, latency=0) as stack:
        wanted, leaked = fleet.populate(stack, 3, 4), fleet.populate(stack, 6, 4, leaked=True)
        stack.skip(fleet.SHORT_SECONDS)
        began, struck = stack.now(), leaked[0].instances[:nodes]
        change = (
            {"shows_at": began + LATE * SETTINGS.period} if fault == "late" else {"fault": fault}
        )
        stack.cloud("alter", region=HOME, instances=struck, **change)
        signalled, usages = watch(stack)
        terminated = stack.terminated()
    assert any(usage.calls["ec2:TerminateInstances"] for usage in usages), "nothing was tried"
    assert {code for usage in usages for code in usage.refusals} == {error} - {None}
    left = fleet.instances_of(leaked) - terminated.keys()
    lost = fleet.instances_of(wanted) & terminated.keys()
    last = f"minute {(max(terminated.values()) - began) / 60:.0f}" if terminated else "none"
    return [
        f"{len(left)} of {len(fleet.instances_of(leaked))}",
        f"{len(lost)} of {len(fleet.instances_of(wanted))}",
        last,
        signalled,
    ]


def _leaksweep(stack):
    for _ in range(PERIODS):
        stack.run_period()
    kinds = [event["kind"] for event in stack.events() if event["kind"] not in _PROGRESS]
    alerts = [f"{kinds.count(kind)} `{kind}` alert" for kind in sorted(set(kinds))]
    return ", ".join(alerts) or "no trouble", stack.deliveries


def _custodian(stack):
    custodian, passes = Custodian(stack), []
    for _ in range(PERIODS):
        end = stack.now() + SETTINGS.period
        passes.append(custodian.attempt())
        stack.skip(end - stack.now())
    failed = sum(status != 0 for status, _ in passes)
    signalled = f"{failed} of {PERIODS} passes exited with an error" if failed else "no trouble"
    return signalled, [usage for _, usage in passes]
