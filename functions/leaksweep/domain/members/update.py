"""Writes what was reported and observed into an intent's members, within what one write holds."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Literal

from leaksweep.domain import denials, safety
from leaksweep.domain.basics.errors import TooLarge
from leaksweep.domain.basics.kinds import INSTANCE, OTHER, RESPAWNERS, UNKNOWN, is_arn, kind_of
from leaksweep.domain.basics.names import SWEEPER
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import some
from leaksweep.domain.members import membership, preview, untagged, words
from leaksweep.domain.members.membership import Judgement, NoJudgement
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.resources import (
    ABSENT,
    ACTIVE,
    DELETE_FAILED,
    DOWN,
    GOING,
    GONE,
    LISTED,
    Resource,
)
from leaksweep.domain.record import keeping, restarts, states
from leaksweep.domain.record.intent import Intent, Member, Record, Standing, ids, running
from leaksweep.domain.safety import holds_gate

MAX_MEMBERS = 16_000
_GONE_REMEMBERED = 2_000  # For a live cluster whose nodes come and go.
_RESERVE = 1 / 5  # This much more than the limit is kept for what holds the gate.


def report(record: Record, instances: Sequence[str], now: float) -> None:
    """Take a launcher's word that these ids exist. That holds the gate, and deletes nothing."""
    found = record.members
    new = [Member(id=i) for i in instances if i not in found or found[i].uncovered]
    for member in (found[i] for i in instances if i in found):
        member.reclaimed |= member.tagged and member.standing in ("untagged", "stray")
    if not new:
        return
    known = set(record.members)
    record.members.update((member.id, member) for member in new)
    if trim(record, known, MAX_MEMBERS):
        raise TooLarge(f"an intent can have at most {MAX_MEMBERS} members")
    if ending := record.intent.ending:
        ending.looked = ending.barred = False
        _add_work(record, new, now, now)


def absorb(record: Record, seen: Observation, now: float, settings: Settings) -> bool:
    """Bring the members up to date. Return False if one that holds the gate found no room."""
    untagged.forget_covered(record, seen)
    preview.forget_seen(record, seen)
    known = set(record.members)
    pending, holding = set(ids(record.pending())), set(ids(safety.gate_holders(record)))

    # Respawners come first, since their instances are members through them.
    for found in sorted(seen.resources.values(), key=lambda r: r.kind.phase is not RESPAWNERS):
        _record_sighting(record, found, seen, now)
    for resource_id, region in _promised(record, seen).items():
        record.members.setdefault(resource_id, Member(id=resource_id, region=region))
    for resource_id in seen.missing & record.members.keys():
        _record_absence(record.intent, record.members[resource_id], seen, settings)
    if seen.all_kinds and not record.intent.live:
        _record_other_kinds(record, seen)
        restarts.note_restart_after_ending(record, seen)
        keeping.watch(record, seen, record.intent.grace(settings))
        set_aside(record, seen, settings)
        preview.price(record.survivors(now), seen)

    overflow = trim(record, known, MAX_MEMBERS)
    if record.intent.live:
        preview.take(record, seen, settings)
        # The nodes that a live cluster has lost are not part of its teardown's alert.
        for member in record.members.values():
            member.announced |= member.standing == "member" and member.state in GONE
    else:
        woken = set(ids(safety.gate_holders(record))) - holding
        if arrivals := [m for m in record.pending() if m.id not in pending or m.id in woken]:
            _add_work(record, arrivals, seen.at, now)
    _announce_changes(record, seen, now, settings, bool(overflow))
    return not any(map(holds_gate, overflow))


def _record_sighting(record: Record, found: Resource, seen: Observation, now: float) -> None:
    member = record.members.get(found.id)
    if member is None or membership.is_namesake(member, found):
        if membership.is_worth_recording(record, found, seen):
            member = record.members[found.id] = Member(id=found.id, region=found.region)
        elif member is None:
            return
    match membership.judge(record, member, found, seen):
        case NoJudgement.STALE:
            member.absent_since = None
        case NoJudgement.ID_REUSED:
            member.state, member.absent_since = ABSENT, None
        case Judgement() as judged:
            member.parent = safety.member_parent(record, found, seen) or member.parent
            member.tagged |= found.tag == record.intent.id
            _update(member, judged, found, now)


