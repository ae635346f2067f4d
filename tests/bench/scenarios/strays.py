"""A sweep of 5,000 instances whose tags name intents that have no record."""

from tests.bench import fleet
from tests.bench.endpoints import HOME
from tests.bench.results import Result
from tests.bench.stack import SETTINGS, Stack
from tests.bench.usage import typical


def run(rig):
    count, usages = rig.size(5_000, 200), []
    with Stack(rig) as stack:
        fleet.start(stack, [fleet.invent(HOME, 1) for _ in range(count)])
        for _ in range(1 + rig.size(3, 1)):
            report, usage = stack.measure(stack.sweeper, {"source": "aws.events"})
            assert report["complete"] and not report["faults"], report["unreadable"]
            assert report["accounts"][0]["stray_resources"] == 3 * count  # With disk and interface.
            usages.append(usage)
            stack.skip(SETTINGS.period)
        assert not stack.unbilled()
    usage, result = typical(usages[1:]), Result(raw={"sweeps": usages})  # The first one alerts.
    result.usage_table("strays", {f"{count:,} strays": usage})
    result.under("A sweep with 5,000 strays: table calls", usage.calls_to("dynamodb"), 100)
    return result
