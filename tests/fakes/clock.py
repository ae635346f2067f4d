"""Time that passes only when somebody says so."""

START = 1_800_000_000.0


class Clock:
    def __init__(self, start=START):
        self._now = start

    def now(self):
        return self._now

    def advance(self, seconds):
        assert seconds >= 0, f"time cannot go back by {-seconds} s"
        self._now += seconds

    def sleep(self, seconds):
        self.advance(seconds)
