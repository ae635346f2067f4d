"""A message names its type. One that names none is dropped, and sweeps ask again for its work."""

import json
from dataclasses import replace

import pytest

from leaksweep.domain.basics.errors import Unavailable
from tests.fakes.world import World, caller
from tests.protocol.scenes import DAY, MINUTE

MEMBER = "222222222222"


def body_of_2264999(message):
    fields = json.loads(message.body)
    fields |= {
        "digest": {"digest": True},
        "index": {"index": True, "prices": []},
        "sweep": {"account": MEMBER},
    }.get(fields.pop("type"), {})
    return json.dumps({"version": 1, **fields})


def sweep_until_asked(world, kind, wait):
    """Return the first message of this type. The others are delivered."""
    for _ in range(20):
        world.clock.advance(wait)
        world.sweep()
        messages = list(iter(world.aws.sqs.take, None))
        wanted = [each for each in messages if json.loads(each.body)["type"] == kind]
        for each in messages:
            if each not in wanted:
                world.deliver(each)
        if wanted:
            return wanted[0]
    raise AssertionError(f"no sweep asked for {kind}")


@pytest.mark.parametrize("kind", ["teardown", "stop", "prices", "digest", "index", "sweep"])
def test_message_from_before_an_upgrade_is_dropped_quietly_and_asked_for_again(
    kind, caplog, capsys
):
    world = World(accounts=MEMBER, digest="weekly")
    world.launch("ends", ttl="5m")
    world.launch("stops", ttl="5m", on_expiry="stop")
    world.launch("elsewhere", by=caller(MEMBER), forever=True)
    message = sweep_until_asked(world, kind, DAY if kind == "digest" else MINUTE)
    asked_at, calls = world.clock.now(), len(world.aws.calls)

    world.deliver(replace(message, body=body_of_2264999(message)))

    assert world.aws.calls[calls:] == []
    assert "dropped a message that names no type" in caplog.text
    assert "Faults" not in capsys.readouterr().out
    sweep_until_asked(world, kind, MINUTE)
    assert round((world.clock.now() - asked_at) / MINUTE) == (10 if kind == "index" else 1)


@pytest.mark.parametrize("body", ['{"type": "restore"}', '{"type": "teardown"}', "{"])
def test_message_that_is_damaged_or_of_an_unknown_type_stays_in_the_queue(world, body):
    world.aws.sqs.send_message("teardown", body)

    with pytest.raises(Unavailable, match="the worker failed"):
        world.drain()
