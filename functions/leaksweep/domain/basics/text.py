"""Keeps outside text inert, and words times, money and lists for people."""

from collections.abc import Sequence
from datetime import UTC, datetime


def printable(text: str, limit: int = 1000) -> str:
    """Return one bounded line, with control and direction characters spelled as escapes."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[: limit + 1])
    return line if len(line) <= limit else line[: limit - 3] + "..."


def quoted(text: str) -> str:
    """Return a user's value as an error message should show it."""
    return f"'{printable(text, 80)}'"


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds(time: str) -> float:
    """Read a `timestamp`."""
    return datetime.fromisoformat(time).timestamp()


def utc(at: float) -> str:
    """Return a time as a person reads it. `timestamp` is for programs."""
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip('.')}."


def some(items: Sequence[str], limit: int = 5, separator: str = ", ") -> str:
    """Name the first few items and count the rest."""
    shown = separator.join(items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"{amount:.3f}" if 0 < amount < 0.1 else f"{amount:,.2f}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def principal(arn: str) -> str:
    """Shorten an ARN to its role or user, and its session."""
    if not arn.startswith("arn:"):
        return arn
    resource = arn.split(":", 5)[-1]
    return resource.partition("/")[2] or resource


def start_command(region: str | None, ids: Sequence[str]) -> str:
    return f"aws ec2 start-instances --region {region} --instance-ids {' '.join(ids)}"
