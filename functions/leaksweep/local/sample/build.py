"""What the sample account has: its estate, and two weeks with leaksweep.

Those began with a trial in report mode, and went on in enforce mode.
"""

from functools import partial
from itertools import cycle
from wsgiref.types import WSGIApplication

from leaksweep.domain.basics.durations import DAY, HOUR, MINUTE
from leaksweep.local.account import named, ray, skypilot
from leaksweep.local.sample import EAST, EUROPE, REGIONS, WEST
from leaksweep.local.sample.jobs import ACTIONS, RAY, SCRIPT, SKYPILOT, Job
from leaksweep.local.sample.replay import Replay
from leaksweep.local.sample.shortcut import straight_to
from leaksweep.local.stack import Stack

# The launches that go well, as (name, team, launcher, region, instance type).
_ROUTINE = (
    ("ci", "platform", ACTIONS, EAST, "m5.2xlarge"),
    ("eval", "vision", SKYPILOT, WEST, "g5.xlarge"),
    ("index", "search", SCRIPT, EUROPE, "r5.4xlarge"),
    ("decode", "speech", SKYPILOT, EAST, "g4dn.xlarge"),
)


def fill(stack: Stack, aws: WSGIApplication) -> None:
    """Fill a stack that has not started yet, and its embedded AWS."""
    with straight_to(aws, stack.clients) as clients:
        replay = Replay(stack.wired, stack.services.settings.deployment, clients)
        for plan in (_estate, _routine, _trial, _leaks):
            plan(replay)
        # This one is still wanted.
        Job(replay, "pretrain", "speech", SKYPILOT, EAST, "p4d.24xlarge").runs(_day(1), 5 * DAY)
        replay.sweep_at(10 * MINUTE)
        replay.run()


def _estate(replay: Replay) -> None:
    """What runs without an intent. It is there to be scanned and adopted."""
    east, west, europe = map(replay.place, REGIONS)

    def since(days: int) -> float:
        return days * DAY + 12 * HOUR

    # What the teams rely on.
    replay.at(since(210), east.nat_gateway, named("egress", "platform"))
    replay.at(since(180), east.database, "experiments", {"team": "platform"})
    replay.at(since(95), partial(east.load_balancer, "inference", {"team": "search"}, in_use=True))
    replay.at(since(41), east.endpoint, "reranker", 2, {"team": "search"})
    replay.at(since(2), west.instances, "g5.12xlarge", skypilot("finetune", "speech", 2))
    # Two teams have chosen the same name.
    replay.at(since(4), east.instances, "g5.xlarge", skypilot("dev", "vision", 1))
    replay.at(since(16), europe.instances, "g4dn.xlarge", skypilot("dev", "speech", 1))
    # Launched by hand. The second has a type that the sample prices lack.
    replay.at(since(63), west.instances, "g5.4xlarge", [named("gpu-box")])
    replay.at(since(6), west.instances, "trn1.2xlarge", [named("trainium-test", "speech")])

    # What has leaked.
    half_launched = skypilot("train-7", "vision", 2, marked=False)
    replay.at(since(9), east.instances, "g5.12xlarge", half_launched)
    replay.at(since(23), europe.instances, "c5.4xlarge", ray("tune", "search", 3, head=False))
    replay.at(since(120), east.volume, 2000, named("checkpoints", "vision"))
    replay.at(since(48), west.volume, 500, named("scratch"))
    replay.at(since(150), europe.address, named("old-demo"))


def _day(ago: int) -> float:
    """Return that day's time of sweeps. Leaks share it, since sweeps take most of the start-up."""
    return ago * DAY + HOUR


def _routine(replay: Replay) -> None:
    days = (day for day in (13, 10, 8, 6, 4, 3, 1) for _ in range(2))
    for number, (day, kind) in enumerate(zip(days, cycle(_ROUTINE)), start=101):
        job = Job(replay, f"{kind[0]}-{number}", *kind[1:])
        job.runs(_day(day) + (2 + number % 5) * HOUR, 8 * HOUR).is_taken_down(_day(day))


def _trial(replay: Replay) -> None:
    job = partial(Job, replay)
    # The false alarm: its ttl was too short, and its owner came back for it.
    short = job("ablation", "vision", SKYPILOT, WEST, "g5.12xlarge").outlives_its_ttl(
        _day(13), 6 * HOUR
    )
    short.is_extended(_day(13) - 2 * HOUR, "1d").is_taken_down(_day(12))
    noticed = job("ci-88", "platform", ACTIONS, EAST, "m5.2xlarge", 2)
    noticed.falls_silent(_day(13), after=25 * MINUTE).is_taken_down(_day(12))
    # Nobody claims this one, so it goes when the stack starts to enforce.
    unclaimed = job("train-3", "speech", SKYPILOT, EAST, "g4dn.xlarge")
    unclaimed.loses_its_launcher(_day(13)).is_swept(_day(10))
    replay.at(_day(10) + MINUTE, replay.deploy, "enforce")


def _leaks(replay: Replay) -> None:
    job = partial(Job, replay)
    job("ci-97", "platform", ACTIONS, EAST, "m5.2xlarge", 2).falls_silent(_day(10), 12 * MINUTE)
    job("hpo-12", "search", RAY, EUROPE, "c5.4xlarge", 4).outlives_its_ttl(_day(8), 12 * HOUR)
    job("train-5", "vision", SKYPILOT, EAST, "p4d.24xlarge", 8).loses_its_launcher(_day(8))
    job("ci-131", "platform", ACTIONS, EAST, "m5.2xlarge", 2).falls_silent(_day(6), 40 * MINUTE)
    preview = job("preview-42", "search", ACTIONS, EAST, "m5.large")
    preview.outlives_its_ttl(_day(6), DAY).has_a_database(_day(6) + DAY - 5 * MINUTE)
    job("distil", "speech", SKYPILOT, WEST, "g5.12xlarge", 2).outlives_its_ttl(_day(4), 8 * HOUR)
    job("train-6", "vision", SKYPILOT, WEST, "p4d.24xlarge").arrives_late(_day(4))
    notebook = job("notebook", "vision", SCRIPT, WEST, "g5.4xlarge")
    notebook.outlives_its_ttl(_day(3), 10 * HOUR, on_expiry="stop")
    job("embed", "search", SCRIPT, EAST, "g5.xlarge", 3).falls_silent(_day(3), 3 * HOUR)
    job("train-9", "speech", SKYPILOT, EAST, "p4d.24xlarge", 4).loses_its_launcher(_day(1))
    job("ci-160", "platform", ACTIONS, EAST, "m5.2xlarge", 2).loses_its_launcher(_day(1))
