"""Short ways to set a scene, and to look at it."""

from leaksweep.service.lifecycle import launch, operations
from tests.fakes.services import SERVICES
from tests.fakes.world import LAUNCHER, OPERATOR

MINUTE, HOUR, DAY = 60, 3600, 86400
SWEPT = ("ec2", "autoscaling", *SERVICES)
KEEP = {"leaksweep-keep": "true"}


def alive(world, resources):
    world.ec2().now()
    return [resource for resource in resources if resource.alive]


def ids(resources):
    return sorted(resource.id for resource in resources)


def kinds(world, intent=None):
    return [event["kind"] for event in world.events(intent=intent)]


def deletes(world):
    return [c for c in world.aws.calls if c.service in SWEPT and c.writes]


def down(world, intent):
    world.down(intent)
    world.clock.advance(0.1)
    world.drain()


def coast(world, seconds):
    """Let quiet hours pass: ten minutes as usual, and from then on with `Period=5m`."""
    world.run(10 * MINUTE)
    world.deploy(period="5m")
    world.run(seconds - 10 * MINUTE)


def hold(world, intent):
    return launch.hold(world.services, LAUNCHER, intent)


def extend(world, intent, duration, token=None):
    return launch.extend(world.services, LAUNCHER, intent, duration, token or world.new_token())


def operate(world, name, *arguments):
    return getattr(operations, name)(world.services, OPERATOR, *arguments)


def on_the_brink(world, **request):
    """Return a silent cluster that the very next sweep would end."""
    intent, nodes = world.launch(**request)
    world.run(6 * MINUTE)
    assert world.intent(intent).suspicion
    world.clock.advance(MINUTE)
    return intent, nodes


def ended_with(world, build, **request):
    """Open an intent, let `build(region, tags)` make its resources, and take it down."""
    intent = world.open(**request)
    made = build(world.ec2(), world.tags(intent))
    down(world, intent)
    return intent, made


def named(world, kind, intent=None):
    """Return the ids that the events of this kind have named."""
    return {each for event in world.events(kind, intent) for each in event["resources"]}


def paged(world):
    return [event["kind"] for event in world.events() if event["severity"] == "critical"]
