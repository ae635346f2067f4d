"""How times, money and principals are worded."""

from collections.abc import Sequence

from leaksweep.domain.basics.durations import DAY, HOUR, MINUTE, format_duration
from leaksweep.domain.basics.text import count
from leaksweep.domain.basics.text import dollars as dollars
from leaksweep.domain.basics.text import principal as principal
from leaksweep.domain.basics.text import seconds as seconds

PER_HOUR = "$/HOUR"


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


def total_cost(amounts: Sequence[float | None], noun: str = "cluster", *, basis: str) -> str:
    """Sum the known prices, and say how many are unknown instead of counting them as zero."""
    unknown, known = amounts.count(None), sum(filter(None, amounts))
    if unknown and not known:
        return f"unknown ({basis})"
    return f"${dollars(known)}/hour ({basis}){plus_unpriced(unknown, noun)}"


def plus_unpriced(number: int, noun: str) -> str:
    """Word what a sum leaves out."""
    return f", plus {count(number, noun)} of unknown price" if number else ""
