"""The counts and the readable trace of one history."""

from collections import Counter

from tests.fakes.clock import START


class Journal:
    """Detail 0 only counts, 1 also keeps what actors did, and 2 every AWS call too."""

    def __init__(self, scheduler, detail):
        self.counts = Counter()
        self.lines = []
        self._scheduler = scheduler
        self._detail = detail

    def tally(self, what):
        self.counts[what] += 1

    def note(self, what, text):
        self.tally(what)
        self.say(text)

    def say(self, text):
        if self._detail:
            process = self._scheduler.current
            who = process.name if process else "-"
            self.lines.append(f"{self._scheduler.now() - START:8.2f}  {who:<18} {text}")

    def call(self, call):
        self.tally("AWS calls")
        if self._detail > 1:
            place = f"{call.account}/{call.region}"
            self.say(f"  {place} {call.operation} {call.params} -> {call.error or call.reply}")
