"""Early notices, timed holds, new lifetimes, and the limit `max_ttl`."""

import pytest

from leaksweep.domain.basics.text import timestamp
from tests.fakes.world import World
from tests.protocol.machines import NOTICE, ask, call, launch, opened, parked, reason, states, view
from tests.protocol.scenes import DAY, HOUR, MINUTE, kinds


def notices_by(world, start, seconds):
    """Skip to a time, sweep, and count the early notices."""
    world.clock.advance(start + seconds - world.clock.now())
    world.sweep()
    world.drain()
    return len(world.events("expiring"))


def test_long_lifetime_gets_notices_a_day_and_an_hour_ahead_that_name_its_disks(world):
    start = world.clock.now()
    intent, (node,) = launch(world, ttl="3d", type="p5.48xlarge")
    ahead = [2 * DAY, DAY + MINUTE, DAY, DAY - HOUR, HOUR + MINUTE, HOUR, 20 * MINUTE, 15 * MINUTE]
    assert [notices_by(world, start, 3 * DAY - each) for each in ahead] == [0, 0, 1, 1, 1, 2, 2, 3]

    first = world.events("expiring")[0]
    assert first["command"] == f"leaksweep extend {intent} 2h"
    assert "30,400 GB of local disks. The snapshots are of 1 EBS volume (vol-" in first["reason"]
    assert states(world, [node]) == {"running"}


def test_no_notice_follows_the_opening_at_once(world):
    start = world.clock.now()
    launch(world, ttl="1d")
    assert [notices_by(world, start, each) for each in (MINUTE, 22 * HOUR, 23 * HOUR)] == [0, 0, 1]


def test_parked_cluster_gets_a_notice_a_day_before_it_is_terminated(world):
    parked(world, keep_stopped="7d")
    start, before = world.clock.now(), len(world.events("expiring"))
    assert notices_by(world, start, 6 * DAY + MINUTE) == before + 1
    assert "Unless it is started" in reason(world, "expiring")


def test_timed_hold_runs_out_and_a_full_grace_follows(world):
    intent, nodes = launch(world, ttl="5m")
    held = ask(world, intent, "hold", duration="30 min", reason="  paper\ndeadline ")
    assert held["held_until"] == timestamp(world.clock.now() + 30 * MINUTE)
    assert held["hold_reason"] == "paper deadline"

    world.run(30 * MINUTE + world.settings.grace - MINUTE)
    assert states(world, nodes) == {"running"}
    assert view(world, intent)["held_by"] is None
    world.run(NOTICE)
    assert states(world, nodes) == {"terminated"}


def test_shorter_hold_does_not_cut_the_one_in_force(world):
    intent, _ = launch(world, ttl="5m")
    ask(world, intent, "hold")
    answer = ask(world, intent, "hold", duration="10m")
    assert answer["held_until"] is None
    assert "release it first" in answer["notes"][0]


def test_endless_hold_is_reminded_weekly_with_its_cost(world):
    world.aws.pricing.hourly["g5.xlarge"] = 1.0
    intent, _ = launch(world, count=2, ttl="5m")
    world.run(2 * MINUTE)
    ask(world, intent, "hold", reason="demo")
    start, counts = world.clock.now(), []
    for days in (6, 7, 8, 14):
        notices_by(world, start, days * DAY)
        counts.append(len(world.events("still_held")))
    assert counts == [0, 1, 1, 2]
    assert "$672" in reason(world, "still_held")
    assert '"demo"' in reason(world, "still_held")


def test_new_ttl_counts_from_now_and_a_replay_changes_nothing(world):
    intent, nodes = launch(world, forever=True)
    world.clock.advance(DAY)
    request = {"ttl": "20m", "on_expiry": "STOP", "token": world.new_token()}
    first = ask(world, intent, "lifetime", **request)
    world.run(10 * MINUTE)
    assert ask(world, intent, "lifetime", **request)["expires_at"] == first["expires_at"]
    assert first["expires_at"] == timestamp(world.clock.now() + 10 * MINUTE)
    assert (first["on_expiry"], first["keep_stopped"]) == ("stop", "30d")
    assert kinds(world).count("lifetime_changed") == 1

    world.run(10 * MINUTE + NOTICE)
    assert states(world, nodes) == {"stopped"}


def test_forever_saves_a_suspect_cluster(world):
    intent, nodes = launch(world)
    world.run(5 * MINUTE)
    assert not ask(world, intent, "lifetime", forever=True)["suspect"]
    world.run(2 * NOTICE)
    assert states(world, nodes) == {"running"}


@pytest.mark.parametrize(
    ("body", "by", "status"),
    [
        ({}, "alice", 400),
        ({"ttl": "1h", "forever": True}, "alice", 400),
        ({"ttl": "1m", "keep_stopped": "1d"}, "alice", 400),
        ({"ttl": "1m"}, "bob", 403),
    ],
)
def test_refused_lifetime_changes_nothing(world, body, by, status):
    intent, _ = launch(world, ttl="8h")
    before = world.intent(intent)
    ask(world, intent, "lifetime", by=by, status=status, **body)
    assert world.intent(intent) == before


@pytest.mark.parametrize("fields", [{"forever": True}, {"ttl": "9h"}, {"lease": "9h"}])
def test_max_ttl_refuses_a_longer_opening(fields):
    world = World(max_ttl="8h")
    body = {"name": "train", "token": world.new_token(), **fields}
    assert "max_ttl" in call(world, "intents", body, status=400)["error"]["message"]
    assert call(world, "intents")["intents"] == []


def test_max_ttl_cuts_a_rescue_and_refuses_only_a_new_lifetime():
    world = World(max_ttl="8h")
    intent, _ = launch(world, ttl="8h")
    limit = timestamp(world.clock.now() + 8 * HOUR)

    extended, held = ask(world, intent, "extend", duration="3d"), ask(world, intent, "hold")
    assert (extended["expires_at"], held["held_until"]) == (limit, limit)
    assert all("max_ttl of 8h" in each["notes"][0] for each in (extended, held))
    ask(world, intent, "lifetime", forever=True, status=400)


def test_operators_are_exempt_from_max_ttl():
    world = World(max_ttl="8h")
    intent, _ = launch(world, ttl="1h")
    base = f"operator/intents/{intent}"
    assert call(world, f"{base}/hold", {})["held_until"] is None
    body = {"forever": True, "token": world.new_token()}
    assert call(world, f"{base}/lifetime", body)["lifetime"] == "forever"


def test_new_max_ttl_ends_and_shortens_nothing_that_exists(world):
    intent, nodes = launch(world, ttl="30d")
    expiry = view(world, intent)["expires_at"]
    world.deploy(max_ttl="5m")
    world.run(2 * NOTICE)
    assert ask(world, intent, "extend", duration="1h")["expires_at"] == expiry
    assert opened(world, ttl="30d", reuse=True) == intent
    assert states(world, nodes) == {"running"}
