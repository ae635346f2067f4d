"""The errors for a teardown that was not confirmed."""

import time

from leaksweep.client.connection import View
from leaksweep.client.errors import LeaksweepError, Refused, TeardownFailed
from leaksweep.domain.basics.durations import format_duration
from leaksweep.domain.basics.text import some
from leaksweep.domain.observe.resources import DOWN


def gate_unknown(intent_id: str, error: LeaksweepError) -> TeardownFailed:
    message = f"what became of {intent_id} could not be confirmed, so it may still run: {error}"
    return TeardownFailed(message, "gate_unknown", intent_id)


def not_ended(intent_id: str, why: str) -> TeardownFailed:
    return TeardownFailed(f"do not fail over: {why}", "gate_shut", intent_id)


def raise_if_wait_is_over(id: str, view: View, deadline: float, timeout: float) -> None:
    """Given a gate that is not open, raise unless it is worth asking again."""
    if view["gate"] is None:
        raise Refused(f"{view['name']} has not ended, so it has no gate", "live", id)
    shut, why = view["gate"] == "shut", view["last_error"] or view["reason"]
    if not shut and time.monotonic() < deadline:
        return
    members = view.get("instances", [])  # A poll of the gate leaves them out.
    left = tuple(m["id"] for m in members if m["standing"] == "member" and m["state"] not in DOWN)
    outcome = "was not torn down" if shut else f"is not down after {format_duration(timeout)}"
    running = f", and {some(left)} may still be running" if left else ""
    raise TeardownFailed(
        f"{view['name']} {outcome}{running}: {why}. See `leaksweep explain {view['id']}`",
        "gate_shut" if shut else "gate_timeout",
        view["id"],
        left,
        view["needs_approval"],
    ) from LeaksweepError(why, "teardown", id)
