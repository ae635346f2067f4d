"""Durations as people type them. A unit is always required."""

import re

from leaksweep.domain.basics.errors import BadInput
from leaksweep.domain.basics.text import quoted

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LONGEST = 3650 * DAY

_UNITS = {
    spelling: seconds
    for seconds, spellings in {
        1: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        7 * DAY: "w wk wks week weeks",
    }.items()
    for spelling in spellings.split()
}
_NUMBER = r"([0-9]+(?:\.[0-9]+)?|\.[0-9]+)"
_PART = re.compile(rf"{_NUMBER}\s*([a-z]+)(?:\s*,\s*|\s+and\s+|\s*)")
# Months and years have no fixed length, so "P1M" is refused and never read as a minute.
_ISO = re.compile(
    rf"p(?:{_NUMBER}w)?(?:{_NUMBER}d)?(?:t(?=.)(?:{_NUMBER}h)?(?:{_NUMBER}m)?(?:{_NUMBER}s)?)?"
)
_EXAMPLE = "such as 90s, 2h, 1h30m or 7d"


def parse_duration(text: str, what: str = "duration") -> float:
    """Return the seconds in `90s`, `1h30m`, `1.5h`, `2 hours`, `7D` or `PT2H`."""
    plain = text.strip().lower()
    if re.fullmatch(_NUMBER, plain):
        raise BadInput(f"{what} {quoted(text)} has no unit: write it with one, {_EXAMPLE}")
    if re.fullmatch(r"([1-9]|1[0-2]) ?M", text.strip()):
        raise BadInput(f"{what} {quoted(text)} could be minutes or months: write {plain}, or days")
    seconds = _seconds(plain) if len(plain) <= 64 else None
    if seconds is None:
        raise BadInput(f"{what} {quoted(text)} is not a duration: write one {_EXAMPLE}")
    if not 1 <= seconds <= LONGEST:
        raise BadInput(f"{what} {quoted(text)} must be between 1s and {format_duration(LONGEST)}")
    return seconds


def _seconds(plain: str) -> float | None:
    if iso := _ISO.fullmatch(plain):
        sizes = (7 * DAY, DAY, HOUR, MINUTE, 1)
        return sum(float(n or 0) * size for n, size in zip(iso.groups(), sizes, strict=True))
    parts: dict[int, float] = {}
    position = 0
    while position < len(plain):
        part = _PART.match(plain, position)
        if not part or part[2] not in _UNITS or _UNITS[part[2]] in parts:
            return None
        parts[_UNITS[part[2]]] = float(part[1])
        position = part.end()
    return sum(size * number for size, number in parts.items()) if parts else None


def format_duration(seconds: float) -> str:
    """Return whole seconds in a form that `parse_duration` reads back."""
    left = max(0, round(seconds))
    words = []
    for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", 1)):
        number, left = divmod(left, size)
        if number:
            words.append(f"{number}{unit}")
    return "".join(words) or "0s"
