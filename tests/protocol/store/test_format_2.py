"""Items of format 2 are frozen. Every later release must read them as they are."""

import pytest

from leaksweep.domain.basics.errors import Refused
from leaksweep.handlers import views
from leaksweep.service.status import queries
from leaksweep.store.models import FORMAT
from tests.fakes.world import OPERATOR
from tests.protocol.scenes import MINUTE
from tests.support.frozen import frozen, world_on_frozen_table
from tests.support.lookups import listed


@pytest.fixture
def upgraded():
    return world_on_frozen_table(2)


def find(world, name):
    return queries.find(world.services, OPERATOR, name)


def formats(world):
    items = {
        name: world.aws.table.item(v["id"], "intent") for name, v in frozen(2, "intents").items()
    }
    return {name: int(item["v"]["N"]) for name, item in items.items()}


def test_every_stored_intent_of_format_2_reads_as_it_did(upgraded):
    page = listed(upgraded, OPERATOR, closed=True)
    shown = {record.intent.name: views.story(upgraded.services, record) for record in page.records}

    assert page.bad_records == []
    assert formats(upgraded) == dict.fromkeys(shown, 2) | {"plain": 1}
    for name, expected in frozen(2, "intents").items():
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
