"""Has people act when it matters: soon after an alert, and between two calls of a function."""

import json

from tests.simulation.inbox import subject

# The chance that a person acts on an alert, and within how many periods.
_ANSWERS = {
    "suspect": (0.05, 3),
    "idle": (0.25, 3),
    "parked": (0.15, 0.02),
    "stopped": (0.25, 4),
    "ended": (0.1, 1),
}


def aim(scene, operator):
    _before_an_ending(scene)
    _between_calls(scene, operator)
    _before_a_stop(scene)
    _while_a_stop_is_queued(scene)
    _after_alerts(scene)
    _around_the_end(scene)


def keys(params):
    writes = [write for each in params.get("TransactItems", ()) for write in each.values()]
    return [write["Key"]["pk"]["S"] for write in writes or [params] if "Key" in write]


def _before_an_ending(scene):
    """Aim a rescue at the gap between the decision of a sweep or a job's exit, and its write."""
    rng, clock, oracle = scene.rng, scene.clock, scene.oracle

    def chance(cluster):
        if clock.current.name.startswith("launcher"):
            return 0.15 * any(each.known_at > clock.now() for each in cluster.exits)
        if not clock.current.name.startswith("sweep") or cluster.given_up:
            return 0
        is_due = clock.now() > oracle.wanted_until(cluster) + cluster.grace and not cluster.ended
        return 0.1 if is_due else 0.01

    def before(call):
        if not call.writes or clock.now() > scene.until:
            return
        for person in filter(None, map(scene.people.get, keys(call.params))):
            if rng.random() < chance(person.cluster):
                scene.journal.tally("requests at the last moment")
                action = rng.choice((person.renew, person.rescue, person.rescue))
                scene.start("last moment", action, after=rng.random())
                clock.sleep(rng.random() * 2)

    scene.stack.aws.before.insert(0, before)


def _before_a_stop(scene):
    """Have somebody act between the decision on a stop and the worker's first read."""
    rng = scene.rng

    def before(call):
        if call.operation == "send_message" and scene.clock.now() < scene.until:
            for intent_id in json.loads(call.params["MessageBody"]).get("stops", ()):
                if (person := scene.people.get(intent_id)) and rng.random() < 0.3:
                    scene.journal.tally("acts just before a stop")
                    action = rng.choice((person.restart, person.restart, person.rescue))
                    scene.start("last moment", action, after=2)  # Events are timed to the second.
                    scene.clock.sleep(3)

    scene.stack.aws.before.insert(0, before)


def _while_a_stop_is_queued(scene):
    """Have work begin after the sweep's finding of idleness, and show before the worker looks."""
    met = set()

    def before(call):
        if call.operation == "send_message":
            for intent_id in json.loads(call.params["MessageBody"]).get("stops", ()):
                person = scene.people.get(intent_id)
                was_idle = person and scene.oracle.inbox.times(person.cluster, "idle")
                if was_idle and intent_id not in met and scene.rng.random() < 0.3:
                    met.add(intent_id)
                    scene.journal.tally("work that begins while a stop is queued")
                    person.get_to_work()
                    call.params["DelaySeconds"] = 600

    scene.stack.aws.before.insert(0, before)


def _around_the_end(scene):
    """A parked cluster mostly ends after the storm, so these restarts go on in the calm."""
    rng, clock = scene.rng, scene.clock
    ending = []

    def read(event):
        person = scene.people.get(subject(event))
        if (
            event["kind"] == "ended"
            and person
            and scene.oracle.inbox.times(person.cluster, "parked")
        ):
            if rng.random() < 0.2:
                clock.spawn("person", person.restart, after=rng.uniform(0, 200))
            elif rng.random() < 0.4:
                ending.append(person)

    def before(call):
        if ending and clock.current.name == "teardown queue" and rng.random() < 0.1:
            scene.journal.tally("restarts during the teardown of a parked cluster")
            ending.pop().restart()

    scene.oracle.inbox.readers.append(read)
    scene.stack.aws.before.insert(0, before)


def _after_alerts(scene):
    rng = scene.rng

    def read(event):
        chance, within = _ANSWERS.get(event["kind"], (0, 0))
        person = scene.people.get(subject(event))
        if person and scene.clock.now() < scene.until and rng.random() < chance:
            scene.journal.tally("acts in answer to an alert")
            action = rng.choice((person.restart, person.act))
            action = (
                person.get_to_work if event["kind"] == "idle" and rng.random() < 0.5 else action
            )
            scene.start("person", action, after=rng.uniform(0, within * scene.period))

    scene.oracle.inbox.readers.append(read)


def _between_calls(scene, operator):
    rng, clock = scene.rng, scene.clock
    eagerness = rng.choice((0, 1, 1, 4))

    def before(call):
        if not (eagerness and scene.people and clock.now() < scene.until):
            return
        if rng.random() < _chance(clock.current.name, call) * eagerness:
            people = list(scene.people.values())
            named = [person for person in people if _is_about(call, person.cluster)]
            live = [person for person in named or people if not person.cluster.given_up]
            if not live:
                return
            person = rng.choice(live)
            actions = (*[person.restart] * 2, person.ask, *[person.rescue] * 2, person.get_to_work)
            scene.journal.tally("acts between two calls")
            scene.start("last moment", rng.choice((*actions, operator.pause)))
            clock.sleep(rng.random() * 2)

    scene.stack.aws.before.insert(0, before)


def _chance(process, call):
    """Return the chance that somebody acts just before this call arrives."""
    in_worker = process == "teardown queue"
    if not (in_worker or process.startswith("sweep")):
        return 0
    if call.writes and call.service == "ec2":
        return 0.06
    of_a_record = any(key.startswith("main-") for key in keys(call.params))
    if in_worker and (of_a_record or call.operation == "describe_instances"):
        return 0.08 if call.operation == "get_item" else 0.03
    return 0.02 if call.writes and of_a_record else 0.001


def _is_about(call, cluster):
    text = str(call.params)
    return cluster.id in text or any(node.id in text for node in cluster.nodes())
