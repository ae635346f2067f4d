"""One seeded history: a storm of faults, then calm until everything that is owed has happened."""

import io
import logging
import random
import traceback
from collections import Counter
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import partial
from unittest.mock import patch

from tests.fakes import HUB, REGION, Aws, Misuse
from tests.simulation import last_moment, layouts
from tests.simulation.admin import KINDS, Admin, some_timings
from tests.simulation.choices import Wish
from tests.simulation.debts import Debts
from tests.simulation.honesty import Honesty
from tests.simulation.http import watched_logs
from tests.simulation.inbox import raised_at
from tests.simulation.journal import Journal
from tests.simulation.judge import Judge
from tests.simulation.launcher import Launcher
from tests.simulation.operator import Operator
from tests.simulation.oracle import Oracle, Violation
from tests.simulation.owner import open_cluster
from tests.simulation.scheduler import Scheduler
from tests.simulation.stack import Bug, Stack
from tests.simulation.tagger import Tagger
from tests.simulation.undo import meddling
from tests.simulation.undo.disks import Disks
from tests.simulation.weather import Weather
from tests.simulation.witness import Witness
from tests.simulation.workload import Workload

MEMBER = "222222222222"
# Short periods make functions overlap, and long ones give idleness its time. People keep pace.
PERIODS = (60, 60, 120, 300, 300)
STORM = 14  # In periods.
PATIENCE = 30 * 3600  # Some snapshots are looked at only daily.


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
    """The actors know it as their scene."""

    def __init__(self, seed, detail, validate):
        self.rng = rng = random.Random(seed)
        self.clock = Scheduler()
        self.journal = Journal(self.clock, detail)
        self.period = rng.choice(PERIODS)
        self.until = self.clock.now() + STORM * self.period
        aws = Aws(self.clock, seed=rng.random(), validate=validate)
        self.accounts = [HUB, MEMBER] if rng.random() < 0.25 else [HUB]
        names = [REGION, "us-west-2"] if rng.random() < 0.3 else [REGION]
        self.regions = [aws.ec2(name, account) for account in self.accounts for name in names]
        self.stack = Stack(
            aws,
            rng,
            self.journal,
            regions=",".join(names),
            accounts=",".join(self.accounts[1:]),
            period=f"{self.period}s",
            breaker=rng.choice((1, 10, 10)),
            retry=f"{min(2 * self.period, 300)}s",
            kinds=rng.choice(KINDS),
            enrol="tag" if rng.random() < 0.9 else "off",
            **some_timings(rng, self.period),
        )
        self.oracle = Oracle(self.stack, self.regions)
        self.workload = Workload(self.stack, self.until)
        self.witness = Witness(self.stack, self.oracle)
        self.judge = Judge(self.oracle, self.workload)
        self.debts = Debts(self.oracle, self.workload)
        self.honesty = Honesty(self.stack, self.oracle, self.regions)
        self.people = {}  # By their cluster's id.
        self.names = []
        self.parked_names = set()  # Those that an intent which nobody knows of may keep for good.
        self.busy = set()
        self.is_calm = False
        self._actors = []
        self.operator = Operator(self)

    def periods(self, least, most):
        """Return a number of whole seconds."""
        return round(self.rng.uniform(least, most) * self.period)

    def start(self, name, function, *arguments, after=0):
        """Start a process that must finish before the calm counts."""
        self._actors.append(self.clock.spawn(name, function, *arguments, after=after))

    def wait_for_a_stop(self, cluster):
        """Return whether the cluster was stopped within half an hour."""
        for _ in range(60):
            if self.oracle.inbox.times(cluster, "stopped"):
                return True
            self.clock.sleep(30)
        return False

    @contextmanager
    def turn(self, subject):
        """Do one thing at a time to this subject, so that their order is known."""
        while subject in self.busy:
            self.clock.sleep(2)
        self.busy.add(subject)
        yield
        self.busy.remove(subject)

    def run(self):
        # An enrolment's id comes from a random token, and ids decide the order of a sweep.
        tokens = patch("secrets.token_hex", lambda size: random.randbytes(size).hex())
        with tokens, watched_logs():
            self._storm()
            owed = self._play(self._settle)
            self._play(self._wait_for_alerts)
        self.judge.judge(self.witness.acts, Disks(self.oracle).judge(self.witness.acts))
        if owed:
            raise Violation(f"hours after the faults stopped, {owed}")
        self.honesty.verdict()

    def _storm(self):
        rng, stack, seconds = self.rng, self.stack, STORM * self.period
        Weather(stack, self.oracle, self.regions).storm(seconds)
        Admin(stack, self.regions).plan(seconds)
        self.journal.say(f"settings: {stack.settings.as_text()}")
        for region in self.regions:
            region.default_vpc = rng.random() < 0.5
            if rng.random() < 0.3:
                layouts.bystanders(region, rng)
        for number in range(rng.choice((1, 1, 2, 2, 3))):
            self.start(f"launcher {number}", self._launch, after=self.periods(0, 3))
        for number in range(rng.choice((0, 0, 0, 1, 1, 2))):
            self.start(f"tagger {number}", self._tag, after=self.periods(0, 2))
        self.start("operator", self.operator.run)
        last_moment.aim(self, self.operator)
        meddling.aim(self)
        self.clock.run(seconds)
        while not all(actor.done for actor in self._actors):
            self.clock.run(30)
        self.is_calm = True

    def _launch(self):
        account, name = self.rng.choice(self.accounts), self.rng.choice(("train", "serve", "tune"))
        regions = [region for region in self.regions if region.account == account]
        if (regions[0], name) not in self.names:
            self.names.append((regions[0], name))
        Launcher(self, name, regions).run()

    def _tag(self):
        Tagger(self, self.rng.choice(self.regions)).run()

    def _play(self, function):
        """Let everything run until this function returns, and return what it does."""
        results = []
        self.clock.spawn("verdict", lambda: results.append(function()))
        while not results:
            self.clock.run(30)
        return results[0]

    def _settle(self):
        """Wait until nothing is owed. Return what is owed still, if patience runs out."""
        clusters = [*self.oracle.clusters.values(), *self.oracle.enrolled.values()]
        owed = self._wait(lambda: next(filter(None, map(self.debts.owed, clusters)), None))
        if not owed and any(self.oracle.inbox.times(each, "idle") for each in clusters):
            self.clock.sleep(3600)  # What is parked for good must outlast any `keep_stopped`.
        if not owed and self.rng.random() < 0.1:
            owed = self._launch_too_late()
        owed = owed or self._wait(self.debts.snapshots_left)
        for region, name in self.names:
            owed = owed or self._wait(partial(self._stuck, region, name))
        return owed

    def _stuck(self, region, name):
        holders = filter(self.debts.may_hold_its_name, self.oracle.namesakes(region.account, name))
        if (region.account, name) in self.parked_names or any(holders):
            return None
        return None if open_cluster(self, name, region, Wish())[0] else f"the name {name} is stuck"

    def _wait_for_alerts(self):
        items = self.stack.aws.table.items
        self._wait(lambda: any(item["pk"]["S"] == "outbox" for item in items()))

    def _launch_too_late(self):
        """Tag a new instance for an intent whose late window is over, and then widen the window."""
        events, clock = self.oracle.events, self.clock
        ended = [
            c for c in self.oracle.clusters.values() if events[c.id, "ended"] and not c.rewound
        ]
        if not ended:
            return None
        cluster = ended[0]
        window = max(settings.late_window for settings in cluster.settings)
        clock.sleep(max(0, raised_at(events[cluster.id, "ended"][0]) + window + 2 - clock.now()))
        late = cluster.region.instance(cluster.tags)
        cluster.must_stay.add(late)
        self.journal.note("launches after the late window", f"creates {late} for {cluster.id}")
        # A stray that takes the place of an earlier one waits for the daily reminder.
        had_strays = bool(events[cluster.id, "stray"])
        clock.sleep(2 * self.stack.settings.period if had_strays else 0)
        if not had_strays and self._wait(lambda: late.id not in self.oracle.strays):
            return f"nobody was told of the stray {late.id}"
        self.stack.deploy(late_window="12h")
        cluster.region.stop(late)  # A change makes the next sweep look at it again.
        clock.sleep(2 * self.stack.settings.period)
        return None

    def _wait(self, owed):
        deadline = self.clock.now() + PATIENCE
        while (still := owed()) and self.clock.now() < deadline:
            self.clock.sleep(self.stack.settings.period / 2)
        return still
