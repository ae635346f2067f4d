"""Alerts about an account, or about the stack as a whole."""

from collections.abc import Mapping, Sequence

from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.basics.text import count, quoted, some, utc
from leaksweep.domain.observe.observations import Place
from leaksweep.domain.record.alert import Draft

BREAKER_CLEARED = "Every latched intent was renewed, held or approved."
OTHER_RECORDS_READABLE = "Every bad record that has no alert of its own is readable again, or gone."
PROBE_WORKS = "The launcher API answers again. Grace starts anew."
TABLE_RESTORED = Draft(
    "table_restored",
    "The stack now uses a restored or earlier table. It may lack renewals, extensions and holds. "
    "Nothing is ended or deleted until an operator has checked the intents and resumed.",
    "leaksweep resume",
)


def table_accepted(by: str) -> str:
    return f"{by} accepted the restored table and resumed."


def probe_failed(since: float, error: str) -> Draft:
    reason = (
        f"The launcher API has refused the sweeper since {utc(since)}, "
        f"so no intent is ended for silence. Last error: {error}"
    )
    return Draft("probe_failed", reason, "leaksweep doctor")


def breaker_tripped(latched: Sequence[str], stops: bool) -> Draft:
    what = "fell silent at once, which may be our fault and not theirs. None is ended"
    if stops:
        what = "fell silent or became due for a stop at once. None is ended or stopped"
    reason = (
        f"{count(len(latched), 'intent')} {what} until it is approved. "
        "Check them with `leaksweep status` first."
    )
    return Draft("breaker_tripped", reason, "leaksweep approve --all", latched)


def account_unreadable(account: str, error: str) -> Draft:
    reason = f"Account {account} cannot be read, so a leak there would not be found: {error}"
    return Draft("account_unreadable", reason, "leaksweep doctor")


def account_readable(account: str) -> str:
    return f"Account {account} can be read again."


def region_unreadable(account: str, place: Place, error: str) -> Draft:
    reason = (
        f"{place} cannot be read in account {account}, so a leak there would not be found: {error}"
    )
    return Draft("region_unreadable", reason, "leaksweep doctor")


def regions_denied(account: str, regions: Sequence[str]) -> Draft:
    reason = (
        f"A service control policy denies {some(regions, 40)} in account {account}, so leaksweep "
        "cannot look there. It knows of nothing there, and no teardown or stop waits for a look."
    )
    return Draft("region_denied", reason, "leaksweep doctor")


def region_readable(place: Place) -> str:
    return f"{place} can be read again."


def where_and_why(errors: Mapping[str, str]) -> str:
    """`errors` is by region. One of them stands for all, since they mostly have one cause."""
    return f"{some(list(errors), 20)}: {next(iter(errors.values()))}"


def service_unreadable(account: str, source: str, errors: Mapping[str, str]) -> Draft:
    reason = (
        f"{source} cannot be listed in account {account}, so a leak of that kind may not be found. "
        f"It failed in {where_and_why(errors)}"
    )
    return Draft("region_unreadable", reason, "leaksweep doctor")


def service_readable(source: str) -> str:
    return f"{source} can be listed again."


def strays(tags: Sequence[str], regions: Sequence[str], resources: Sequence[str]) -> Draft:
    value = quoted(tags[0]) if len(tags) == 1 else f"one of {len(tags)} values"
    return Draft(
        "stray",
        f"These bear the tag {INTENT_TAG} with {value}, which is no intent of this account. "
        "They are never deleted.",
        "leaksweep scan" + "".join(f" --region {region}" for region in regions),
        resources,
    )


def strays_gone(tag: str) -> str:
    return f"The strays tagged {quoted(tag)} are gone, or belong to an intent now."


def bad_record(error: str, intents: Sequence[str]) -> Draft:
    reason = f"{error}. It is skipped, and its resources are left alone."
    return Draft("bad_record", reason, "leaksweep doctor", intents)


def record_readable(key: str) -> str:
    return f"The record {key} is readable again, or gone."


def test_alert(by: str) -> Draft:
    return Draft("test", f"{by} asked for this test alert. Nothing is wrong.")


def cause(account: str, removed: bool) -> str:
    if removed:
        return f"account {account} still has intents, but was taken out of Accounts"
    return f"account {account} has intents, but its scheduled sweeps have stopped"


def fix(removed: bool) -> str:
    if removed:
        return (
            "Put the account back in Accounts. Or terminate its clusters by hand, and then run "
            "`leaksweep down` and `leaksweep abandon` with the id of each intent."
        )
    return (
        "Check that the sweeper's trigger on the sweep queue is enabled and that Lambda is not "
        "throttling it, and read the sweeper's log. Until then, `leaksweep sweep` sweeps it once."
    )


def account_unswept(account: str, removed: bool, intents: Sequence[str]) -> Draft:
    reason = (
        f"No sweep looks at {count(len(intents), 'intent')}: {cause(account, removed)}. "
        f"A cluster that leaks there is not torn down, and goes on billing. {fix(removed)}"
    )
    return Draft("account_unswept", reason, f"leaksweep status --account {account}", intents)


def swept_again(account: str) -> str:
    return f"Account {account} is swept on schedule again."


def no_intents(account: str) -> str:
    return f"Every intent of account {account} has closed. The account is still not swept."
