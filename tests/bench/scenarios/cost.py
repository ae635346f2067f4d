"""The monthly bill: measured usage, the template's defaults, and list prices for us-east-1."""

import math
from collections import Counter

from leaksweep.domain import text
from tests.bench import fleet
from tests.bench.endpoints import HOME
from tests.bench.results import Result
from tests.bench.scenarios import scale
from tests.bench.scenarios.big_cluster import heartbeats
from tests.bench.stack import SETTINGS, Stack

MONTH = 30 * 86400
# Dollars, with no free tier.
PRICES = {
    "Lambda, a million requests": 0.20,
    "Lambda on arm64, a million GB-seconds": 13.3334,
    "DynamoDB, a million read units": 0.125,
    "DynamoDB, a million write units": 0.625,
    "DynamoDB storage with point-in-time recovery, a GB": 0.45,
    "CloudWatch, a metric": 0.30,
    "CloudWatch, an alarm": 0.10,
    "CloudWatch Logs, a GB": 0.50,
    "SQS, a million requests": 0.40,
}
REQUESTS, COMPUTE, READS, WRITES, STORAGE, METRIC, ALARM, LOGS, SQS = PRICES.values()
# What no emulator shows.
FULL_CORE_MB = 1769
PLATFORM_LOG_BYTES = 350
POLLERS, POLL_SECONDS = 5, 20
DYNAMODB_LATENCY = 0.005

_LINES = ("Lambda", "DynamoDB", "logs", "metrics", "alarms", "SQS polling")


def run(rig):
    template = rig.template
    assert template.parameter("Architecture") == "arm64", "the Lambda price is arm64's"
    fleets = [scale.measure(rig, count, (HOME,)) for count in (0, 10)]
    fleets += [scale.measure(rig, count) for count in scale.sizes(rig)]
    with Stack(rig) as stack:
        cluster = fleet.launch(stack, fleet.invent(HOME, scale.NODES))
        fleet.sweep_until_recorded(stack)
        heartbeat = heartbeats(stack, cluster)

    quiet = [_month(template, each, all_kinds_share=SETTINGS.period / 3600) for each in fleets]
    busy = [_month(template, each, all_kinds_share=1) for each in fleets]
    beat = _invocations(template, "api", heartbeat, MONTH / (SETTINGS.lease / 4))
    columns = [
        f"{each.clusters:,} clusters, {text.count(each.regions, 'region')}" for each in fleets
    ]
    rows = {line: [bill[line] for bill in quiet] for line in _LINES}
    rows["**total, if no cluster sends heartbeats**"] = [bill.total() for bill in quiet]
    rows["total, if no cluster sends heartbeats and every sweep is all-kinds"] = [
        bill.total() for bill in busy
    ]
    rows["**total, if every cluster sends heartbeats**"] = [
        bill.total() + each.clusters * beat.total()
        for bill, each in zip(quiet, fleets, strict=True)
    ]

    result = Result(raw={"idle": fleets[0], "ten": fleets[1], "heartbeat": heartbeat, **rows})
    result.figures = {
        label.strip("*"): {
            f"dollars for {column}": value for column, value in zip(columns, values, strict=True)
        }
        for label, values in rows.items()
        if label not in _LINES
    }
    result.figures["one cluster's heartbeats"] = {"dollars": beat.total()}
    result.tables["cost"] = [["dollars a month", *columns]] + [
        [label, *(f"{value:,.2f}" for value in values)] for label, values in rows.items()
    ]
    result.tables["heartbeat-cost"] = [
        ["dollars a month", *beat, "total"],
        ["one cluster's heartbeats", *(f"{value:.3f}" for value in (*beat.values(), beat.total()))],
    ]
    result.tables["prices"] = _basis(template)
    idle = quiet[0].total()
    work = "Monthly cost of a stack with no clusters, in one region"
    result.judge(work, "under $3", f"${idle:.2f}", idle < 3)
    return result


def _month(template, measured, all_kinds_share):
    sweeps = MONTH / SETTINGS.period
    shares = {fleet.ALL_KINDS: all_kinds_share, fleet.INSTANCES_ONLY: 1 - all_kinds_share}
    bill = Counter()
    for sweep, share in shares.items():
        bill += _invocations(template, "sweeper", measured[f"{sweep}, warm"], sweeps * share)
    # The probe's write is metered with its sweep.
    bill += _invocations(template, "api", measured.probe, sweeps)
    bill["DynamoDB"] += measured.table_bytes / 1e9 * STORAGE
    bill["metrics"] = len(measured.metrics) * METRIC
    bill["alarms"] = template.alarm_metrics() * ALARM
    bill["SQS polling"] = template.polled_queues() * POLLERS * MONTH / POLL_SECONDS / 1e6 * SQS
    return bill


def _invocations(template, function, usage, count):
    megabytes = int(template.function(function)["MemorySize"])
    seconds = usage.wall + usage.calls_to("dynamodb") * DYNAMODB_LATENCY
    seconds += usage.cpu * max(0, FULL_CORE_MB / megabytes - 1)
    gb_seconds = math.ceil(seconds * 1000) / 1000 * megabytes / 1024
    return Counter(
        {
            "Lambda": count / 1e6 * (REQUESTS + gb_seconds * COMPUTE),
            "DynamoDB": count / 1e6 * (usage.read_units * READS + usage.write_units * WRITES),
            "logs": count / 1e9 * (usage.log_bytes + PLATFORM_LOG_BYTES) * LOGS,
        }
    )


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
        ["Assumed: Lambda's own log lines", f"{PLATFORM_LOG_BYTES} bytes an invocation"],
    ]
