"""A deployment's settings, validated once."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from leaksweep.domain.durations import DAY, HOUR, MINUTE, format_duration, parse_duration
from leaksweep.domain.errors import BadInput
from leaksweep.domain.kinds import EC2
from leaksweep.domain.names import DEPLOYMENT, parse_accounts, parse_kinds, parse_regions
from leaksweep.domain.text import quoted

ALL_REGIONS = ("all",)
MAX_ACCOUNTS = 200
_COUNTS = {"attempts": (1, 10), "breaker": (0, 100_000)}


@dataclass(frozen=True)
class Settings:
    """Durations are in seconds. Empty `regions` means the stack's own."""

    mode: str = "report"
    deployment: str = "main"
    regions: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    period: float = MINUTE
    lease: float = 2 * MINUTE
    grace: float = 5 * MINUTE
    recheck: float = MINUTE
    attempts: int = 3
    backoff: float = 5
    retry: float = 5 * MINUTE
    skew: float = 30
    late_window: float = HOUR
    retention: float = 90 * DAY
    breaker: int = 10
    kinds: tuple[str, ...] = (EC2,)

    @classmethod
    def parse(cls, values: Mapping[str, str]) -> "Settings":
        """Read settings by name, as text. Those that are not given keep their defaults."""
        settings = cls(**{name: _parse(name, text) for name, text in values.items()})
        if settings.retention < settings.late_window:
            raise BadInput("retention must be at least late_window, or late arrivals are missed")
        return settings

    def as_text(self) -> dict[str, str]:
        """Return what `parse` reads back."""
        return {name: _format(name, getattr(self, name)) for name in NAMES}


NAMES = tuple(field.name for field in fields(Settings))


def _parse(name: str, text: str) -> Any:
    if name not in NAMES:
        raise BadInput(f"{quoted(name)} is not a setting: choose from {', '.join(NAMES)}")
    if name in _COUNTS:
        return _count(name, text)
    return _PARSERS[name](text) if name in _PARSERS else parse_duration(text, name)


def _mode(text: str) -> str:
    if (mode := text.strip().lower()) not in ("report", "enforce"):
        raise BadInput(f"mode {quoted(text)} must be report or enforce")
    return mode


def _deployment(text: str) -> str:
    if not re.fullmatch(DEPLOYMENT, deployment := text.strip().lower()):
        raise BadInput(
            f"deployment {quoted(text)} must be 1 to 20 letters, digits and inner hyphens, "
            "and start with a letter"
        )
    return deployment


def _regions(text: str) -> tuple[str, ...]:
    return ALL_REGIONS if text.strip().lower() == "all" else parse_regions([text])


def _accounts(text: str) -> tuple[str, ...]:
    accounts = parse_accounts([text])
    if len(accounts) > MAX_ACCOUNTS:
        raise BadInput(f"{len(accounts)} accounts were given, and the limit is {MAX_ACCOUNTS}")
    return accounts


def _count(name: str, text: str) -> int:
    low, high = _COUNTS[name]
    if not re.fullmatch(r"[0-9]{1,6}", text.strip()) or not low <= int(text.strip()) <= high:
        raise BadInput(f"{name} {quoted(text)} must be a whole number from {low} to {high}")
    return int(text.strip())


_PARSERS = {
    "mode": _mode,
    "deployment": _deployment,
    "regions": _regions,
    "accounts": _accounts,
    "kinds": parse_kinds,
}


def _format(name: str, value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(value)
    return str(value) if isinstance(value, str) or name in _COUNTS else format_duration(value)
