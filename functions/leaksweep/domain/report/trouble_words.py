"""Why something still bills and needs a person, and what that person should run."""

from collections.abc import Sequence

from leaksweep.domain.basics.text import count, some
from leaksweep.domain.record.alert import Incident
from leaksweep.domain.record.intent import Intent, Member
from leaksweep.domain.stops.words import lingering_command

# The incidents that keep a cluster billing until a person acts, with what to run.
STUCK = {
    "teardown_failed": ("Its teardown keeps failing.", "explain"),
    "stop_failed": ("It could not be stopped.", "explain"),
    "teardown_suspended": ("It has ended, and the stack is paused or in report mode.", "explain"),
    "teardown_stalled": ("It has ended, and no worker has taken up its teardown.", "explain"),
    "stuck_suspect": (
        "It is overdue, and the stack cannot hear from launchers or read it.",
        "explain",
    ),
    "overrun": ("It is past its lifetime, and a relaunch keeps it up.", "explain"),
}
_TROUBLES = {
    **STUCK,
    "latched": ("It is overdue, and waits for an operator's approval.", "approve"),
    "awaiting_approval": ("It has ended, and its teardown needs approval.", "approve"),
    "left_behind": ("Its teardown left this behind.", "status"),
    "stray": ("This bears its tag, but is not one of its members.", "explain"),
}
_LINGERING = {
    "still_billing": "Its instances are stopped, and this still bills.",
    "spared": "It was found running just after it had ended, so it was spared and has no lifetime.",
}


def trouble(name: str, intent: Intent, members: Sequence[Member]) -> tuple[str, str]:
    if name in _LINGERING:
        return _LINGERING[name], lingering_command(intent, members)
    why, verb = _TROUBLES[name]
    return why, f"leaksweep {verb} {intent.id}{' --refresh' if verb == 'status' else ''}"


def strays(incident: Incident) -> tuple[str, str, str]:
    found = count(incident.size, "instance") if incident.size else "resources"
    why = f"This bears leaksweep's tag, and no intent has its value ({some(incident.regions)})."
    return found, why, "leaksweep sweep"
