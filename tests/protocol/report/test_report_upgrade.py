"""A report covers the frozen table of format 1, which has no journal."""

import pytest
from pytest import approx

from leaksweep.domain.basics.text import timestamp
from tests.fakes import Aws, Clock
from tests.fakes.world import World
from tests.protocol.store.test_format_1 import frozen
from tests.support.reports import named, report

M5 = 0.096


@pytest.mark.parametrize("swept", [False, True])
def test_format_1_table_shows_its_leaks_and_what_still_bills(swept):
    table = frozen("table")
    world = World(Aws(Clock(table["time"])))
    for item in table["items"]:
        world.aws.table.put(item)
    if swept:
        world.ec2().denied = True  # The fixture has no instances, and they must not seem gone.
        world.sweep()

    found = report(world)
    leaks = named(found["leaks"])
    assert {name: (row["cause"], row["outcome"]) for name, row in leaks.items()} == {
        "stuck": ("heartbeats_stopped", "tearing_down"),
        "closed": ("heartbeats_stopped", "torn_down"),
    }
    assert leaks["stuck"]["usd"] == approx(2 * M5 * 19 / 60, abs=0.001)
    assert {"abandoned", "stuck", "unapproved"} <= {row["name"] for row in found["still_billing"]}
    assert found["records_from"] == timestamp(table["time"] - 1260.2)
