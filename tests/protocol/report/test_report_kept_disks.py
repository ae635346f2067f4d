"""Reports and lists of clusters whose disks are kept, or are about to be."""

import pytest

from leaksweep.domain.basics.text import seconds, timestamp
from leaksweep.domain.report import words
from leaksweep.service.report import reporting
from leaksweep.service.status import overview
from tests.fakes.world import LAUNCHER, OPERATOR, caller
from tests.protocol.scenes import DAY, HOUR, KEEP, MINUTE, alive
from tests.support.lookups import next_turn, status
from tests.support.reports import pages, report


def leak(world, name="train", count=2):
    return world.launch(name, count, ttl="1m", on_expiry="terminate")


def closed(world, number):
    world.deploy(breaker="1000")
    intents = [leak(world, f"old-{n}", 1)[0] for n in range(number)]
    world.run(30 * MINUTE)
    assert {world.intent(each).state for each in intents} == {"closed"}
    return intents


def test_kept_disks_are_priced_whatever_the_period_until_they_are_deleted(world):
    intent, _ = leak(world)
    world.run(30 * MINUTE)
    found = report(world, since="1m")
    (row,) = found["kept_disks"]
    assert (row["count"], row["gb"], row["usd_per_month"], row["overdue"]) == (2, 16, 0.8, None)
    assert row["until"] == timestamp(world.intent(intent).undo.until)
    assert found["kept_disks_totals"] == {"clusters": 1, "usd_per_month": 0.8, "unpriced": 0}
    assert found["still_billing"] == []
    assert f"`leaksweep restore {intent}`" in words.digest(found)[1][-1]
    assert report(world, by=caller("210987654321"))["kept_disks"] == []
    assert report(world, by=LAUNCHER)["kept_disks"] == [row]

    world.clock.advance(7 * DAY)
    world.run(5 * MINUTE)
    assert report(world)["kept_disks"] == []


def test_snapshot_that_the_keep_tag_holds_is_past_its_time(world):
    leak(world)
    world.run(30 * MINUTE)
    world.ec2().alive("snapshot")[0].tags.update(KEEP)
    world.clock.advance(7 * DAY)
    world.run(5 * MINUTE)
    found = report(world)
    (row,) = found["kept_disks"]
    assert (row["count"], row["usd_per_month"]) == (1, 0.4) and "keep tag" in row["overdue"]
    assert "Those of 1 cluster are past their time." in found["summary"]


def test_snapshots_that_cannot_be_deleted_are_past_their_time_with_the_cause(world):
    leak(world)
    world.run(30 * MINUTE)
    world.ec2().create("image", uses=tuple(world.ec2().alive("snapshot")))
    world.clock.advance(7 * DAY)
    world.run(HOUR)
    assert world.events("snapshots_left")
    (row,) = report(world)["kept_disks"]
    assert "past their time, but" in row["overdue"] and "InvalidSnapshot.InUse" in row["overdue"]


def test_leak_is_metered_until_its_stop_and_is_torn_down_only_once_it_has_gone(world):
    world.faults.snapshot_takes = 6 * HOUR
    _, nodes = leak(world)
    world.run(30 * MINUTE)
    (waiting,) = report(world)["leaks"]
    assert (waiting["outcome"], waiting["gone_at"]) == ("tearing_down", None)

    world.clock.advance(6 * HOUR)
    world.run(30 * MINUTE)
    (gone,) = report(world)["leaks"]
    ran = seconds(gone["gone_at"]) - seconds(gone["deadline"])
    assert (gone["outcome"], alive(world, nodes)) == ("torn_down", [])
    assert ran < 15 * MINUTE and gone["usd_per_hour"] == 2 * 0.096
    assert gone["usd"] == waiting["usd"] == pytest.approx(2 * 0.096 * ran / HOUR, abs=0.0002)


def test_cluster_whose_snapshots_are_denied_needs_a_person_for_its_disks(world):
    world.faults.snapshot_denied = True
    leak(world)
    world.run(HOUR)
    found = report(world)
    (row,) = found["still_billing"]
    assert (row["what"], row["usd_per_hour"]) == (words.HALTED, None)
    assert [each["outcome"] for each in found["leaks"]] == ["tearing_down"]


def test_cluster_that_was_spared_during_its_snapshots_is_listed_while_it_runs(world):
    world.faults.snapshot_takes = HOUR
    intent, nodes = leak(world)
    world.run(30 * MINUTE)
    world.ec2().start(nodes[0])
    world.run(HOUR)
    found = report(world)
    assert [each["outcome"] for each in found["leaks"]] == ["wanted_again"]
    assert [each["command"] for each in found["kept_disks"]] == [f"leaksweep status {intent}"]

    for _ in range(3):
        (row,) = report(world, since="1m")["still_billing"]
        assert row["usd_per_hour"] == 0.096
        assert row["command"].startswith(
            f"leaksweep adopt train --instance {nodes[0].id},{nodes[1].id} "
        )
        world.clock.advance(60 * DAY)
        world.run(5 * MINUTE)
    world.ec2().terminate(nodes[0])
    world.run(5 * MINUTE)
    assert report(world)["still_billing"] == []


def test_report_reads_one_item_of_each_closed_intent_and_none_of_its_members(world, monkeypatch):
    intents = closed(world, 12)
    monkeypatch.setattr(reporting, "_SIZES", (5, 1))
    calls = len(world.aws.calls)
    found = [row["intent"] for page in pages(world, "1m") for row in page["kept_disks"]]
    assert found == sorted(intents)
    reads = [c.operation for c in world.aws.calls[calls:] for i in intents if i in str(c.params)]
    assert reads.count("get_item") == 12 and len(reads) == 12 + 2  # Two cursors name an intent.


def test_status_neither_reads_nor_pages_through_closed_intents(world, monkeypatch):
    closed(world, 12)
    live = {world.launch(f"live-{n}", forever=True)[0] for n in range(3)}
    rows, _, read = status(world)
    assert rows.keys() == read == live

    monkeypatch.setattr(overview, "PAGE", 3)
    wanted = overview.Filter(False, None, None, None)
    first = overview.page(world.services, OPERATOR, wanted, None)
    assert ({line.id for line in first.lines}, first.cursor) == (live, None)


def test_stored_row_goes_when_its_intent_closes(world):
    intent, _ = world.launch(ttl="1h", on_expiry="terminate")
    next_turn(world)
    assert intent in world.services.store.rows.marks(LAUNCHER.account)
    world.run(90 * MINUTE)
    next_turn(world)
    assert world.intent(intent).undo.count
    assert world.services.store.rows.marks(LAUNCHER.account) == {}
