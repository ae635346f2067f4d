"""How the pages word money, numbers, times and kinds."""

from collections.abc import Callable
from datetime import datetime

from leaksweep.domain.basics.durations import DAY, HOUR, MINUTE
from leaksweep.domain.basics.text import dollars, seconds

_SPELLINGS = {
    **{word: word.upper() for word in ("ecs", "efs", "eks", "emr", "nat", "rds", "vpc")},
    "address": "Elastic IP address",
    "automl": "AutoML",
    "fargate": "Fargate",
    "fsx": "FSx",
    "host": "dedicated host",
    "hyperpod": "HyperPod",
    "sagemaker": "SageMaker",
}


def money(amount: float | None) -> str:
    return "unknown" if amount is None else f"${dollars(amount)}"


def total(amount: float | None, unpriced: int = 0) -> str:
    """Word a sum. It is unknown, and not zero, if all that it could have counted has no price."""
    if amount is None or (unpriced and not amount):
        return "unknown"
    return f"${amount:,.0f}" if amount >= 1000 or not amount else money(amount)


def number(value: int) -> str:
    return f"{value:,}"


def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'' if value == 1 else 's'}"


def day(time: str) -> str:
    when = datetime.fromisoformat(time)
    return f"{when.day} {when:%b}"


def date(time: str) -> str:
    return f"{day(time)} {datetime.fromisoformat(time).year}"


def period(start: str, end: str) -> str:
    if date(start) == date(end):
        return date(end)
    same_year = datetime.fromisoformat(start).year == datetime.fromisoformat(end).year
    return f"{day(start) if same_year else date(start)} to {date(end)}"


def clock(time: str) -> str:
    return f"{datetime.fromisoformat(time):%H:%M}"


def moment(time: str) -> str:
    return f"{date(time)}, {clock(time)} UTC"


def span(length: float) -> str:
    """Word a number of seconds in the largest unit of which it has at least two."""
    for size, unit in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")):
        if length >= 2 * size:
            return counted(int(length // size), unit)
    return counted(max(0, int(length)), "second")


def kind(name: str) -> str:
    words = " ".join(_SPELLINGS.get(word, word) for word in name.split("-"))
    return words[:1].upper() + words[1:]


FILTERS: dict[str, Callable[..., object]] = {
    each.__name__: each
    for each in (money, total, number, counted, seconds, date, period, clock, moment, span, kind)
}
