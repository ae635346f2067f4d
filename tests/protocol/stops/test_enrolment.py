"""A tag puts an instance under a ttl. It is only ever stopped."""

import pytest

from tests.fakes.world import World
from tests.protocol.machines import (
    NOTICE,
    TTL,
    ask,
    call,
    calls,
    decided,
    enrolled,
    enrolment_of,
    reason,
    run_until,
    states,
    view,
)
from tests.protocol.scenes import DAY, HOUR, KEEP, MINUTE, deletes, kinds


@pytest.fixture
def world():
    return World(enrol="tag")


def test_enrolled_instance_is_stopped_and_never_terminated_or_tagged(world):
    intent, node = enrolled(world, "10m", **{"leaksweep-contact": "ml-team"})
    shown = view(world, intent)
    assert (shown["name"], shown["enrolled"], shown["tags"]) == (node.id, True, {})
    assert world.events("enrolled")[0]["contact"] == "ml-team"

    world.run(9 * MINUTE + world.settings.grace - 1)
    assert states(world, [node]) == {"running"}
    world.run(NOTICE)
    world.clock.advance(100 * DAY)
    world.run(2 * NOTICE)

    assert states(world, [node]) == {"stopped"}
    assert [each.operation for each in deletes(world)] == ["stop_instances"]


def test_stack_that_was_not_asked_to_enrol_stops_nothing_whatever_the_tags():
    world = World()
    tags = [
        {TTL: "1m"},
        {TTL: "1m", "leaksweep-idle": "5m"},
        {TTL: "soon"},
        {"leaksweep-idle": "5m"},
    ]
    nodes = [world.ec2().instance(each) for each in tags]
    intent, members = world.launch(forever=True)
    world.ec2().tag(members[0], tags[1])

    world.run(2 * HOUR)

    assert states(world, nodes + members) == {"running"}
    assert (deletes(world), world.events()) == ([], [])
    assert [each["id"] for each in call(world, "intents")["intents"]] == [intent]
    assert world.aws.calls_to(service="cloudwatch") == []


def test_ttl_counts_from_when_the_tag_was_seen_however_old_the_instance(world):
    node = world.ec2().instance()
    world.clock.advance(30 * DAY)
    world.ec2().tag(node, {TTL: "30m"})
    world.run(29 * MINUTE)
    assert not view(world, enrolment_of(world, node))["suspect"]


def test_new_value_starts_the_ttl_again(world):
    intent, node = enrolled(world)
    run_until(world, lambda: view(world, intent)["suspect"])
    world.ec2().tag(node, {TTL: "30m"})
    world.run(30 * MINUTE)
    assert states(world, [node]) == {"running"}
    world.run(NOTICE)
    assert states(world, [node]) == {"stopped"}


def test_restart_after_parking_starts_the_ttl_again(world):
    _, node = enrolled(world, "30m")
    run_until(world, lambda: states(world, [node]) == {"stopped"})
    world.clock.advance(HOUR)
    world.ec2().start(node)
    world.run(30 * MINUTE)
    assert states(world, [node]) == {"running"}
    world.run(NOTICE)
    assert states(world, [node]) == {"stopped"}


RELEASES = {
    "the tag leaksweep-ttl was removed": lambda world, node: world.ec2().untag(node, TTL),
    "bears the tag leaksweep-keep": lambda world, node: world.ec2().tag(node, KEEP),
    "bears the tag leaksweep-intent": lambda world, node: world.ec2().tag(
        node, {"leaksweep-intent": "other-" + "a" * 20}
    ),
    "'tomorrow'": lambda world, node: world.ec2().tag(node, {TTL: "tomorrow"}),
    "no longer enrols": lambda world, _: world.deploy(enrol="off"),
}


@pytest.mark.parametrize("why", RELEASES)
@pytest.mark.parametrize("when", ["in good time", "once the stop is decided"])
def test_released_instance_runs_on(world, why, when):
    intent, node = enrolled(world)
    if when != "in good time":
        decided(world, intent)
    RELEASES[why](world, node)
    world.run(10 * MINUTE + NOTICE)
    assert view(world, intent)["state"] == "closed"
    assert why in reason(world, "closed")
    assert deletes(world) == []


