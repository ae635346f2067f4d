"""Reads what people choose for a cluster's end, whether as a flag, a setting or a tag."""

import math
from typing import Literal

from leaksweep.domain.basics.durations import DAY, format_duration, parse_duration
from leaksweep.domain.basics.errors import BadInput
from leaksweep.domain.basics.text import quoted

OnExpiry = Literal["terminate", "stop"]

LONGEST_IDLE = 14 * DAY  # CloudWatch lists only the metrics that had data in this time.
MAX_REASON = 300


def parse_on_expiry(text: str) -> OnExpiry:
    word = text.strip().lower()
    if word not in ("stop", "terminate"):
        raise BadInput(f"on_expiry {quoted(text)} must be stop or terminate")
    return "stop" if word == "stop" else "terminate"


def parse_or_forever(text: str, what: str) -> float:
    """Return the seconds, or infinity for `forever`."""
    return math.inf if text.strip().lower() == "forever" else _duration(text, what, "forever")


def format_or_forever(seconds: float) -> str:
    return "forever" if seconds == math.inf else format_duration(seconds)


def parse_max_ttl(text: str) -> float:
    """Return the seconds, or infinity for no limit."""
    unlimited = text.strip().lower() in ("", "none", "off", "forever")
    return math.inf if unlimited else _duration(text, "max_ttl", "none")


def parse_idle(text: str, what: str = "idle") -> float | None:
    """Return the seconds, or None for `off`."""
    if text.strip().lower() == "off":
        return None
    if (seconds := _duration(text, what, "off")) > LONGEST_IDLE:
        raise BadInput(f"{what} {quoted(text)} must be at most {format_duration(LONGEST_IDLE)}")
    return seconds


def parse_reason(text: str) -> str:
    reason = " ".join(text.split())
    if len(reason) > MAX_REASON:
        raise BadInput(f"the reason has {len(reason)} characters, and the limit is {MAX_REASON}")
    return reason


def _duration(text: str, what: str, word: str) -> float:
    if not any(character.isdigit() for character in text):
        raise BadInput(f"{what} {quoted(text)} must be a duration, such as 8h or 7d, or {word}")
    return parse_duration(text, what)
