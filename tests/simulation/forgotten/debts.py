"""What leaksweep still owes a machine once the faults have stopped and its owner has gone."""

import math

from tests.simulation.forgotten.machine import KEEP_TAG, TTL_TAG, can_be_stopped, has_owner


class Debts:
    def __init__(self, stack, mail, workload):
        self.stack, self.mail, self.workload = stack, mail, workload

    def owed(self, machine):
        """Say what has yet to happen, or return None."""
        nodes, terms = [node for node in machine.nodes() if node.alive], machine.terms[-1]
        if not nodes or (machine.instance and self.stack.settings.enrol != "tag"):
            return None
        if terms.lifetime is None:
            return self._a_report(machine)
        if self.mail.times(machine, "ended"):
            return self._a_termination(machine, nodes)
        if terms.lifetime == "forever" and machine.up:
            return self._a_stop_for_idleness(machine, nodes) if terms.idle else None
        # Once it has been idle, a lapse of its heartbeats may park it for good.
        silenced = self.mail.times(machine, "idle") and self.mail.times(machine, "parked")
        if terms.on_expiry == "terminate" and not silenced:
            return f"{machine.name} was never ended"
        if any(node.state != "stopped" or has_owner(node) for node in nodes):
            return self._a_stop(machine, nodes)
        if terms.keep_stopped < math.inf and not silenced:
            return f"{machine.name} is stopped, and was never ended"
        return None

    def _a_report(self, machine):
        keys = {key.lower().replace("_", "-") for key in machine.instance.tags}
        asks = TTL_TAG in keys and KEEP_TAG not in keys
        if asks and not self.mail.names(machine.name, "not_enrolled", "closed"):
            return f"nobody was told that {machine.name} is not enrolled"
        return None

    def _a_stop(self, machine, nodes):
        running = [node for node in nodes if node.state != "stopped"]
        failures = (event["reason"] for event in self.mail.events(machine, "stop_failed"))
        if machine.maybe_half_adopted and any("adopted by the live" in each for each in failures):
            self.stack.journal.tally("limit: an adoption that was never tagged held up a stop")
        elif left := [node for node in running if can_be_stopped(node)]:
            return f"{left[0].id} of {machine.name} was never stopped"
        if running and not self.mail.times(machine, "stop_failed"):
            return f"nobody was told that {running[0].id} of {machine.name} cannot be stopped"
        return None

    def _a_stop_for_idleness(self, machine, nodes):
        running = [node for node in nodes if node.state != "stopped"]
        if any(map(self.workload.stays_busy, running)):
            return None
        # What a group or fleet is about to launch cannot be measured.
        if not any(has_owner(node) or self.workload.stays_unknown(node) for node in running):
            return self._a_stop(machine, [node for node in nodes if KEEP_TAG not in node.tags])
        if not self.mail.times(machine, "idle_unknown", "stop_failed"):
            return f"nobody was told that the idleness of {machine.name} is unknown"
        return None

    def _a_termination(self, machine, nodes):
        left = [node for node in nodes if KEEP_TAG not in node.tags]
        parked = self.mail.times(machine, "parked")
        restarted = parked and any(node.started >= parked[-1] - 120 for node in machine.nodes())
        told = self.mail.times(machine, "teardown_failed", "stray", *["kept"] * bool(restarted))
        return f"{left[0].id} of {machine.name} leaked" if left and not told else None
