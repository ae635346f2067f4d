"""What people do about snapshots: start an instance meanwhile, keep one, or take their own."""

from tests.simulation.cluster import KEEP_TAG, UNDO_TAG, erased_with
from tests.simulation.inbox import subject

_LONG_AGO = {"leaksweep-until": "2020-01-01T00:00:00Z"}
# Another deployment's, and those of an intent that no table has.
_STRANGERS = ("main-2-0123456789abcdefghij", "main-0123456789abcdefghij")


def aim(scene):
    """Most teardowns that keep disks come late, so all of this goes on in the calm."""
    rng, clock, oracle = scene.rng, scene.clock, scene.oracle
    met = set()

    def before(call):
        if call.operation != "create_snapshots":
            return
        tags = {tag["Key"]: tag["Value"] for tag in call.params["TagSpecifications"][0]["Tags"]}
        person = scene.people.get(tags.get(UNDO_TAG))
        if person is None or person in met:
            return
        met.add(person)
        luck, soon = rng.random(), rng.choice((0.1, 0.5, 2, scene.period)) * rng.random()
        operator = scene.operator
        if luck < 0.2:
            scene.journal.tally("starts during a snapshot")
            scene.start("person", person.restart, after=soon)
        elif luck < 0.3:
            scene.start(
                "person", person.keep_disks_anew, after=rng.choice((soon, scene.period * 3))
            )
        elif luck < 0.6 and clock.now() < scene.until:
            action = rng.choice((person.act, person.have_adopted, operator.pause, operator.retry))
            scene.start("last moment", action, after=soon)
        elif luck < 0.7 and clock.now() < scene.until:
            scene.start("operator", operator.restore, lambda: clock.sleep(scene.periods(0, 4)))

    def read(event):
        cluster, person = oracle.clusters.get(subject(event)), scene.people.get(subject(event))
        if cluster and event["kind"] == "suspect" and rng.random() < 0.15:
            _take_their_own(scene, cluster)
        elif cluster and event["kind"] == "torn_down" and rng.random() < 0.15:
            clock.spawn("person", _keep_one, scene, cluster, after=scene.periods(0, 2))
        elif cluster and person and event["kind"] == "torn_down" and rng.random() < 0.1:
            scene.start("person", _think_twice, person)
        elif cluster and person and event["kind"] in ("torn_down", "closed") and rng.random() < 0.3:
            clock.spawn("person", person.send, "")

    scene.stack.aws.before.insert(0, before)
    oracle.inbox.readers.append(read)


def _take_their_own(scene, cluster):
    """Such a snapshot is never deleted, and never stands in for one of the stack's."""
    owner = scene.rng.choice((None, *_STRANGERS))
    for node in cluster.nodes():
        for volume in erased_with(node, scene.clock.now()):
            made = cluster.region.snapshot(volume, _LONG_AGO | ({UNDO_TAG: owner} if owner else {}))
            scene.journal.note("snapshots of strangers", f"takes {made.id} for {owner}")


def _think_twice(person):
    for _ in range(2):
        person.keep_disks_anew()


def _keep_one(scene, cluster):
    own = [s for s in scene.oracle.snapshots if s.alive and s.tags[UNDO_TAG] == cluster.id]
    if own:
        snapshot = scene.rng.choice(own)
        scene.journal.note("snapshots given the keep tag", f"keeps {snapshot.id}")
        cluster.region.tag(snapshot, {KEEP_TAG: "yes"})