def _update(member: Member, judged: Judgement, found: Resource, now: float) -> None:
    came_back = member.state == ABSENT and judged.standing == "member"
    if came_back or member.standing != judged.standing:
        member.announced = False
    if found.state in GOING and (member.state not in (*GOING, DELETE_FAILED) or not member.since):
        member.since = now
    member.was_stray = member.is_stray or judged.stray
    member.reclaimed &= judged.standing == "untagged"
    member.standing, member.note = judged.standing, judged.note
    member.take_facts(found)


def _promised(record: Record, seen: Observation) -> dict[str, str]:
    """Return ids that a listing or a parent names, whether or not AWS describes them yet."""
    live, late_window = record.intent.live, record.intent.terms.late_window
    promised = {
        resource_id: region
        for resource_id, region in seen.listed.items()
        if (kind_of(resource_id) is INSTANCE if live else _counts_unseen(resource_id))
    }
    for parent in seen.resources.values():
        member = record.members.get(parent.id)
        if parent.tag != record.intent.id or member is None or member.standing != "member":
            continue
        if parent.children and safety.names_real_children(parent, seen, late_window):
            promised.update(dict.fromkeys(parent.children, parent.region))
    return promised


def _counts_unseen(resource_id: str) -> bool:
    """A listed ARN stays in the observation only if its own service has it, or cannot be read."""
    return kind_of(resource_id).holds_gate or is_arn(resource_id)


def _record_absence(intent: Intent, member: Member, seen: Observation, settings: Settings) -> None:
    if member.state in GONE:
        return
    if safety.is_gone(intent, member, seen, settings, requested=False):
        member.state, member.absent_since = ABSENT, None
    elif member.absent_since is None:
        member.absent_since = seen.at


def _record_other_kinds(record: Record, seen: Observation) -> None:
    """These have no driver to describe them, so the listing is all that is known of them."""
    for resource_id, region in seen.listed.items():
        if (kind := kind_of(resource_id)) in (OTHER, UNKNOWN):
            other = record.members.setdefault(resource_id, Member(id=resource_id, region=region))
            other.tagged, other.absent_since = True, None
            other.state = ACTIVE if kind is OTHER else LISTED


def set_aside(record: Record, seen: Observation, settings: Settings) -> None:
    """Record which members are to survive, so that they are reported and hold nothing up.

    `safety.may_delete` checks the same conditions again, and does not depend on this.
    """
    intent, found = record.intent, seen.resources.get

    def mark(standing: Standing, check: Callable[[Member], safety.Verdict]) -> None:
        for member in record.pending():
            # One that somebody else is deleting is waited for, but is never ours to escalate.
            present = member.state not in DOWN or (
                standing == "left_behind" and member.is_stuck(seen.at)
            )
            if present and (verdict := check(member)) is not safety.ALLOWED:
                member.set_aside(standing, denials.explain(verdict))

    def whole_may_go(member: Member) -> safety.Verdict:
        each = found(member.id)
        return safety.whole_may_go(record, each, seen, spared, settings) if each else safety.ALLOWED

    def stays_with_its_parent(member: Member) -> safety.Verdict:
        """One that does not show may have been terminated while its parent did not show."""
        shown = member.id in seen.resources
        return safety.parent_is_not_spared(record, member, seen) if shown else safety.ALLOWED

    mark("left_behind", lambda m: safety.is_deletable(intent, m.kind, found(m.id), settings))
    mark("kept", lambda _: safety.was_not_restarted(intent))
    mark("kept", lambda m: safety.is_not_kept(m.id, seen))
    mark("kept", lambda m: safety.is_not_another_intents(intent, found(m.id) if m.parent else None))
    mark("kept", lambda m: safety.is_not_claimed_elsewhere(m.id, seen))
    spared = safety.spared_children(record, seen, settings)
    mark("kept", lambda m: safety.takes_nothing_spared(m.id, spared))
    mark("kept", whole_may_go)
    mark("kept", stays_with_its_parent)


