"""The steps of a teardown that keep its disks: stopping the instances, and taking snapshots."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TypeVar

from leaksweep.cloud.calls import CallFailed, Json, chunks, code_of, explain
from leaksweep.cloud.kinds import snapshot
from leaksweep.cloud.region import Region
from leaksweep.domain import failures, safety
from leaksweep.domain.basics import undo_tags
from leaksweep.domain.basics.errors import Unavailable
from leaksweep.domain.basics.groups import grouped
from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.lifecycle import stop_words
from leaksweep.domain.observe.observations import Place
from leaksweep.domain.observe.outcomes import Deferred, DeleteFailed, Halting, Outcome, Requested
from leaksweep.domain.observe.resources import STOPPED, Resource
from leaksweep.domain.record import keeping
from leaksweep.domain.record.claims import WAVE
from leaksweep.domain.record.intent import Record
from leaksweep.domain.safety import Denied, Evidence, Reason, SavePermit, StopPermit
from leaksweep.domain.teardown import undo, words
from leaksweep.service.basics.context import log
from leaksweep.service.teardown.worker import SECOND_LOOK, Worker

T = TypeVar("T")
Job = tuple[str, Resource]  # With its intent's id.
Listing = Callable[[Region, Sequence[str]], Iterable[Resource]]

# The calls that EC2 takes in a burst, and the seconds until it takes as many again.
READS, WRITES = (100, 5), (50, WAVE)
_THREADS = 10
_FOR_A_WAVE = 15  # Seconds.
_FOR_STOPPING = 0.55  # The share of the remaining time.
_FOR_SAVING = 0.4
_UNSTOPPABLE = "UnsupportedOperation"


class SnapshotWorker(Worker):
    """What taking snapshots and deleting them share: listings, and calls for one at a time."""

    def _waves(
        self, jobs: Sequence[Job], pace: tuple[int, int], until: float
    ) -> Iterator[Sequence[Job]]:
        """Yield as many as EC2 takes without throttling, and defer what there is no time for."""
        size, pause = pace
        self.outcomes |= {found.id: Deferred() for _, found in jobs}
        for number, wave in enumerate(chunks(jobs, size)):
            if number and self._now() + pause >= until:
                return
            if number:
                self.services.clock.sleep(pause)
            for _, found in wave:
                del self.outcomes[found.id]
            yield wave

    def _side_by_side(
        self, work: Callable[[Region, str], T], found: Sequence[Resource]
    ) -> dict[str, T | Exception]:
        """Call `work` for each, with the deleting role's access to its region."""
        regions = {each.id: each.region for each in found}
        until = min(self.deadline, self._now() + _FOR_A_WAVE)
        try:
            access = self.services.clouds.deleter(self.account)
        except Unavailable as error:
            return dict.fromkeys(regions, error)

        def call(each: str) -> T:
            return work(access.region(regions[each], until), each)

        return self.services.everywhere(call, list(regions), until, _THREADS)

    def _list(
        self, listing: Listing, regions: dict[str, set[str]]
    ) -> dict[str, tuple[list[Resource], dict[Place, str]]]:
        """Return what bears each intent's undo tag in its regions, and the reads that failed."""
        intents, until = defaultdict(list), self._share(0.3)
        for intent_id, names in regions.items():
            for name in names:
                intents[name].append(intent_id)

        def read(name: str) -> dict[str | None, list[Resource]]:
            region = self.services.clouds.reader(self.account).region(name, until)
            return grouped(listing(region, intents[name]), lambda r: r.tags.get(undo_tags.UNDO_TAG))

        found: dict[str, tuple[list[Resource], dict[Place, str]]] = {i: ([], {}) for i in regions}
        for name, result in self.services.everywhere(read, sorted(intents), until).items():
            for intent_id in intents[name]:
                if isinstance(result, Exception):
                    found[intent_id][1][Place(name, "snapshot")] = explain(result)
                else:
                    found[intent_id][0].extend(result.get(intent_id, ()))
        return found

    def _judged(self, intent_ids: Iterable[str]) -> dict[str, Evidence]:
        records = {each: self.stored[each].record for each in intent_ids if each in self.stored}
        return {
            i: self._evidence(r, None if i in self.lost else self.token) for i, r in records.items()
        }


