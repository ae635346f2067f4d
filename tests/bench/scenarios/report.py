"""What a week's report reads, as the week's leaks and the rest of the table grow."""

import json

from leaksweep.domain.basics.durations import DAY, HOUR
from tests.bench.results import Result, number
from tests.fakes.aws import Aws
from tests.fakes.world import World
from tests.support.reports import report


def run(rig):
    few, older, live = rig.size(100, 10), rig.size(50_000, 500), rig.size(10_000, 100)
    world, result = World(Aws(validate=False)), Result()
    old = _leak(world, "old")
    world.clock.advance(30 * DAY)
    recent = _leak(world, "recent")
    healthy, _ = world.launch("healthy", 4, ttl="30d")
    world.sweep()
    rows = {}

    def measure(label, leaks):
        before, world.aws.calls[:] = world.aws.table.read_units, []
        found = report(world, "7d")
        assert (found["totals"]["clusters"], found["totals"]["unpriced"]) == (leaks, 0)
        rows[label] = world.aws.table.read_units - before, len(world.aws.calls)
        return rows[label][0]

    _copy(world, recent, range(1, few))
    alone = measure(f"{few:,} leaks in the week", few)
    _copy(world, old, range(older))
    beside = measure(f"and {older:,} older leaks", few)
    _copy(world, recent, range(few, 10 * few))
    tenfold = measure(f"and {9 * few:,} more leaks in the week", 10 * few)
    _copy(world, healthy, range(live))
    measure(f"and {live:,} healthy live clusters", 10 * few)

    cells = ([label, number(units), number(calls)] for label, (units, calls) in rows.items())
    result.tables["report"] = [["the table holds", "read units", "calls"], *cells]
    result.at_most("Read units that 50,000 older intents add to a week's report", beside - alone, 0)
    result.at_most("A report's read units for ten times the leaks", tenfold / beside, 10, "x")
    return result


def _leak(world, name):
    intent, _ = world.launch(name, 4)
    world.run(HOUR)
    assert world.intent(intent).state == "closed"
    return intent


def _copy(world, intent, numbers):
    """Store the intent's items again under other ids, with its entry in the journal."""
    items = [i for i in world.aws.table.items() if intent in i["pk"]["S"] + i["sk"]["S"]]
    text = json.dumps(items)
    for serial in numbers:
        for item in json.loads(text.replace(intent, f"{intent[:-6]}{serial:06}")):
            world.aws.table.put(item)
