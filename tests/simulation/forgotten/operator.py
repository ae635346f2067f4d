"""An operator who pauses, changes the mode, switches enrolment off, sweeps and approves."""

from tests.simulation.forgotten.http import Http


class Operator:
    def __init__(self, scene):
        self.scene, self.stack, self.http = scene, scene.stack, Http(scene.stack)
        self.rng, self.clock, self.journal = scene.rng, scene.clock, scene.journal
        self._pausing = False

    def run(self):
        actions = (self.pause, self._report, self._stop_enrolling, self._sweep)
        while (pause := self.rng.expovariate(1 / 3000)) < self.scene.until - self.clock.now():
            self.clock.sleep(pause)
            self.rng.choice(actions)()

    def approve_forever(self):
        """Look only once an alert has asked for it."""
        while True:
            self.clock.sleep(2 * self.stack.settings.period)
            counts = self.journal.counts
            if counts["events: breaker_tripped"] or counts["events: awaiting_approval"]:
                for intent in self.http.get("/intents")["intents"]:
                    if intent["needs_approval"]:
                        self.http.post(f"/intents/{intent['id']}/approve")

    def pause(self):
        if self._pausing:
            return
        self._pausing = True
        self.http.post("/pause")
        since = self.clock.now()
        self._wait()
        self.scene.oracle.pauses.append((since, self.clock.now()))
        self.http.post("/resume")
        self._pausing = False

    def _report(self):
        self.journal.note("switched off: report mode", "report mode")
        self.stack.deploy(mode="report")
        self._wait()
        self.journal.say("enforce mode")
        self.stack.deploy(mode="enforce")

    def _stop_enrolling(self):
        if self.stack.settings.enrol == "tag":
            self.journal.note("switched off: enrolment", "enrol=off")
            self.stack.deploy(enrol="off")
            self._wait()
            self.journal.say("enrol=tag")
            self.stack.deploy(enrol="tag")

    def _sweep(self):
        self.stack.start_sweep(on_request=True)

    def _wait(self):
        self.clock.sleep(self.rng.choice((10, 200, 900)))
