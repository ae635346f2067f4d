"""200 member accounts of 17 regions, with 50 clusters each.

The stack lists all 200, and its scheduled sweep queues them all. Only a sample has clusters, and
only its messages are delivered, one at a time. The figures for 200 are worked out from those.
"""

import json
import math
import secrets
import threading
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass

from tests.bench import bill, fleet, function_url, organisation
from tests.bench.results import Result, number
from tests.bench.scenarios.scale import NODES, REGIONS
from tests.bench.stack import SETTINGS, Stack
from tests.bench.usage import Usage, total, typical

MEMBERS = tuple(str(200_000_000_000 + n) for n in range(200))
CLUSTERS = 50
WORK = "200 accounts of 17 regions"
_HOUR = 3600
_PERIODS = 4  # An empty region is read in one of them.
_QUIET_MINUTE = 25  # For some minutes from then, no hourly listing is due in the sample.
_SQS_REQUESTS = 3  # To send, receive and delete a message.


@dataclass
class Measured:
    sample: int
    periods: list  # The usages of each period's messages.
    hourly: Usage  # Of one account's sweep that lists every kind.
    scheduled: Usage
    messages: int  # That one scheduled sweep queued.
    beats: list  # The status and usage of each heartbeat that was sent during sweeps.
    table_bytes: int


def run(rig):
    batch, limit = rig.template.sweep_queue()
    assert batch == 1, "the bench delivers one message to each invocation"
    limit = limit or 2  # A template that sets none is measured against today's default.
    layouts = {f"clusters in {n} regions": _measure(rig, REGIONS[:n]) for n in (17, 2)}
    result, columns = Result(raw=layouts), {}
    for label, each in layouts.items():
        busy, longest = _seconds(rig, each)
        # Whichever place gets the last message has had no more than its share before that.
        done = (busy - longest) / limit + longest
        dollars = _month(rig.template, each)
        steady = total(usage for usages in each.periods for usage in usages)
        sweeps = each.sample * len(each.periods)
        columns[label] = {
            "CPU ms for one account's sweep": 1000 * steady.cpu / sweeps,
            "calls for one account's sweep": steady.calls.total() / sweeps,
            "peak MiB": round(each.hourly.peak),
            "invocations in a period": each.messages,
            "Lambda seconds in the dearest period": busy,
            **{f"dollars a month: {line}": value for line, value in dollars.items()},
            "dollars a month, without heartbeats": dollars.total(),
        }
        work = f"{WORK}, {label}: time to sweep all, in {limit} functions at once"
        result.under(work, round(done, 1), SETTINGS.period, " s")
    result.figures |= columns
    rows = zip(*(column.items() for column in columns.values()), strict=True)
    result.tables["accounts"] = [["200 accounts", *columns]] + [
        [row[0][0], *(number(value) for _, value in row)] for row in rows
    ]
    beats = [beat for each in layouts.values() for beat in each.beats]
    failed = sum(status != 200 or usage.wall > 1 for status, usage in beats)
    work = f"{WORK}: heartbeats during sweeps that failed or took over a second"
    result.judge(work, "none", f"{failed} of {len(beats)}", not failed)
    return result


def _measure(rig, used):
    # Even the small sample needs more clients than a cache of 128, at one to an account and region.
    sample = MEMBERS[: rig.size(20, 10)]
    with Stack(rig, REGIONS) as stack:
        clusters = fleet.populate(stack, CLUSTERS, NODES, regions=used)
        fleet.settle(stack)
        stack.skip(2 * _HOUR - stack.now() % _HOUR + _QUIET_MINUTE * 60)
        stack.sweep()
        stack.deliver()
        hub_bytes = rig.dynamodb("size", TableName=stack.table)["bytes"]
        organisation.copy_fleet(stack, clusters, sample)
        stack.add_members(MEMBERS)
        began, periods, scheduled, counts = stack.now(), [], [], []
        for period in range(1 + _PERIODS):
            stack.skip(began + (period + 1) * SETTINGS.period - stack.now())
            organisation.mark_swept(stack, MEMBERS[len(sample) :])
            scheduled.append(stack.sweep()[1])
            bodies = stack.cloud("receive_sweeps")
            assert sorted(a for body in bodies for a in _accounts(body)) == list(MEMBERS)
            counts.append(len(bodies))
            ours = [body for body in bodies if _accounts(body) & set(sample)]
            if period:
                periods.append(_sweep(stack, ours, sample))
            else:  # The caches fill. Heartbeats would add to the meters, so they are sent now.
                with _heartbeats(stack) as beats:
                    _sweep(stack, ours, sample)
        assert not any(each.calls_to("autoscaling") for usages in periods for each in usages)
        stack.skip(_HOUR)
        _, *hourly = (_sweep(stack, [_request(stack, a)], [a])[0] for a in sample[:3])
        assert all(each.calls_to("autoscaling") for each in hourly) and not stack.unbilled()
    return Measured(
        len(sample), periods, typical(hourly), typical(scheduled), counts[0], beats, hub_bytes
    )


