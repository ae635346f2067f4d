"""Commit 1d790c1 writes a table, and today's code takes over in the middle of its work."""

from types import SimpleNamespace

import pytest

from leaksweep.domain.basics.errors import Refused
from leaksweep.handlers import views
from tests.fakes.world import LAUNCHER, OPERATOR, World
from tests.protocol.scenes import HOUR, MINUTE, alive
from tests.support.lookups import listed
from tests.support.reports import report

# What a view says in words or works out for itself, and a later release may put differently.
WORDED = ("reason", "next")


def stories(world, records, views):
    return {record.intent.name: views.story(world.services, record) for record in records}


@pytest.fixture
def upgrade(first):
    old = first.World()
    old.sweep()
    made = {
        "beating": old.launch("beating"),
        "forever": old.launch("forever", 2, forever=True),
        "ttl": old.launch("ttl", ttl="90m"),
        "held": old.launch("held"),
        "escalated": old.launch("escalated", 2),
        "closed": old.launch("closed"),
        "ending": old.launch("ending", 2, forever=True),
    }
    made["launching"] = (launching := old.open("launching", ttl="8h")), old.instances(launching)
    ids = {name: intent for name, (intent, _) in made.items()}
    beating = [ids["beating"], launching]
    first.launch.hold(old.services, LAUNCHER, ids["held"])
    made["escalated"][1][0].protected = True
    old.down(ids["escalated"])
    old.down(ids["closed"])
    old.run(10 * MINUTE, beating)
    made |= {name: old.launch(name) for name in ("suspect", "rescued")}
    old.run(4 * MINUTE, beating)
    old.down(ids["ending"])  # Its message is still in the queue.

    page = first.queries.page(old.services, OPERATOR, closed=True)
    before = stories(old, page.cases, first.views)
    world = World(old.aws)
    world.tokens = old.tokens
    return SimpleNamespace(
        world=world,
        before=before,
        ids={name: intent for name, (intent, _) in made.items()},
        nodes={name: nodes for name, (_, nodes) in made.items()},
    )


def running(upgrade):
    return {name for name, nodes in upgrade.nodes.items() if alive(upgrade.world, nodes)}


def within(old, new):
    """Return `new` without the fields that `old` lacks, at any depth."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [within(*pair) for pair in zip(old, new, strict=True)]
    return new


def assert_reads_as_before(upgrade):
    facts = {
        name: {field: value for field, value in view.items() if field not in WORDED}
        for name, view in upgrade.before.items()
    }
    page = listed(upgrade.world, OPERATOR, closed=True)
    after = stories(upgrade.world, page.records, views)
    assert (after.keys(), page.bad_records) == (facts.keys(), [])
    assert within(facts, after) == facts


def test_table_opens_whole(upgrade):
    assert {name: (view["state"], view["suspect"]) for name, view in upgrade.before.items()} == {
        **dict.fromkeys(["beating", "forever", "ttl", "held"], ("up", False)),
        **dict.fromkeys(["suspect", "rescued"], ("up", True)),
        "launching": ("launching", False),
        "ending": ("tearing_down", False),
        "escalated": ("teardown_failed", False),
        "closed": ("closed", False),
    }
    assert_reads_as_before(upgrade)


def test_each_intent_goes_on_to_its_right_end(upgrade):
    world, ids = upgrade.world, upgrade.ids
    beating = [ids["beating"], ids["rescued"]]
    world.up(ids["launching"], upgrade.nodes["launching"])
    wanted = {"beating", "rescued", "forever", "held", "launching"}

    world.run(2 * MINUTE, beating)
    assert running(upgrade) == wanted | {"ttl", "suspect", "escalated"}

    world.run(20 * MINUTE, beating)
    assert running(upgrade) == wanted | {"ttl", "escalated"}
    with pytest.raises(Refused, match="blocked"):
        world.open("escalated")

    upgrade.nodes["escalated"][0].protected = False
    world.run(30 * MINUTE, beating)
    assert running(upgrade) == wanted | {"ttl"}
    assert world.events("resolved", ids["escalated"])

    world.run(HOUR, beating)
    assert running(upgrade) == wanted
    states = {name: world.intent(intent).state for name, intent in ids.items()}
    assert states == {name: "up" if name in wanted else "closed" for name in ids}
    assert world.events("bad_record") == world.events("table_restored") == []


def test_report_has_the_leaks_from_before_the_upgrade_and_after(first):
    old = first.World()
    old.launch("before", 2)
    old.down(old.launch("tidy")[0])
    old.run(20 * MINUTE)
    world = World(old.aws)
    world.launch("after", 2)
    world.run(20 * MINUTE)
    after, before = sorted(report(world)["leaks"], key=lambda row: row["name"])
    assert (before["name"], before["outcome"], before["times"]) == ("before", "torn_down", 1)
    assert before["usd"] == pytest.approx(after["usd"], abs=2 * 0.096 / 60)
    assert before["usd_per_hour"] == after["usd_per_hour"] == 2 * 0.096


def test_stack_with_no_new_setting_stops_nothing_for_its_tags(first):
    asking = {"leaksweep-ttl": "1m", "leaksweep-idle": "5m", "leaksweep-contact": "ml-team"}
    old = first.World()
    old.sweep()
    (member,), (expiring,) = old.launch("kept", forever=True)[1], old.launch("ttl", ttl="5m")[1]
    alone = old.ec2().instance()
    for instance in (member, expiring, alone):
        old.ec2().tag(instance, asking)
    others = [old.ec2().instance({key: "1m"}) for key in ("leaksweep-ttl-main", "Leaksweep-TTL")]
    old.run(2 * MINUTE)

    world = World(old.aws)
    world.run(40 * MINUTE)

    stops = [call.params["InstanceIds"] for call in world.aws.calls_to("stop_instances")]
    # Its own intent has ended: one stop is for its snapshots, and one checks for a hidden start.
    assert stops == [[expiring.id]] * 2
    assert world.aws.calls_to(service="cloudwatch") == []
    assert {each.state for each in (member, alone, *others)} == {"running"}
    assert expiring.state == "terminated"
    assert world.events("enrolled") == world.events("not_enrolled") == []

    world.deploy(enrol="tag")
    world.run(10 * MINUTE)
    assert (alone.state, member.state) == ("stopped", "running")
