"""The intent and its members, as they are stored."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from leaksweep.domain.basics.codec import Storable, stored_as
from leaksweep.domain.basics.kinds import EC2, INSTANCE, Kind, Phase, is_arn, kind_of
from leaksweep.domain.basics.options import OnExpiry
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import printable
from leaksweep.domain.observe.resources import DOWN, FINAL, GOING, GONE, STOPPED, UNSEEN, Resource
from leaksweep.domain.record.alert import Alert, Incident, Notifier
from leaksweep.domain.record.leak import Catch
from leaksweep.domain.record.parts import Disks, Enrolment, Hold, IdleWatch, Stop

State = Literal["launching", "up", "tearing_down", "teardown_failed", "closed"]
Lifetime = Literal["heartbeat", "ttl", "forever"]
# What a suspect intent is heading for: its ending, a stop at expiry, or a stop for idleness.
Fate = Literal["terminate", "stop", "idle"]
# Only a "member" is ever deleted. The others are tracked so that they can be reported.
Standing = Literal["member", "kept", "left_behind", "stray", "untagged", "abandoned"]

SWEEPER = "sweeper"
WORKER = "teardown"
MAX_HISTORY = 30
_FIRST_ENTRIES = 4
_STRAY_NOTE = "was born at"  # The only mark that older records have of a stray in a member group.


@dataclass(slots=True, kw_only=True)
class Entry(Storable):
    at: float
    by: str
    event: str
    detail: str = ""


@dataclass(slots=True, kw_only=True)
class Member(Storable):
    id: str
    region: str = ""  # Empty for a reported id that no region has shown yet.
    state: str = UNSEEN
    standing: Standing = "member"
    type: str = ""
    note: str = ""
    parent: str = ""
    tagged: bool = False  # It has been seen with our tag.
    adopted: bool = False
    reclaimed: bool = False  # It lost the tag or is a stray, and has been reported since.
    was_stray: bool = False
    uncovered: bool = False  # It never bore the tag, and a survey found it to be part of it.
    noted: bool = False  # It is only in a live intent's inventory, and is still to be judged.
    announced: bool = stored_as("told", False)  # An alert has said what became of it.
    since: float | None = None  # When we began to wait for it to go, or to come free.
    absent_since: float | None = None
    # Only for an instance that is to be stopped:
    started: float | None = None  # Its LaunchTime. Any later one is a restart.
    stopped_at: float | None = None
    # Only for what is not an instance:
    born: float | None = None  # Tells it from a later resource with the same id.
    name: str = ""
    part_of: str = ""
    units: dict[str, float] | None = None  # See `Resource.units`.
    usd_per_hour: float | None = None  # For an instance too, once it is to survive.

    @property
    def kind(self) -> Kind:
        return kind_of(self.id)

    @property
    def is_stray(self) -> bool:
        """Whether it was ever judged a stray. Nothing undoes that verdict (P9)."""
        in_group = self.standing == "kept" and self.note.startswith(_STRAY_NOTE)
        return self.was_stray or self.standing == "stray" or in_group

    @property
    def shape(self) -> dict[str, float] | None:
        """Its units of each price, by REGION/PRODUCT, or None if it has no price that we know."""
        if self.kind is INSTANCE:
            return dict(running([self])) or None
        units = self.units
        return None if units is None else {f"{self.region}/{key}": n for key, n in units.items()}

    def is_overdue(self, now: float) -> bool:
        """Tell whether we have waited for it for longer than a healthy delete takes."""
        return self.since is not None and now - self.since >= self.kind.delete_takes

    def is_stuck(self, now: float) -> bool:
        """Tell whether AWS has shown it as going for too long."""
        return self.state in GOING and self.absent_since is None and self.is_overdue(now)

    def take_facts(self, found: Resource) -> None:
        self.region, self.type = found.region, found.type
        self.state, self.absent_since = found.state, None
        if self.kind is not INSTANCE:
            self.name, self.part_of = printable(found.name, 255), found.part_of
            # No birth rule applies to an adopted group, so its namesake must not pass for it.
            dated = is_arn(self.id) or (self.adopted and self.kind.reusable_ids)
            self.born = found.born if dated else None
            self.units = None if found.units is None else dict(found.units)

    def set_aside(self, standing: Standing, note: str) -> None:
        self.standing, self.note, self.announced = standing, note, False


@dataclass(slots=True, kw_only=True)
class Terms(Storable):
    """The settings that an intent was opened under (P9). Durations are in seconds."""

    # A value at its default is not stored, so these stay as they are if the settings' ever change.
    lease: float = 120
    grace: float = 300
    skew: float = 30
    late_window: float = 3600
    kinds: list[str] = field(default_factory=lambda: [EC2])
    own_lease: bool = False  # Its launcher chose the lease, so the stack's plays no part.
    edition: int = 1  # Of the table of kinds. A kind that was added later is only reported.


@dataclass(slots=True, kw_only=True)
class LastWarning(Storable):
    """The alert that told a suspect intent's owner of the teardown or stop to come."""

    key: str  # In the outbox.
    at: float  # When it was raised, or was last found to be still unsent.
    epoch: int  # The controls' epoch. A pause or a change of mode makes the warning void.
    sent: bool = False  # A sweep has found that it reached people.


