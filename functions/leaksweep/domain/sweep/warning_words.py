"""The alerts that come before leaksweep stops or terminates a cluster."""

from collections.abc import Sequence

from msgspec.structs import replace

from leaksweep.domain import denials
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import sentence, utc
from leaksweep.domain.record import deadlines, live_words
from leaksweep.domain.record.alert import Draft
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.intent import Intent
from leaksweep.domain.record.parts import Fate, Suspicion
from leaksweep.domain.safety import ALLOWED, Denied, Verdict, is_enforcing

_BREAKER = "Many other launchers fell silent at once, so the breaker holds it."
_STOP_BREAKER = "Many other clusters are due at the same time, so the breaker holds it."
_HOLD_IT = "Work that starts now may not show in the metrics in time, so hold it if you need it."
_RESTORED = "Its record is from a restored table, which may lack a later `up`, hold or extension."


def suspect(
    intent: Intent,
    doubt: Suspicion,
    enforcing: Verdict,
    now: float,
    settings: Settings,
    nodes: Sequence[str],
) -> Draft:
    fate, at, acts_at = doubt.fate, now + intent.grace(settings), None
    why = sentence(live_words.why_due(intent, fate)) + _evidence(intent)
    then = _consequences(intent, fate, intent.was_silenced(now))
    if doubt.latched:
        breaker = _BREAKER if fate == "terminate" else _STOP_BREAKER
        cause = _RESTORED if doubt.restored else breaker
        reason = f"{why} {cause} If an operator runs `leaksweep approve {intent.id}`, {then}"
    elif enforcing is ALLOWED:
        rescue = "held" if fate == "idle" else "renewed, extended or held"
        rescue = "started, extended or held" if intent.parked else rescue
        reason, acts_at = f"{why} Unless it is {rescue}, {_step(fate, at)}. Then {then}", at
        reason += f" {_HOLD_IT}" if fate == "idle" else ""
    else:
        reason = (
            f"{why} It would be {_done(fate)} at about {utc(at)}, but {denials.explain(enforcing)}."
        )
    headline = "will be stopped unless renewed" if fate == "stop" else ""
    headline = "is stopped, and will be terminated" if intent.parked else headline
    kind = "idle" if fate == "idle" else "suspect"
    return Draft(kind, reason, live_words.keep(intent), nodes, acts_at=acts_at, headline=headline)


def stuck_suspect(since: float, why: str, nodes: Sequence[str]) -> Draft:
    reason = (
        f"It has been suspect since {utc(since)} and is still billing. Its grace keeps "
        f"starting again, or it cannot be read. {sentence(why)}"
    )
    return Draft("stuck_suspect", reason, "leaksweep doctor", nodes)


def would_act(intent: Intent, why: str, denied: Denied, nodes: Sequence[str]) -> Draft:
    so = "" if intent.parked or intent.suspect_of == "stop" else ", so it is still billing"
    reason = (
        f"It would have been {_done(intent.suspect_of)}, but {denials.explain(denied)}{so}. "
        f"{sentence(why)}{_evidence(intent)}"
    )
    if intent.suspect_of == "terminate":
        return Draft("would_tear_down", reason, f"leaksweep down {intent.id}", nodes)
    return Draft("would_stop", reason, f"leaksweep status {intent.id}", nodes)


def expiring(intent: Intent, control: Control, settings: Settings, nodes: Sequence[str]) -> Draft:
    at, acts_at, rescue = deadlines.deadline(intent), None, "extended or held"
    unheld = replace(intent, hold=None)
    fate = unheld.fate(at) or "terminate"
    if intent.parked:
        reason, headline = f"It is kept stopped until {utc(at)}.", "is soon to be terminated"
        rescue = "started, extended or held"
    elif at == intent.held_until:
        reason, headline = f"Its hold runs out at {utc(at)}.", "is about to lose its hold"
        rescue = f"{'extended' if intent.lifetime.kind == 'ttl' else 'renewed'} or held again"
    else:
        reason, headline = f"Its ttl runs out at {utc(at)}.", ""
    if (verdict := is_enforcing(control, settings)) is not ALLOWED:
        reason += f" For now it would not be {_done(fate)}, because {denials.explain(verdict)}."
    elif intent.predates(control.restored_at):
        reason += f" {_RESTORED} So it will be {_done(fate)} only if an operator approves."
    else:
        acts_at = at + intent.grace(settings)
        then = _consequences(intent, fate, unheld.was_silenced(at))
        reason += f" Unless it is {rescue}, {_step(fate, acts_at)}. Then {then}"
    return Draft(
        "expiring", reason, live_words.keep(intent), nodes, acts_at=acts_at, headline=headline
    )


def _done(fate: Fate | None) -> str:
    return "torn down" if fate == "terminate" else "stopped"


def _step(fate: Fate, at: float) -> str:
    return f"{'it ends' if fate == 'terminate' else 'leaksweep acts'} at about {utc(at)}"


def _evidence(intent: Intent) -> str:
    return f" {intent.idle.evidence}" if intent.idle and intent.suspect_of == "idle" else ""


def _consequences(intent: Intent, fate: Fate, for_good: bool) -> str:
    if fate == "terminate":
        return f"{live_words.of_termination(intent)}.{live_words.disks_of_termination(intent)}"
    if fate == "idle":
        return f"{live_words.of_stop(intent)}. {live_words.after_idle_stop(intent)}"
    return f"{live_words.of_stop(intent)}. {live_words.after_stop(intent, for_good)}"
