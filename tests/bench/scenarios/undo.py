"""What keeping the disks adds to a dead launcher's teardown, and to the sweeps that follow it."""

from dataclasses import dataclass

from leaksweep.domain.basics.durations import DAY, HOUR, MINUTE
from tests.bench import fleet
from tests.bench.endpoints import HOME
from tests.bench.results import Result, number
from tests.bench.stack import SETTINGS, Stack
from tests.bench.usage import total, typical

BASELINE = "2264999"  # It terminates at once, and keeps no disks.
FEW = 4
_THROTTLED = "RequestLimitExceeded"
_MOST_PERIODS = 90
_DEATH = "from its death until no node bills"
_ENDING = "from the intent's ending until no node bills"
_TERMINATED = "from the intent's ending until all are terminated"


@dataclass
class Death:
    seconds: dict
    teardown: list  # The worker's runs until the intent closed.
    sweeps: list
    expiry: list  # The worker's runs after that.
    overdue: float | None  # Seconds from the end of the keeping until the last snapshot went.

    @property
    def everything(self):
        return total([*self.teardown, *self.sweeps, *self.expiry])


def run(rig):
    many = rig.size(5_000, 300)
    small = min((_die(rig, FEW) for _ in range(rig.rounds)), key=lambda r: r.seconds[_DEATH])
    big = _die(rig, many)
    deaths, steady = {f"{FEW} nodes": small, f"{many:,} nodes": big}, _steady(rig)
    result = Result(raw={**deaths, **steady})

    result.usage_table("undo-calls", _usages(deaths) | steady)
    # A commit that keeps no disks has no expiry to compare.
    result.figures = {label: row for label, row in result.figures.items() if "expiry" not in label}
    columns = {label: _column(death) for label, death in deaths.items()}
    result.tables["undo"] = [["", *columns]] + [
        [row, *(column[row] for column in columns.values())] for row in _column(small)
    ]
    for label, death in deaths.items():
        result.figures |= {f"{label}: {row}": {"wall s": s} for row, s in death.seconds.items()}

    for row in (_DEATH, _ENDING):
        result.no_later(f"A dead launcher's {FEW} nodes: time {row}", small.seconds[row])
    work = "A dead launcher's 5,000 nodes"
    for row in (_DEATH, _ENDING):
        result.share_of_before(f"{work}: time {row}", big.seconds[row], 2, " s")
    result.at_most(f"{work}: EC2 calls that were throttled", big.everything.refusals[_THROTTLED], 0)
    result.under(f"{work}: largest DynamoDB item", big.everything.largest_item / 1024, 100, " KB")
    for label, usage in steady.items():
        # The baseline lists fewer kinds of SageMaker's jobs, which has nothing to do with disks.
        calls = {call: n for call, n in usage.calls.items() if not call.startswith("sagemaker:")}
        result.no_new_call(f"A {label}: calls, apart from SageMaker's", calls)
    return result


def _die(rig, nodes):
    with Stack(rig) as stack:
        cluster = fleet.launch(stack, fleet.invent(HOME, nodes))
        fleet.sweep_until_recorded(stack)
        stack.teardown.stop()  # A worker is seldom warm.
        stack.sweeps.clear()
        stack.deliveries.clear()
        stack.skip(SETTINGS.period)
        stack.run_period()
        view, beat = stack.post(f"/v1/intents/{cluster.id}/renew", token=cluster.token)
        assert beat.write_units and not view["suspect"], "the last heartbeat did not count"
        died = stack.now()
        # Deadlines are whole periods after the heartbeat, so no sweep races with one.
        stack.skip(SETTINGS.period / 2)
        stack.run_until(lambda: stack.has_closed(cluster), _MOST_PERIODS)

        ended = stack.store.intents.get(cluster.id).record.intent.ended.at
        unbilled, terminated = stack.unbilled(), stack.terminated()
        assert terminated.keys() == set(cluster.instances)
        seconds = {
            _DEATH: max(unbilled.values()) - died,
            _ENDING: max(unbilled.values()) - ended,
            _TERMINATED: max(terminated.values()) - ended,
        }
        teardown, stack.deliveries = stack.deliveries, []
        overdue = _expire(stack, terminated) if "keep_disks" in view else None
        kinds = {event["kind"] for event in stack.events()}
        assert kinds <= {"suspect", "ended", "torn_down", "closed", "digest"}, kinds
    death = Death(seconds, teardown, stack.sweeps, stack.deliveries, overdue)
    assert death.everything.refusals.keys() <= {_THROTTLED}, death.everything.refusals
    return death


def _expire(stack, terminated):
    """Check each node's snapshot from its taking to its deletion. Return how late the last went."""
    snapshots = stack.cloud("snapshots")
    assert sorted(each["instance"] for each in snapshots) == sorted(terminated), "not one for each"
    for each in snapshots:
        assert each["of_state"] == "stopped", each
        assert each["completed_at"] <= terminated[each["instance"]], each

    due = max(terminated.values()) + SETTINGS.keep_disks
    while (left := due - 2 * SETTINGS.period - stack.now()) > 0:
        stack.skip(min(left, DAY))
        stack.run_period()
    stack.run_until(lambda: not stack.active(), _MOST_PERIODS)
    deleted = [each["deleted_at"] for each in stack.cloud("snapshots")]
    assert all(deleted), "a snapshot was left behind"
    assert min(deleted) >= due, f"a snapshot went {due - min(deleted):.0f} s early"
    return max(deleted) - due


def _usages(deaths):
    rows = {}
    for label, death in deaths.items():
        rows[f"{label}: worker, teardown"] = death.teardown
        if death.expiry:
            rows[f"{label}: worker, expiry"] = death.expiry
    return rows


def _column(death):
    expired = "no snapshots"
    if death.overdue is not None:
        expired = f"{SETTINGS.keep_disks / DAY:g} days and {number(death.overdue / MINUTE)} min"
    slowest = max(usage.wall for usage in death.teardown + death.expiry)
    return {
        **{row: f"{number(seconds)} s" for row, seconds in death.seconds.items()},
        "from the last termination until the snapshots have expired": expired,
        "EC2 calls that were throttled": number(death.everything.refusals[_THROTTLED]),
        "largest DynamoDB item": f"{number(death.everything.largest_item / 1024)} KB",
        "slowest run of the worker": f"{number(slowest)} s",
    }


def _steady(rig):
    """Sweep a healthy fleet, before and after the sweeper has torn other clusters down."""
    live, closed = rig.size((250, 100), (25, 10))
    with Stack(rig) as stack:
        clusters = fleet.populate(stack, live, FEW)

        def sweeps(state):
            # Every fifth minute's sweep makes one more call, so each build starts just after one.
            stack.skip(HOUR - stack.now() % HOUR + MINUTE)
            fleet.settle(stack)
            return {
                f"steady sweep ({sweep}), {state}": typical(
                    [fleet.steady_sweep(stack, clusters, sweep) for _ in range(3)]
                )
                for sweep in fleet.SWEEPS
            }

        alone = sweeps(f"{live} clusters")
        leaked = fleet.populate(stack, closed, FEW, leaked=True)
        stack.skip(fleet.SHORT_SECONDS)
        stack.run_until(lambda: all(map(stack.has_closed, leaked)), _MOST_PERIODS)
        assert stack.terminated().keys() == fleet.instances_of(leaked)
        beside = sweeps(f"with {closed} more torn down a day ago")
        assert not any(each["deleted_at"] for each in stack.cloud("snapshots"))
    return alone | beside
