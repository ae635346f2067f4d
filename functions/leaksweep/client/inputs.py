"""Checks arguments by the service's own rules, so that bad input fails before any request."""

import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, get_args

from leaksweep.client.errors import InvalidInput
from leaksweep.domain.alerts import filters
from leaksweep.domain.basics import names, options
from leaksweep.domain.basics.durations import parse_duration
from leaksweep.domain.basics.errors import BadInput
from leaksweep.domain.basics.names import State
from leaksweep.domain.basics.text import printable, quoted

Duration = str | timedelta


@contextmanager
def checking() -> Iterator[None]:
    """Turn the domain's `BadInput` into the client's `InvalidInput`."""
    try:
        yield
    except BadInput as error:
        raise InvalidInput(str(error), error.code) from None


def new_token() -> str:
    """Return a random token. It is hex, since a leading hyphen would look like a flag."""
    return secrets.token_hex(16)


def words(values: Iterable[str]) -> list[str]:
    """Return the values as a list. A lone string is one value, and not a list of letters."""
    return [values] if isinstance(values, str) else [str(value) for value in values]


@checking()
def duration(value: Duration, what: str = "duration") -> str:
    parse_duration(text := _text(value), what)
    return text


def _text(value: Duration) -> str:
    return f"{value.total_seconds():f}s" if isinstance(value, timedelta) else str(value)


@checking()
def instances(values: Iterable[str]) -> list[str]:
    return list(names.parse_instances(words(values)))


@checking()
def kinds(values: Iterable[str]) -> list[str]:
    return list(names.parse_kinds(",".join(words(values))))


@checking()
def intent_id(text: str) -> str:
    return names.parse_intent_id(text)


@checking()
def name(text: str) -> str:
    return names.parse_name(text)


@checking()
def account(text: str | None) -> str | None:
    if text is None:
        return None
    accounts = names.parse_accounts([text])
    if len(accounts) != 1:
        raise BadInput("give one account id of 12 digits")
    return accounts[0]


@checking()
def progress(token: str, ids: Iterable[str]) -> dict[str, Any]:
    return {"token": names.parse_token(token), "instances": instances(ids)}


@checking()
def cluster(
    called: str,
    regions: Iterable[str] = (),
    ttl: Duration | None = None,
    forever: bool = False,
    nodes: int | None = None,
    contact: str = "",
    delete: Iterable[str] = (),
) -> dict[str, Any]:
    """Return the body that `open` and `adopt` share, with a fresh token."""
    if ttl is not None and forever:
        raise BadInput("give a ttl or forever, not both")
    if nodes is not None and not (isinstance(nodes, int) and 1 <= nodes <= names.MAX_NODES):
        raise BadInput(f"nodes must be from 1 to {names.MAX_NODES}")
    return {
        "name": name(called),
        "token": new_token(),
        "regions": list(names.parse_regions(words(regions))),
        "ttl": None if ttl is None else duration(ttl, "ttl"),
        "forever": bool(forever),
        "nodes": nodes,
        "contact": names.parse_contact(contact),
        "delete": list(names.parse_delete(words(delete))),
    }


@checking()
def stopping(
    on_expiry: str | None,
    keep_stopped: Duration | None,
    idle: Duration | None,
    otherwise: options.OnExpiry | None = "terminate",
) -> dict[str, Any]:
    """Return only the fields that were given.

    `otherwise` is what holds without `on_expiry`, or None if only the stack knows.
    """
    body: dict[str, Any] = {}
    if on_expiry is not None:
        body["on_expiry"] = options.parse_on_expiry(str(on_expiry))
    if keep_stopped is not None:
        body["keep_stopped"] = _text(keep_stopped)
        options.parse_or_forever(body["keep_stopped"], "keep_stopped")
        if body.get("on_expiry", otherwise) == "terminate":
            raise BadInput(
                "keep_stopped applies only to a cluster that is stopped when it expires: "
                "set on_expiry to stop as well, or leave keep_stopped out"
            )
    if idle is not None:
        body["idle"] = _text(idle)
        options.parse_idle(body["idle"])
    return body


@checking()
def lifetime(
    ttl: Duration | None,
    forever: bool,
    on_expiry: str | None,
    keep_stopped: Duration | None,
    idle: Duration | None,
) -> dict[str, Any]:
    if ttl is not None and forever:
        raise BadInput("give a ttl or forever, not both")
    body = stopping(on_expiry, keep_stopped, idle, otherwise=None)
    if ttl is not None:
        body["ttl"] = duration(ttl, "ttl")
    if forever:
        body["forever"] = True
    if not body:
        raise BadInput("say what to change: give a ttl, forever, on_expiry, keep_stopped or idle")
    return body | {"token": new_token()}


@checking()
def hold(lasts: Duration | None, reason: str) -> dict[str, Any]:
    body = {} if lasts is None else {"duration": duration(lasts)}
    if reason := options.parse_reason(reason or ""):
        body["reason"] = printable(reason, options.MAX_REASON)
    return body


@checking()
def subscription(email: str, contact: str | None) -> dict[str, Any]:
    address = filters.parse_email(email)
    if contact is None:
        return {"email": address}
    if not contact.strip():  # An unset shell variable must not subscribe someone to everything.
        raise BadInput("the contact is empty: name one, or leave it out to get every alert")
    return {"email": address, "contact": filters.parse_filter_contact(contact)}


def state(text: str | None) -> str | None:
    states = (*get_args(State), "suspect")
    plain = text and text.strip().lower().replace("-", "_")
    if text and plain not in states:
        raise InvalidInput(f"{quoted(text)} is not a state: choose from {', '.join(states)}")
    return plain


@checking()
def region_of(candidate: str) -> str:
    """Return the region of a region's or a zone's name, such as us-west-2-lax-1a."""
    zone = re.fullmatch(r"([a-z-]+-[0-9]+)([a-z]|-[a-z0-9-]+)?", candidate.strip().lower())
    if zone is None:
        raise BadInput(f"{quoted(candidate)} is not a region or a zone, such as us-east-1a")
    return names.parse_regions([zone[1]])[0]