def test_new_value_that_comes_once_the_stop_is_decided_calls_it_off(world):
    intent, node = enrolled(world)
    decided(world, intent)
    world.ec2().tag(node, {TTL: "8h"})
    world.run(NOTICE)
    assert states(world, [node]) == {"running"}
    assert not view(world, intent)["parked"]


def test_terminated_instance_closes_its_enrolment(world):
    intent, node = enrolled(world, "8h")
    world.ec2().terminate(node)
    world.run(5 * MINUTE)
    assert view(world, intent)["state"] == "closed"
    assert kinds(world) == ["enrolled", "closed"]


@pytest.mark.parametrize("typed", ["90m", " 90 M ", "1.5h", "1h30m", "1h 30m", "90 minutes"])
def test_value_is_read_as_people_type_it(world, typed):
    intent, _ = enrolled(world, typed)
    assert world.intent(intent).lifetime.ttl == 90 * MINUTE


@pytest.mark.parametrize(
    ("tags", "why"),
    [
        ({TTL: "8"}, "unit"),
        ({TTL: ""}, "must be a duration"),
        ({TTL: "<b>friday</b>"}, "'<b>friday</b>'"),
        ({"Leaksweep_TTL": "1m"}, "must be spelt exactly leaksweep-ttl"),
        ({"leaksweep-ttl ": "1m"}, "must be spelt exactly leaksweep-ttl"),
        ({"leaksweep-idle": "1h"}, "works only beside"),
        ({TTL: "1m", "skypilot-cluster-name": "sky"}, "SkyPilot"),
        ({TTL: "1m", "ray-cluster-name": "ray"}, "Ray"),
        ({TTL: "1m", "karpenter.sh/nodepool": "gpu"}, "Karpenter"),
        ({TTL: "1m", "aws:autoscaling:groupName": "workers"}, "workers"),
    ],
)
def test_tag_that_cannot_enrol_is_reported_once_and_stops_nothing(world, tags, why):
    node = world.ec2().instance({**tags, "leaksweep-contact": "ml-team"})
    world.run(2 * NOTICE)

    (event,) = world.events()
    assert (event["kind"], event["contact"]) == ("not_enrolled", "ml-team")
    assert event["resources"] == [node.id]
    assert why in event["reason"]
    assert len(calls(world, "describe_instances")) == 1
    assert [each["instance"] for each in world.sweep_on_request()["not_enrolled"]] == [node.id]
    assert deletes(world) == []


def test_corrected_tag_enrols_and_resolves_its_alert(world):
    node = world.ec2().instance({TTL: "8"})
    world.run(2 * MINUTE)
    world.ec2().tag(node, {TTL: "8h"})
    world.run(2 * MINUTE)
    assert sorted(kinds(world)) == ["enrolled", "not_enrolled", "resolved"]


def test_bad_idle_tag_is_reported_and_the_ttl_still_holds(world):
    intent, _ = enrolled(world, "8h", **{"leaksweep-idle": "2"})
    assert "leaksweep-idle" in reason(world, "not_enrolled")
    assert view(world, intent)["idleness"] is None


def test_each_deployment_has_its_own_tag():
    world = World(enrol="tag", deployment="lab")
    theirs, ours = world.ec2().instance({TTL: "1m"}), world.ec2().instance({f"{TTL}-lab": "1m"})
    world.run(2 * NOTICE)
    assert (states(world, [theirs]), states(world, [ours])) == ({"running"}, {"stopped"})


def test_no_caller_can_turn_an_enrolment_into_a_termination(world):
    intent, node = enrolled(world, "8h")
    refusals = [
        ask(world, intent, "down", status=409),
        call(world, f"operator/intents/{intent}/down", {}, status=409),
        ask(world, intent, "lifetime", on_expiry="terminate", status=409),
        call(world, "intents", {"name": node.id, "token": "t" * 32, "reuse": True}, status=409),
    ]
    assert {each["error"]["code"] for each in refusals} == {"enrolled"}


def test_copy_of_an_enrolments_id_is_a_stray(world):
    intent, node = enrolled(world)
    (copy,) = world.instances(intent)
    run_until(world, lambda: states(world, [node]) == {"stopped"})
    assert states(world, [copy]) == {"running"}
    assert copy.id in world.events("stray")[0]["resources"]


