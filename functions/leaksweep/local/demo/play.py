"""Plays the scenes at once on one stack, and then asks EC2 what is left."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from leaksweep.local import server
from leaksweep.local.aws import EmbeddedAws
from leaksweep.local.demo import scenes
from leaksweep.local.demo.stage import REGIONS, Stage
from leaksweep.local.demo.timeline import Timeline
from leaksweep.local.faults import FaultyEc2
from leaksweep.local.stack import Stack

_SETTINGS = {
    "mode": "enforce",
    "kinds": "network",
    "enrol": "tag",
    "regions": ",".join(REGIONS),
    "period": "1s",
    "lease": "2s",
    "grace": "2s",
    "recheck": "1s",
    "backoff": "1s",
    "retry": "3s",
}
_LONGEST_SCENE = 180  # Seconds. With a broken worker, a client would wait at its gate far longer.


@dataclass(frozen=True)
class Outcome:
    scenes: list[Timeline]
    instances: dict[str, str]  # The state of every instance in EC2.
    leaked: list[str]

    @property
    def ok(self) -> bool:
        return not self.leaked and all(check.ok for line in self.scenes for check in line.checks)


def play(watch: Callable[[Timeline], object]) -> Outcome:
    """`watch` is given each scene in turn, and follows it until it is over."""
    aws = EmbeddedAws()
    faults = FaultyEc2(aws)
    with server.serving(aws) as aws_url, server.serving(faults) as ec2_url, ExitStack() as running:
        stack = Stack(server.listen(), _SETTINGS, aws_url, ec2_url)
        stage = Stage(stack, faults, aws_url)
        running.callback(stack.stop)
        stack.start(on_event=stage.receive, on_alert=lambda _: None, sweeps=1)
        failures = [
            _begin(stage, "The vanishing launch", scenes.vanishing_launch),
            _begin(stage, "The failed failover", scenes.failed_failover),
            _begin(stage, "The preview environment", scenes.abandoned_preview),
            _begin(stage, "The forgotten machine", scenes.forgotten_machine),
            _begin(stage, "The sleeping laptop", scenes.sleeping_laptop),
        ]
        wanted = partial(scenes.wanted_clusters, others=failures)
        lines = [*failures, _begin(stage, "Meanwhile, two clusters that are wanted", wanted)]
        for line in lines:
            watch(line)
        instances = stage.instances()
    leaked = [each for each, state in instances.items() if stage.has_leaked(each, state)]
    return Outcome(lines, instances, leaked)


def _begin(stage: Stage, title: str, scene: Callable[[Stage, Timeline], None]) -> Timeline:
    line = Timeline(title)

    def run() -> None:
        try:
            scene(stage, line)
        except Exception as error:
            line.check("demo", "the scene", "played to its end", f"{type(error).__name__}: {error}")
        finally:
            line.end()

    def give_up() -> None:
        line.check("demo", "the scene", "played to its end", f"not over in {_LONGEST_SCENE}s")
        line.end()

    for thread in (threading.Thread(target=run), threading.Timer(_LONGEST_SCENE, give_up)):
        thread.daemon = True
        thread.start()
    return line
