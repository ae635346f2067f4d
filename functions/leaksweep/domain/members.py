"""Who is a member of an intent, and when a member counts as gone."""

from collections.abc import Sequence

from leaksweep.domain.errors import TooLarge
from leaksweep.domain.intent import SWEEPER, Member, Record, Standing, ids
from leaksweep.domain.keep import spare
from leaksweep.domain.names import INTENT_TAG
from leaksweep.domain.resources import (
    ABSENT,
    ACTIVE,
    COMPUTE,
    DELETING,
    DOWN,
    FINAL,
    GOING,
    GONE,
    GROUP,
    INSTANCE,
    OPT_IN,
    OTHER,
    RESPAWNERS,
    SHUTTING_DOWN,
    TERMINATED,
    Observation,
    Resource,
    kind_of,
)
from leaksweep.domain.settings import Settings
from leaksweep.domain.text import count, some, timestamp

MAX_MEMBERS = 16_000
_GONE_REMEMBERED = 2_000  # For a live cluster whose nodes come and go.
_STICKY = ("kept", "left_behind", "abandoned")


def report(record: Record, instances: Sequence[str], now: float) -> None:
    """Take a launcher's word that these ids exist. That holds the gate, and deletes nothing."""
    new = [Member(id=i) for i in instances if i not in record.members]
    if not new:
        return
    record.members.update((member.id, member) for member in new)
    if _forget(record, set()):
        raise TooLarge(f"an intent can have at most {MAX_MEMBERS} members")
    if not record.intent.live:
        record.intent.looked = record.intent.barred = False
        _stir(record, new, now, now)


def absorb(record: Record, seen: Observation, now: float, settings: Settings) -> bool:
    """Bring the members up to date. Return False if there was no room to record them all."""
    known = set(record.members)
    pending, running = set(ids(record.pending())), set(ids(record.running()))

    # Respawners come first, since their instances are members through them.
    for resource in sorted(seen.resources.values(), key=lambda r: r.kind not in RESPAWNERS):
        _sighted(record, resource, seen, now, settings)
    for resource_id, region in _promised(record, seen, settings).items():
        record.members.setdefault(resource_id, Member(id=resource_id, region=region))
    for resource_id in seen.missing & record.members.keys():
        _missed(record.members[resource_id], seen, settings)
    if seen.deep and not record.intent.live:
        _note_other_kinds(record, seen)
        spare(record, seen)

    overflow = _forget(record, known)
    if record.intent.live:
        for member in record.members.values():
            member.announced = member.announced or (
                member.standing == "member" and member.state in GONE
            )
    else:
        woken = set(ids(record.running())) - running
        arrivals = [m for m in record.pending() if m.id not in pending or m.id in woken]
        if arrivals:
            _stir(record, arrivals, seen.at, now)
    _announce(record, now, settings, overflow)
    return not overflow


def _sighted(
    record: Record, found: Resource, seen: Observation, now: float, limits: Settings
) -> None:
    intent, member = record.intent, record.members.get(found.id)
    ours = found.tag == intent.id
    parent = _member_parent(record, found, seen)
    if member is None:
        if not (ours or parent or (found.id in seen.listed and found.kind in COMPUTE)):
            return
        if found.goes_with_instance or (intent.live and found.kind != INSTANCE):
            return
        member = record.members[found.id] = Member(id=found.id, region=found.region)
    # Reads can be stale, but an instance never comes back from these states.
    if member.state in FINAL or (member.state == SHUTTING_DOWN and found.state != TERMINATED):
        member.absent_since = None
        return

    if found.kind == GROUP and member.state in (DELETING, ABSENT) and not ours:
        if found.state not in DOWN:
            member.state, member.absent_since = ABSENT, None  # Its name is in use again.
        return

    standing: Standing | None
    if found.state in DOWN and not ours:
        standing, note = member.standing, member.note  # Tags leave a dying resource.
    elif not (ours or parent) and found.id in seen.listed:
        return  # The listing and the description disagree, so we do not know.
    else:
        standing, note = _standing(record, member, found, parent, seen, limits)
    if standing is None:
        return
    if member.standing != standing and not (member.standing in _STICKY and standing == "member"):
        member.standing, member.announced = standing, False
    if member.standing == standing:
        member.note = note
    if found.state in GOING and member.state not in GOING:
        member.since = now
    if member.state == ABSENT and member.standing == "member":
        member.announced = False
    member.region, member.state, member.absent_since = found.region, found.state, None
    member.type, member.parent = found.type, parent or member.parent
    member.tagged = member.tagged or ours


