"""What 50,000 closed intents add to a sweep."""

from tests.bench import fleet
from tests.bench.endpoints import HOME
from tests.bench.results import Result
from tests.bench.stack import SETTINGS, Stack
from tests.bench.usage import typical


def run(rig):
    count = rig.size(50_000, 500)
    with Stack(rig) as stack:
        gone = fleet.launch(stack, fleet.invent(HOME, 4), ttl=fleet.LONG)
        stack.post(f"/v1/intents/{gone.id}/down")
        stack.run_until(lambda: not stack.active(), periods=10)
        stack.skip(2 * SETTINGS.late_window)
        clusters = fleet.populate(stack, rig.size(250, 25), 4)
        fleet.settle(stack)

        def sweeps():
            return [fleet.steady_sweep(stack, clusters) for _ in range(rig.rounds)]

        before = sweeps()
        copies = [fleet.invent(HOME, 4) for _ in range(count - 1)]
        fleet.copy_records(stack, gone, copies)
        assert stack.store.intents.get(copies[-1].id).record.intent.state == "closed"
        assert rig.dynamodb("size", TableName=stack.table)["items"] >= 2 * count
        after = sweeps()

    result = Result(raw={"before": before, "after": after})
    before, after = typical(before), typical(after)
    result.usage_table("closed", {"1 closed intent": before, f"{count:,} closed intents": after})
    added = after.read_units - before.read_units
    result.at_most("Read units that 50,000 closed intents add to a sweep", added, 0)
    return result
