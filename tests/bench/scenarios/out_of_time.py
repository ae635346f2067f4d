"""Sweeps that are given too little time for a fleet in which every intent is due.

An intent that is suspect stays due, so sweeps that always began at the start would never
reach the end.
"""

from tests.bench import fleet
from tests.bench.results import Result
from tests.bench.stack import Stack

_MOST_SWEEPS = 25
_SHARE = 0.18  # Of the time that it took to record the fleet.


def run(rig):
    count = rig.size(1_500, 1_000)
    with Stack(rig) as stack:
        fleet.populate(stack, count, 1, leaked=True)
        recording = sum(usage.wall for usage in fleet.sweep_until_recorded(stack))
        stack.skip(fleet.SHORT_SECONDS)
        # A handler keeps up to half of a short timeout for stopping.
        timeout, reached, finished = 2 * _SHARE * recording, [], []
        while len(reached) < _MOST_SWEEPS and count not in reached:
            report, usage = stack.sweep(timeout, may_run_out=True)
            assert usage.wall < timeout, f"it took {usage.wall:.1f} s of {timeout:.1f}"
            finished.append(report["finished"])
            reached.append(sum(summary.suspect for summary in stack.active().values()))
        assert not any(finished), "a sweep had time for everything, so nothing could starve"
        assert not stack.unbilled()

    result = Result(raw={"timeout": timeout, "reached": reached, "finished": finished})
    result.tables["out-of-time"] = [
        ["sweep", *range(1, len(reached) + 1)],
        ["ran out of time", *("no" if each else "yes" for each in finished)],
        [f"intents visited so far, of {count:,}", *(f"{each:,}" for each in reached)],
    ]
    work, missed = "Sweeps that run out of time", count - reached[-1]
    result.figures[work] = {"intents never visited": missed}
    result.at_most(f"{work}: intents that no sweep visited", missed, 0)
    return result
