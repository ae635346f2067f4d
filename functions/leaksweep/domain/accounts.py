"""What the sweeps of one account remember: blind spots, strays, bad records and the breaker."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from leaksweep.domain.alerts import Incident, Notifier
from leaksweep.domain.codec import Storable, stored_as
from leaksweep.domain.names import INTENT_TAG
from leaksweep.domain.resources import INSTANCE, kind_of
from leaksweep.domain.settings import Settings
from leaksweep.domain.summary import Summary
from leaksweep.domain.text import count, printable, quoted

_SEPARATE_INCIDENTS = 20  # Of each kind. The rest share one, so an empty table floods nobody.


@dataclass(slots=True, kw_only=True)
class Account(Storable):
    swept_at: float = 0
    cursor: str = ""  # Where a sweep ran out of time.
    regions: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    all_kinds_at: float = stored_as("wide_at", 0)  # When every kind was last listed.
    all_kinds_until: float = stored_as("wide_until", 0)  # Late arrivals may come until then.
    silent: int = 0
    leased: int = 0
    incidents: dict[str, Incident] = field(default_factory=dict)


def silence(summaries: Iterable[Summary], enforcing: bool, now: float) -> tuple[int, int]:
    """Count the intents that are silent, and those that hold a lease.

    In a trial, those that would have been ended by now are left out, as they would be for real.
    """
    leased = [s for s in summaries if s.silent_at is not None and (enforcing or not s.would_end)]
    return sum((s.silent_at or 0) <= now and not s.approved for s in leased), len(leased)


def trips(silent: int, leased: int, settings: Settings) -> bool:
    return silent > settings.breaker and 4 * silent > leased


def tell_breaker(tell: Notifier, latched: list[str]) -> None:
    if not latched:
        tell.resolve("breaker_tripped", "Every latched intent was renewed, held or approved.")
        return
    tell.incident(
        "breaker_tripped",
        f"{count(len(latched), 'intent')} fell silent at once, which may be our fault and not "
        "theirs. None is ended until it is approved. Check them with `leaksweep status` first.",
        "leaksweep approve --all",
        latched,
    )


def tell_blind_spots(tell: Notifier, account_error: str, errors: Mapping[str, str]) -> None:
    if account_error:
        reason = f"Nothing is known of account {tell.account}: {account_error}"
        tell.incident("account_unreadable", reason, "leaksweep doctor")
        return
    tell.resolve("account_unreadable", f"Account {tell.account} can be read again.")
    for region, error in errors.items():
        reason = f"Nothing is known of {region} in account {tell.account}: {error}"
        tell.within([region]).incident(
            "region_unreadable", reason, "leaksweep doctor", key=f"region:{region}"
        )
    for region in _open(tell, "region:") - errors.keys():
        tell.within([region]).resolve(f"region:{region}", f"{region} is no longer a blind spot.")


def tell_strays(
    tell: Notifier,
    strays: Mapping[str, Mapping[str, str]],
    complete: bool,
    blind: Collection[str],
    settings: Settings,
) -> None:
    """`strays` maps each tag value that has no record to its resources and their regions.

    It is `complete` if it covers every kind in every region that is not `blind`.
    """
    groups = _grouped(tell, "stray:", strays)
    for key, tags in groups.items():
        found = {i: region for tag in tags for i, region in strays[tag].items()}
        regions = sorted(set(found.values()))
        value = quoted(tags[0]) if len(tags) == 1 else f"one of {len(tags)} values"
        tell.within(regions).incident(
            "stray",
            f"These bear the tag {INTENT_TAG} with {value}, which is no intent of this account. "
            "They are never deleted.",
            "leaksweep scan" + "".join(f" --region {region}" for region in regions),
            sorted(found, key=lambda i: (kind_of(i) != INSTANCE, i)),
            key=f"stray:{key}",
        )
    for key in _open(tell, "stray:") - groups.keys() if complete else ():
        reason = f"The strays tagged {quoted(key)} are gone, or belong to an intent now."
        if not any(region in blind for region in tell.incidents[f"stray:{key}"].regions):
            tell.resolve(f"stray:{key}", reason, after=settings.recheck)


def tell_bad_records(tell: Notifier, bad: Mapping[str, str], complete: bool) -> None:
    groups = _grouped(tell, "record:", bad)
    for key, intents in groups.items():
        reason = f"{bad[intents[0]]}. It is skipped, and its resources are left alone."
        tell.incident("bad_record", reason, "leaksweep doctor", intents, key=f"record:{key}")
    for key in _open(tell, "record:") - groups.keys() if complete else ():
        tell.resolve(f"record:{key}", f"The record {key} is readable again, or gone.")


def bad_records(account: Account) -> list[str]:
    return [key.removeprefix("record:") for key in account.incidents if key.startswith("record:")]


def _open(tell: Notifier, prefix: str) -> set[str]:
    return {key.removeprefix(prefix) for key in tell.incidents if key.startswith(prefix)}


def _grouped(tell: Notifier, prefix: str, subjects: Iterable[str]) -> dict[str, list[str]]:
    keys = _open(tell, prefix)
    groups: dict[str, list[str]] = {}
    for subject in sorted(subjects):
        key = printable(subject, 80)
        if len(keys) < _SEPARATE_INCIDENTS:
            keys.add(key)
        groups.setdefault(key if key in keys else "others", []).append(subject)
    return groups
