"""The table of endings: for how long a teardown must keep the disks, and whether it may.

It goes by the requests that were on their way when the intent ended. If there were several, any
of them may have ended it.
"""

import math
from dataclasses import dataclass

from tests.simulation.promises import ROUNDING, Said, last, within


@dataclass(eq=False, kw_only=True)
class Down(Said):
    own: bool  # The cluster's own person sent it.
    keep_for: float | None  # Zero for "off".
    answered: bool = False


def ended_at(oracle, cluster, table, before=math.inf):
    """A restore can undo an ending, so it is the one that this table has."""
    return max(within(oracle.inbox.times(cluster, "ended", before=before), table), default=None)


def may_keep(oracle, cluster, table, at):
    """An own plain `down`, a failover and a job's exit keep nothing, unless it was protected."""
    if any(down.keep_for and down.sent <= at for down in cluster.downs):
        return True
    if not any(cluster.keep_times):
        return False
    ended = ended_at(oracle, cluster, table, at)
    if ended is None or cluster.asked_at < oracle.accepted_at:
        return True  # A restore may have lost what protected it.
    downs, exits = _during(cluster.downs, ended), _during(cluster.exits, ended)
    protected = cluster.may_stop or cluster.maybe_rescued
    return (
        not (downs or exits)
        or bool(oracle.inbox.times(cluster, "suspect", before=ended + ROUNDING - cluster.grace))
        or any(down.keep_for is None and (protected or not down.own) for down in downs)
        or any(report.failover and cluster.may_stop for report in exits)
    )


def must_keep(oracle, cluster, act, stops, known_by):
    """Return the least time, and if that is none, why.

    `stops` says when leaksweep stopped it. A `down` after `known_by` can only shorten the time.
    """
    ended = ended_at(oracle, cluster, act.table, act.at) or act.at
    terms = cluster.ledger.terms(act.table, lambda _: ended, ended + ROUNDING)
    usual = min(each.keep_disks for each in terms), "keep_disks was off"
    was_stopped, asked = any(at < ended for at in stops), (0, "its owner asked")

    def after(down):
        if down.keep_for is not None:
            return down.keep_for, "keep_disks was off"
        promises = cluster.ledger.known(act.table, lambda _: down.sent)
        is_wanted = last(promises, "hold") > down.known_at or any(
            each.source == "extension" and each.via == cluster.id for each in promises
        )
        parks = was_stopped or all(each.on_expiry == "stop" for each in terms)
        return usual if is_wanted or parks or not down.own else asked

    possible = [after(down) for down in _during(cluster.downs, ended)]
    possible += [
        usual if report.failover and was_stopped else asked
        for report in _during(cluster.exits, ended)
        if report.may_end
    ]
    if _was_left_empty(oracle, cluster, ended):
        possible.append(asked)
    possible = possible or [usual]
    for down in cluster.downs:  # In the order in which they landed.
        if down.keep_for is not None and ended < down.known_at and down.sent <= act.at:
            known = down.answered and down.known_at <= known_by and down.is_in(act.table)
            possible = [after(down), *(() if known else possible)]
    return min(possible)


def _during(requests, ended):
    return [each for each in requests if each.sent <= ended + ROUNDING and ended <= each.known_at]


def _was_left_empty(oracle, cluster, ended):
    """A job's exit that finds nothing to stop ends it after one more look, with no warning."""
    warned = max(oracle.inbox.times(cluster, "suspect", before=ended), default=0)
    return any(
        each.may_park and warned < each.known_at <= ended + ROUNDING for each in cluster.exits
    )
