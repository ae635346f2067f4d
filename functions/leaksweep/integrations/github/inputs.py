"""Reads the Action's inputs. The runner passes one that was left out as an empty string."""

import os
import re
import secrets
from dataclasses import dataclass
from typing import Any

from leaksweep.client.errors import InvalidInput
from leaksweep.client.inputs import checking
from leaksweep.domain.basics.durations import parse_duration
from leaksweep.domain.basics.names import MAX_NAME, MAX_NODES, parse_name
from leaksweep.domain.basics.text import quoted

STATUSES = ("success", "failure", "cancelled")

_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
_ROLE = r"arn:[a-z-]+:iam::[0-9]{12}:role/[\w+=,.@/-]+"


@dataclass(frozen=True)
class Inputs:
    """`terms` are the keyword arguments of `Api.open`, which checks them."""

    name: str
    terms: dict[str, Any]
    strict: bool
    auto_tag: bool
    stack: str | None
    profile: str | None
    role: str | None
    job_timeout: float | None


@checking()
def read() -> Inputs:
    name, role, timeout = _text("name"), _text("role"), _text("job-timeout")
    if _flag("reuse") and not name:
        raise InvalidInput("reuse needs a name, because the default name is new in every job")
    if role and not re.fullmatch(_ROLE, role):
        example = "arn:aws:iam::123456789012:role/ci"
        raise InvalidInput(f"role {quoted(role)} is not the ARN of a role, such as {example}")
    if role and _text("profile"):
        raise InvalidInput("give a role or a profile, not both")
    return Inputs(
        name=parse_name(name or _default_name()),
        terms={
            "regions": _text("region") or (),
            "ttl": _text("ttl"),
            "forever": _flag("forever"),
            "on_expiry": _text("on-expiry"),
            "keep_stopped": _text("keep-stopped"),
            "keep_disks": _text("keep-disks"),
            "idle": _text("idle"),
            "lease": _text("lease"),
            "nodes": _nodes(),
            "reuse": _flag("reuse"),
            "contact": _text("contact") or "",
            "delete": _text("delete") or (),
        },
        strict=_flag("strict"),
        auto_tag=_flag("auto-tag", "true"),
        stack=_text("stack"),
        profile=_text("profile"),
        role=role,
        job_timeout=parse_duration(timeout, "job-timeout") if timeout else None,
    )


def job_status() -> str:
    """Return how the job has gone so far, as one of `STATUSES`."""
    text = _text("job-status") or ""
    if text.lower() not in STATUSES:
        raise InvalidInput(
            f"job-status {quoted(text)} is not one of {', '.join(STATUSES)}: leave that input out"
        )
    return text.lower()


def _default_name() -> str:
    """Return a name that says which job this is, and that no other job has.

    The jobs of a matrix share all of these variables, and so do two calls of a reusable workflow.
    The random part tells them apart.
    """
    repository = os.environ.get("GITHUB_REPOSITORY", "").rpartition("/")[2]
    job = re.sub(r"[^A-Za-z0-9._]+", "-", f"gh-{repository}-{os.environ.get('GITHUB_JOB', '')}")
    run, attempt = (os.environ.get(f"GITHUB_RUN_{each}", "0") for each in ("ID", "ATTEMPT"))
    unique = f"-{run}-{attempt}-{secrets.token_hex(4)}"
    return job[: MAX_NAME - len(unique)] + unique


def _text(name: str) -> str | None:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip() or None


def _flag(name: str, default: str = "false") -> bool:
    text = _text(name) or default
    if text.lower() not in _YES + _NO:
        raise InvalidInput(f"{name} {quoted(text)} must be true or false")
    return text.lower() in _YES


def _nodes() -> int | None:
    text = _text("nodes")
    if text is None:
        return None
    if not re.fullmatch(r"[0-9]{1,9}|[0-9]{1,3}[, _][0-9]{3}", text):
        raise InvalidInput(f"nodes {quoted(text)} must be a whole number from 1 to {MAX_NODES}")
    return int(re.sub("[, _]", "", text))
