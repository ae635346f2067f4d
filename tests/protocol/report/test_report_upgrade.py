"""A report covers the frozen table of format 1, which has no journal."""

import pytest
from pytest import approx

from leaksweep.domain.basics.text import timestamp
from tests.support.frozen import frozen, world_on_frozen_table
from tests.support.reports import named, report

M5 = 0.096


@pytest.mark.parametrize("swept", [False, True])
def test_format_1_table_shows_its_leaks_and_what_still_bills(swept):
    world = world_on_frozen_table(1)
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
    assert found["records_from"] == timestamp(frozen(1, "table")["time"] - 1260.2)
