"""Puts the pages of the API's rows together as one report, for the client and for the digest."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from typing import Any

from leaksweep.domain.basics.groups import grouped
from leaksweep.domain.observe.price_basis import basis_of
from leaksweep.domain.report import words

Row = dict[str, Any]
_PRICES = ("usd_per_hour", "usd")
_OF_THE_STACK = ("time", "since", "stack", "mode", "paused")


def assemble(pages: Sequence[Row]) -> Row:
    """A row that is on several pages is most up to date on the last of them."""
    catches = {
        (row["intent"], row["caught_at"], row["trial"]): row
        for page in pages
        for row in page["catches"]
    }
    billing = {
        (row["account"], row["intent"] or row["name"], row["why"], bool(row["unpriced"])): row
        for page in pages
        for row in page["still_billing"]
    }
    kept = {row["intent"]: row for page in pages for row in page.get("kept_disks", ())}.values()
    in_order = sorted(catches.values(), key=lambda row: row["caught_at"])
    real = [row for row in in_order if not row["trial"]]
    leaks, trial = _by_cluster(real), _by_cluster([row for row in in_order if row["trial"]])
    unreadable = list(dict.fromkeys(each for page in pages for each in page["unreadable"]))
    report = {
        **{name: pages[0][name] for name in _OF_THE_STACK},
        "records_from": min(page["records_from"] for page in pages),
        "complete": not unreadable,
        "unreadable": unreadable,
        "denied": [each for page in pages for each in page["denied"]],
        "price_basis": basis_of(page["price_basis"] for page in pages),
        "leaks": leaks,
        "totals": sums(leaks) | {"wanted_again": sum(r["times_wanted_again"] > 0 for r in leaks)},
        "by_cause": _totals_by(leaks, "cause", words.CAUSES.__getitem__),
        "by_owner": _totals_by(leaks, "whose", str),
        "by_launcher": _totals_by(leaks, "launcher", lambda name: name or "unknown"),
        "still_billing": sorted(billing.values(), key=lambda row: _dearest(row, "usd_per_hour")),
        "still_billing_totals": _billing_totals(list(billing.values()), "usd_per_hour"),
        "kept_disks": sorted(kept, key=lambda r: (not r["overdue"], _dearest(r, "usd_per_month"))),
        "kept_disks_totals": _billing_totals(list(kept), "usd_per_month"),
        "trial": trial,
        "trial_totals": _trial_totals(trial),
    }
    report["by_day"] = _by_day(real, max(report["since"], report["records_from"]), report["time"])
    report["projection"] = _projection(leaks)
    report["summary"] = words.summary(report)
    return report


def _by_cluster(catches: Iterable[Row]) -> list[Row]:
    clusters = [_merged(each) for each in grouped(catches, lambda row: row["intent"]).values()]
    return sorted(clusters, key=lambda row: _dearest(row, "usd"))


def _merged(catches: Sequence[Row]) -> Row:
    """A cluster that was caught several times has its first cause and its last outcome."""
    first, last = catches[0], catches[-1]
    rates, costs = ([row[name] for row in catches] for name in _PRICES)
    if last["outcome"] == "unclaimed":  # What matters is what it costs now.
        rates = rates[-1:]
    dearest = max(
        catches[-len(rates) :],
        key=lambda row: (row["usd_per_hour"] is None, row["usd_per_hour"] or 0),
    )
    return {
        **{name: value for name, value in last.items() if name != "trial"},
        **{name: first[name] for name in ("cause", "deadline", "caught_at")},
        "what": dearest["what"],
        "cause_text": words.CAUSES[first["cause"]],
        "outcome_text": words.OUTCOMES[last["outcome"]],
        "times": len(catches),
        "times_wanted_again": sum(row["outcome"] == "wanted_again" for row in catches),
        "usd_per_hour": None if None in rates else max(rates),
        "usd": None if None in costs else round(sum(costs), 4),
        "unpriced": list(dict.fromkeys(each for row in catches for each in row["unpriced"])),
    }


def sums(rows: Sequence[Row]) -> Row:
    """A cluster has a price only if both of its amounts are known."""
    priced = [row for row in rows if all(row[name] is not None for name in _PRICES)]
    added = {name: round(sum(row[name] for row in priced), 4) for name in _PRICES}
    return {"clusters": len(rows), **added, "unpriced": len(rows) - len(priced)}


def _trial_totals(trial: Sequence[Row]) -> Row:
    unclaimed = sums([row for row in trial if row["outcome"] == "unclaimed"])
    wanted = sums([row for row in trial if row["times_wanted_again"]])
    return {
        **sums(trial),
        "wanted_again": wanted["clusters"],
        "wanted_again_usd_per_hour": wanted["usd_per_hour"],
        "wanted_again_unpriced": wanted["unpriced"],
        "unclaimed": unclaimed["clusters"],
        "unclaimed_usd_per_hour": unclaimed["usd_per_hour"],
        "unclaimed_unpriced": unclaimed["unpriced"],
    }


def _billing_totals(rows: Sequence[Row], price: str) -> Row:
    rates = [row[price] for row in rows]
    return {
        "clusters": len({(row["account"], row["intent"] or row["name"]) for row in rows}),
        price: round(sum(filter(None, rates)), 4),
        "unpriced": rates.count(None),
    }


def _totals_by(leaks: Sequence[Row], field: str, label: Callable[[Any], str]) -> list[Row]:
    groups = grouped(leaks, lambda row: row[field])
    rows = [{"key": key, "label": label(key), **sums(each)} for key, each in groups.items()]
    return sorted(rows, key=lambda row: (-row["usd"], -row["clusters"], row["label"]))


def _by_day(catches: Sequence[Row], start: str, end: str) -> list[Row]:
    """Each catch counts on the day, in UTC, on which it was made."""
    groups = grouped(catches, day_caught)
    days = every_day([start[:10], end[:10], *groups])
    return [{"key": day, "label": day, **sums(_by_cluster(groups[day]))} for day in days]


def day_caught(row: Row) -> str:
    return str(row["caught_at"][: len("2026-12-30")])


def every_day(some: Sequence[str]) -> list[str]:
    """Return the days from the earliest of these to the latest."""
    first, last = date.fromisoformat(min(some)), date.fromisoformat(max(some))
    return [str(first + timedelta(days)) for days in range((last - first).days + 1)]


def _projection(leaks: Sequence[Row]) -> Row | None:
    totals = sums([row for row in leaks if row["outcome"] in ("torn_down", "stopped")])
    if not totals["usd_per_hour"]:
        return None
    return {
        "usd_per_day": round(24 * totals["usd_per_hour"], 2),
        "assumption": words.assumption(totals),
    }


def _dearest(row: Row, price: str) -> tuple[bool, float, str]:
    """An unknown price may be the highest, so it is not buried at the end."""
    return row[price] is not None, -(row[price] or 0), row["name"]
