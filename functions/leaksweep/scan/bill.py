"""Dollars a month: what one thing costs, and the totals. An unknown price is never a zero."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from leaksweep.cloud.calls import Json
from leaksweep.domain.basics.groups import grouped
from leaksweep.domain.observe.prices import HOURS_IN_A_MONTH, PriceCache

NOT_COUNTED = (
    "The total leaves out what is billed by use, such as data transfer and requests.",
    "It also leaves out snapshots that leaksweep did not take, backups, public addresses other "
    "than Elastic IPs, add-on fees such as extended support, and services that leaksweep does not "
    "know, such as S3.",
    f"A month is {HOURS_IN_A_MONTH} hours of what runs now, with no spot price, discount, licence "
    "or tax.",
)


@dataclass(slots=True)
class Cost:
    """The sum of what has a price, and the names of what has none."""

    known: float = 0  # Dollars an hour.
    unpriced: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, region: str, units: Mapping[str, float], prices: PriceCache) -> "Cost":
        cost = cls()
        for key, amount in units.items():
            if (each := prices.get(f"{region}/{key}").usd_per_hour) is not None:
                cost.known += each * amount
            elif amount:
                cost.unpriced.append(_product(key))
        return cost

    @classmethod
    def total(cls, costs: Sequence["Cost"]) -> "Cost":
        unpriced = dict.fromkeys(name for each in costs for name in each.unpriced)
        return cls(sum(each.known for each in costs), list(unpriced))

    @property
    def hourly(self) -> float | None:
        return None if self.unpriced else round(float(self.known), 8)

    @property
    def monthly(self) -> float | None:
        return None if self.unpriced else round(float(self.known) * HOURS_IN_A_MONTH, 4)


def _product(key: str) -> str:
    """Word a price's key: "volume:gp3" is "volume gp3"."""
    return key.replace(":", " ").replace(",", " ").strip() or "an instance of unknown type"


def in_order(items: Iterable[Json]) -> list[Json]:
    """Likely leaks come first. An unknown price may be the highest, so it is not buried."""

    def rank(item: Json) -> tuple[Any, ...]:
        usd = item["usd_per_month"]
        dearness = math.inf if usd is None else usd
        is_resource = item["id"] is not None
        return not item["leaks"], -dearness, is_resource, item["name"], item["region"]

    return sorted(items, key=rank)


def totals(items: Sequence[Json]) -> Json:
    leaks = _sum([each for each in items if each["leaks"]])
    return {
        **_sum(items),
        "likely_leaks": leaks["items"],
        "likely_leaks_usd_per_month": leaks["usd_per_month"],
        "likely_leaks_unpriced": leaks["unpriced"],
    }


def totals_by(items: Iterable[Json], key: str) -> list[Json]:
    groups = grouped(items, itemgetter(key))
    rows = [{"key": value, **_sum(group)} for value, group in groups.items()]
    return sorted(rows, key=lambda r: (-r["usd_per_month"], -r["unpriced"], r["key"] or ""))


def _sum(items: Sequence[Json]) -> Json:
    known = [each["usd_per_month"] for each in items if each["usd_per_month"] is not None]
    return {
        "items": len(items),
        "usd_per_month": round(math.fsum(known), 4),
        "unpriced": len(items) - len(known),
    }
