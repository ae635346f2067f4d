"""One line of `leaksweep doctor`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    check: str
    ok: bool | None  # None: it could not be checked.
    detail: str
    fix: str = ""
    command: str = ""  # The end of `fix`, if that is a command to paste.