def _add_work(record: Record, arrivals: list[Member], learnt_at: float, now: float) -> None:
    """There is more to tear down. The gate may shut again, but a freed name stays free."""
    intent, ending = record.intent, record.intent.ended
    holding = [member for member in arrivals if holds_gate(member)]
    if intent.state == "closed" or (holding and ending.gate_open):
        late = ids(holding or arrivals)
        intent.log(now, SWEEPER, "late_arrival", some(late))
        record.notifier(now).notice(words.late_arrival(intent, late))
    if intent.state == "closed":
        states.reopen(intent)
    ending.gate_open = ending.gate_open and not holding
    ending.clean_since, ending.work_added_at = None, max(learnt_at, ending.work_added_at)
    if ending.attempts.due_at is None or not ending.attempts.failures:
        ending.attempts.hasten(now)


def _announce_changes(
    record: Record, seen: Observation, now: float, settings: Settings, overflow: bool
) -> None:
    intent, notifier = record.intent, record.notifier(now)
    announce(record, "untagged", now)
    announce(record, "kept", now)
    if intent.state == "closed":
        announce(record, "left_behind", now)
    elif intent.live:
        untagged.announce(record, now)

    if strays := record.strays():
        replace(notifier, shape=running(strays)).incident(words.strays(intent, strays))
    else:
        notifier.resolve("stray", words.STRAYS_GONE)

    if overflow:
        notifier.incident(words.too_many_members(intent, MAX_MEMBERS))
    elif not seen.gate_errors:
        notifier.resolve("too_many_members", words.ALL_RECORDED, after=settings.recheck)


def announce(
    record: Record, standing: Literal["kept", "left_behind", "untagged"], now: float
) -> None:
    """Report, once each, the resources that came to have this standing and are still there."""
    fresh = [
        member
        for member in record.members.values()
        if member.standing == standing
        and not member.announced
        and (member.state not in DOWN or (standing == "left_behind" and member.is_stuck(now)))
    ]
    if not fresh:
        return
    for member in fresh:
        member.announced = True
    record.intent.log(now, SWEEPER, standing, words.notes(fresh))
    notifier = replace(record.notifier(now), shape=running(fresh))
    notifier.notice(words.set_aside(record.intent, standing, fresh))


def trim(record: Record, known: Collection[str], limit: int) -> list[Member]:
    """Drop the oldest gone members, and then the arrivals that find no room. Return the latter.

    `known` has the ids from before the arrivals. Whatever else fills the list, the reserve lets
    instances in, and more of them take their turn as those go.
    """
    _forget_gone(record, limit)
    members = record.members
    if len(members) <= limit:
        return []
    arrivals = [m for m in members.values() if m.id not in known]
    arrivals.sort(key=lambda m: (not holds_gate(m), m.standing != "member"))  # Urgent ones first.
    size, reserve = len(members) - len(arrivals), int(limit * _RESERVE)
    holding = sum(holds_gate(m) for m in members.values() if m.id in known)
    dropped = []
    for member in arrivals:
        reserved = holds_gate(member) and holding < reserve and size < limit + reserve
        if size < limit or reserved:
            size, holding = size + 1, holding + holds_gate(member)
        else:
            dropped.append(members.pop(member.id))
    return dropped


def _forget_gone(record: Record, limit: int) -> None:
    gone = [m.id for m in record.members.values() if m.state in GONE]
    excess = len(record.members) - limit
    if record.intent.live and len(gone) > 2 * _GONE_REMEMBERED:
        excess = max(excess, len(gone) - _GONE_REMEMBERED)
    for member_id in gone[: max(0, excess)]:
        del record.members[member_id]
