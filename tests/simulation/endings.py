"""A job's report of its end, and the answers that the rule for endings allows."""

import math
from dataclasses import dataclass

from tests.simulation.oracle import Violation
from tests.simulation.promises import Said


@dataclass(eq=False, kw_only=True)
class Exit(Said):
    """The exit, or the `fail`, of a job that would take an unprotected cluster with it."""

    failover: bool
    fate: str | None = None  # None until it is answered.

    @property
    def may_end(self):
        return self.fate in (None, "ended", "too_late")

    @property
    def may_park(self):
        return self.fate in (None, "parked", "too_late")


def check_answer(cluster, report, answer, is_restored):
    """What it did to a protected cluster is judged by the stops and deletes that follow."""
    fate, has_ended = answer["outcome"], bool(answer["ended_at"])
    if has_ended != (fate in ("ended", "too_late")):
        raise Violation(f"a job was told {fate}, and {cluster.id} is {answer['state']}")
    if report is None:
        if fate == "ended" and cluster.taken_down_at == math.inf:
            raise Violation(f"{cluster.id} ended with a job that was to leave it up")
    elif fate in ("up", "stays") and not (cluster.maybe_rescued or is_restored or cluster.may_stop):
        raise Violation(f"{cluster.id} outlived its job, though nobody had asked for that")
    elif fate == "parked" and not (cluster.may_stop or is_restored):
        raise Violation(f"{cluster.id} was parked at its job's exit, which nobody had chosen")
