"""Plays the scenes at once on one stack, and then asks EC2 what is left."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from leaksweep.local.demo import forgotten, preview, scenes
from leaksweep.local.demo.stage import Stage, staged
from leaksweep.local.demo.timeline import Timeline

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
    """`watch` is given each scene in turn, while it may still be playing."""
    with staged() as stage:
        failures = [
            _begin(stage, "The vanishing launch", scenes.vanishing_launch),
            _begin(stage, "The failed failover", scenes.failed_failover),
            _begin(stage, "The preview environment", preview.abandoned_preview),
            _begin(stage, "The forgotten machine", forgotten.forgotten_machine),
        ]

        def failures_end() -> None:
            for line in failures:
                line.wait_until_over()

        wanted = partial(scenes.wanted_clusters, others_end=failures_end)
        lines = [*failures, _begin(stage, "Meanwhile, two clusters that are wanted", wanted)]
        for line in lines:
            watch(line)
            line.wait_until_over()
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
