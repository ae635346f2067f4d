"""An operator adopts an instance, whoever's it is, and may never get to tag it."""

import math

from tests.simulation.choices import IDLES, Wish
from tests.simulation.cluster import INTENT_TAG, KEEP_TAG
from tests.simulation.http import Http
from tests.simulation.layouts import CONTROLLERS
from tests.simulation.oracle import Violation
from tests.simulation.owner import opened
from tests.simulation.promises import Said


def adopt_one(scene, region, instances):
    """Adopt one of these, and return the owner of its new intent if it has been tagged."""
    rng, oracle = scene.rng, scene.oracle
    # The user of a shared part stays, or else that part could go.
    users = {each for cluster in oracle.clusters.values() for each in cluster.outsiders}
    free = [i for i in instances if i.alive and not (i.parent or i.uses or i in users)]
    if not free:
        return None
    instance = rng.choice([each for each in free if each.id in oracle.strays] or free)
    with scene.turn(instance.id):
        return _adopt(scene, region, instance)


def _adopt(scene, region, instance):
    rng, oracle = scene.rng, scene.oracle
    former = [c for c in oracle.clusters.values() if instance in c.made]
    if INTENT_TAG not in instance.tags and instance.id in oracle.enrolled:
        former.append(oracle.enrolled[instance.id])
    claimed = any(instance in cluster.may_stay for cluster in former)
    for cluster in former:
        cluster.share(instance)
    asked_at = scene.clock.now()
    owner = _ask(scene, region, instance)
    if owner is None:
        oracle.maybe_claimed.add(instance)  # A request that is sent twice may be refused only once.
        return None
    cluster = owner.cluster
    cluster.keep_times += [time for each in oracle.clusters.values() for time in each.keep_times]
    for each in former:
        _inherit_keep_disks(scene, cluster, each, asked_at)
    if rng.random() < 0.2:
        scene.journal.note("adopt: never tagged", f"never tags it for {cluster.id}")
        cluster.misreported = True
        for each in (each for each in former if each.instance):
            cluster.ledger.inherit(each.ledger.promises)  # Its release gives up the same hold.
        scene.start("adopter", owner.release, True)
        return None

    protecting = [each for each in former if each.taken_down_at == math.inf]
    for each in protecting:
        cluster.ledger.inherit(each.ledger.promises)
        each.ledger.heirs.append(cluster.ledger)
    scene.clock.sleep(rng.uniform(0, 30))
    for each in protecting:
        each.ledger.heirs.remove(cluster.ledger)
    whose = "enrolled" if any(each.instance for each in former) else "other"
    scene.journal.note(f"adopt: {whose} instance", f"tags {instance.id} for {cluster.id}")
    region.tag(instance, cluster.tags)
    for each in (each for each in former if not each.instance):
        each.made.remove(instance)
        # A stale read let this adoption take it from another, which still claims it.
        each.misreported |= instance.id in each.recorded.claimed and oracle.is_surely_live(each)
    claimed |= instance in oracle.maybe_claimed
    if claimed or any(other.misreported for other in oracle.clusters.values()):
        cluster.share(instance)  # Another live intent may have reported it.
    (cluster.must_stay.add if KEEP_TAG in instance.tags else cluster.made.append)(instance)
    return owner


def _inherit_keep_disks(scene, cluster, former, asked_at):
    """An adoption never shortens it, unless a stale read hid whose the instance was."""
    oracle, ledger = scene.oracle, cluster.ledger
    if oracle.is_surely_live(former) and not (former.instance or scene.stack.stalest):
        terms = former.ledger.terms(oracle.table, lambda _: asked_at, scene.clock.now())
        least = min(each.keep_disks for each in terms)
        ledger.first = ledger.first._replace(keep_disks=max(ledger.first.keep_disks, least))


def _ask(scene, region, instance):
    rng, sent, token = scene.rng, scene.clock.now(), scene.stack.new_token()
    on_expiry = rng.choice(("terminate", "terminate", "stop", None))
    idle = rng.choice(IDLES) if rng.random() < 0.2 else None
    wish = Wish.some(scene, scene.periods(1, 5), on_expiry, idle)
    answer = (
        Http(scene.stack, region.account, as_operator=True)
        .post(
            "/adopt",
            name=f"adopted-{int(token.removeprefix('token-'))}",
            token=token,
            regions=[region.name],
            instances=[instance.id],
            account=region.account,
            **wish.body(),
        )
        .answer
    )
    if answer is None or answer["ended_at"]:
        return None
    if any(tags.items() <= instance.tags.items() for tags in CONTROLLERS):
        raise Violation(f"{instance.id} was adopted, though a controller manages it")
    wish.on_expiry = on_expiry or "stop"
    owner = opened(scene, answer, region, wish, sent, claimed=[instance.id], token=token)
    cluster = owner.cluster
    cluster.maybe_up = cluster.maybe_rescued = True  # It may have inherited a hold.
    cluster.vouchers.append(Said(sent=sent, known_at=scene.clock.now()))
    return owner
