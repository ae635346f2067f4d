"""The page of `leaksweep scan`."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from leaksweep.domain.basics.durations import DAY
from leaksweep.domain.basics.text import seconds
from leaksweep.pages import charts, figures
from leaksweep.pages.charts import Share
from leaksweep.pages.rendering import render

_AGES = {
    "Under a day": DAY,
    "1 to 7 days": 7 * DAY,
    "7 to 30 days": 30 * DAY,
    "30 to 90 days": 90 * DAY,
    "Over 90 days": math.inf,
}
_NO_AGE = "Age unknown"


def scan_page(found: Mapping[str, Any]) -> str:
    """Return the page for what `scan --json` prints."""
    unread = {each["region"] for each in found["unreadable"]}
    return render(
        "scan.html",
        found=found,
        read=[region for region in found["regions"] if region not in unread],
        failures=_failures(found["unreadable"]),
        by_age=charts.columns(_by_age(found), label_all=True),
        by_owner=charts.ranking(_share(e["key"] or "No owner", e) for e in found["by_owner"]),
        by_kind=charts.ranking(_share(figures.kind(e["key"]), e) for e in found["by_kind"]),
    )


def _share(label: str, group: Mapping[str, Any]) -> Share:
    return Share(label, group["items"], group["usd_per_month"] or 0, group["unpriced"])


def _failures(unreadable: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A kind that fails alike in many regions takes one row."""
    regions = defaultdict(list)
    for each in unreadable:
        why = f"The action {each['denied']} was denied." if each["denied"] else each["error"]
        regions[each["what"], why].append(each["region"])
    return [{"what": what, "why": why, "regions": where} for (what, why), where in regions.items()]


def _by_age(found: Mapping[str, Any]) -> list[Share]:
    now = seconds(found["time"])
    prices: dict[str, list[float | None]] = {label: [] for label in _AGES}
    for item in found["items"]:
        label = _age(now - seconds(item["born"])) if item["born"] else _NO_AGE
        prices.setdefault(label, []).append(item["usd_per_month"])
    return [charts.share_of(label, each) for label, each in prices.items()]


def _age(age: float) -> str:
    return next(label for label, limit in _AGES.items() if age < limit)
