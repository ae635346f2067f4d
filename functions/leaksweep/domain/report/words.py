"""The words of a report, and of the weekly digest."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from leaksweep.domain.basics.text import count, dollars, printable, some

Row = Mapping[str, Any]

CAUSES = {
    "launcher_died": "launcher died",
    "heartbeats_stopped": "heartbeats stopped",
    "job_ended": "job ended",
    "ttl_ran_out": "ttl ran out",
    "idle": "idle",
    "left_stopped": "left stopped",
    "late_arrival": "late arrival",
}
OUTCOMES = {
    "tearing_down": "being torn down",
    "torn_down": "torn down",
    "stopping": "being stopped",
    "stopped": "stopped",
    "unclaimed": "still unclaimed",
    "wanted_again": "wanted again",
    "taken_down": "taken down by its owner",
    "enforced": "caught once enforcing",
    "spared": "spared, and left running",
    "called_off": "called off",
    "abandoned": "abandoned, unverified",
    "unknown": "unknown",
}
SPARED = "spared"
UNMETERED = "the time that its instances ran"
UNSEEN = "whatever leaksweep could not see"
HALTED = "the disks of its stopped instances"
OUT_OF_TIME = "There was no time to read every record. `leaksweep report` reads them all."

# The products that are measured, and not counted.
_MEASURES = {
    "volume": "{n} GiB of {variant}",
    "volume-iops": "{n} IOPS of {variant}",
    "volume-throughput": "provisioned throughput of {variant}",
    "database-storage": "{n} GiB of database storage",
    "notebook-storage": "{n} GiB of notebook storage",
    "efs": "{n} GiB of EFS ({variant})",
    "efs-throughput": "provisioned throughput of EFS",
    "fsx": "{n} GiB of FSx for {variant}",
    "fsx-throughput": "provisioned throughput of FSx",
    "lustre": "{n} GiB of FSx for Lustre",
    **dict.fromkeys(("fargate:cpu", "fargate:arm-cpu"), "{n} vCPU on Fargate"),
    **dict.fromkeys(("fargate:memory", "fargate:arm-memory"), "{n} GiB of memory on Fargate"),
}
_EXTRAS = ("volume-", "database-", "notebook-", "efs-throughput", "fsx-throughput")  # Named last.


def parts(units: Mapping[str, float]) -> list[str]:
    """Name each product, instances first, as in "8 x p4d.24xlarge" or "500 GiB of gp3"."""
    products: dict[str, float] = defaultdict(float)
    for key, number in units.items():
        place, _, product = key.partition("/")
        products[product or f"{place}:"] += number

    def rank(product: str) -> tuple[bool, bool, float, str]:
        return ":" in product, product.startswith(_EXTRAS), -products[product], product

    return [_part(product, products[product]) for product in sorted(products, key=rank)]


def _part(product: str, number: float) -> str:
    kind, _, variant = product.partition(":")
    wording = _MEASURES.get(product) or _MEASURES.get(kind)
    wording = wording or ("{n} x {kind} ({variant})" if variant else "{n} x {kind}")
    return wording.format(n=f"{round(number, 2):,.12g}", kind=kind, variant=variant.split(",")[0])


def what(units: Mapping[str, float]) -> str:
    return some(parts(units), 3) or "nothing running"


def assumption(totals: Row) -> str:
    return (
        f"This assumes that the {count(totals['clusters'] - totals['unpriced'], 'priced leak')} "
        "that leaksweep stopped or tore down would each have run on unchanged. Nobody knows when "
        "a person would have noticed them, so it is no saving."
    )


def not_swept(last: str | None) -> str:
    if last is None:
        return "The stack has never swept, so it has caught nothing yet."
    return f"The stack has not swept since {last}, so later leaks are missing."


def unread(account: str, place: str, error: str) -> str:
    return f"In account {account}, the last sweep could not read {place}: {error}"


def denied(account: str, regions: Sequence[str]) -> str:
    return (
        f"In account {account}, leaksweep cannot look in {some(regions, 40)}, which a service "
        "control policy denies."
    )


def summary(report: Row) -> list[str]:
    return [*_caught(report), *_billing(report), *_kept(report), *_trial(report), *_limits(report)]


def _money(amount: float, unpriced: int, rows: int, per: str = "", noun: str = "cluster") -> str:
    if unpriced == rows:
        return "an unknown amount"
    rest = f", not counting {count(unpriced, noun)} of unknown price" if unpriced else ""
    return f"${dollars(amount)}{per}{rest}"


def _minute(time: str) -> str:
    return f"{time[:10]} {time[11:16]} UTC"


def _caught(report: Row) -> Iterator[str]:
    totals, since = report["totals"], _minute(max(report["since"], report["records_from"]))
    number, unpriced = totals["clusters"], totals["unpriced"]
    if not number:
        yield f"leaksweep has stopped or torn down no leak since {since}."
        return
    rate = _money(totals["usd_per_hour"], unpriced, number, " an hour")
    yield f"leaksweep has caught {count(number, 'leak')} since {since}, billing {rate}."
    if unpriced < number:
        cost, they = dollars(totals["usd"]), "those with a price" if unpriced else "they"
        yield f"From their deadlines until they were gone, or until now, {they} cost ${cost}."
    free = [row["what"] for row in report["leaks"] if row["usd_per_hour"] == 0]
    if spared := free.count(SPARED):
        yield f"{spared} of them {_were(spared)} spared, and left running."
    if empty := len(free) - spared:
        yield f"{empty} of them had nothing running by then."
    if wanted := totals["wanted_again"]:
        yield f"Of those that it stopped, {wanted} {_were(wanted)} wanted again afterwards."


def _billing(report: Row) -> Iterator[str]:
    totals, rows = report["still_billing_totals"], len(report["still_billing"])
    if number := totals["clusters"]:
        rate = _money(totals["usd_per_hour"], totals["unpriced"], rows, " an hour", "item")
        needs = "needs" if number == 1 else "need"
        yield f"{count(number, 'cluster')} {needs} a person, and as last seen billed {rate}."
    elif report["complete"]:
        yield (
            "No cluster is stuck. Apart from what was kept on purpose, none that closed in this "
            "period left anything billing."
        )


def _kept(report: Row) -> Iterator[str]:
    totals = report["kept_disks_totals"]
    if number := totals["clusters"]:
        rate = _money(totals["usd_per_month"], totals["unpriced"], number, " a month at most")
        yield f"Snapshots keep the disks of {count(number, 'cluster')}, and bill {rate}."
    if late := sum(bool(row["overdue"]) for row in report["kept_disks"]):
        yield f"Those of {count(late, 'cluster')} are past their time."


def _trial(report: Row) -> Iterator[str]:
    totals = report["trial_totals"]
    if report["paused"] or report["mode"] != "enforce":
        state = "paused" if report["paused"] else "in report mode"
        yield f"The stack is {state}, so it stops and deletes nothing."
    if not (number := totals["clusters"]):
        return
    rate = _money(totals["usd_per_hour"], totals["unpriced"], number, " an hour")
    yield (
        f"While it was not enforcing, it would have stopped or torn down "
        f"{count(number, 'cluster')}, billing {rate}."
    )
    if wanted := totals["wanted_again"]:
        rate = _share(totals, "wanted_again")
        yield f"Enforcing would have been wrong about {wanted} of them ({rate}), wanted after all."
    else:
        yield "None of them was wanted again."
    if unclaimed := totals["unclaimed"]:
        yield f"Nobody has claimed {unclaimed} of them ({_share(totals, 'unclaimed')})."
    leaks = {row["intent"] for row in report["leaks"]}
    if both := sum(row["intent"] in leaks for row in report["trial"]):
        yield f"{both} of them {_were(both)} also caught while enforcing, so the totals overlap."


def _share(totals: Row, name: str) -> str:
    rate, unpriced = totals[f"{name}_usd_per_hour"], totals[f"{name}_unpriced"]
    return _money(rate, unpriced, totals[name], " an hour")


def _were(number: int) -> str:
    return "was" if number == 1 else "were"


def _limits(report: Row) -> Iterator[str]:
    if report["unreadable"]:
        yield f"This is incomplete. {report['unreadable'][0]}"
    if denied := report["denied"]:
        more = f" Regions are denied in {count(len(denied) - 1, 'other account')} too." * (
            len(denied) > 1
        )
        yield denied[0] + more
    yield (
        f"The records reach back to {_minute(report['records_from'])}. "
        f"Costs are estimates, at {report['price_basis']}."
    )


def digest(report: Row) -> tuple[str, list[str]]:
    """Return the alert's headline, and its text in lines."""
    lines = list(report["summary"])
    for title, groups in (("cause", report["by_cause"]), ("owner", report["by_owner"])):
        lines += _listed(f"By {title}:", [_group(each) for each in groups])
    troubles = [f"{row['name']} ({row['what']}): {row['why']}" for row in report["still_billing"]]
    lines += _listed("Needs a person:", troubles)
    kept = [f"{r['name']} ({r['what']}): {_kept_until(r)}" for r in report["kept_disks"]]
    lines += _listed("Kept disks:", kept) + _listed("Not read:", report["unreadable"])
    headline = f"caught {count(report['totals']['clusters'], 'leak')}: your weekly digest"
    return headline, lines


def _kept_until(row: Row) -> str:
    return row["overdue"] or f"until {_minute(row['until'])}. `{row['command']}`"


def _group(group: Row) -> str:
    cost = _money(group["usd"], group["unpriced"], group["clusters"])
    return f"{group['label']}: {count(group['clusters'], 'leak')}, {cost}"


def _listed(title: str, items: Sequence[str], most: int = 5) -> list[str]:
    more = [f"and {len(items) - most} more"] if len(items) > most else []
    shown = (f"  {printable(each, 250)}" for each in [*items[:most], *more])
    return ["", title, *shown] if items else []
