"""How times, money and principals are worded."""

from collections.abc import Sequence
from datetime import datetime

from leaksweep.domain.basics import text
from leaksweep.domain.basics.durations import DAY, HOUR, MINUTE, format_duration
from leaksweep.domain.basics.text import count
from leaksweep.domain.basics.text import principal as principal
from leaksweep.domain.observe.prices import BASIS

PER_HOUR = "$/HOUR"


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def roughly(span: float) -> str:
    """Format a number of seconds with only its two largest units, such as 3h20m."""
    unit = HOUR if span >= DAY else MINUTE if span >= HOUR else 1
    return format_duration(span // unit * unit)


def age(time: str | None, now: float) -> str:
    return roughly(now - seconds(time)) if time else "-"


def moment(time: str | None, now: float) -> str:
    """Format a time with its distance from now, such as "(in 5m)". None gives an empty string."""
    if not time:
        return ""
    ahead = seconds(time) - now
    return f"{time} (in {roughly(ahead)})" if ahead > 0 else f"{time} ({roughly(-ahead)} ago)"


def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else text.dollars(amount)


def total_cost(
    amounts: Sequence[float | None], noun: str = "cluster", basis: str | None = None
) -> str:
    """Sum the known prices, and say how many are unknown instead of counting them as zero."""
    basis = basis or BASIS  # An older stack does not say.
    unknown, known = amounts.count(None), sum(filter(None, amounts))
    if unknown and not known:
        return f"unknown ({basis})"
    rest = f", plus {count(unknown, noun)} of unknown price" if unknown else ""
    return f"${dollars(known)}/hour ({basis}){rest}"
