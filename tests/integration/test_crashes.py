"""A process may die before or after any AWS call: later sweeps finish its work and its alerts."""

import itertools
from collections import Counter
from contextlib import suppress

import pytest

from tests.fakes import Aws, Crash
from tests.fakes.world import World

RECOVERY = 480  # Enough for a lease, a grace period, a dead worker's claim and the closing.
LEAK = ("suspect", "ended", "torn_down", "closed")
FAILED_LAUNCH = ("ended", "torn_down", "closed")


class PlayedAlready(Exception):
    """The crash left what an earlier one left, as two do that have only reads between them."""


class Scene:
    """A world with a cluster that is wanted, and one step that is to die part way through."""

    def __init__(self, call_number, after, played):
        self.world = World(Aws(validate=False), lease="1m", grace="1m", retry="1m")
        self.region = self.world.ec2()
        self.world.launch("wanted", forever=True)
        self.wanted = self.region.alive(None)
        self.crashed = self.wrote = False
        self._played = played
        # A read changes nothing, so to die just after it is to die just before it.
        self._when = {"skip": call_number} | ({"after": True, "writes": True} if after else {})

    def crashing(self, step, *arguments, **options):
        aws, start = self.world.aws, len(self.world.aws.calls)
        disarm = aws.crash(**self._when)
        self.crashed = True
        with suppress(Crash):
            step(*arguments, **options)
            self.crashed = False
        disarm()
        self.wrote = any(call.writes and call.reply for call in aws.calls[start:])
        writes = [(call.operation, bool(call.error)) for call in aws.calls[start:] if call.writes]
        if self.crashed:
            if (left := (*writes, self.world.clock.now())) in self._played:
                raise PlayedAlready
            self._played.add(left)

    def sweep_until(self, done, crashing):
        """Sweep each minute. `crashing` says which of those sweeps dies, counting from 1."""
        for number in range(1, crashing + 1):
            assert not done(), "the step came before the sweep that was to crash"
            self.world.clock.advance(61)
            if number < crashing:
                self.world.sweep()
                self.world.drain()
        self.crashing(self.world.sweep)
        assert self.crashed or done(), "the sweep that was to crash did not take the step"

    def failed_launch(self, **options):
        intent = self.world.open()
        instances = self.world.instances(intent, 2, **options)
        self.world.fail(intent, instances)
        return intent, instances

    def expect(self, intent, kinds, survivors=(), name_free=True):
        """Recover, then check what exists and that each of these alerts came, under one id."""
        self.world.run(RECOVERY)
        snapshots = self.region.alive("snapshot")
        assert set(self.region.alive(None)) == {*self.wanted, *survivors, *snapshots}
        assert [each.state for each in snapshots] == ["completed"] * (kinds == LEAK)
        events = {e["id"]: e["kind"] for e in self.world.events() if e["intent"] == intent}
        assert Counter(events.values()) == Counter(kinds)
        for event_id, kind in events.items():
            if kind not in ("ended", "closed") and (kind != "torn_down" or "suspect" in kinds):
                assert any(event_id in alert.message for alert in self.world.alerts(kind))
        if name_free:
            assert self.world.open() != intent


def with_parts(*instances):
    return [each for instance in instances for each in (instance, *instance.attachments)]


def open_never_repeated(scene):
    scene.crashing(scene.world.open)
    opened = scene.world.services.store.intents.active(scene.region.account)
    intent = next((i for i in opened if scene.world.intent(i).name == "train"), "none")
    scene.expect(intent, ("suspect", "ended", "closed") if scene.wrote else ())


def open_repeated(scene):
    scene.crashing(scene.world.open, token="the-same")
    intent = scene.world.open(token="the-same")
    scene.world.instances(intent)
    scene.expect(intent, LEAK)


def up_never_repeated(scene):
    intent = scene.world.open(forever=True)
    instances = scene.world.instances(intent)
    scene.crashing(scene.world.up, intent, instances)
    if scene.wrote:
        scene.expect(intent, (), with_parts(*instances), name_free=False)
    else:
        scene.expect(intent, LEAK)


def up_repeated(scene):
    intent = scene.world.open(forever=True)
    instances = scene.world.instances(intent)
    scene.crashing(scene.world.up, intent, instances)
    scene.world.up(intent, instances)
    scene.expect(intent, (), with_parts(*instances), name_free=False)


def fail(scene):
    intent = scene.world.open()
    scene.crashing(scene.world.fail, intent, scene.world.instances(intent))
    scene.expect(intent, FAILED_LAUNCH if scene.wrote else LEAK)