@dataclass(slots=True, kw_only=True)
class Intent(Storable):
    id: str
    name: str
    account: str
    owner: str
    regions: list[str]
    state: State
    lifetime: Lifetime
    opened_at: float
    opener: str  # Tokens are stored as fingerprints.
    contact: str = ""
    # With Regions=all, those of `regions` that a launcher named. None if all count as named.
    named: list[str] | None = None
    launcher: str = ""  # What opened it, or what its instances' tags show. It is only reported.
    nodes: int | None = None
    delete: list[str] = field(default_factory=list)
    terms: Terms | None = None  # A record from before terms were stored gets them when it changes.

    lock: str | None = None
    lock_until: float = 0
    lock_by: str = ""
    lapse_announced: bool = stored_as("lapse_told", False)  # An alert said that the lock lapsed.
    released: str | None = None  # The last lock that was given back, to recognise a replay.
    exited: bool = False  # The job that opened it has reported its end.
    requests: list[str] = field(default_factory=list)  # The last extensions, likewise.

    expires_at: float | None = None
    ttl: float | None = None  # The length that a restart gives a parked intent again.
    extended_until: float = 0
    warned: bool = False
    noticed_at: float = 0  # When its owner was last told of its deadline.
    up_at: float | None = None
    check_at: float | None = None  # When to see whether anything ever bore the tag.
    survey_at: float | None = None  # When to look for parts of the cluster that lack the tag.
    held_by: str | None = None
    hold: Hold | None = None
    suspect_since: float | None = None
    suspect_of: Fate = "terminate"
    warning: LastWarning | None = None
    latched: bool = False
    restored: bool = False  # It waits for approval because it comes from a restored table.
    approved: bool = False
    vouched_at: float = 0  # When it was last approved, or a request set its deadline.
    would_end_at: float | None = None
    false_alarms: int = 0

    on_expiry: OnExpiry = "terminate"
    keep_stopped: float | None = None  # None keeps it for ever.
    idle: IdleWatch | None = None
    enrolment: Enrolment | None = None
    stop: Stop | None = None
    was_idle: bool = False  # An earlier stop for idleness may have reached an instance.
    # These two are noted only if leaksweep may stop it.
    had_stop: bool = False  # Any other stop has reached an instance, or may have.
    at_rest: bool = False  # All its instances were stopped at the last look.
    stop_note: str = ""  # What a rescue found, kept so that its replay can say it too.
    stop_note_at: float = 0
    disks: Disks | None = None

    ended_at: float | None = None
    ended_by: str = ""
    end_reason: str = ""
    needs_approval: bool = False
    due_at: float | None = None
    claim: str | None = None
    failures: int = 0
    last_error: str = ""
    looked: bool = False  # A worker has looked at it since it ended.
    barred: bool = False  # That worker found something, and was not allowed to delete.
    gate_open: bool = False
    name_free: bool = False  # Unlike the gate, this never goes back.
    work_added_at: float = stored_as("stirred_at", 0)  # When it last gained something to tear down.
    clean_since: float | None = None
    # When each controller first lost a node to the teardown: see node_managers.py.
    first_kills: dict[str, float] = field(default_factory=dict)
    empty_since: float | None = None  # Since when an escalated controller has had no node.
    closed_at: float | None = None
    forget_at: float | None = None
    unverified: bool = False
    survey_error: str = ""  # Why a survey failed after it ended.
    unread: dict[str, str] = field(default_factory=dict)  # What could not be read at closing.

    digest: str = ""  # Of the instances that a listing should show; see summary.digest.
    claims: str = ""  # A digest of `Record.claimed`, as the table has it.
    incidents: dict[str, Incident] = field(default_factory=dict)
    catch: Catch | None = None  # The one under way. The journal has a copy, and the earlier ones.
    history: list[Entry] = field(default_factory=list)
    history_dropped: int = 0

    def __post_init__(self) -> None:
        if self.live != (self.ended_at is None):
            raise ValueError(f"state {self.state} does not agree with ended_at")
        if (self.lifetime == "forever") != (self.expires_at is None):
            raise ValueError(f"lifetime {self.lifetime} does not agree with expires_at")
        if self.state == "launching" and not (self.lock and self.lock_until):
            raise ValueError("state launching has no lock")
        if not self.regions:
            raise ValueError("regions: empty")

    @property
    def live(self) -> bool:
        return self.state in ("launching", "up")

    def lease(self, settings: Settings) -> float:
        terms = self.terms
        if terms and terms.own_lease:
            return terms.lease
        return max((terms or settings).lease, settings.lease)

    def grace(self, settings: Settings) -> float:
        return max((self.terms or settings).grace, settings.grace)

    def skew(self, settings: Settings) -> float:
        return (self.terms or settings).skew

    def late_window(self, settings: Settings) -> float:
        return (self.terms or settings).late_window

    @property
    def opening_kinds(self) -> list[str]:
        """The groups that were enabled at the opening (P9). What they spare stays spared."""
        return (self.terms or Terms()).kinds

    def kinds(self, settings: Settings) -> list[str]:
        """Return the groups that may be deleted: those of the opening that are still enabled."""
        return [group for group in self.opening_kinds if group in settings.kinds]

    def knows(self, kind: Kind) -> bool:
        return kind.edition <= (self.terms or Terms()).edition

    def deletes(self, kind: Kind, settings: Settings) -> bool:
        opted_in = self.knows(kind) and (kind.opt_in is None or kind.opt_in in self.delete)
        return kind.phase is not Phase.REPORTED and kind.group in self.kinds(settings) and opted_in

    def predates(self, restored_at: float) -> bool:
        """Tell whether a restore may have lost what its callers last asked for.

        A heartbeat or an `up` comes from a program, which knows nothing of a lost hold or stop.
        """
        return max(self.opened_at, self.vouched_at, self.ended_at or 0) < restored_at

    def count_as_up(self, now: float) -> None:
        """From now on its lifetime decides, whatever becomes of its first launcher."""
        if self.state == "launching":
            self.state, self.up_at = "up", now
            self.lapse_announced |= self.lock_until <= now

    def can_be_joined(self, now: float) -> bool:
        """A launch that is over without an `up` can be joined too, while something keeps it."""
        if self.state != "launching" or self.parked:
            return self.live
        return self.lock_until <= now and (self.exited or now < self.overdue_at)

    @property
    def lives_on_relaunches(self) -> bool:
        """Whether it has no lifetime left of its own, since the job that it lived for is over."""
        return self.exited and self.lifetime == "heartbeat"

    @property
    def stopped_for_idleness(self) -> bool:
        return self.was_idle or (self.stop is not None and self.stop.cause == "idle")

    @property
    def keeps_disks(self) -> bool:
        """Whether the end of its lifetime, or of its job, parks it instead of ending it."""
        return self.on_expiry == "stop" or self.stopped_for_idleness or self.had_stop

    @property
    def may_park(self) -> bool:
        """A cluster that stops under `idle`, even by itself, is parked at expiry too."""
        return self.keeps_disks or self.idle is not None

    @property
    def was_stopped(self) -> bool:
        return self.stop is not None or self.was_idle or self.had_stop

    def is_held(self, now: float) -> bool:
        return bool(self.held_by) and now < self.held_until

    @property
    def parked(self) -> bool:
        return self.live and self.stop is not None and self.stop.cause == "expiry"

    @property
    def held_until(self) -> float:
        return math.inf if self.hold is None or self.hold.until is None else self.hold.until

    @property
    def lapses_at(self) -> float:
        """When its lifetime is over, whether or not it is held or parked."""
        return self.lapsed_as(self.state == "launching")

    def lapsed_as(self, launching: bool) -> float:
        expiry = math.inf if self.expires_at is None else self.expires_at
        if launching:
            return max(min(expiry, self.lock_until), self.extended_until)
        # A relaunch in progress shows that somebody wants the cluster.
        return max(expiry, self.lock_until if self.lock else 0, self.extended_until)

    @property
    def overdue_at(self) -> float:
        """When a live intent becomes suspect, if nobody acts."""
        if self.held_by:
            return max(self.held_until, self.lapses_at)
        if not (self.stop and self.parked):
            return self.lapses_at
        if self.stop.confirmed_at is None or self.keep_stopped is None:
            return math.inf
        return max(self.stop.confirmed_at + self.keep_stopped, self.stop.kept_until)

    @property
    def idle_check_at(self) -> float:
        """When its metrics are next read."""
        if self.idle is None or not self.live or self.held_by or self.stop:
            return math.inf
        return max(self.idle.check_at, self.lock_until) if self.lock else self.idle.check_at

    def fate(self, now: float) -> Fate | None:
        """Say what a live intent is due for, or return None if it is wanted."""
        if now >= self.overdue_at:
            return "stop" if self.keeps_disks and not self.parked else "terminate"
        return "idle" if self.idle and self.idle.idle and self.idle_check_at < math.inf else None

    def was_silenced(self, now: float) -> bool:
        """Our own stop for idleness may be what ended its heartbeats. That must not end it."""
        if self.exited and not (self.stop or self.at_rest):
            return False
        return self.stopped_for_idleness and self.silent_at is not None and self.silent_at <= now

    @property
    def grace_from(self) -> float:
        """Grace restarts with a fresh warning, or if a renewal changes why it is suspect."""
        due_at = 0 if self.suspect_of == "idle" else self.overdue_at
        return max(self.suspect_since or 0, due_at, self.warning.at if self.warning else 0)

    @property
    def silent_at(self) -> float | None:
        """When its lease lapses, if it depends on one."""
        if not self.live or self.held_by or self.parked:
            return None
        if self.lifetime == "heartbeat":
            return self.overdue_at
        return max(self.lock_until, self.extended_until) if self.state == "launching" else None

    @property
    def gate(self) -> str | None:
        """Whether failover is permitted ("open"), forbidden ("shut") or not yet known."""
        if self.live:
            return None
        if self.gate_open:
            return "open"
        return "shut" if self.barred or self.state == "teardown_failed" else "waiting"

    def log(self, now: float, by: str, event: str, detail: str = "") -> None:
        """Add to the history. The middle gives way, so how it began and ended stays."""
        self.history.append(Entry(at=now, by=by, event=event, detail=printable(detail, 400)))
        if len(self.history) > MAX_HISTORY:
            middle = range(_FIRST_ENTRIES, len(self.history))
            del self.history[next(i for i in middle if self.history[i].event != "ended")]
            self.history_dropped += 1

    @property
    def entries_logged(self) -> int:
        return len(self.history) + self.history_dropped

    def entries_after(self, logged: int) -> list[Entry]:
        """Return what was added to the history since `entries_logged` had this value."""
        return self.history[max(0, len(self.history) - (self.entries_logged - logged)) :]


