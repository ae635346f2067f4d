"""Runs many processes on one thread and one clock, switching only where they sleep."""

import heapq
import itertools
import math
from dataclasses import dataclass

from greenlet import getcurrent, greenlet

from tests.fakes import Clock


@dataclass(eq=False)
class Process:
    name: str
    thread: greenlet
    deadline: float = math.inf  # Set while it is inside a Lambda function.
    table: int = 0  # Which of the stack's tables that function was started with.
    message: str = ""  # The body of the queue's message that it works on.

    @property
    def done(self):
        return self.thread.dead


class Scheduler(Clock):
    def __init__(self):
        super().__init__()
        self.current = None
        self._sleepers = []
        self._order = itertools.count()

    def spawn(self, name, function, *arguments, after=0):
        process = Process(name, greenlet(lambda: function(*arguments)))
        self._wake(process, after)
        return process

    def sleep(self, seconds):
        process = self.current
        if process is None:
            self.run(seconds)
        else:
            self._wake(process, seconds)
            process.thread.parent.switch()

    def run(self, seconds):
        """Let the processes run. What one of them raises comes out here."""
        end = self._now + seconds
        while self._sleepers and self._sleepers[0][0] <= end:
            self._now, _, self.current = heapq.heappop(self._sleepers)
            self.current.thread.parent = getcurrent()
            try:
                self.current.thread.switch()
            finally:
                self.current = None
        self._now = end

    def stop(self):
        """Unwind every process that is still asleep, so that its memory is freed."""
        while self._sleepers:
            self.current = self._sleepers.pop()[2]
            self.current.thread.throw()
        self.current = None

    def _wake(self, process, after):
        heapq.heappush(self._sleepers, (self._now + after, next(self._order), process))
