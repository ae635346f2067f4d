"""The stack's switches, and how long it has been able to hear from launchers (P6)."""

from dataclasses import dataclass, field

from leaksweep.domain.alerts import Incident, Notifier
from leaksweep.domain.codec import Storable
from leaksweep.domain.settings import Settings
from leaksweep.domain.text import timestamp

# The schedule is only precise to a minute, so two good probes can be two periods apart.
MAX_GAP_PERIODS = 2.5


@dataclass(slots=True, kw_only=True)
class Control(Storable):
    table_id: str = ""
    mode: str = ""
    paused_by: str | None = None
    # Goes up whenever deleting is switched on or off. Ending an intent is conditional on it.
    epoch: int = 0
    switched_at: float = 0
    good_since: float | None = None
    last_good: float = 0
    failing_since: float | None = None
    last_failure: float = 0
    probe_error: str = ""
    incidents: dict[str, Incident] = field(default_factory=dict)

    def forbids(self, settings: Settings) -> str:
        """Say why nothing may be ended or deleted now. Empty when enforcing."""
        if settings.mode != "enforce":
            return "the stack is in report mode"
        return f"the stack was paused by {self.paused_by}" if self.paused_by else ""

    def heard_for(self, since: float) -> float:
        """Return how much of the time from `since` on lies in the current run of good probes."""
        if self.good_since is None:
            return 0
        return max(0, self.last_good - max(since, self.good_since, self.switched_at))


def _switch(control: Control, now: float) -> None:
    control.epoch += 1
    control.switched_at = max(now, control.switched_at)


def check_identity(control: Control, tell: Notifier, table_id: str, settings: Settings) -> None:
    """Notice a change of mode, and pause on a table other than the one we wrote."""
    if control.mode != settings.mode:
        control.mode = settings.mode
        _switch(control, tell.now)
    control.table_id = control.table_id or table_id
    if control.table_id != table_id:
        pause(control, "leaksweep (restored table)", tell.now)
        tell.incident(
            "table_restored",
            "The table is a restored copy, so it may lack renewals, extensions and holds. "
            "Nothing is ended or deleted until an operator has checked the intents and resumed.",
            "leaksweep resume",
        )


def pause(control: Control, by: str, now: float) -> None:
    if not control.paused_by:
        control.paused_by = by
        _switch(control, now)


def resume(control: Control, tell: Notifier, table_id: str, by: str) -> None:
    if control.paused_by or control.table_id != table_id:
        control.paused_by, control.table_id = None, table_id
        _switch(control, tell.now)
    tell.resolve("table_restored", f"{by} accepted the restored table and resumed.")


def record_probe(
    control: Control, tell: Notifier, at: float, error: str, settings: Settings
) -> None:
    """Storable a probe that began at `at`. Overlapping sweeps may report out of order."""
    if error:
        control.good_since, control.probe_error = None, error
        control.last_failure = max(at, control.last_failure)
        control.failing_since = at if control.failing_since is None else control.failing_since
        if at - control.failing_since >= settings.grace:
            tell.incident(
                "probe_failed",
                f"The launcher API has refused the sweeper since {timestamp(control.failing_since)}"
                f", so no intent is ended for silence. Last error: {error}",
                "leaksweep doctor",
            )
    elif at >= max(control.last_good, control.last_failure):
        gap = at - control.last_good > MAX_GAP_PERIODS * settings.period
        if gap or control.good_since is None:
            control.good_since = at
        control.last_good, control.failing_since, control.probe_error = at, None, ""
        tell.resolve("probe_failed", "The launcher API answers again. Grace starts anew.")
