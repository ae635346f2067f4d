"""The instances that people launch, of which some cannot be stopped."""

from tests.simulation.forgotten.machine import KEEP_TAG

TYPES = ("m5.large", "m5.large", "g5.xlarge", "g5.xlarge", "p4d.24xlarge")
_ODD = {
    "one-time spot": lambda r, tags: r.spot_request(tags, type="one-time", child_tags=tags),
    "persistent spot": lambda r, tags: r.spot_request(tags, child_tags=tags),
    "in a group": lambda r, tags: r.group(tags, child_tags=tags),
    "in a fleet": lambda r, tags: r.fleet(tags, child_tags=tags),
    "protected from stops": lambda r, tags: r.instance(tags, stop_protected=True),
    "deaf to stops": lambda r, tags: r.instance(tags, ignores_stop=True),
    "kept": lambda r, tags: r.instance({**tags, KEEP_TAG: "yes"}),
}


def cluster(scene, tags):
    nodes = [plain(scene, tags) for _ in range(scene.rng.choice((1, 1, 2, 3)))]
    return [*nodes, odd(scene, tags)] if scene.rng.random() < 0.25 else nodes


def plain(scene, tags, **options):
    node = scene.region.instance(tags, type=scene.rng.choice(TYPES), **options)
    scene.journal.say(f"launches {node.id}, a {node.type}")
    scene.workload.plan(scene.region, node)
    return node


def odd(scene, tags):
    what = scene.rng.choice(list(_ODD))
    made = _ODD[what](scene.region, tags)
    node = made.children[0] if made.children else made
    scene.journal.note(f"instances: {what}", f"launches {node.id}, {what}")
    scene.workload.plan(scene.region, node)
    return node
