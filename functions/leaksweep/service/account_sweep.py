"""One sweep of one account."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from leaksweep.cloud.accounts import Access
from leaksweep.cloud.calls import OutOfTime, chunks, explain
from leaksweep.domain import accounts, teardown
from leaksweep.domain.accounts import Account
from leaksweep.domain.alerts import Alert, Notifier
from leaksweep.domain.control import Control
from leaksweep.domain.decision import Decision, Guards, review
from leaksweep.domain.durations import HOUR
from leaksweep.domain.errors import BadRecord, Unavailable
from leaksweep.domain.intent import Record, ids
from leaksweep.domain.members import absorb
from leaksweep.domain.names import deployment_of
from leaksweep.domain.resources import ABSENT, DOWN, UNSEEN, Listing, Observation
from leaksweep.domain.summary import Summary, digest, summarise
from leaksweep.service import survey
from leaksweep.service.context import Services, log
from leaksweep.service.costs import Costs
from leaksweep.store.intents import Stored, Switched

_BATCH = 200
_AUDITED = 5  # Quiet intents that each sweep reads anyway, in turn, to find corrupt ones.
_REPORTED = 500
_FOR_LISTING = 0.6  # The share of the time after which a silent region counts as unreadable.
_FOR_LOOKING = 0.7  # Likewise for a batch's descriptions, of the time that is left.


@dataclass
class AccountReport:
    account: str
    finished: bool = True  # False if some intents were not reached.
    faults: int = 0
    regions: int = 0
    instances: int = 0
    live: int = 0
    suspect: int = 0
    ended: int = 0
    stray_resources: int = 0
    actions: list[dict[str, Any]] = field(default_factory=list)
    strays: list[dict[str, Any]] = field(default_factory=list)
    unreadable: list[dict[str, Any]] = field(default_factory=list)
    bad_records: list[dict[str, Any]] = field(default_factory=list)

    def blind(self, region: str, error: str) -> None:
        self.unreadable.append({"account": self.account, "region": region, "error": error})

    def stray(self, tag: str, resources: list[str], reason: str) -> None:
        self.stray_resources += len(resources)
        if resources and len(self.strays) < _REPORTED:
            found = {"tag": tag, "resources": resources[:100], "reason": reason}
            self.strays.append({"account": self.account, **found})


class AccountSweep:
    def __init__(self, services: Services, account: str, control: Control, deadline: float) -> None:
        self.services, self.settings, self.intents = (
            services,
            services.settings,
            services.store.intents,
        )
        self.account, self.control, self.deadline = account, control, deadline
        self.forbidden = control.forbids(services.settings)
        self.report = AccountReport(account)
        self.state = services.store.accounts.get(account)
        self.summaries = self.intents.active(account)
        self.access: Access | None = None
        self.account_error = ""
        self.errors: dict[str, str] = {}
        self.strays: dict[str, dict[str, str]] = {}
        self.bad: dict[str, str] = {}
        self.shapes: set[str] = set()
        self.others: tuple[int, int] | None = None

    def run(self, wide: bool) -> AccountReport:
        # The index above only finds candidates. Each record is read after the cloud, so that it
        # is the fresher view: what the listing shows cannot be too new for the records.
        listing = self._list(wide or self._wants_all_kinds())
        cursor = ""
        for number, batch in enumerate(chunks(self._candidates(listing), _BATCH)):
            in_time = self._now() < self.deadline and self._sweep(batch, listing)
            # The first batch had all the time there is, so coming back to it would not help.
            if in_time or (number == 0 and self._now() > listing.at):
                cursor = batch[-1]
            if not in_time:
                self.report.finished, cursor = False, cursor or self.state.cursor
                break
        else:
            cursor = ""
        self._record(listing, cursor)
        Costs(self.services).request(sorted(self.shapes))
        return self.report

    def _now(self) -> float:
        return self.services.clock.now()

    def _share(self, fraction: float) -> float:
        return self._now() + fraction * (self.deadline - self._now())

    def _wants_all_kinds(self) -> bool:
        """Volumes and interfaces triple a listing, so it covers them only when they matter."""
        now, state = self._now(), self.state
        # Only a listing of every kind can show that one of these is over.
        unsettled = {"stray", "region_unreadable"} & {i.kind for i in state.incidents.values()}
        return bool(unsettled) or now < state.all_kinds_until or now - state.all_kinds_at >= HOUR

    def _list(self, wide: bool) -> Listing:
        clouds = self.services.clouds
        try:
            self.access = clouds.reader(self.account)
            regions = clouds.watched(self.account, self.access)
        except Unavailable as error:
            self.access, self.account_error = None, str(error)
            return Listing(self._now(), False, ())
        listing = survey.list_deployment(
            self.services, self.access, regions, wide, self._share(_FOR_LISTING)
        )
        self.errors.update(listing.errors)
        return listing

    def _candidates(self, listing: Listing) -> list[str]:
        """Return the intents to read, starting where the last sweep ran out of time."""
        now = self._now()
        wanted = {tag for tag in listing.tagged if tag not in self.summaries}
        wanted.update(i for i in accounts.bad_records(self.state) if deployment_of(i))
        quiet = []
        for intent_id, summary in self.summaries.items():
            instances = listing.instances(intent_id)
            changed = not self.account_error and digest(instances) != summary.digest
            closed = summary.state == "closed" and intent_id in listing.tagged
            if summary.due(now) or changed or closed:
                wanted.add(intent_id)
            else:
                quiet.append(intent_id)
        turn = int(now / self.settings.period) * _AUDITED
        wanted.update(quiet[(turn + n) % len(quiet)] for n in range(_AUDITED) if quiet)
        ordered = sorted(wanted)
        start = bisect_right(ordered, self.state.cursor)
        return ordered[start:] + ordered[:start]

    def _sweep(self, batch: Sequence[str], listing: Listing) -> bool:
        """Sweep one batch, and tell whether there was time for all of it."""
        found = self._load(batch, listing)
        records = [stored.record for stored in found]
        self._watch_for_late_arrivals(records)
        until = self._share(_FOR_LOOKING)
        seen = self._observe(records, listing, until)
        in_time = self._now() < until or not records
        guards = Guards(self.control, self._breaker_tripped())

        due = []
        for stored, result in self.services.each(
            lambda stored: self._apply(stored, seen[stored.record.intent.id], guards), found
        ):
            intent_id = stored.record.intent.id
            if isinstance(result, Exception):
                self._failed(intent_id, result)
            elif self._note(*result):
                due.append(intent_id)
        try:
            self.services.queues.teardown(self.account, due)
        except Exception as error:
            log.error("teardowns wait for the next sweep: %s", explain(error))
            self.report.faults += 1
        return in_time and self._now() < self.deadline

    def _load(self, batch: Sequence[str], listing: Listing) -> list[Stored]:
        def find(tag: str) -> Stored | None:
            if self._now() >= self.deadline:
                raise OutOfTime
            return self.intents.find(tag) if deployment_of(tag) else None

        found = []
        for tag, stored in self.services.each(find, batch):
            if isinstance(stored, Exception):
                self._failed(tag, stored)
            elif stored is None or stored.record.intent.account != self.account:
                self.summaries.pop(tag, None)
                if tag in listing.tagged:
                    self.strays[tag] = listing.tagged[tag]
            else:
                self._summarise(stored.record)
                if stored.record.intent.state != "closed" or self._has_news(stored.record, listing):
                    found.append(stored)
                else:
                    self._note_strays(stored.record)
        return found

    def _has_news(self, closed: Record, listing: Listing) -> bool:
        """Tell whether a closed intent shows anything that its record does not explain (P4)."""
        intent, summary = closed.intent, summarise(closed.intent)
        known = (closed.members.get(each) for each in listing.tagged.get(intent.id, ()))
        return (
            any(m is None or m.state in (ABSENT, UNSEEN) or m.standing == "untagged" for m in known)
            or (summary is not None and summary.due(self._now()))
            or digest(listing.instances(intent.id)) != intent.digest
        )

    def _watch_for_late_arrivals(self, records: list[Record]) -> None:
        """Before any intent can close, have listings cover every kind for its late window."""
        ends = [record.intent.ended_at for record in records if record.intent.ended_at is not None]
        until = max(ends, default=0) + self.settings.late_window + 2 * self.settings.grace
        if ends and until > max(self.state.all_kinds_until, self._now()):

            def extend(state: Account, _: list[Alert]) -> None:
                state.all_kinds_until = max(state.all_kinds_until, until)

            self.state.all_kinds_until = until
            self.services.store.accounts.change(extend, self.account)

    def _observe(
        self, records: list[Record], listing: Listing, until: float
    ) -> dict[str, Observation]:
        now = self._now()
        if self.access is None:
            return {
                record.intent.id: Observation(
                    now, deep=False, errors=dict.fromkeys(record.scope, self.account_error)
                )
                for record in records
            }
        shallow = {
            intent.id
            for intent in (record.intent for record in records)
            if intent.live and (intent.check_at is None or now < intent.check_at)
        }
        seen = survey.observe(self.services, self.access, records, until, listing, shallow)
        if self._now() < until:
            for observation in seen.values():
                self.errors = observation.errors | self.errors
        return seen

    def _breaker_tripped(self) -> bool:
        """The breaker watches each account, and the stack as a whole."""
        silent, leased = self._silence()
        if not silent or accounts.trips(silent, leased, self.settings):
            return silent > 0
        if self.others is None:
            members = set(self.services.clouds.accounts) - {self.account}
            known = self.services.store.accounts.all() if members else {}
            rest = [state for account, state in known.items() if account in members]
            self.others = (sum(s.silent for s in rest), sum(s.leased for s in rest))
        return accounts.trips(silent + self.others[0], leased + self.others[1], self.settings)

    def _silence(self) -> tuple[int, int]:
        return accounts.silence(self.summaries.values(), not self.forbidden, self._now())

    def _apply(self, stored: Stored, seen: Observation, guards: Guards) -> tuple[Record, str, str]:
        """Storable what was seen and decided, in one conditional write or none."""
        if self._now() >= self.deadline:
            raise OutOfTime
        action = reason = ""

        def apply(record: Record) -> None:
            nonlocal action, reason
            now = self._now()
            recorded = absorb(record, seen, now, self.settings)
            if record.intent.live:
                decision: Decision = review(record, seen, guards, now, self.settings)
                action, reason = decision.action, decision.reason
            elif record.intent.state == "closed":
                action, reason = "nothing", ""
            else:
                reason = teardown.settle(record, seen, recorded, self.forbidden, now, self.settings)
                action = "close" if record.intent.closed_at is not None else "tear_down"

        record = self.intents.change(stored, apply, epoch=self.control.epoch).record
        if action == "close":
            self.intents.expire_name(record.intent)
        return record, action, reason

    def _note(self, record: Record, action: str, reason: str) -> bool:
        """Add an intent's outcome to the report, and tell whether a worker should look at it."""
        intent = record.intent
        self._summarise(record)
        self._note_strays(record)
        self.shapes.update(record.shape())
        if action != "nothing":
            outcome = {"intent": intent.id, "name": intent.name, "action": action, "reason": reason}
            if action != "wait":
                log.info("%s %s: %s", action, intent.id, reason)
            if len(self.report.actions) < _REPORTED:
                self.report.actions.append({"account": self.account, **outcome})
        barred = intent.looked and teardown.bar(intent, self.forbidden)
        return teardown.is_due(intent, self._now()) and not barred

    def _note_strays(self, record: Record) -> None:
        present = (m for m in record.members.values() if m.state not in DOWN)
        strays = ids(m for m in present if m.standing in ("stray", "abandoned"))
        self.report.stray(record.intent.id, strays, "no member of this intent")

    def _summarise(self, record: Record) -> None:
        self.summaries[record.intent.id] = summarise(record.intent) or Summary(state="closed")

    def _failed(self, intent_id: str, error: Exception) -> None:
        if isinstance(error, BadRecord):
            self.bad[intent_id] = str(error)
            return
        self.report.finished = False
        if not isinstance(error, Switched | OutOfTime):
            trace = None if isinstance(error, Unavailable) else error
            log.error("skipped %s: %s", intent_id, explain(error), exc_info=trace)
            self.report.faults += 1

    def _record(self, listing: Listing, cursor: str) -> None:
        """Fill in the report, and store this sweep's state with its alerts."""
        report, summaries = self.report, self.summaries.values()
        report.regions = len(listing.regions)
        report.instances = sum(len(listing.instances(tag)) for tag in listing.tagged)
        report.live = sum(s.state in ("launching", "up") for s in summaries)
        report.ended = sum(s.state in ("tearing_down", "teardown_failed") for s in summaries)
        report.suspect = sum(s.suspect for s in summaries)
        blind = {"all": self.account_error} if self.account_error else self.errors
        for region, error in blind.items():
            report.blind(region, error)
        for tag, resources in self.strays.items():
            report.stray(tag, sorted(resources), "no such intent in this account")
        report.bad_records = [{"intent": i, "error": e} for i, e in self.bad.items()][:_REPORTED]
        everything = listing.wide and report.finished

        def record(state: Account, alerts: list[Alert]) -> None:
            if listing.at < state.swept_at:
                return  # A sweep that began later has finished already.
            state.swept_at, state.cursor, state.unreadable = listing.at, cursor, blind
            state.regions = list(listing.regions) or state.regions
            state.silent, state.leased = self._silence()
            if listing.wide and report.finished:
                state.all_kinds_at = listing.at
            tell = Notifier(state.incidents, alerts, self._now(), account=self.account)
            latched = sorted(i for i, summary in self.summaries.items() if summary.latched)
            accounts.tell_breaker(tell, latched)
            accounts.tell_blind_spots(tell, self.account_error, self.errors)
            accounts.tell_bad_records(tell, self.bad, report.finished)
            accounts.tell_strays(tell, self.strays, everything, blind, self.settings)

        self.services.store.accounts.change(record, self.account)
