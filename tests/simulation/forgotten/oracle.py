"""Judges each stop and delete by what owners did and were told, and by the truth in the cloud.

It judges once the history is over, when every event has arrived. Each `_against` function returns
what speaks against an act, or None. An event's time is cut to the second, hence ROUNDING.
"""

import math
from dataclasses import replace

from tests.fakes.clock import START
from tests.fakes.metrics import PERIOD
from tests.fakes.world import SWEEP_TIMEOUT, WORKER_TIMEOUT
from tests.simulation.forgotten.machine import INTENT_TAG, KEEP_TAG, Promise, has_owner
from tests.simulation.forgotten.witness import CONTROL
from tests.simulation.forgotten.workload import LATENESS
from tests.simulation.inbox import raised_at
from tests.simulation.oracle import UNNOTICED_PERIODS, Violation

ROUNDING = 1
STALEST = 150  # The most that a read of EC2 lags by.


class Oracle:
    def __init__(self, stack, mail, workload):
        self.stack, self.mail, self.workload = stack, mail, workload
        self.machines = []
        self.pauses = []  # (When it was acknowledged, when `resume` was first sent)
        self._reporting_sweeps = []  # When each began and ended.
        self._deaf = []
        self._acts = []
        stack.report_readers.append(self._swept)

    def deaf(self, start, end):
        if end - start > UNNOTICED_PERIODS * self.stack.settings.period:
            self._deaf.append((start, end))

    def _swept(self, report, settings, began, on_request):
        if settings.mode == "report" and not on_request:
            self._reporting_sweeps.append((began, self.stack.clock.now()))

    def judge(self, acts):
        """Raise at the first act that breaks a promise. Repeats of a call are counted once."""
        self._acts, counted = acts, set()
        for act in acts:
            complaint, cause = self._weigh(act)
            if complaint:
                what = f"{act.target.id} was {act.verb} at {act.at - START:.2f} s"
                raise Violation(f"{what}{complaint}")
            run = act.target.id, act.target.as_of(act.just_before).started
            counted.add((f"{act.verb}: {cause}", run))
            if excuse := self._excuse(act):
                counted.add((f"limit: {act.verb} {excuse}", run))
        for what, _ in counted:
            self.stack.journal.tally(what)

    def _excuse(self, act):
        """Say what would have spoken against the act, had the worker been able to know it."""
        if self._weigh(_having_read(act, act.reads.asked))[0]:
            return "on a stale read that hid its owner's act"
        if not self._weigh(_having_read(act, {}))[0]:
            return None
        if not self._weigh(_having_read(act, {CONTROL: act.read_at(CONTROL)}))[0]:
            return "though a pause came after the worker's last read"
        self._check_that_rescuers_were_told(act)
        return "though its owner acted after the worker's last read"

    def _check_that_rescuers_were_told(self, act):
        """A rescue that comes too late for the worker must say that instances may yet stop."""
        machine = self._machine_of(act.target, act.target.as_of(act.just_before).tags)
        late = [
            promise
            for promise in (machine.promises if machine else ())
            if promise.source != "tag" and act.read_at(promise.via) < promise.known_at < act.at
        ]
        if any(p.until > act.at for p in late) and not any(p.notes for p in late):
            raise Violation(f"{act.target.id} was {act.verb} after a rescue that did not say so")

    def _weigh(self, act):
        """Return a complaint or None, and what the act was for."""
        tags = act.target.as_of(act.read_at(act.target.id)).tags
        machine = self._machine_of(act.target, tags)
        if machine is None or KEEP_TAG in tags:
            return ", and no tag allows that", None
        if complaint := self._against_acting(act, machine):
            return complaint, None
        if act.verb == "stopped":
            cases = self._cases_for_a_stop(act, machine)
        else:
            cases = self._cases_for_a_termination(act, machine)
        complaints = []
        for cause, complaint in cases:
            if complaint is None:
                return None, cause
            complaints.append(complaint)
        return ", and".join(complaints) or ", which nobody had chosen", None

    def _machine_of(self, resource, tags):
        if INTENT_TAG in tags:
            return next((m for m in self.machines if m.id == tags[INTENT_TAG]), None)
        return next((m for m in self.machines if m.instance is resource), None)

    def _against_acting(self, act, machine):
        settings = self.stack.settings_between(act.reads.began, act.reads.began)
        paused = any(since <= act.read_at(CONTROL) < until for since, until in self.pauses)
        if paused or all(each.mode == "report" for each in settings):
            return " while the stack was switched off"
        if machine.instance and all(each.enrol != "tag" for each in settings):
            return " while enrolment was off"
        return None

    # Stops

    def _cases_for_a_stop(self, act, machine):
        if has_owner(act.target):
            yield "", ", though its group would replace it"
            return
        # A stop for idleness can silence heartbeats, and then their lapse only parks it.
        was_idle = self.mail.times(machine, "idle", before=act.at)
        for terms in machine.possible_terms(act.at, act.read_at):
            if terms.lifetime and (terms.on_expiry == "stop" or was_idle):
                cause = "enrolled" if machine.instance else "expired"
                yield cause, self._against_an_expiry(act, machine)
            if terms.lifetime and terms.idle:
                yield "idle", self._against_idleness(act, machine, terms.idle)

    def _against_an_expiry(self, act, machine):
        until = self._wanted_until(act, machine)
        if act.at < until:
            return " while it was wanted"
        return self._against_its_warnings(act, machine, "suspect", until)

    def _against_idleness(self, act, machine, length):
        held_until = self._wanted_until(act, machine, "hold", "relaunch", "sign of use")
        if act.at < held_until:
            return " while it was held"
        running = {
            node: version
            for node, version in self._versions(act, machine).items()
            if version.state in ("pending", "running")
        } or {act.target: act.target}
        unread = act.at - self.stack.faults.metric_lag
        reached = {node: act.reads.metrics.get(node.id, unread) for node in running}
        for node in running:
            if self.workload.showed_work(node, act.at - length, reached[node]):
                return f" as idle while {node.id} was busy"
        covered = min(self.workload.covered_until(node, at) for node, at in reached.items())
        # The newest point covers a period that is not over yet.
        newest = max(reached.values()) + WORKER_TIMEOUT + PERIOD
        ends = max(act.reads.began - LATENESS, covered), min(act.at, newest)
        if not self.workload.has_whole_window(running, length, *ends):
            return " as idle without a whole window of metrics"
        return self._against_its_warnings(act, machine, "idle", held_until)

    # Terminations

    def _cases_for_a_termination(self, act, machine):
        if machine.instance:
            yield "", ", though it was only enrolled"
        elif machine.given_up_at <= act.at:
            yield "taken down", None
        elif self._was_silenced(act, machine):
            yield "", ", though only a stop for idleness had ended its heartbeats"
        else:
            act = _having_read(act, self._what_a_teardown_must_know(act, machine))
            for terms in machine.possible_terms(act.at, act.read_at):
                if terms.on_expiry == "terminate":
                    yield "expired", self._against_an_expiry(act, machine)
                elif terms.keep_stopped < math.inf:
                    yield "after parking", self._against_the_end(act, machine, terms.keep_stopped)

    def _what_a_teardown_must_know(self, act, machine):
        """It must know of every request, and of any start that came before the ending.

        Only a read that lags by more than the setting `recheck` can hide such a start.
        """
        ended = min(self.mail.times(machine, "ended"), default=0)
        lags = {key: act.reads.asked[key] - at for key, at in act.reads.shown.items()}
        return {
            key: at if lags[key] > self.stack.settings.recheck else max(at, ended)
            for key, at in act.reads.shown.items()
            if key != machine.id
        }

    def _was_silenced(self, act, machine):
        """Tell whether leaksweep stopped the node that was sending heartbeats, for idleness."""
        node = machine.beats_from
        if node is None or len(machine.terms) > 1:
            return False
        stops = (a.at for a in self._acts if a.target is node and a.verb == "stopped")
        beats = [p for p in machine.promises if p.source == "lease"]
        return any(
            at < act.at and any(p.known_at < at < p.until for p in beats) and _rests(node, at, act)
            for at in stops
        )

    def _against_the_end(self, act, machine, keep_stopped):
        parked = self.mail.times(machine, "parked", before=act.at)
        if not parked:
            return " without having been parked"
        if parked[-1] + ROUNDING < self._wanted_until(act, machine):
            return " after it was parked while it was wanted"
        if node := self._restarted(act, machine, parked[-1] + ROUNDING):
            return f" though {node.id} was restarted"
        still_since = parked[-1]
        for node, version in self._versions(act, machine).items():
            if version.alive and version.state != "stopped":
                return f" though {node.id} was not stopped"
            if version.alive:
                still_since = max(still_since, _stopped_at(node, version))
        if act.at < still_since + keep_stopped:
            return " before keep_stopped was over"
        return self._against_its_warnings(act, machine, "suspect", still_since + keep_stopped)

    # What both depend on

    def _versions(self, act, machine):
        """Return each node as it was at the last read. One that may have been hidden is left out.

        Only a node that its launcher reported must be missed when a read lacks it.
        """
        return {
            node: node.as_of(act.read_at(node.id))
            for node in machine.nodes() or [act.target]
            if node.born <= act.at
            if node.id in act.reads.shown or not self._may_be_hidden(act, machine, node)
        }

    def _may_be_hidden(self, act, machine, node):
        if act.verb == "terminated" and node.id in machine.reported:
            return False
        return self.stack.hides or node.visible_at + STALEST > act.reads.began

    def _restarted(self, act, machine, since):
        versions = self._versions(act, machine)
        for at, node in machine.starts:
            if since < at <= act.read_at(node.id) and node in versions and versions[node].alive:
                return node
        return None

    def _wanted_until(self, act, machine, *sources):
        promises = (*machine.promises, *self._fresh_lifetimes(machine))
        known = (p for p in promises if p.known_at <= act.read_at(p.via))
        return max((p.until for p in known if not sources or p.source in sources), default=0)

    def _fresh_lifetimes(self, machine):
        """Yield what each restart of a parked machine was announced to have earned it."""
        for event in self.mail.events(machine, "unparked") if machine.lengths else ():
            if "restarted" in event["reason"] and "no longer parked" in event["reason"]:
                at, length = raised_at(event), min(machine.lengths)
                yield Promise("restart", at + length, at + SWEEP_TIMEOUT, event["intent"])

    def _against_its_warnings(self, act, machine, kind, since):
        """It needs a warning from after `since` that still stands, and a grace after that."""
        complaint = " without a warning"
        for raised, sent in self.mail.warnings(machine, kind, act.verb):
            if since <= raised + ROUNDING and sent <= act.at:
                complaint = self._against_a_warning(act, machine, raised, sent)
                if complaint is None:
                    break
        return complaint

    def _against_a_warning(self, act, machine, raised, sent):
        settings = self.stack.settings
        # Only sweeps see that a warning went out, so one that was delayed may lose a period.
        grace_from = max(raised, sent - settings.period)
        for start, end in self._deaf:
            if start < grace_from + settings.grace:
                grace_from = max(grace_from, min(end, act.at))
        if act.at < grace_from + settings.grace:
            return " before the grace after its warning was over"
        if self._was_switched(act, machine, raised + ROUNDING):
            return " on a warning from before the stack was switched off"
        parked = (at + ROUNDING for at in self.mail.times(machine, "parked"))
        stops = (a.at for a in self._acts if a.verb == "stopped" and a.target in machine.nodes())
        decided = min((at for at in (*parked, *stops) if at > sent), default=math.inf)
        if act.verb == "stopped" and (node := self._restarted(act, machine, decided)):
            return f" on a warning from before {node.id} was restarted"
        return None

    def _was_switched(self, act, machine, warned_at):
        """An ending cannot be undone, so only a switch before it calls for a new warning."""
        by = act.read_at(CONTROL)
        if act.verb == "terminated":
            by = min(self.mail.times(machine, "ended"), default=act.at) - SWEEP_TIMEOUT
        paused = any(since <= by and warned_at < until for since, until in self.pauses)
        return paused or any(
            warned_at < began and end <= by for began, end in self._reporting_sweeps
        )


def _having_read(act, times):
    """Return the act as if its reads had shown these times, and the rest that of the call."""
    shown = {key: times.get(key, act.just_before) for key in act.reads.shown}
    return replace(act, reads=replace(act.reads, shown=shown))


def _stopped_at(node, version):
    """Return when it came to rest, going back from one of its states."""
    since = node.born
    for until, earlier in node._past:
        if earlier is version:
            break
        if earlier.state != "stopped":
            since = until
    return since


def _rests(node, since, act):
    return node.started < since and node.as_of(act.just_before).state != "running"
