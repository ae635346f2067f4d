"""What a sweep lists and which intents it reads. Nothing is left out for good."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence

from leaksweep.domain.basics.durations import HOUR
from leaksweep.domain.basics.kinds import EC2, kind_of
from leaksweep.domain.basics.names import deployment_of
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.observe.observations import Listing, Place
from leaksweep.domain.observe.resources import ABSENT, UNSEEN
from leaksweep.domain.record.index_entry import Summary, digest, region_code, summarise
from leaksweep.domain.record.intent import Record
from leaksweep.domain.stops import enrolment
from leaksweep.domain.sweep import accounts
from leaksweep.domain.sweep.accounts import Account

MOST_WATCHED = 2000  # They are stored in one item. With more, every sweep lists every kind.
_REST = 3.5  # Periods, so that every fourth sweep looks everywhere.

Watches = dict[str, dict[str, int]]  # Regions, joined by commas -> intent -> until when
_AUDITED = 5  # Quiet intents that each sweep reads anyway, in turn, to find corrupt ones.


def plan(
    state: Account,
    summaries: Iterable[Summary],
    regions: tuple[str, ...],
    everything: bool,
    now: float,
    settings: Settings,
) -> Listing:
    """Return an empty listing that says what is to be listed."""
    services = everything or accounts.services_are_due(state, now, settings)
    listing = Listing(now, services or _needs_all_kinds(state, now), regions, services)
    listing.everywhere = listing.all_kinds or now - state.everywhere_at >= _REST * settings.period
    for named, intents in _current(state.watches, now).items():
        own = set(named.split(",")).intersection(regions)
        # What has no creation time is a stray unless it is first seen within the late window.
        for region in regions if listing.everywhere else own:
            listing.watched.setdefault(region, set()).update(intents)
        for region in own if now - state.watched_services_at >= settings.grace else ():
            listing.watched_in_services.setdefault(region, set()).update(intents)
    if not listing.everywhere:
        listing.resting = _unused(state, summaries, regions).difference(listing.watched)
    return listing


def _needs_all_kinds(state: Account, now: float) -> bool:
    """Volumes and interfaces triple a listing, so it covers all kinds only when needed."""
    waiting = accounts.awaits_full_listing(state)
    return waiting or now < state.all_kinds_until or now - state.all_kinds_at >= HOUR


def _unused(state: Account, summaries: Iterable[Summary], regions: Sequence[str]) -> set[str]:
    """Return the regions that were empty when last read, and that no intent names."""
    named = {summary.regions for summary in summaries if not summary.only_waits_for_expiry}
    if "" in named or len(regions) == 1:
        return set()
    used = {code for codes in (*named, state.occupied) for code in codes.split()}
    return {each for each in regions if each in state.regions and region_code(each) not in used}


def remember(state: Account, listing: Listing, finished: bool) -> None:
    """Store what the next plan needs. If the sweep is not `finished`, what was due stays due."""
    state.watches = _current(state.watches, listing.at)
    if not listing.regions:
        return  # The account could not be read, so no region was found empty (P3).
    read = (each for each in listing.regions if each not in listing.resting)
    occupied = (r for r in read if r in listing.occupied or Place(r) in listing.errors)
    state.occupied = " ".join(sorted(map(region_code, occupied)))
    if finished and listing.everywhere:
        state.everywhere_at = listing.at
    if finished and (listing.watched_in_services or listing.services):
        state.watched_services_at = listing.at


def new_watches(
    state: Account, records: Iterable[Record], now: float, settings: Settings
) -> Watches:
    """Return the ended intents that may still get a late arrival, and are not watched yet (P4)."""
    wanted: Watches = {}
    for record in records:
        intent = record.intent
        if intent.ending is None or intent.enrolment:
            continue
        until = round(intent.ending.at + intent.terms.late_window + 2 * intent.grace(settings))
        seen_in = (member.region for member in record.members.values() if member.region)
        named = ",".join(sorted({*intent.regions, *seen_in}))
        known = state.watches.get(named, {}).get(intent.id, 0)
        if until > max(now, known, state.all_kinds_until):
            wanted.setdefault(named, {})[intent.id] = until
    return wanted


def watch(state: Account, wanted: Watches) -> None:
    for named, intents in wanted.items():
        state.watches.setdefault(named, {}).update(intents)
    ends = [until for intents in state.watches.values() for until in intents.values()]
    if len(ends) + sum(named.count(",") for named in state.watches) > MOST_WATCHED:
        state.all_kinds_until, state.watches = max(state.all_kinds_until, *ends), {}


def _current(watches: Mapping[str, Mapping[str, int]], now: float) -> Watches:
    left = {
        named: {intent: until for intent, until in intents.items() if until > now}
        for named, intents in watches.items()
    }
    return {named: intents for named, intents in left.items() if intents}


def choose(
    summaries: Mapping[str, Summary],
    listing: Listing,
    state: Account,
    now: float,
    settings: Settings,
    read_all: bool,
) -> list[str]:
    """Return the intents to read, starting where the last sweep ran out of time."""
    listed = bool(listing.regions)  # It has none if the account could not be read at all.
    wanted = {tag for tag in listing.tagged if tag not in summaries}
    wanted.update(i for i in accounts.bad_records(state) if deployment_of(i))
    wanted.update(i for i in listing.snapshots if not (i in summaries and summaries[i].kept))
    quiet = []
    for intent_id, summary in summaries.items():
        changed = listed and _digest(intent_id, summary, listing, settings) != summary.digest
        closed = (summary.state == "closed" or summary.enrolled) and intent_id in listing.tagged
        noteworthy = has_dear_extras(listing, intent_id)
        if summary.due(now) or changed or closed or noteworthy or read_all:
            wanted.add(intent_id)
        elif not summary.only_waits_for_expiry:
            quiet.append(intent_id)
    turn = int(now / settings.period) * _AUDITED
    wanted.update(quiet[(turn + n) % len(quiet)] for n in range(_AUDITED) if quiet)
    ordered = sorted(wanted)
    start = bisect_right(ordered, state.cursor)
    return ordered[start:] + ordered[:start]


def _digest(intent_id: str, summary: Summary, listing: Listing, settings: Settings) -> str:
    if summary.enrolled:
        return enrolment.listed_digest(summary.enrolled, listing, settings)
    return digest(listing.instances(intent_id))


def has_dear_extras(listing: Listing, intent_id: str) -> bool:
    """Tell whether the other services were listed, and it has more than a plain EC2 cluster has."""
    kinds = map(kind_of, listing.tagged.get(intent_id, ()) if listing.services else ())
    return any(kind.source != EC2 or kind.group != EC2 for kind in kinds)


def has_news(closed: Record, listing: Listing, now: float) -> bool:
    """Tell whether a closed intent shows anything that its record does not explain (P4)."""
    intent, summary = closed.intent, summarise(closed.intent)
    known = (closed.members.get(each) for each in listing.tagged.get(intent.id, ()))
    return (
        any(m is None or m.state in (ABSENT, UNSEEN) or m.standing == "untagged" for m in known)
        or (summary is not None and summary.due(now))
        or (intent.id in listing.snapshots and not (summary and summary.kept))
        or digest(listing.instances(intent.id)) != intent.digest
    )