def _standing(
    record: Record,
    member: Member,
    found: Resource,
    parent: str,
    seen: Observation,
    limits: Settings,
) -> tuple[Standing | None, str]:
    """Apply the membership rule. None means that this sighting cannot settle it."""
    intent = record.intent
    no_tag = f"does not bear the tag {INTENT_TAG}={intent.id}"
    if parent:
        # Its owner was told that these are not deleted, so they spare their parent too.
        if member.tagged and found.tag is None and found.id not in seen.listed:
            return "kept", "had the intent's tag removed"
        return ("kept", member.note) if member.standing == "stray" else ("member", "")
    if found.tag != intent.id:
        # One that was reported or adopted holds the gate, though it cannot be deleted untagged.
        if not member.tagged and (member.adopted or found.tag is None):
            return "member", "" if found.parents and not member.adopted else no_tag
        return "untagged", no_tag
    if member.adopted:
        return "member", ""
    born = found.born
    if born is None:
        if member.tagged or found.state in DOWN:
            return member.standing if member.standing != "untagged" else "member", member.note
        if found.kind == INSTANCE:
            return None, ""
        born = seen.at
    if born < intent.opened_at - limits.skew:
        return "stray", f"was born at {timestamp(born)}, before the intent was opened"
    if intent.ended_at is not None and born > intent.ended_at + limits.late_window:
        return "stray", f"was born at {timestamp(born)}, long after the intent ended"
    return "member", ""


def _member_parent(record: Record, found: Resource, seen: Observation) -> str:
    for parent_id in found.parents:
        parent = record.members.get(parent_id)
        if parent is None or parent.standing not in ("member", *_STICKY):
            continue
        # A group's name can be used again once the group has gone.
        described = seen.resources.get(parent_id)
        already = found.id in record.members and record.members[found.id].parent == parent_id
        if already or (described is not None and described.tag == record.intent.id):
            return parent_id
    return ""


def _promised(record: Record, seen: Observation, settings: Settings) -> dict[str, str]:
    """Return ids that a listing or a parent names, whether or not EC2 describes them yet."""
    kinds = (INSTANCE,) if record.intent.live else COMPUTE
    promised = {i: region for i, region in seen.listed.items() if kind_of(i) in kinds}
    for parent in seen.resources.values():
        member = record.members.get(parent.id)
        if parent.tag != record.intent.id or member is None or member.standing != "member":
            continue
        # What does not respawn goes on naming instances that EC2 forgot long ago.
        if parent.respawns or seen.at - (parent.born or 0) < settings.late_window:
            promised.update(dict.fromkeys(parent.children, parent.region))
    return promised


def _missed(member: Member, seen: Observation, settings: Settings) -> None:
    """One absence proves nothing: EC2 also leaves out what is too new, or just now."""
    if member.state in GONE:
        return
    if member.kind == INSTANCE and member.standing == "member":
        patience = settings.late_window
    elif member.state == DELETING or (member.kind not in COMPUTE and member.standing == "member"):
        patience = 0  # It cannot hold the gate, and the listings before closing would show it.
    elif member.standing == "member":
        patience = settings.grace  # A group that was deleted by hand simply vanishes.
    else:
        patience = settings.recheck
    if member.absent_since is None:
        member.absent_since = seen.at
    if seen.at - member.absent_since >= patience:
        member.state, member.absent_since = ABSENT, None