def _request(stack, account):
    """Ask for a sweep in a way that earlier commits understand too."""
    typed = {"type": "sweep", "accounts": [account], "at": stack.now()}
    return json.dumps(typed | {"account": account})


def _accounts(body):
    message = json.loads(body)
    return set(message.get("accounts") or [message["account"]])


def _sweep(stack, bodies, accounts):
    """Deliver the messages, and check that just these accounts were swept, and in full."""
    swept = [stack.sweep_members(body) for body in bodies]
    keys = ("instances", "live", "suspect", "stray_resources", "regions")
    seen = [(r["account"], *(r[key] for key in keys)) for reports, _ in swept for r in reports]
    wanted = [(account, CLUSTERS * NODES, CLUSTERS, 0, 0, len(REGIONS)) for account in accounts]
    assert sorted(seen) == wanted, seen
    return [usage for _, usage in swept]


@contextmanager
def _heartbeats(stack):
    """Renew an intent of the hub ten times a second until the block ends."""
    token, beats, over = secrets.token_hex(16), [], threading.Event()
    opened, _ = stack.post("/v1/intents", name="beats", token=token)
    path = f"/v1/intents/{opened['id']}"
    event = function_url.event(f"{path}/renew", json.dumps({"token": token}))

    def send():
        while not over.wait(0.1):
            answer, usage = stack.api.invoke(event, stack.shift)
            beats.append((answer["statusCode"], usage))

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield beats
    finally:
        over.set()
        thread.join()
    stack.post(f"{path}/hold")
    assert beats


def _on_lambda(rig, usages):
    return [bill.seconds_on_lambda(rig.template, "sweeper", usage) for usage in usages]


def _dearest(rig, measured):
    return max(measured.periods, key=lambda usages: sum(_on_lambda(rig, usages)))


def _seconds(rig, measured):
    """Return the dearest period's Lambda seconds for all the members, and its longest message's."""
    steady = _on_lambda(rig, _dearest(rig, measured))
    (hourly,) = _on_lambda(rig, [measured.hourly])
    due = math.ceil(len(MEMBERS) * SETTINGS.period / _HOUR)
    return sum(steady) * len(MEMBERS) / measured.sample + due * hourly, max(steady) + hourly


def _month(template, measured):
    """Return the bill for the members' sweeps, with the scheduled sweep that queues them."""
    periods, dollars = bill.MONTH / SETTINGS.period, Counter()
    times = periods / len(measured.periods) * len(MEMBERS) / measured.sample
    for usage in (each for usages in measured.periods for each in usages):
        dollars += bill.invocations(template, "sweeper", usage, times)
    hourly = len(MEMBERS) * bill.MONTH / _HOUR
    dollars += bill.invocations(template, "sweeper", measured.hourly, hourly)
    dollars += bill.invocations(template, "sweeper", measured.scheduled, periods)
    dollars["DynamoDB"] += len(MEMBERS) * measured.table_bytes / 1e9 * bill.STORAGE
    polls = bill.POLLERS * bill.MONTH / bill.POLL_SECONDS
    dollars["SQS"] = (periods * measured.messages * _SQS_REQUESTS + polls) / 1e6 * bill.SQS
    return dollars
