"""Which intents a sweep reads. It passes those of which its listing has no news."""

from bisect import bisect_right
from collections.abc import Mapping

from leaksweep.domain import accounts, enrolment
from leaksweep.domain.accounts import Account
from leaksweep.domain.intent import Record
from leaksweep.domain.kinds import EC2, kind_of
from leaksweep.domain.names import deployment_of
from leaksweep.domain.observations import Listing
from leaksweep.domain.resources import ABSENT, UNSEEN
from leaksweep.domain.settings import Settings
from leaksweep.domain.summary import Summary, digest, summarise

_AUDITED = 5  # Quiet intents that each sweep reads anyway, in turn, to find corrupt ones.


def choose(
    summaries: Mapping[str, Summary],
    listing: Listing,
    state: Account,
    now: float,
    settings: Settings,
    *,
    listed: bool,
    read_all: bool,
) -> list[str]:
    """Return the intents to read, starting where the last sweep ran out of time.

    `listed` is False if the account could not be read at all.
    """
    wanted = {tag for tag in listing.tagged if tag not in summaries}
    wanted.update(i for i in accounts.bad_records(state) if deployment_of(i))
    quiet = []
    for intent_id, summary in summaries.items():
        changed = listed and _digest(intent_id, summary, listing, settings) != summary.digest
        closed = (summary.state == "closed" or summary.enrolled) and intent_id in listing.tagged
        noteworthy = has_dear_extras(listing, intent_id)
        if summary.due(now) or changed or closed or noteworthy or read_all:
            wanted.add(intent_id)
        else:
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
        or digest(listing.instances(intent.id)) != intent.digest
    )
