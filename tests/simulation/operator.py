"""An operator who pauses, restores, approves, retries, abandons and adopts."""

from tests.simulation import adoption
from tests.simulation.backup import Backup
from tests.simulation.http import Http
from tests.simulation.inbox import subject
from tests.simulation.owner import Owner
from tests.simulation.person import Person
from tests.simulation.promises import Said

_ASK_FOR_APPROVAL = ("breaker_tripped", "awaiting_approval")


class Operator:
    def __init__(self, scene):
        self.scene, self.stack, self.oracle = scene, scene.stack, scene.oracle
        self.rng, self.clock, self.journal = scene.rng, scene.clock, scene.journal
        self.http = Http(scene.stack, as_operator=True)
        self._has_backup = self._has_restored = False
        self._has_retried = set()

    def run(self):
        scene, rng = self.scene, self.rng
        if rng.random() < 0.2:
            self._restore_some_time()
        actions = (
            *(self._switch_off, self._sweep, self._approve, self._rescue, self._rescue),
            *(self.retry, self._adopt, self._take_down),
        )
        while (pause := rng.expovariate(0.3 / scene.period)) < scene.until - self.clock.now():
            self.clock.sleep(pause)
            rng.choice(actions)()
        self.clock.spawn("operator", self._watch)

    def _watch(self):
        while True:
            self.clock.sleep(2 * self.stack.settings.period)
            self._approve()
            self._retry_what_was_kept()

    # Switches

    def _switch_off(self):
        self.rng.choice(
            (self.pause, self.pause, self._report, self._report, self._stop_enrolling)
        )()

    def pause(self):
        if "switches" in self.scene.busy:
            return
        with self.scene.turn("switches"):
            self.journal.tally("switched off: pause")
            if self.http.post("/pause").answer:
                self.oracle.switched_off("pause")
            self._wait()
            self._resume()

    def _resume(self):
        self.oracle.switching_on("pause")
        self.oracle.resumed_at = min(self.oracle.resumed_at, self.clock.now())
        self.http.post("/resume", patient=True)
        self.oracle.accepted_at = min(self.oracle.accepted_at, self.clock.now())

    def _report(self):
        self.journal.note("switched off: report mode", "report mode")
        self.stack.deploy(mode="report")
        self.oracle.switched_off("report mode")
        self._wait()
        self.journal.say("enforce mode")
        self.oracle.switching_on("report mode")
        self.stack.deploy(mode="enforce")

    def _stop_enrolling(self):
        if self.stack.settings.enrol == "tag":
            self.journal.note("switched off: enrolment", "enrol=off")
            self.stack.deploy(enrol="off")
            self._wait()
            self.journal.say("enrol=tag")
            self.stack.deploy(enrol="tag")

    def _wait(self):
        self.clock.sleep(self.rng.choice((10, self.scene.periods(0.5, 6))))

    # Restores

    def _restore_some_time(self):
        rng, clock, scene = self.rng, self.clock, self.scene
        # A backup from before the stack's first sweep cannot be told from a new table.
        while not (self.stack.has_swept and (scene.people or clock.now() > scene.until)):
            clock.sleep(5)
        clock.sleep(rng.choice((0, scene.periods(0, 2), scene.periods(0, 6))))
        self.restore(lambda: self._while_people_work(rng.choice((0, 0.5, 2, 3, 5)), "rescue"))

    def restore(self, lost):
        """Restore a backup from before `lost` ran, and perhaps go back to the first table."""
        rng, clock, scene = self.rng, self.clock, self.scene
        if self._has_backup or not self.stack.has_swept:
            return
        backup, self._has_backup = Backup(self.stack, self.oracle), True
        self.journal.say("takes a backup")
        lost()
        with scene.turn("switches"):
            first_table, self._has_restored = Backup(self.stack, self.oracle), True
            backup.switch_to("restored table")
            clock.sleep(scene.periods(0.2, 2))
            self._resume()
            self._while_people_work(rng.uniform(0, 2), rng.choice(("ask", "change")))
            if rng.random() < 0.3:
                first_table.switch_to("earlier table", same_id=True)
                clock.sleep(scene.periods(0.2, 8))
                self._resume()

    def _while_people_work(self, periods, action):
        seconds = periods * self.scene.period
        for person in list(self.scene.people.values()):
            if self.rng.random() < 0.6:
                self.scene.start("person", getattr(person, action), after=seconds / 3)
        self.clock.sleep(seconds)

    # Intents

    def _sweep(self):
        self.stack.start_sweep(on_request=True)

    def _approve(self):
        """Look only after a restore, or once an alert has asked for it."""
        counts = self.journal.counts
        if self._has_restored or any(counts[f"events: {kind}"] for kind in _ASK_FOR_APPROVAL):
            page = self.http.get("/rows").answer
            for row in page["rows"] if page else ():
                if row["needs_approval"]:
                    self._decide(row["id"], subject({"intent": row["id"], "name": row["name"]}))

    def _decide(self, intent_id, cluster_id):
        """A restored table may lack promises, so ask the owner whether the cluster is wanted."""
        cluster = self.oracle.clusters.get(cluster_id) or self.oracle.enrolled.get(cluster_id)
        now = self.clock.now()
        if cluster and cluster.rewound and now < self.oracle.wanted_until(cluster) + cluster.grace:
            return
        voucher = Said(sent=now)
        if cluster:
            cluster.vouchers.append(voucher)
        self.http.post(f"/intents/{intent_id}/approve")
        voucher.known_at = self.clock.now()

    def _rescue(self):
        events = self.oracle.events
        failed = [c for c in self.oracle.clusters.values() if events[c.id, "teardown_failed"]]
        if not failed:
            return
        cluster = self.rng.choice(failed)
        if self.rng.random() < 0.25:
            cluster.maybe_abandoned = True
            self.http.post(f"/intents/{cluster.id}/abandon")
            return
        if self.rng.random() < 0.25:
            self.journal.tally("downs that let the disks go")
            self._down(cluster, keep_for=0)
            return
        for resource in cluster.resources():
            resource.protected = resource.stop_protected = resource.ignores_terminate = False
        self.http.post(f"/intents/{cluster.id}/retry")

    def _take_down(self):
        if self.oracle.clusters and self.rng.random() < 0.4:
            self.journal.tally("downs by an operator")
            self._down(self.rng.choice(list(self.oracle.clusters.values())))

    def _down(self, cluster, keep_for=None):
        sender = Owner(self.scene, cluster)
        sender.http = Http(self.stack, as_operator=True, role="operator")
        self.scene.start("operator", sender.down, keep_for, False)

    def retry(self):
        if self.oracle.clusters:
            self.http.post(f"/intents/{self.rng.choice(list(self.oracle.clusters))}/retry")

    def _retry_what_was_kept(self):
        for intent_id in list(self.oracle.clusters):
            if self.oracle.events[intent_id, "kept"] and intent_id not in self._has_retried:
                self._has_retried.add(intent_id)
                self.http.post(f"/intents/{intent_id}/retry")

    def _adopt(self):
        region = self.rng.choice(self.scene.regions)
        if owner := adoption.adopt_one(self.scene, region, region.alive()):
            self.scene.start("adopter", Person(self.scene, owner.cluster).live)