def sweep_that_suspects(scene):
    intent, _ = scene.world.launch()
    scene.sweep_until(lambda: scene.world.events("suspect"), crashing=1)
    scene.expect(intent, LEAK)


def sweep_that_ends(scene):
    intent, _ = scene.world.launch()
    scene.sweep_until(lambda: scene.world.events("ended"), crashing=2)
    scene.expect(intent, LEAK)


def sweep_that_closes(scene):
    intent, _ = scene.failed_launch()
    scene.world.drain()
    scene.sweep_until(lambda: scene.world.events("closed"), crashing=1)
    scene.expect(intent, FAILED_LAUNCH)


def sweep_that_finds_a_late_arrival(scene):
    intent, _ = scene.failed_launch()
    scene.world.run(180)
    scene.world.instances(intent)
    scene.sweep_until(lambda: scene.world.events("late_arrival"), crashing=1)
    scene.expect(intent, (*FAILED_LAUNCH, "late_arrival", "torn_down", "closed"))


def sweep_that_finds_a_stray(scene):
    strays = scene.world.instances("main-" + "a" * 20)
    scene.sweep_until(lambda: scene.world.events("stray"), crashing=1)
    scene.expect(None, ("stray",), with_parts(*strays))


def teardown_of_instances(scene):
    intent, _ = scene.failed_launch()
    scene.crashing(scene.world.drain)
    scene.expect(intent, FAILED_LAUNCH)


def teardown_that_keeps_disks(scene):
    intent, _ = scene.world.launch()
    while not scene.world.events("ended"):
        scene.world.clock.advance(61)
        scene.world.sweep()
    scene.crashing(scene.world.drain)
    scene.expect(intent, LEAK)


def expiry_of_snapshots(scene):
    intent, _ = scene.world.launch(keep_disks="1h")
    scene.world.run(360)
    scene.world.clock.advance(3600)
    scene.world.sweep()
    assert scene.region.alive("snapshot")
    scene.crashing(scene.world.drain)
    scene.world.run(240)
    assert scene.region.alive("snapshot") == []
    assert intent not in scene.world.services.store.intents.active(scene.region.account)


def teardown_of_every_kind(scene):
    region, intent = scene.region, scene.world.open(delete=["volumes", "addresses"])
    tags = scene.world.tags(intent)
    used = ("security-group", "placement-group", "launch-template", "key-pair")
    instance = region.instance(tags, uses=tuple(region.create(kind, tags) for kind in used))
    for kind in ("volume", "elastic-ip", "network-interface"):
        region.create(kind, tags, attached_to=instance)
    region.create("capacity-reservation", tags)
    for make in (region.group, region.fleet, region.spot_fleet):
        make(tags)
    region.spot_request(tags, child_tags=tags)
    scene.world.fail(intent)
    scene.crashing(scene.world.drain)
    scene.expect(intent, FAILED_LAUNCH)


def teardown_that_escalates(scene):
    intent, instances = scene.failed_launch(protected=True)
    scene.world.run(10)
    assert scene.world.intent(intent).ended.attempts.failures == 2
    scene.world.clock.advance(10)
    scene.crashing(scene.world.drain)
    scene.expect(intent, ("ended", "teardown_failed"), with_parts(*instances), name_free=False)


def teardown_that_resolves(scene):
    intent, instances = scene.failed_launch(protected=True)
    scene.world.run(30)
    for instance in instances:
        instance.protected = False
    scene.world.clock.advance(60)
    scene.world.sweep()
    scene.crashing(scene.world.drain)
    scene.expect(intent, (*FAILED_LAUNCH, "teardown_failed", "resolved"))


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize(
    "play",
    [
        open_never_repeated,
        open_repeated,
        up_never_repeated,
        up_repeated,
        fail,
        sweep_that_suspects,
        sweep_that_ends,
        sweep_that_closes,
        sweep_that_finds_a_late_arrival,
        sweep_that_finds_a_stray,
        teardown_of_instances,
        teardown_that_keeps_disks,
        expiry_of_snapshots,
        teardown_of_every_kind,
        teardown_that_escalates,
        teardown_that_resolves,
    ],
)
def test_a_crash_at_any_call_loses_nothing(play, moment):
    counted, fewest = ("write", 1) if moment == "after" else ("call", 2)
    played = set()
    for call_number in itertools.count():
        scene = Scene(call_number, moment == "after", played)
        try:
            play(scene)
        except PlayedAlready:
            continue
        except AssertionError as error:
            error.add_note(f"It crashed {moment} {counted} {call_number} of the step.")
            raise
        if not scene.crashed:
            break
    assert call_number >= fewest, "the step made too few AWS calls to be the one meant"
