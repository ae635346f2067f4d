"""A sweep reads and writes many records in each call to the table. One never harms another."""

from itertools import pairwise

import pytest

from tests.protocol.scenes import MINUTE, extend, kinds


def fleet(world, count=30):
    return dict(world.launch(f"job-{number}", 2, ttl="1h") for number in range(count))


def is_recorded(world, intent):
    return all(member.tagged for member in world.record(intent).members.values())


def test_thousands_of_strays_take_few_calls_to_the_table(world):
    for number in range(2000):
        world.ec2().instance({"leaksweep-intent": f"main-{number:020}"})
    world.sweep()
    world.aws.calls.clear()

    report = world.sweep()

    assert report["accounts"][0]["stray_resources"] == 2000
    assert len(world.aws.calls_to(service="dynamodb")) < 40


def test_records_that_a_batch_had_no_capacity_for_are_not_taken_for_missing(world):
    world.faults.index_lag, world.faults.short_batches = 10 * MINUTE, True
    intents = fleet(world)
    assert world.sweep()["strays"] == []
    assert all(is_recorded(world, intent) for intent in intents)


def test_rest_of_a_throttled_batch_is_asked_for_after_ever_longer_pauses(world, monkeypatch):
    monkeypatch.setattr("random.uniform", lambda _, longest: longest)
    world.faults.short_batches, table = 1, world.services.store.table

    assert table.get_many(table.Item, [("key", str(n)) for n in range(16)]) == {}

    times = [call.time for call in world.aws.calls_to("batch_get_item")]
    assert [round(b - a, 2) for a, b in pairwise(times)] == [0, 0.02, 0.04, 0.08]


def test_records_are_read_one_by_one_if_a_batch_fails(world):
    intents = fleet(world)
    world.aws.fail("batch_get_item", times=None)
    assert world.sweep()["complete"]
    assert all(is_recorded(world, intent) for intent in intents)


def test_record_that_lost_its_members_is_not_read_as_empty(world):
    intent, *_ = fleet(world, 2)
    world.aws.table.delete_item(
        TableName="t", Key={"pk": {"S": intent}, "sk": {"S": "members#000"}}
    )
    assert [each["intent"] for each in world.sweep()["bad_records"]] == [intent]


def test_new_clusters_share_transactions(world):
    intents = fleet(world, 50)
    world.aws.calls.clear()
    world.sweep()
    assert len(world.aws.calls_to("transact_write_items")) == 2
    assert all(is_recorded(world, intent) for intent in intents)


@pytest.mark.parametrize("mishap", ["extension", "failure", "lost reply"])
def test_shared_transaction_that_goes_wrong_loses_no_change(world, mishap):
    first, *_ = intents = fleet(world, 5)
    expiry = world.intent(first).lifetime.expires_at
    if mishap == "extension":
        world.aws.on("transact_write_items", lambda _: extend(world, first, "1h"))
    else:
        (world.aws.fail if mishap == "failure" else world.aws.lose_reply)("transact_write_items")

    assert world.sweep()["complete"]

    assert all(is_recorded(world, intent) for intent in intents)
    assert world.intent(first).lifetime.expires_at == expiry + (
        3600 if mishap == "extension" else 0
    )


def test_warnings_and_endings_never_share_a_transaction(world):
    intents = fleet(world, 3)
    world.run(70 * MINUTE)
    assert all({"suspect", "ended"} <= set(kinds(world, intent)) for intent in intents)
    for call in world.aws.calls_to("transact_write_items"):
        updates = [
            each["Update"]["Key"] for each in call.params["TransactItems"] if "Update" in each
        ]
        if any(key["pk"] == {"S": "outbox"} for key in updates):
            assert sum(key["sk"] == {"S": "intent"} for key in updates) <= 1


def test_intents_with_heartbeats_are_written_singly_since_a_heartbeat_would_fail_them_all(world):
    for number in range(3):
        world.launch(f"job-{number}")
    world.aws.calls.clear()
    world.sweep()
    writes = (str(each.params) for each in world.aws.calls_to("transact_write_items"))
    assert sum("members#" in each for each in writes) == 3
