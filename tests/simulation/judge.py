"""Judges each stop and delete by what owners did and were told, and by the truth in the cloud.

It judges once the history is over, when every event has arrived. Each `_against` function returns
what speaks against an act, or None. An event's time is cut to the second, hence ROUNDING.
"""

import math
from dataclasses import replace

from tests.fakes.clock import START
from tests.fakes.metrics import PERIOD
from tests.fakes.world import SWEEP_TIMEOUT, WORKER_TIMEOUT
from tests.simulation.cluster import INTENT_TAG, KEEP_TAG, has_owner, stopped_at
from tests.simulation.inbox import raised_at
from tests.simulation.oracle import Violation
from tests.simulation.promises import (
    ALWAYS,
    LIFETIMES,
    RESCUES,
    ROUNDING,
    Promise,
    last,
    wanted_until,
    within,
)
from tests.simulation.undo import rule
from tests.simulation.witness import CONTROL
from tests.simulation.workload import LATENESS


class Judge:
    def __init__(self, oracle, workload):
        self.oracle, self.workload = oracle, workload
        self.stack, self.inbox = oracle.stack, oracle.inbox
        self._reporting_sweeps = []  # When each began and ended.
        self._acts = []
        self.stack.report_readers.append(self._swept)

    def _swept(self, report, settings, began, on_request):
        if settings.mode == "report" and not on_request:
            self._reporting_sweeps.append((began, self.stack.clock.now()))

    def judge(self, acts, disks):
        """Raise at the first act that breaks a promise. Repeats of a call are counted once.

        `disks` says what became of each instance's. No limit that is counted here excuses a loss.
        """
        self._acts, counted = acts, set()
        for act in (each for each in acts if each.verb != "expired"):
            complaint, cause = self._weigh(act)
            run = act.target.id, act.target.as_of(act.just_before).started
            erases = act.verb == "terminated" and act.target in disks
            fate = f" (disks {disks[act.target]})" if erases else ""
            if complaint and self._was_vouched_for(act):
                act = replace(act, spans=act.table)
                complaint, cause = self._weigh(act)
                counted.add(
                    (f"limit: {act.verb} after a restore, once it was vouched for{fate}", run)
                )
            if complaint:
                what = f"{act.target.id} was {act.verb} at {act.at - START:.2f} s"
                raise Violation(f"{what}{complaint}")
            if act.target.kind != "instance" or act.verb == "snapshotted":
                continue
            counted.add((f"{act.verb}: {cause}", run))
            if excuse := self._excuse(act):
                counted.add((f"limit: {act.verb} {excuse}{fate}", run))
        for what, _ in counted:
            self.stack.journal.tally(what)

    def _was_vouched_for(self, act):
        """Only then does a restored record stand for itself, without what the restore lost."""
        cluster = self._cluster_of(act, act.read_at(act.target.id))
        if cluster is None or act.table == ALWAYS:
            return False
        spans = [(each.sent, each.known_at) for each in cluster.vouchers]
        # An enrolment's first deadline comes from its tag.
        spans += [(at, at + ROUNDING) for at in self.inbox.times(cluster, "enrolled")]
        return any(sent <= act.at and act.resumed_at <= done for sent, done in spans)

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
        cluster = self._cluster_of(act, act.just_before)
        late = [
            promise
            for promise in (cluster.ledger.promises if cluster else ())
            if promise.source not in ("tag", "lock") and promise.is_in(act.table)
            if act.read_at(promise.via) < promise.known_at < act.at
        ]
        if any(p.until > act.at for p in late) and not any(p.notes for p in late):
            raise Violation(f"{act.target.id} was {act.verb} after a rescue that did not say so")

    def _weigh(self, act):
        """Return a complaint or None, and what the act was for."""
        tags = act.target.as_of(act.read_at(act.target.id)).tags
        cluster = self._cluster_of(act, act.read_at(act.target.id))
        if cluster is None or (KEEP_TAG in tags and not act.cluster):
            return ", and no tag allows that", None
        if complaint := self._against_acting(act, cluster):
            return complaint, None
        if act.verb == "snapshotted":  # It harms nothing, so an ending is reason enough.
            has_ended = self._ended_at(act, cluster, default=None)
            return None if has_ended else " before its intent had ended", None
        if act.verb == "stopped":
            cases = self._cases_for_a_stop(act, cluster)
        else:
            cases = self._cases_for_a_termination(act, cluster)
        complaints = []
        for cause, complaint in cases:
            if complaint is None:
                return None, cause
            complaints.append(complaint)
        return ", and".join(complaints) or ", which nobody had chosen", None

    def _cluster_of(self, act, at):
        # A last read that is stale may be from before its adoption.
        tags = act.target.as_of(act.just_before).tags | act.target.as_of(at).tags
        if act.cluster or INTENT_TAG in tags:
            return act.cluster or self.oracle.clusters.get(tags[INTENT_TAG])
        return self.oracle.enrolled.get(act.target.id)

    def _against_acting(self, act, cluster):
        settings = self.stack.settings_between(act.reads.began, act.reads.began)
        paused = any(since <= act.read_at(CONTROL) < until for since, until in self.oracle.pauses)
        if paused or all(each.mode == "report" for each in settings):
            return " while the stack was switched off"
        if cluster.instance and all(each.enrol != "tag" for each in settings):
            return " while enrolment was off"
        return None

    # Stops

    def _cases_for_a_stop(self, act, cluster):
        if has_owner(act.target):
            yield "", ", though its group would replace it"
            return
        for report in (*cluster.exits, *cluster.relaunch_exits):
            # A request that is sent twice may park it first, and be answered after a rescue.
            parked = self.inbox.times(cluster, "parked", before=report.known_at)
            may_park = report.may_park or any(report.sent - 1 <= at for at in parked)
            if may_park and report.sent <= act.at and cluster.may_stop:
                yield "at its job's exit", self._against_parking_at(report, act, cluster)
        # A stop for idleness, ours or its own, can silence heartbeats. Their lapse only parks it.
        was_idle = self.inbox.times(cluster, "idle", before=act.at)
        has_rested = any(_was_ever_stopped(node, act) for node in cluster.nodes())
        by_itself = has_rested and any(each.idle for each in cluster.ledger.every_terms())
        for terms in _terms(act, cluster):
            parks = terms.on_expiry == "stop" or was_idle or by_itself
            if terms.lifetime and parks:
                cause = "enrolled" if cluster.instance else "expired"
                yield cause, self._against_an_expiry(act, cluster)
            if terms.lifetime and terms.idle:
                yield "idle", self._against_idleness(act, cluster, terms.idle)

    def _against_parking_at(self, report, act, cluster):
        promises = self._promises(act, cluster)
        if last(promises, *RESCUES) > min(report.known_at, act.at):
            return " at its job's exit, while it was wanted"
        if any(report.known_at < each.sent and each.source in RESCUES for each in promises):
            return " for a job's exit from before it was rescued"
        if node := self._restarted(act, cluster, report.known_at + ROUNDING):
            return f" for a job's exit from before {node.id} was restarted"
        return None

    def _against_an_expiry(self, act, cluster):
        promises = self._promises(act, cluster)
        if act.at < wanted_until(promises):
            return " while it was wanted"
        # A heartbeat or an `up` that came once the ttl was over saved nothing.
        expired = last(promises, *LIFETIMES)
        saving = [each for each in promises if each.source != "lock" or each.known_at < expired]
        complaint = self._against_its_warnings(act, cluster, "suspect", wanted_until(saving))
        parked = max(self.inbox.times(cluster, "parked", before=act.at), default=math.inf)
        in_time = [each for each in promises if each in saving or each.known_at < parked]
        if not complaint and act.at < wanted_until(in_time) + cluster.grace:
            return " before the grace after it was wanted was over"
        return complaint

    def _against_idleness(self, act, cluster, length):
        held_until = last(self._promises(act, cluster), "hold", "relaunch", "sign of use")
        if act.at < held_until:
            return " while it was held"
        running = {
            node: version
            for node, version in self._versions(act, cluster).items()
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
        return self._against_its_warnings(act, cluster, "idle", held_until)

    # Terminations

    def _cases_for_a_termination(self, act, cluster):
        if cluster.instance:
            yield "", ", though it was only enrolled"
        elif node := self._started_while_saved(act, cluster):
            yield "", f" though {node.id} was started during its snapshots"
        elif cluster.taken_down_at <= act.at:
            yield "taken down", None
        else:
            act = _having_read(act, self._what_a_teardown_must_know(act, cluster))
            for report in cluster.exits:
                # One that was parked with nothing to stop ends too, and spares what turns up.
                ends = report.may_end or (report.may_park and not _is_own_node(act.target))
                if ends and report.sent <= act.at:
                    yield "at its job's exit", self._against_ending_at(report, act, cluster)
            yield from self._cases_for_the_sweeper(act, cluster)

    def _started_while_saved(self, act, cluster):
        saved = (each for each in self._acts if each.verb == "snapshotted")
        for first in (each for each in saved if within([each.at], act.table)):
            node = first.target
            was_for_it = node.as_of(first.at).tags.get(INTENT_TAG) == cluster.id
            is_own = was_for_it and node in cluster.made and not cluster.shares(node)
            shown = node.as_of(act.read_at(node.id))
            if is_own and node.id in act.reads.shown and shown.alive and first.at < shown.started:
                return node
        return None

    def _cases_for_the_sweeper(self, act, cluster):
        if self._was_silenced(act, cluster):
            yield "", ", though only a stop for idleness had ended its heartbeats"
            return
        for terms in _terms(act, cluster):
            if terms.on_expiry == "stop":
                if terms.keep_stopped < math.inf:
                    yield "after parking", self._against_the_end(act, cluster, terms.keep_stopped)
                continue
            unparked = self._against_ending_unparked(act, cluster, terms)
            yield "expired", unparked or self._against_an_expiry(act, cluster)
            if cluster.may_stop:  # A stop under `idle` parks it, for as long as the stack says.
                in_force = self.stack.settings_between(cluster.asked_at, act.at)
                kept_for = (
                    each.keep_stopped for each in (*in_force, *cluster.ledger.every_terms())
                )
                yield "after parking", self._against_the_end(act, cluster, min(kept_for))

    def _against_ending_unparked(self, act, cluster, terms):
        """The sweeper parks what was stopped, unless its owner has since chosen otherwise."""
        ended, nodes = self._ended_at(act, cluster, default=act.at), cluster.nodes()
        chosen = max((each.known_at for each in cluster.ledger.choices), default=cluster.asked_at)
        if any(chosen < stop.at - 3 * WORKER_TIMEOUT for stop in self._stops(act, nodes, ended)):
            return " unparked, though leaksweep had stopped it before"
        # The sweep that warned of the ending had its chance to see this.
        since = max(self.inbox.times(cluster, "suspect", before=ended), default=0)
        since -= SWEEP_TIMEOUT + self.stack.stalest
        known = (
            node for node in nodes if node.id in act.reported[cluster.id] and not self.stack.hides
        )
        if terms.idle and chosen < since and any(_rested(node, since, ended) for node in known):
            return " unparked, though it had stopped itself"
        return None

    def _against_ending_at(self, report, act, cluster):
        """The table of endings: a job takes with it only a cluster that nothing protects."""
        when = " at its job's exit, though"
        promises, by = self._promises(act, cluster), min(report.known_at, act.just_before)
        if last(promises, *RESCUES) > by:
            return f"{when} it was {'held' if last(promises, 'hold') > by else 'given more time'}"
        # With nothing to stop, it ends. What is launched afterwards is a late arrival.
        nodes = [
            n for n in cluster.nodes() if n.born <= report.sent and n.as_of(act.just_before).alive
        ]
        may_fail_over = report.failover and any(each.keep_disks for each in _terms(act, cluster))
        if (stops := self._stops(act, nodes, before=report.sent)) and not may_fail_over:
            again = any(stops[0].at < at < by for at, _ in cluster.starts)
            return f"{when} leaksweep had stopped it{' and it was restarted' * again}"
        if report.failover:
            return None
        seen_by, terms = report.sent - self.stack.stalest, _terms(act, cluster)
        shown = [node for node in nodes if node.visible_at < seen_by and INTENT_TAG in node.tags]
        shown = [] if self.stack.hides else shown
        is_known = shown or any(node.id in act.reported[cluster.id] for node in nodes)
        is_known = is_known or (act.target in nodes and _is_own_node(act.target))
        if is_known and all(each.on_expiry == "stop" for each in terms):
            return f"{when} it was to be stopped"
        if any(_rested(node, seen_by, by) for node in shown) and all(each.idle for each in terms):
            return f"{when} it had stopped itself"
        return None

    def _stops(self, act, nodes, before):
        """Return the stops that leaksweep brought about, as far as the act is judged by them."""
        return [each for each in act.stops_among(self._acts, nodes, act.spans) if each.at < before]

    def _ended_at(self, act, cluster, default):
        return rule.ended_at(self.oracle, cluster, act.table, act.at) or default

    def _what_a_teardown_must_know(self, act, cluster):
        """It must know of every request, and of any start that came before the ending.

        Only a read that lags by more than the setting `recheck` can hide such a start.
        """
        ended = self._ended_at(act, cluster, default=0)
        lags = {key: act.reads.asked[key] - at for key, at in act.reads.shown.items()}
        return {
            key: at if lags[key] > self.stack.settings.recheck else max(at, ended)
            for key, at in act.reads.shown.items()
            if key != cluster.id
        }

    def _was_silenced(self, act, cluster):
        """Tell whether leaksweep stopped it for idleness while its heartbeats were arriving."""
        terms = cluster.ledger.every_terms()
        if any(each.lifetime != "heartbeat" or each.on_expiry == "stop" for each in terms):
            return False
        beats = [each for each in cluster.ledger.promises if each.source == "lease"]
        return not any(choice.sent <= act.at for choice in cluster.ledger.choices) and any(
            any(beat.known_at < stop.at < beat.until for beat in beats)
            and _rests(stop.target, stop.at, act)
            for stop in self._stops(act, cluster.nodes(), before=act.at)
        )

    def _against_the_end(self, act, cluster, keep_stopped):
        parked = within(self.inbox.times(cluster, "parked", before=act.at), act.table)
        if not parked:
            return " without having been parked"
        if parked[-1] + ROUNDING < wanted_until(self._promises(act, cluster)):
            return " after it was parked while it was wanted"
        if node := self._restarted(act, cluster, parked[-1] + ROUNDING):
            return f" though {node.id} was restarted"
        still_since = parked[-1]
        for node, version in self._versions(act, cluster).items():
            if version.alive and version.state != "stopped":
                return f" though {node.id} was not stopped"
            if version.alive:
                still_since = max(still_since, stopped_at(node, version))
        if act.at < still_since + keep_stopped:
            return " before keep_stopped was over"
        return self._against_its_warnings(act, cluster, "suspect", still_since + keep_stopped)

    # What both depend on

    def _versions(self, act, cluster):
        """Return each node as it was at the last read. One that may have been hidden is left out.

        Only a node that its launcher reported must be missed when a read lacks it.
        """
        return {
            node: node.as_of(act.read_at(node.id))
            for node in cluster.nodes() or [act.target]
            if node.born <= act.at
            if node.id in act.reads.shown or not self._may_be_hidden(act, cluster, node)
        }

    def _may_be_hidden(self, act, cluster, node):
        if act.fate == "terminated" and node.id in act.reported[cluster.id]:
            return False
        return self.stack.hides or node.visible_at + self.stack.stalest > act.reads.began

    def _restarted(self, act, cluster, since):
        versions = self._versions(act, cluster)
        for at, node in cluster.starts:
            if at <= node.born + 10:
                continue  # EC2 cannot launch, stop and start an instance so quickly.
            if since < at <= act.read_at(node.id) and node in versions and versions[node].alive:
                return node
        return None

    def _promises(self, act, cluster):
        fresh = self._fresh_lifetimes(cluster)
        known = (p for p in fresh if p.known_at <= act.read_at(p.via) and p.is_in(act.spans))
        return [*cluster.ledger.known(act.spans, act.read_at), *known]

    def _fresh_lifetimes(self, cluster):
        """Yield what each restart of a parked cluster was announced to have earned it."""
        for event in self.inbox.raised(cluster, "unparked") if cluster.lengths else ():
            if "restarted" in event["reason"] and "no longer parked" in event["reason"]:
                at, length = raised_at(event), min(cluster.lengths)
                said = {"sent": at, "known_at": at + SWEEP_TIMEOUT, "via": event["intent"]}
                yield Promise(source="restart", until=at + length, **said)

    def _against_its_warnings(self, act, cluster, kind, since):
        """It needs a warning from after `since` that still stands, and a grace after that."""
        complaint = " without a warning"
        for raised, sent in self.inbox.warnings(cluster, kind, act.fate):
            if since <= raised + ROUNDING and sent <= act.at:
                complaint = self._against_a_warning(act, cluster, raised, sent)
                if complaint is None:
                    break
        return complaint

    def _against_a_warning(self, act, cluster, raised, sent):
        in_force = self.stack.settings_between(raised - SWEEP_TIMEOUT, sent)
        grace = max(cluster.grace, min(each.grace for each in in_force))
        # Only sweeps see that a warning went out, so one that was delayed may lose a period.
        grace_from = unbroken = max(raised, sent - max(each.period for each in in_force))
        for start, end in self.oracle.outages:
            if start < grace_from + grace:
                grace_from = max(grace_from, min(end, act.at))
        if act.at < grace_from + grace:
            return " before the grace after its warning was over"
        if self._was_switched(act, cluster, raised + ROUNDING, unbroken + grace):
            return " on a warning from before the stack was switched off"
        parked = (at + ROUNDING for at in self.inbox.times(cluster, "parked"))
        stops = (a.at for a in self._acts if a.verb == "stopped" and a.target in cluster.nodes())
        decided = min((at for at in (*parked, *stops) if at > sent), default=math.inf)
        if act.verb == "stopped" and (node := self._restarted(act, cluster, decided)):
            return f" on a warning from before {node.id} was restarted"
        return None

    def _was_switched(self, act, cluster, warned_at, grace_over):
        """An ending cannot be undone, so only a switch before it calls for a new warning."""
        by = act.read_at(CONTROL)
        if act.fate == "terminated":
            by = max(self._ended_at(act, cluster, default=act.at) - SWEEP_TIMEOUT, grace_over)
        paused = any(since <= by and warned_at < until for since, until in self.oracle.pauses)
        return paused or any(
            warned_at < began and end <= by for began, end in self._reporting_sweeps
        )


def _terms(act, cluster):
    return cluster.ledger.terms(act.spans, act.read_at, act.at)


def _is_own_node(resource):
    is_tagged = resource.kind == "instance" and INTENT_TAG in resource.tags
    return is_tagged and not has_owner(resource)


def _having_read(act, times):
    """Return the act as if its reads had shown these times, and the rest that of the call."""
    shown = {key: times.get(key, act.just_before) for key in act.reads.shown}
    return replace(act, reads=replace(act.reads, shown=shown))


def _rests(node, since, act):
    return node.started < since and node.as_of(act.just_before).state != "running"


def _was_ever_stopped(node, act):
    versions = (
        *(each for until, each in node._past if until <= act.at),
        node.as_of(act.just_before),
    )
    return any(each.state in ("stopping", "stopped") for each in versions)


def _rested(node, start, end):
    """Tell whether it was stopped for the whole of this span."""
    first, latest = node.as_of(start), node.as_of(end)
    return first.state == latest.state == "stopped" and first.started == latest.started
