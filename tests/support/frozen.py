"""The fixtures of the released formats."""

import json
from pathlib import Path

from tests.fakes import Aws, Clock
from tests.fakes.world import World

FIXTURES = Path(__file__).parents[1] / "fixtures"


def frozen(version, name):
    return json.loads((FIXTURES / f"format{version}" / f"{name}.json").read_text())


def world_on_frozen_table(version):
    table = frozen(version, "table")
    world = World(Aws(Clock(table["time"])))
    for item in table["items"]:
        world.aws.table.put(item)
    return world
