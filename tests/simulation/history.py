"""One seeded history: a storm of faults, then calm until everything that is owed has happened."""

import logging
import random
import traceback
from collections import Counter
from dataclasses import dataclass

from tests.fakes import HUB, REGION, Aws, Misuse
from tests.simulation import last_moment, layouts
from tests.simulation.journal import Journal
from tests.simulation.launcher import Launcher
from tests.simulation.operator import Operator
from tests.simulation.oracle import Oracle, Violation
from tests.simulation.owner import open_cluster
from tests.simulation.scheduler import Scheduler
from tests.simulation.stack import Bug, Stack
from tests.simulation.weather import Weather

MEMBER = "222222222222"
STORM = 720
PATIENCE = 3600
# Shorter than the defaults, to fit more into a history. Every lag stays within the late window.
SETTINGS = {"grace": "3m", "retry": "2m", "late_window": "20m"}


@dataclass
class Outcome:
    seed: int
    violation: str | None
    counts: Counter
    trace: list


def play(seed, detail=0, validate=False):
    random.seed(seed)  # The store draws its jitter from the global generator.
    logging.disable(logging.ERROR)
    history = History(seed, detail, validate)
    violation = None
    try:
        history.run()
    except Violation as broken:
        violation = str(broken)
    except (Bug, Misuse, Exception):
        violation = traceback.format_exc()
    finally:
        history.clock.stop()
        logging.disable(logging.NOTSET)
    return Outcome(seed, violation, history.journal.counts, history.journal.lines)


class History:
    def __init__(self, seed, detail, validate):
        self.rng = rng = random.Random(seed)
        self.clock = Scheduler()
        self.journal = Journal(self.clock, detail)
        aws = Aws(self.clock, seed=rng.random(), validate=validate)
        self.accounts = [HUB, MEMBER] if rng.random() < 0.25 else [HUB]
        names = [REGION, "us-west-2"] if rng.random() < 0.35 else [REGION]
        self.regions = [aws.ec2(name, account) for account in self.accounts for name in names]
        self.stack = Stack(
            aws,
            rng,
            self.journal,
            regions=",".join(names),
            accounts=",".join(self.accounts[1:]),
            breaker=rng.choice((1, 10, 10)),
            **SETTINGS,
        )
        self.oracle = Oracle(self.stack, self.regions)
        self.names = []

    def run(self):
        rng, clock, stack, oracle = self.rng, self.clock, self.stack, self.oracle
        until = clock.now() + STORM
        Weather(stack, oracle, self.regions).storm(STORM)
        for region in self.regions:
            region.default_vpc = rng.random() < 0.5
            if rng.random() < 0.3:
                layouts.bystanders(region)
        launchers = [self._launcher(number, until) for number in range(rng.randint(1, 3))]
        clock.spawn("operator", Operator(stack, oracle, until).run)
        last_moment.aim(stack, oracle, until)

        clock.run(STORM)
        while not all(launcher.done for launcher in launchers):
            clock.run(30)
        verdict = clock.spawn("verdict", self._settle)
        while not verdict.done:
            clock.run(30)

    def _launcher(self, number, until):
        account, name = self.rng.choice(self.accounts), self.rng.choice(("train", "serve"))
        regions = [region for region in self.regions if region.account == account]
        if (regions[0], name) not in self.names:
            self.names.append((regions[0], name))
        launcher = Launcher(self.stack, self.oracle, name, regions, until)
        return self.clock.spawn(f"launcher {number}", launcher.run, after=self.rng.uniform(0, 200))

    def _settle(self):
        deadline = self.clock.now() + PATIENCE
        clusters = list(self.oracle.clusters.values())
        while owed := next(filter(None, map(self.oracle.unsettled, clusters)), None):
            self._wait(deadline, owed)
        for region, name in self.names:
            while not any(
                map(self.oracle.may_hold_its_name, self.oracle.namesakes(region.account, name))
            ):
                if open_cluster(self.stack, self.oracle, name, region, "heartbeat")[0]:
                    break
                self._wait(deadline, f"the name {name} is stuck")

    def _wait(self, deadline, owed):
        if self.clock.now() > deadline:
            raise Violation(f"an hour after the faults stopped, {owed}")
        self.clock.sleep(30)
