"""Aims a renewal, extension or hold at the gap between a sweep's decision and its write."""

from tests.simulation.owner import Owner


def aim(stack, oracle, until):
    rng, clock = stack.rng, stack.clock

    def before(call):
        if not call.writes or not clock.current.name.startswith("sweep") or clock.now() > until:
            return
        for intent_id in keys(call.params):
            cluster = oracle.clusters.get(intent_id)
            if cluster is None or cluster.given_up:
                continue
            ending = clock.now() > cluster.wanted_until + cluster.grace and not cluster.ended
            if rng.random() < (0.2 if ending else 0.02):
                owner = Owner(stack, oracle, cluster)
                action, *arguments = rng.choice(
                    ((owner.renew,), (owner.extend, 60), (owner.hold, 60))
                )
                stack.journal.tally("requests at the last moment")
                clock.spawn("last moment", action, *arguments, after=rng.random())
                clock.sleep(rng.random() * 2)

    stack.aws.before.insert(0, before)


def keys(params):
    writes = [write for each in params.get("TransactItems", ()) for write in each.values()]
    return [write["Key"]["pk"]["S"] for write in writes or [params] if "Key" in write]