def _note_other_kinds(record: Record, seen: Observation) -> None:
    """Set aside what we will not delete, so that it is reported and holds nothing up."""
    for resource_id, region in seen.listed.items():
        if kind_of(resource_id) == OTHER:
            other = record.members.setdefault(resource_id, Member(id=resource_id, region=region))
            other.state, other.tagged, other.absent_since = ACTIVE, True, None
    for member in record.pending():
        found = seen.resources.get(member.id)
        if member.kind == OTHER:
            note = "is of a kind that leaksweep does not delete"
        elif member.kind in OPT_IN and OPT_IN[member.kind] not in record.intent.delete:
            note = f"is deleted only with --delete {OPT_IN[member.kind]}"
        else:
            note = found.untouchable if found else ""
        if note and member.state not in DOWN:
            member.standing, member.note, member.announced = "left_behind", note, False


def _forget(record: Record, known: set[str]) -> bool:
    """Stay within the limit: drop the oldest gone members, and at worst the newest arrivals."""
    gone = [m.id for m in record.members.values() if m.state in GONE]
    excess = len(record.members) - MAX_MEMBERS
    if record.intent.live and len(gone) > 2 * _GONE_REMEMBERED:
        excess = max(excess, len(gone) - _GONE_REMEMBERED)
    for member_id in gone[: max(0, excess)]:
        del record.members[member_id]
    overflow = [i for i in list(record.members)[MAX_MEMBERS:] if i not in known]
    for member_id in overflow:
        del record.members[member_id]
    return bool(overflow)


def _stir(record: Record, arrivals: list[Member], learnt_at: float, now: float) -> None:
    """There is more to tear down. The gate may shut again, but a freed name stays free."""
    intent = record.intent
    running = [m for m in arrivals if m.kind in COMPUTE and m.state not in DOWN]
    if intent.state == "closed" or (running and intent.gate_open):
        late = ids(running or arrivals)
        intent.log(now, SWEEPER, "late_arrival", some(late))
        record.notifier(now).notice(
            "late_arrival",
            f"{count(len(late), 'resource')} showed up after the teardown, which starts again.",
            f"leaksweep explain {intent.id}",
            late,
        )
    if intent.state == "closed":
        intent.state, intent.closed_at, intent.forget_at = "tearing_down", None, None
    intent.gate_open = intent.gate_open and not running
    intent.clean_since, intent.work_added_at = None, max(learnt_at, intent.work_added_at)
    if intent.claim is None and (intent.due_at is None or not intent.failures):
        intent.due_at = now


def _announce(record: Record, now: float, settings: Settings, overflow: bool) -> None:
    tell, explain = record.notifier(now), f"leaksweep explain {record.intent.id}"
    announce(record, "untagged", "Not torn down with the intent", now)
    announce(record, "kept", "Kept, and still billing", now)
    if record.intent.state == "closed":
        announce(record, "left_behind", "Left behind", now)

    strays = [m for m in _present(record) if m.standing in ("stray", "abandoned")]
    if strays:
        reason = f"These bear the intent's tag, and are not deleted: {_notes(strays)}."
        tell.incident("stray", reason, explain, ids(strays))
    else:
        tell.resolve("stray", "The strays are gone, or no longer bear the tag.")

    if overflow:
        reason = f"More than {MAX_MEMBERS} resources bear the tag. The rest wait their turn."
        tell.incident("too_many_members", reason, explain)
    else:
        tell.resolve("too_many_members", "All members are recorded.", after=settings.recheck)


def announce(record: Record, standing: Standing, lead: str, now: float) -> None:
    """Report, once each, the resources that came to have this standing."""
    fresh = [m for m in _present(record) if m.standing == standing and not m.announced]
    if not fresh:
        return
    for member in fresh:
        member.announced = True
    record.intent.log(now, SWEEPER, standing, _notes(fresh))
    record.notifier(now).notice(
        standing, f"{lead}: {_notes(fresh)}.", f"leaksweep explain {record.intent.id}", ids(fresh)
    )


def _present(record: Record) -> list[Member]:
    return [member for member in record.members.values() if member.state not in DOWN]


def _notes(members: list[Member]) -> str:
    return some([f"{member.id} {member.note}" for member in members])