class Keeper(SnapshotWorker):
    def _keeping(self, among: Collection[str]) -> dict[str, Evidence]:
        """Return the intents that keep their disks. Small ones are first, and never wait (P8)."""
        intents = (stored.record.intent for each, stored in self.stored.items() if each in among)
        ours = (each.id for each in intents if each.undo and self._claim_in(each) == self.token)
        return self._judged(sorted(ours, key=lambda each: len(self.stored[each].record.members)))

    def _running(self) -> list[str]:
        records = (
            stored.record for stored in self.stored.values() if stored.record.intent.keep_for
        )
        return [r.intent.id for r in records if any(m.state == "running" for m in r.nodes())]

    def _to_stop(self, intent_ids: Collection[str], state: str) -> list[Job]:
        return [
            (intent_id, found)
            for intent_id, evidence in self._keeping(intent_ids).items()
            for member in evidence.record.nodes()
            if (found := evidence.seen.resources.get(member.id))
            and found.state == state
            and safety.may_halt(evidence, member.id, None) == Denied(Reason.PROTECTION_UNREAD)
        ]

    def _halt(self, intent_ids: Sequence[str]) -> list[str]:
        """Stop what is to be snapshotted, and return the intents that it was tried for."""
        jobs = [j for j in self._to_stop(intent_ids, "running") if j[1].id not in self.outcomes]
        for wave in self._waves(jobs, READS, self._share(_FOR_STOPPING)):
            self._stop(wave)
        return list(dict.fromkeys(intent_id for intent_id, _ in jobs))

    def _stop_again(self, hurry: bool) -> list[str]:
        """Find the starts that stale reads hide. Return the intents whose look is old by now."""
        self.stopper.were_stopped.clear()
        jobs = self._to_stop(self.stored, STOPPED)
        if hurry:  # What still bills needs all the calls that EC2 allows.
            self.outcomes |= {found.id: Deferred() for _, found in jobs}
            return []
        for wave in self._waves(jobs, READS, self._share(_FOR_SAVING)):
            self._stop(wave)
            self._spare([job for job in wave if job[1].id not in self.stopper.were_stopped])
        for each in self.stopper.were_stopped:
            self.outcomes.pop(each, None)
        return list(dict(jobs)) if len(jobs) > READS[0] else []

    def _spare(self, unconfirmed: Sequence[Job]) -> None:
        accepted = (job for job in unconfirmed if self.outcomes[job[1].id] == Halting())
        started = grouped(accepted, lambda job: job[0])

        def spare(record: Record) -> None:
            nodes = [record.members[found.id] for _, found in started[record.intent.id]]
            keeping.spare(record.intent, nodes[0].id)
            record.notifier(self._now()).notice(stop_words.stopped_again(record.intent, nodes))

        self._change(list(started), spare)

    def _stop(self, wave: Sequence[Job]) -> None:
        answers = self._side_by_side(snapshot.is_protected, [found for _, found in wave])
        self._read_claims_and_controls()
        judged = self._judged(dict(wave))
        permits: dict[str, dict[str, list[StopPermit]]] = defaultdict(lambda: defaultdict(list))
        for intent_id, found in wave:
            if isinstance(answer := answers[found.id], Exception):
                self.outcomes[found.id] = failures.protection_unread(explain(answer))
            elif isinstance(permit := safety.may_halt(judged[intent_id], found.id, answer), Denied):
                self.outcomes[found.id] = failures.denied(permit)
            else:
                permits[found.region][intent_id].append(permit)
        for each, outcome in self._send_stops(permits, self._share(_FOR_STOPPING)).items():
            self.outcomes[each] = Halting() if isinstance(outcome, Requested) else outcome
            if isinstance(outcome, DeleteFailed):
                self.outcomes[each] = failures.not_stopped(outcome)
                # One such instance fails its whole batch, and the error names it.
                if outcome.error.startswith(_UNSTOPPABLE) and each in outcome.error:
                    self.unstoppable.add(each)
                elif outcome.error.startswith(_UNSTOPPABLE) and "'i-" in outcome.error:
                    self.outcomes[each] = Deferred()

    def _confirm_stops(self, intent_ids: Sequence[str]) -> None:
        records = (
            self.stored[each].record for each in dict.fromkeys(intent_ids) if each in self.stored
        )
        halting = (
            record.intent.id
            for record in records
            if any(
                m.state == "running" and self.outcomes.get(m.id) == Halting()
                for m in record.nodes()
            )
        )
        self._look(list(halting), after=SECOND_LOOK)

    def _save(self, hurry: bool) -> None:
        """Ask for the snapshots that are lacking. What still bills is not kept waiting for them."""
        unread = self._read_snapshots(self._keeping(self.stored))
        judged, now = self._keeping(self.stored), self._now()
        jobs = [
            (intent_id, permit.resource)
            for intent_id, evidence in judged.items()
            for member in evidence.record.pending()
            if member.id not in unread
            and undo.is_to_be_asked(evidence, member, now)
            and isinstance(permit := safety.may_save(evidence, member.id), SavePermit)
        ]
        jobs.sort(key=lambda job: not job[1].running)
        by_intent = grouped(jobs, lambda job: job[0])

        def announce(record: Record) -> None:
            keeping.note_asking(record, (job[1].region for job in by_intent[record.intent.id]), now)

        self._change(list(by_intent), announce)
        jobs = [job for job in jobs if job[0] in self.stored]
        asked: dict[str, bool] = {}
        for wave in self._waves(jobs, WRITES, now if hurry else self._share(_FOR_SAVING)):
            asked |= self._ask(wave)
        tried = list(dict.fromkeys(intent_id for intent_id, found in jobs if found.id in asked))

        def note(record: Record) -> None:
            for each in asked.keys() & record.members.keys():
                member = record.members[each]
                member.asked_at, member.saving = int(self._now()), asked[each]

        self._change(tried, note)
        self._read_snapshots(self._judged(tried))

    def _ask(self, wave: Sequence[Job]) -> dict[str, bool]:
        """Return whether AWS may have taken the request, for each that is not to be asked again."""
        self._read_claims_and_controls()
        judged, until = self._judged(dict(wave)), min(self.deadline, self._now() + _FOR_A_WAVE)
        by_region = grouped((found for _, found in wave), lambda found: found.region)
        owners = {found.id: judged[intent_id] for intent_id, found in wave}

        def read(name: str) -> dict[str, Json]:
            region = self.services.clouds.reader(self.account).region(name, until)
            return snapshot.recipes(region, [found.id for found in by_region[name]])

        recipes = self.services.everywhere(read, list(by_region), until)

        def ask(region: Region, each: str) -> Outcome:
            if isinstance(known := recipes[region.name], Exception) or each not in known:
                raise CallFailed(
                    explain(known) if isinstance(known, Exception) else failures.NO_RECIPE
                )
            return _take(region, owners[each], each, known[each], self._now())

        asked = {}
        for each, result in self._side_by_side(ask, [found for _, found in wave]).items():
            if result == Requested():
                asked[each] = True
            elif not isinstance(result, Exception) or self._now() >= self.deadline:
                self.outcomes[each] = Deferred()  # It has lost its permit, or time has run out.
            elif each in owners[each].unasked and not isinstance(result, Unavailable):
                log.warning("%s bills, so it goes without snapshots: %s", each, explain(result))
                asked[each] = not (code_of(result) or isinstance(result, CallFailed))
            else:
                self.outcomes[each] = failures.not_asked(explain(result))
        return asked

    def _read_snapshots(self, judged: dict[str, Evidence]) -> set[str]:
        """List and note the snapshots that are waited for. Return the members left in doubt."""
        waiting = {
            i: [m for m in e.record.members.values() if undo.awaits(e, m)]
            for i, e in judged.items()
        }
        regions = {
            i: {*judged[i].record.intent.undoing.regions, *(m.region for m in members)}
            for i, members in waiting.items()
            if members
        }
        listed, unread = self._list(snapshot.kept_for, regions), set()
        for intent_id, (found, errors) in listed.items():
            self.snapshots[intent_id] = keeping.by_volume(found)
            for member in waiting[intent_id]:
                error = errors.get(Place(member.region, "snapshot"))
                if error and (member.halted_at or member.kind is not INSTANCE):
                    self.outcomes[member.id] = failures.not_asked(error)
                    unread.add(member.id)

        def note(record: Record) -> None:
            found, errors = listed[record.intent.id]
            failed, grace = {place.region for place in errors}, record.intent.grace(self.settings)
            keeping.note_snapshots(record, found, failed, self._now(), grace)

        self._change(list(listed), note)
        return unread


def _take(region: Region, evidence: Evidence, source: str, known: Json, now: float) -> Outcome:
    if isinstance(permit := safety.may_save(evidence, source), Denied):
        return failures.denied(permit)
    intent, settings = evidence.record.intent, known["instance"]
    if settings:
        settings["Public"] = evidence.record.members[source].public or permit.resource.public
    recipe = undo_tags.Recipe(options=words.options(intent), delete=intent.delete, **known)  # type: ignore[typeddict-item]
    tags = undo_tags.write(intent.id, intent.name, source, now + intent.undoing.keep_for, recipe)
    wanted = keeping.to_keep(intent, permit.resource, evidence.seen)
    snapshot.take(region, permit, tags, [each for each in recipe["disks"] if each not in wanted])
    return Requested()
