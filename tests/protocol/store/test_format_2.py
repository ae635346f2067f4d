"""Items of format 2 are frozen. Every later release must read them as they are."""

import json
from pathlib import Path

import pytest

from leaksweep.domain.basics.errors import Refused
from leaksweep.handlers import views
from leaksweep.service.status import queries
from leaksweep.store.models import FORMAT
from tests.fakes import Aws, Clock
from tests.fakes.world import OPERATOR, World
from tests.protocol.scenes import MINUTE
from tests.support.lookups import listed

FIXTURES = Path(__file__).parents[2] / "fixtures" / "format2"


def frozen(name):
    return json.loads((FIXTURES / f"{name}.json").read_text())


@pytest.fixture
def upgraded():
    table = frozen("table")
    world = World(Aws(Clock(table["time"])))
    for item in table["items"]:
        world.aws.table.put(item)
    return world


def find(world, name):
    return queries.find(world.services, OPERATOR, name)


def formats(world):
    items = {name: world.aws.table.item(v["id"], "intent") for name, v in frozen("intents").items()}
    return {name: int(item["v"]["N"]) for name, item in items.items()}


def test_every_stored_intent_of_format_2_reads_as_it_did(upgraded):
    page = listed(upgraded, OPERATOR, closed=True)
    shown = {record.intent.name: views.story(upgraded.services, record) for record in page.records}

    assert page.bad_records == []
    assert formats(upgraded) == dict.fromkeys(shown, 2) | {"plain": 1}
    for name, expected in frozen("intents").items():
        assert {field: shown[name][field] for field in expected} == expected


def test_packed_members_read_as_they_did(upgraded):
    members = find(upgraded, "packed").members.values()
    assert [member.note for member in members] == ["long " * 61_000, ""]


def test_stored_leases_tokens_names_and_holds_still_work(upgraded):
    before = formats(upgraded)
    with pytest.raises(Refused, match="blocked"):
        upgraded.open("stuck")

    upgraded.run(30 * MINUTE)
    upgraded.up(find(upgraded, "launching").intent.id, token="token-of-launching")

    assert upgraded.events("bad_record") == upgraded.events("table_restored") == []
    ended = {name for name in before if not find(upgraded, name).intent.live}
    assert ended == {"closed", "ending", "stuck", "suspect"}
    assert formats(upgraded) == dict.fromkeys(before, FORMAT) | {"closed": 2}
