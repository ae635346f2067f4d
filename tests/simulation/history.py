"""One seeded history: a storm of faults, then calm until everything that is owed has happened."""

import io
import logging
import random
import traceback
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import dataclass

from tests.fakes import HUB, REGION, Aws, Misuse
from tests.simulation import last_moment, layouts
from tests.simulation.admin import KINDS, Admin, some_timings
from tests.simulation.debts import Debts
from tests.simulation.honesty import Honesty
from tests.simulation.inbox import raised_at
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
PATIENCE = 2 * 3600


@dataclass
class Outcome:
    seed: int
    violation: str | None
    counts: Counter
    trace: list


def play(seed, detail=0, validate=False, family=None):
    random.seed(seed)  # The store draws its jitter from the global generator.
    logging.disable(logging.ERROR)
    history = (family or History)(seed, detail, validate)
    violation = None
    try:
        with redirect_stdout(io.StringIO()):  # The handlers print their metrics.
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
            retry="2m",
            kinds=rng.choice(KINDS),
            **some_timings(rng),
        )
        self.oracle = Oracle(self.stack, self.regions)
        self.debts = Debts(self.oracle)
        self.honesty = Honesty(self.stack, self.oracle, self.regions)
        self.names = []

    def run(self):
        rng, clock, stack, oracle = self.rng, self.clock, self.stack, self.oracle
        until = clock.now() + STORM
        Weather(stack, oracle, self.regions).storm(STORM)
        Admin(stack, self.regions).plan(STORM)
        self.journal.say(f"settings: {stack.settings.as_text()}")
        for region in self.regions:
            region.default_vpc = rng.random() < 0.5
            if rng.random() < 0.3:
                layouts.bystanders(region)
        launchers = [self._launcher(number, until) for number in range(rng.randint(1, 3))]
        operator = Operator(stack, oracle, self.regions, until)
        clock.spawn("operator", operator.run)
        last_moment.aim(stack, oracle, until)

        clock.run(STORM)
        while operator.busy or not all(launcher.done for launcher in launchers):
            clock.run(30)
        verdict = clock.spawn("verdict", self._settle)
        while not verdict.done:
            clock.run(30)
        self.honesty.verdict()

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
        while owed := next(filter(None, map(self.debts.owed, clusters)), None):
            self._wait(deadline, owed)
        if self.rng.random() < 0.1:
            self._launch_too_late()
        deadline = self.clock.now() + PATIENCE
        for region, name in self.names:
            while not any(
                map(self.debts.may_hold_its_name, self.oracle.namesakes(region.account, name))
            ):
                if open_cluster(self.stack, self.oracle, name, region, "heartbeat")[0]:
                    break
                self._wait(deadline, f"the name {name} is stuck")

    def _launch_too_late(self):
        """Tag a new instance for an intent whose late window is over, and then widen the window."""
        events, clock = self.oracle.events, self.clock
        ended = [
            c for c in self.oracle.clusters.values() if events[c.id, "ended"] and not c.rewound
        ]
        if not ended:
            return
        cluster = ended[0]
        window = max(settings.late_window for settings in cluster.terms)
        clock.sleep(max(0, raised_at(events[cluster.id, "ended"][0]) + window + 2 - clock.now()))
        late = cluster.region.instance(cluster.tags)
        cluster.must_stay.add(late)
        self.journal.note("launches after the late window", f"creates {late} for {cluster.id}")
        deadline = clock.now() + PATIENCE
        # A stray that takes the place of an earlier one waits for the daily reminder.
        had_strays = bool(events[cluster.id, "stray"])
        clock.sleep(2 * self.stack.settings.period if had_strays else 0)
        while late.id not in self.oracle.strays and not had_strays:
            self._wait(deadline, f"nobody was told of the stray {late.id}")
        self.stack.deploy(late_window="2h")
        cluster.region.stop(late)  # A change makes the next sweep look at it again.
        clock.sleep(2 * self.stack.settings.period)

    def _wait(self, deadline, owed):
        if self.clock.now() > deadline:
            raise Violation(f"two hours after the faults stopped, {owed}")
        self.clock.sleep(30)
