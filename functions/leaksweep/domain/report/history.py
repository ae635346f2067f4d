"""Works out catches from the history of a record that a release without the journal wrote."""

from dataclasses import replace

from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import count
from leaksweep.domain.record.intent import Entry, Intent, Record, running, shape_of
from leaksweep.domain.record.leak import Catch, Units
from leaksweep.domain.report import tracking


def recall(record: Record, settings: Settings) -> list[Catch]:
    intent, found = replace(record.intent, catch=None), []
    for entry in intent.history:
        last = intent.catch
        runs = entry.event != "closed" or bool(running(record.members.values()))
        found += tracking.take(intent, entry, runs, settings)
        catch = intent.catch
        if catch and catch is not last:
            units = _instances(record, catch, entry)
            catch.backdate(units or {}, entry.at)
            catch.unmetered = units is None
        elif catch and not catch.trial and entry.event in ("gate_open", "stopped"):
            catch.outcome = "stopped" if catch.stops else "torn_down"
            catch.meter({}, entry.at)
        elif catch and entry.event == "abandoned":
            catch.outcome, catch.unmetered = "abandoned", True
    return [*found, intent.catch] if intent.catch else found


def _instances(record: Record, catch: Catch, entry: Entry) -> Units | None:
    """A record does not say when each instance ran, so this is known only if none came or went."""
    if catch.cause == "left_stopped":
        return {}
    ever = [m for m in record.members.values() if m.kind is INSTANCE and m.standing == "member"]
    seen = [e for e in record.intent.history if e.event == "suspect" and e.at <= entry.at]
    if not all(member.type for member in ever):
        return None
    same = seen and f"; saw {count(len(ever), 'instance')}" in seen[-1].detail
    return dict(shape_of(ever)) if same and catch.cause != "late_arrival" else None


def may_matter(intent: Intent, since: float) -> bool:
    """Tell from the intent alone whether a report could need its members."""
    recent = (entry for entry in intent.history if entry.at >= since)
    return bool(intent.incidents) or any(
        tracking.begins(entry) or entry.event in ("left_behind", "abandoned", "untagged")
        for entry in recent
    )
