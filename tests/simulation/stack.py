"""The deployed stack as the actors meet it: Lambdas that stall and die, behind a lossy network."""

import math

from botocore.exceptions import BotoCoreError, ClientError

from leaksweep.cloud.calls import OutOfTime
from leaksweep.cloud.parallel import in_turn
from leaksweep.domain.errors import Refused, Unavailable
from leaksweep.store.intents import Switched
from tests.fakes import Crash, aws_error
from tests.fakes.world import API_TIMEOUT, SWEEP_TIMEOUT, WORKER_TIMEOUT, World

_EXPECTED = (Unavailable, ClientError, BotoCoreError, OutOfTime, Switched)


class Stack(World):
    def __init__(self, aws, rng, journal, **settings):
        self.rng, self.journal = rng, journal
        self.stalls = self.crashes = self.lost_answers = 0  # Chances, for each call.
        self.sweeper_down = self.table_down = False
        self.call_in_flight = None
        super().__init__(aws, self._in_turn, **settings)
        aws.before.append(self._before)
        aws.after.append(self._after)
        self.clock.spawn("schedule", self._schedule)

    def ask(self, action, *arguments, tries=3):
        """Send a request until it is answered. Return the answer, a Refused, or None."""
        for attempt in range(tries):
            if attempt:
                self.clock.sleep(self.rng.uniform(1, 3))
            answer = None if self.api_down else self._invoke(API_TIMEOUT, action, *arguments)
            if answer is not None and self.rng.random() >= self.lost_answers:
                return answer
            self.journal.tally("requests unanswered")
        return None

    def start_sweep(self, sweep=None):
        if not self.sweeper_down:
            self.journal.tally("sweeps")
            self.clock.spawn("sweep", self._invoke, SWEEP_TIMEOUT, sweep or self.sweep)

    def _schedule(self):
        period = self.settings.period
        while True:
            jitter = self.rng.uniform(0, period)
            self.clock.sleep(jitter)
            self.start_sweep()
            if self.stalls and self.rng.random() < 0.1:
                self.journal.tally("sweeps started twice")
                self.start_sweep()
            self.clock.sleep(period - jitter)

    def _work(self, message):
        if not self.sweeper_down:
            timeout = SWEEP_TIMEOUT if message.queue == "sweep" else WORKER_TIMEOUT
            self._invoke(timeout, self.deliver, message)

    def _invoke(self, timeout, function, *arguments):
        process = self.clock.current
        process.deadline = self.clock.now() + timeout
        try:
            return function(*arguments)
        except Refused as refusal:
            return refusal
        except (Crash, *_EXPECTED):
            return None
        finally:
            process.deadline = math.inf

    def _in_turn(self, jobs, threads, timeout):
        """The services log a job's error and go on. A programming error must not hide there."""
        results = in_turn(jobs, threads, timeout)
        for result in results:
            if isinstance(result, Exception) and not isinstance(result, _EXPECTED):
                raise Bug(repr(result)) from result
        return results

    def _before(self, call):
        self._travel()
        if self.table_down and call.service == "dynamodb":
            raise aws_error("InternalServerError")
        self.call_in_flight = call

    def _after(self, call):
        self.journal.call(call)
        while self.aws.sqs.waiting:
            message = self.aws.sqs.waiting.pop()
            delay = message.due - self.clock.now() + self.rng.random()
            self.clock.spawn(f"{message.queue} queue", self._work, message, after=delay)
        self._travel()

    def _travel(self):
        """Let other processes run while a request or its reply is on the way."""
        luck, process = self.rng.random(), self.clock.current
        self.clock.sleep(self.rng.expovariate(1 / 15) if luck < self.stalls else luck / 20)
        if 1 - luck < self.crashes or self.clock.now() > process.deadline:
            self.journal.note("crashes", "dies")
            raise Crash


class Bug(BaseException):
    """The services raised an error that no fault explains."""