def test_anyone_in_the_account_can_hold_it_and_a_mistyped_tag_keeps_the_hold(world):
    intent, node = enrolled(world)
    ask(world, intent, "hold", by="bob")
    world.ec2().tag(node, {TTL: "8"})
    world.run(2 * MINUTE)
    world.clock.advance(DAY)
    world.ec2().tag(node, {TTL: "10m"})
    world.run(10 * MINUTE + 2 * NOTICE)
    assert enrolment_of(world, node) != intent
    assert states(world, [node]) == {"running"}


@pytest.mark.parametrize("own_name", [False, True])
def test_adopted_instance_is_not_stopped_even_before_it_is_tagged(world, own_name):
    intent, node = enrolled(world)
    decided(world, intent)
    body = {"name": node.id if own_name else "box", "token": "t" * 32, "ttl": "8h"}
    adopted = call(world, "operator/adopt", {**body, "instances": [node.id]})
    world.run(NOTICE)
    assert not adopted["enrolled"]
    assert states(world, [node]) == {"running"}

    world.ec2().tag(node, adopted["tags"])
    world.run(2 * MINUTE)
    assert view(world, intent)["state"] == "closed"


def test_index_that_lags_enrols_nothing_twice(world):
    world.faults.index_lag = 3 * MINUTE
    enrolled(world, "8h")
    world.run(5 * MINUTE)
    assert kinds(world) == ["enrolled"]


def test_shared_template_cannot_stop_a_fleet_unapproved(world):
    world.ec2().instances(world.settings.breaker + 1, {TTL: "1m"})
    world.run(3 * NOTICE)
    assert deletes(world) == []
    assert "due for a stop" in reason(world, "breaker_tripped")


def test_shorter_value_counts_after_a_restart(world):
    _, node = enrolled(world, "7d")
    world.clock.advance(7 * DAY)
    run_until(world, lambda: states(world, [node]) == {"stopped"})
    world.ec2().start(node)
    world.run(2 * MINUTE)
    world.ec2().tag(node, {TTL: "10m"})
    world.run(10 * MINUTE + NOTICE)
    assert states(world, [node]) == {"stopped"}


def test_instances_that_are_stopped_already_raise_no_warning_and_trip_no_breaker(world):
    running, *stopped = world.ec2().instances(world.settings.breaker + 2, {TTL: "20m"})
    for node in stopped:
        world.ec2().stop(node)
    world.run(20 * MINUTE + NOTICE)
    assert states(world, [running]) == {"stopped"}
    assert {event["name"] for event in world.events() if event["kind"] != "enrolled"} == {
        running.id
    }

    world.ec2().start(stopped[0])
    world.run(20 * MINUTE)
    assert states(world, stopped[:1]) == {"running"}


@pytest.mark.parametrize("value", ["forever", "30d"])
def test_tag_past_max_ttl_is_cut_to_it_and_says_so(value):
    world = World(enrol="tag", max_ttl="20m")
    _, first = enrolled(world, value)
    _, retagged = enrolled(world, "15m")
    assert ["max_ttl of 20m" in e["reason"] for e in world.events("enrolled")] == [True, False]
    world.ec2().tag(retagged, {TTL: value})
    world.run(19 * MINUTE)
    assert "max_ttl of 20m" in reason(world, "lifetime_changed")
    assert states(world, [first, retagged]) == {"running"}
    world.run(NOTICE)
    assert states(world, [first, retagged]) == {"stopped"}


def test_new_max_ttl_shortens_no_enrolment(world):
    _, node = enrolled(world, "forever")
    world.deploy(max_ttl="5m")
    world.run(3 * NOTICE)
    assert states(world, [node]) == {"running"}


def test_lowering_the_grace_stops_nothing_before_the_time_in_its_warning(world):
    _, node = enrolled(world)
    world.deploy(grace="30m")
    run_until(world, lambda: "suspect" in kinds(world))
    world.deploy(grace="1m")
    world.run(28 * MINUTE)
    assert node.state == "running"
    world.run(NOTICE)
    assert states(world, [node]) == {"stopped"}
