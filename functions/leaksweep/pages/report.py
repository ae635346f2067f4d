"""The page of `leaksweep report`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from leaksweep.domain.basics.groups import grouped
from leaksweep.domain.report import totals
from leaksweep.pages import charts, figures
from leaksweep.pages.charts import Share
from leaksweep.pages.rendering import render

Row = Mapping[str, Any]

_MOST_COLUMNS = 45


def report_page(report: Row) -> str:
    """Return the page for what `report --json` prints."""
    return render("report.html", report=report, caught=_caught(report), trial=_trial(report))


def _caught(report: Row) -> dict[str, Any]:
    rankings = {
        by: charts.ranking(_share(group["label"], group) for group in report[f"by_{by}"])
        for by in ("owner", "cause", "launcher")
    }
    return rankings | _timeline([_share(figures.day(day["key"]), day) for day in report["by_day"]])


def _trial(report: Row) -> dict[str, Any]:
    """The JSON groups only the leaks, so the trial's rows are grouped here."""

    def ranking(field: str) -> list[charts.Bar]:
        groups = grouped(report["trial"], lambda row: row[field] or "unknown")
        return charts.ranking(_share(label, totals.sums(rows)) for label, rows in groups.items())

    daily = grouped(report["trial"], totals.day_caught)
    # A cluster that is still unclaimed may have been found before the period began.
    days = totals.every_day([*daily, *(group["key"] for group in report["by_day"])])
    return {
        "owner": ranking("whose"),
        "cause": ranking("cause_text"),
        "launcher": ranking("launcher"),
        **_timeline([_share(figures.day(day), totals.sums(daily[day])) for day in days]),
    }


def _share(label: str, sums: Row) -> Share:
    return Share(label, sums["clusters"], sums["usd_per_hour"] or 0, sums["unpriced"])


def _timeline(days: Sequence[Share]) -> dict[str, Any]:
    """Draw a column for each day or, if those would be too thin, for a whole number of weeks."""
    size = 1 if len(days) <= _MOST_COLUMNS else 7 * math.ceil(len(days) / (7 * _MOST_COLUMNS))
    periods = [charts.merged(days[n].label, days[n : n + size]) for n in range(0, len(days), size)]
    return {"timeline": charts.columns(periods), "days_in_column": size}