@dataclass
class Record:
    """An intent with its members, and the alerts that the current change has raised.

    One write to the table covers all three.
    """

    intent: Intent
    members: dict[str, Member] = field(default_factory=dict)
    alerts: list[Alert] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # For the caller who made the change.

    @property
    def scope(self) -> list[str]:
        """Its own regions, and any other where a member turned up."""
        elsewhere = (m.region for m in self.pending() if m.region)
        return list(dict.fromkeys([*self.intent.regions, *elsewhere]))

    def pending(self) -> list[Member]:
        """Members that are not known to be gone."""
        return [m for m in self.members.values() if m.standing == "member" and m.state not in GONE]

    def nodes(self) -> list[Member]:
        """Member instances that are not on their way down."""
        return [m for m in self.pending() if m.state not in DOWN and m.kind is INSTANCE]

    def claimed(self) -> list[str]:
        """What a live intent reported or adopted, and has not been seen with its tag since.

        A claim ends only when the instance is seen terminated, since reads may wrongly lack it.
        """
        if not self.intent.live:
            return []
        present = (m for m in self.members.values() if m.state not in FINAL)
        return [m.id for m in present if m.reclaimed or not (m.tagged or m.uncovered)]

    def uncovered(self) -> list[Member]:
        return [m for m in self.members.values() if m.uncovered and m.state not in DOWN]

    def survivors(self, now: float) -> list[Member]:
        """What is known to exist, and is not going to be deleted."""
        aside = (m for m in self.members.values() if m.standing != "member")
        return [m for m in aside if m.state not in DOWN or m.is_stuck(now)]

    def strays(self) -> list[Member]:
        """What still exists and bears the tag, yet is never going to be deleted as a member."""
        present = (m for m in self.members.values() if m.state not in DOWN)
        return [
            m
            for m in present
            if m.standing in ("stray", "abandoned")
            or (m.standing == "kept" and m.was_stray and m.tagged)
        ]

    def shape(self) -> dict[str, int]:
        return running(self.nodes())

    def price_keys(self) -> set[str]:
        """The prices of whatever may still bill, whether or not it is a member."""
        present = (m for m in self.members.values() if m.state not in DOWN)
        return {key for member in present for key in member.shape or ()}

    def notifier(self, now: float) -> Notifier:
        intent = self.intent
        return Notifier(
            intent.incidents,
            self.alerts,
            now,
            intent=intent.id,
            name=intent.name,
            owner=intent.owner,
            contact=intent.contact,
            account=intent.account,
            regions=sorted({m.region for m in self.members.values()} - {""}) or intent.regions,
            shape=self.shape(),
        )


def shape_of(instances: Iterable[Member]) -> dict[str, int]:
    return dict(Counter(f"{m.region}/{m.type}" for m in instances))


def running(members: Iterable[Member]) -> dict[str, int]:
    """Return the shape of those that are instances and bill for their compute."""
    idle = ("stopping", STOPPED, *DOWN)
    return shape_of(m for m in members if m.state not in idle and m.kind is INSTANCE)


def ids(members: Iterable[Member]) -> list[str]:
    return [member.id for member in members]
