"""An operator adopts an instance, whoever's it is, and may never get to tag it."""

from leaksweep.service import adopt, launch
from tests.fakes.world import OPERATOR
from tests.simulation.cluster import Cluster
from tests.simulation.owner import first_promises


def adopt_one(stack, oracle, region):
    rng, sent = stack.rng, stack.clock.now()
    # The user of a shared part stays, or else that part could go.
    users = {each for cluster in oracle.clusters.values() for each in cluster.outsiders}
    running = [each for each in region.alive() if not (each.parent or each.uses or each in users)]
    strays = [each for each in running if each.id in oracle.strays]
    if not running:
        return
    instance, ttl, token = rng.choice(strays or running), rng.randint(60, 300), stack.new_token()
    former = [c for c in oracle.clusters.values() if instance in c.made]
    claimed = any(instance in cluster.may_stay for cluster in former)
    for cluster in former:
        cluster.share(instance)
    request = launch.Request(f"adopted-{token}", token, regions=[region.name], ttl=f"{ttl}s")
    answer = stack.ask(
        lambda: adopt.adopt(stack.services, OPERATOR, request, [instance.id], region.account)
    )
    outcome = "new" if isinstance(answer, tuple) else getattr(answer, "code", "unanswered")
    stack.journal.note(f"adopt: {outcome}", f"adopt {instance.id}: {outcome}")
    if outcome != "new":
        return

    terms = stack.settings_between(sent, stack.clock.now())
    told = first_promises("ttl", sent, min(each.lease for each in terms), ttl)
    told.up, told.claimed = True, {instance.id}
    cluster = Cluster(answer[0].intent.id, request.name, region, token, (), sent, terms, told)
    oracle.opened(cluster)
    if rng.random() < 0.3:
        stack.journal.note("adopt: never tagged", f"never tags it for {cluster.id}")
        cluster.misreported = True
        return
    stack.journal.say(f"tags it for {cluster.id}")
    region.tag(instance, cluster.tags)
    for each in former:
        each.made.remove(instance)
    if claimed or any(other.misreported for other in oracle.clusters.values()):
        cluster.share(instance)  # Another live intent may have reported it.
    (cluster.must_stay.add if "leaksweep-keep" in instance.tags else cluster.made.append)(instance)
