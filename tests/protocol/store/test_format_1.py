"""Items and events of format 1 are frozen. Every later release must read them as they are."""

import pytest

from leaksweep.domain.basics.errors import Refused
from leaksweep.handlers import views
from leaksweep.service.status import queries
from tests.fakes.world import LAUNCHER, OPERATOR
from tests.protocol.scenes import MINUTE, operate
from tests.support.frozen import frozen, world_on_frozen_table
from tests.support.lookups import listed


@pytest.fixture
def upgraded():
    return world_on_frozen_table(1)


def find(world, name):
    return queries.find(world.services, OPERATOR, name)


def without_new_fields(shown, expected):
    """Leave out the fields that later releases added, of the intent and of its resources."""
    same = {field: shown[field] for field in expected}
    for field in ("instances", "resources"):
        now = {each["id"]: each for each in shown[field]}  # They are now listed dearest first.
        assert len(now) == len(expected[field])
        same[field] = [{key: now[each["id"]][key] for key in each} for each in expected[field]]
    return same


def test_every_stored_intent_reads_as_it_did(upgraded):
    page = listed(upgraded, OPERATOR, closed=True)
    shown = {record.intent.name: views.story(upgraded.services, record) for record in page.records}

    assert page.bad_records == []
    assert shown.keys() == frozen(1, "intents").keys()
    for name, expected in frozen(1, "intents").items():
        assert without_new_fields(shown[name], expected) == expected


def test_stored_alerts_are_published_as_the_frozen_events(upgraded):
    upgraded.sweep()

    published = {event["id"]: event for event in upgraded.events()}
    assert len(frozen(1, "events")) > 10
    for expected in frozen(1, "events"):
        assert {field: published[expected["id"]][field] for field in expected} == expected


def test_stored_tokens_names_and_holds_still_work(upgraded):
    launching = find(upgraded, "launching").intent.id
    assert upgraded.open("launching", token="token-of-launching") == launching
    upgraded.up(launching, token="token-of-launching")
    with pytest.raises(Refused, match="blocked"):
        upgraded.open("stuck", by=LAUNCHER)

    upgraded.run(30 * MINUTE)

    assert upgraded.events("bad_record") == upgraded.events("table_restored") == []
    assert find(upgraded, "held").intent.live
    assert not find(upgraded, "suspect").intent.live
    assert operate(upgraded, "abandon", find(upgraded, "stuck").intent.id).intent.ended.unverified
