"""The monthly bill: measured usage, the template's defaults, and list prices for us-east-1."""

from collections import Counter

from leaksweep.domain.basics import text
from leaksweep.domain.record.control import INDEX_EVERY
from tests.bench import fleet, heartbeats
from tests.bench.bill import (
    ALARM,
    DYNAMODB_LATENCY,
    FULL_CORE_MB,
    METRIC,
    MONTH,
    PLATFORM_LOG_BYTES,
    POLL_SECONDS,
    POLLERS,
    PRICES,
    SQS,
    STORAGE,
    invocations,
)
from tests.bench.endpoints import HOME
from tests.bench.results import Result
from tests.bench.scenarios import scale
from tests.bench.stack import SETTINGS

_LINES = ("Lambda", "DynamoDB", "logs", "metrics", "alarms", "SQS polling")
_BEAT_LINES = ("Lambda", "DynamoDB", "logs", "added to sweeps")
_PLAIN = "one cluster's heartbeats"
_WORN = f"{_PLAIN}, if its intent has 17 regions, a contact and a past hold"


def run(rig):
    template = rig.template
    assert template.parameter("Architecture") == "arm64", "the Lambda price is arm64's"
    fleets = [scale.measure(rig, count, (HOME,)) for count in (0, 10)]
    fleets += [scale.measure(rig, count) for count in scale.sizes(rig)]
    runs = {
        _PLAIN: heartbeats.measure(rig),
        _WORN: heartbeats.measure(rig, scale.REGIONS, worn=True),
    }

    quiet = [_month(template, each, all_kinds_share=SETTINGS.period / 3600) for each in fleets]
    busy = [_month(template, each, all_kinds_share=1) for each in fleets]
    beats = {label: _heartbeats(template, each) for label, each in runs.items()}
    columns = [
        f"{each.clusters:,} clusters, {text.count(each.regions, 'region')}" for each in fleets
    ]
    rows = {line: [bill[line] for bill in quiet] for line in _LINES}
    rows["**total, if no cluster sends heartbeats**"] = [bill.total() for bill in quiet]
    rows["total, if no cluster sends heartbeats and every sweep is all-kinds"] = [
        bill.total() for bill in busy
    ]
    rows["**total, if every cluster sends heartbeats**"] = [
        bill.total() + each.clusters * beats[_PLAIN].total()
        for bill, each in zip(quiet, fleets, strict=True)
    ]

    result = Result(raw={"idle": fleets[0], "ten": fleets[1], **runs, **rows})
    result.figures = {
        label.strip("*"): {
            f"dollars for {column}": value for column, value in zip(columns, values, strict=True)
        }
        for label, values in rows.items()
        if label not in _LINES
    }
    result.figures |= {label: {"dollars": bill.total()} for label, bill in beats.items()}
    result.tables["cost"] = [["dollars a month", *columns]] + [
        [label, *(f"{value:,.2f}" for value in values)] for label, values in rows.items()
    ]
    result.tables["heartbeat-cost"] = [["dollars a month", *_BEAT_LINES, "total"]] + [
        [label, *(f"{bill[line]:.3f}" for line in _BEAT_LINES), f"{bill.total():.3f}"]
        for label, bill in beats.items()
    ]
    result.tables["prices"] = _basis(template)
    idle = quiet[0].total()
    work = "Monthly cost of a stack with no clusters, in one region"
    result.judge(work, "under $3", f"${idle:.2f}", idle < 3)
    for label, bill in beats.items():
        usd = bill.total()
        result.judge(f"Monthly cost of {label}", "at most $0.09", f"${usd:.3f}", usd <= 0.09)
    return result


def _month(template, measured, all_kinds_share):
    sweeps = MONTH / SETTINGS.period
    shares = {fleet.ALL_KINDS: all_kinds_share, fleet.INSTANCES_ONLY: 1 - all_kinds_share}
    bill = Counter()
    for sweep, share in shares.items():
        bill += invocations(template, "sweeper", measured[f"{sweep}, warm"], sweeps * share)
    # The probe's write is metered with its sweep.
    bill += invocations(template, "api", measured.probe, sweeps)
    for usage in measured.indexing:
        bill += invocations(template, "teardown", usage, MONTH / INDEX_EVERY)
    bill["DynamoDB"] += measured.table_bytes / 1e9 * STORAGE
    bill["metrics"] = len(measured.metrics) * METRIC
    bill["alarms"] = template.alarm_metrics() * ALARM
    bill["SQS polling"] = template.polled_queues() * POLLERS * MONTH / POLL_SECONDS / 1e6 * SQS
    return bill


def _heartbeats(template, run):
    """Return the bill for one cluster's heartbeats, with what they add to sweeps."""
    bill = Counter()
    for usage, share in run.kinds():
        bill += invocations(template, "api", usage, share * MONTH / heartbeats.PAUSE)
    sweeps = MONTH / SETTINGS.period / heartbeats.CLUSTERS
    dearer, plain = (
        invocations(template, "sweeper", usage, sweeps) for usage in (run.sweep, run.sweep_without)
    )
    bill["added to sweeps"] = (dearer - plain).total()
    return bill


def _basis(template):
    memory = (f"{name} {template.function(name)['MemorySize']} MB" for name in ("sweeper", "api"))
    return [
        ["price or assumption", "value"],
        *(
            [name, f"${price:.2f}" if price == round(price, 2) else f"${price}"]
            for name, price in PRICES.items()
        ),
        ["From the template: memory", ", ".join(memory)],
        ["From the template: alarms", template.alarm_metrics()],
        ["From the template: queues that Lambda polls", template.polled_queues()],
        ["Assumed: polls of an idle queue", f"{POLLERS} every {POLL_SECONDS} s"],
        ["Assumed: memory that buys a whole core", f"{FULL_CORE_MB:,} MB"],
        ["Assumed: added to each DynamoDB call", f"{DYNAMODB_LATENCY * 1000:g} ms"],
        [
            "Assumed: Lambda's own log lines, if kept",
            f"{PLATFORM_LOG_BYTES} bytes an invocation",
        ],
    ]
