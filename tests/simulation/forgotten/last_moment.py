"""Has people act when it matters: soon after an alert, and between two calls of a function."""

from tests.simulation.last_moment import keys

# The chance that an owner acts on an alert, and within how many seconds.
_ANSWERS = {
    "suspect": (0.05, 900),
    "idle": (0.25, 900),
    "parked": (0.15, 5),
    "stopped": (0.15, 1200),
    "ended": (0.2, 300),
}


def aim(scene, operator):
    _between_calls(scene, operator)
    _after_alerts(scene)
    _around_the_end(scene)


def _around_the_end(scene):
    """A parked cluster mostly ends after the storm, so these restarts go on in the calm."""
    rng, clock = scene.rng, scene.clock
    ending = []

    def read(event):
        person = _person_of(scene, event)
        if event["kind"] == "ended" and person and scene.mail.times(person.machine, "parked"):
            if rng.random() < 0.2:
                clock.spawn("owner", person.restart, after=rng.uniform(0, 200))
            elif rng.random() < 0.4:
                ending.append(person)

    def before(call):
        if ending and clock.current.name == "teardown queue" and rng.random() < 0.1:
            scene.journal.tally("restarts during the teardown of a parked cluster")
            ending.pop().restart()

    scene.mail.readers.append(read)
    scene.stack.aws.before.insert(0, before)


def _person_of(scene, event):
    return next((each for each in scene.people if each.machine.name == event["name"]), None)


def _after_alerts(scene):
    rng = scene.rng

    def read(event):
        chance, within = _ANSWERS.get(event["kind"], (0, 0))
        person = _person_of(scene, event)
        if person and scene.clock.now() < scene.until and rng.random() < chance:
            scene.journal.tally("acts in answer to an alert")
            action = rng.choice((person.restart, person.act))
            action = (
                person.get_to_work if event["kind"] == "idle" and rng.random() < 0.5 else action
            )
            scene.start("owner", action, after=rng.uniform(0, within))

    scene.mail.readers.append(read)


def _between_calls(scene, operator):
    rng, clock = scene.rng, scene.clock
    eagerness = rng.choice((0, 1, 1, 4))

    def before(call):
        chance = _chance(clock.current.name, call) * eagerness
        if scene.people and clock.now() < scene.until and rng.random() < chance:
            named = [p for p in scene.people if _is_about(call, p.machine)]
            person = rng.choice(named or scene.people)
            actions = (*[person.restart] * 2, *[person.ask] * 3, person.get_to_work)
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


def _is_about(call, machine):
    text = str(call.params)
    return (machine.id or machine.name) in text or any(n.id in text for n in machine.nodes())
