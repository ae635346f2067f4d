"""The breaker: when so many intents are due at once that an operator should look first."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.record.alert import Notifier
from leaksweep.domain.record.index_entry import Summary
from leaksweep.domain.sweep import words


class Counts(NamedTuple):
    """Leases and stops are counted apart too, so that many of one cannot hide the other."""

    silent: int = 0
    leased: int = 0
    due_to_stop: int = 0
    stoppable: int = 0


def count(summaries: Iterable[Summary], enforcing: bool, now: float) -> Counts:
    """While the stack is not enforcing, what would have been dealt with by now is left out."""
    leases, stops = [], []
    for each in (s for s in summaries if enforcing or not s.would_end):
        silent = each.silent_at is not None and each.silent_at <= now
        due = each.stop_at is not None and each.stop_at <= now
        if each.silent_at is not None and (silent or not due):
            leases.append(silent and not each.approved)
        elif each.stoppable:
            stops.append(due and not each.approved)
    return Counts(sum(leases), len(leases), sum(stops), len(stops))


def total(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


def trips(counts: Counts, settings: Settings) -> bool:
    silent, leased, due, stoppable = counts
    pools = ((silent, leased), (due, stoppable), (silent + due, leased + stoppable))
    return any(late > settings.breaker and 4 * late > size for late, size in pools)


def announce(notifier: Notifier, summaries: Mapping[str, Summary]) -> None:
    if latched := sorted(each for each, summary in summaries.items() if summary.latched):
        stops = any(summaries[each].stoppable for each in latched)
        notifier.incident(words.breaker_tripped(latched, stops))
    else:
        notifier.resolve("breaker_tripped", words.BREAKER_CLEARED)
