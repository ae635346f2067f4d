"""Judges what became of each disk, by the truth in the cloud, once the history is over."""

from tests.fakes.clock import START
from tests.fakes.world import WORKER_TIMEOUT
from tests.simulation.cluster import (
    INTENT_TAG,
    KEEP_TAG,
    UNDO_TAG,
    erased_with,
    has_owner,
    is_one_time,
    stopped_at,
    was_saved,
)
from tests.simulation.oracle import Violation
from tests.simulation.promises import ROUNDING
from tests.simulation.undo import rule


class Disks:
    def __init__(self, oracle):
        self.oracle, self.stack = oracle, oracle.stack
        self._acts = []

    def judge(self, acts):
        """Raise at the first act that breaks P11. Return what became of each instance's disks."""
        self._acts, fates = acts, {}
        for act in acts:
            cluster = act.cluster or self._cluster_of(act)
            if act.verb == "expired":
                self._check_expiry(act, cluster)
            elif cluster and act.verb in ("halted", "snapshotted"):
                self._check_keeping(act, cluster)
            elif cluster and act.verb == "terminated" and act.target.kind in ("instance", "volume"):
                fates[act.target] = self._check_erasing(act, cluster)
        for target, fate in fates.items():
            self.stack.journal.tally(f"disks of each {target.kind}: {fate}")
        return fates

    def _cluster_of(self, act):
        """An act on what is nobody's is for the other judge."""
        tags = act.target.as_of(act.just_before).tags | act.shown.tags
        return self.oracle.clusters.get(tags.get(UNDO_TAG) or tags.get(INTENT_TAG))

    def _must_keep(self, act, cluster, known_by):
        stops = act.stops_among(self._acts, cluster.nodes(), act.table)
        return rule.must_keep(self.oracle, cluster, act, [each.at for each in stops], known_by)

    def _check_keeping(self, act, cluster):
        if not rule.may_keep(self.oracle, cluster, act.table, act.at):
            raise _broken(act, ", though this ending keeps no disks")
        if act.verb == "halted" and act.was_protected:
            raise _broken(act, ", though it has termination protection")
        if act.verb == "halted" and has_owner(act.target):
            raise _broken(act, ", though its group would replace it")

    def _check_erasing(self, act, cluster):
        """Return the fate of its disks, which is "kept" or one of the design's exceptions."""
        target, (keep_for, why_not) = act.target, self._must_keep(act, cluster, act.reads.began)
        volumes = [target] if target.kind == "volume" else erased_with(target, act.just_before)
        ended = rule.ended_at(self.oracle, cluster, act.table, act.at) or act.at
        if not keep_for:
            return f"not kept, since {why_not}"
        if target.born > ended:
            return "not kept, since it came after the ending"
        # A `down` may ask for its disks only after the teardown has cancelled its spot request.
        asked = (down.sent for down in cluster.downs if down.keep_for and down.sent <= act.at)
        cancelled = target.parent and target.parent.ended
        kept_from = max(ended, min(asked, default=0))
        if cancelled and cancelled < kept_from and not self._kept_at(act, cluster, cancelled):
            ended = kept_from
        if target.kind == "instance" and not _could_be_stopped(target, ended):
            return self._check_asked_for(act, cluster, volumes)
        since = 0 if target.kind == "volume" else stopped_at(target, act.shown)
        for volume in volumes:
            if not (saved := _completed(volume, cluster, act.just_before)):
                raise _broken(act, f" unasked, with no completed snapshot of {volume.id}")
            runs = target.kind == "instance" and act.shown.state != "stopped"
            if runs or all(each.born < since for each in saved):
                raise _broken(act, f" unasked, with no snapshot of {volume.id} since it last ran")
        started = target.as_of(act.just_before).started
        if started <= act.shown.started:
            return "kept"
        if target.id not in act.reads.stopped:
            raise _broken(act, " unasked, after a start that a stale read hid")
        if started < act.reads.stopped[target.id]:
            return "kept, but it was started and stopped again while reads were stale"
        return "kept, but it was started between EC2's last answer and the call"

    def _kept_at(self, act, cluster, at):
        cancels = (
            each for each in self._acts if each.target is act.target.parent and each.at <= at
        )
        return all(self._must_keep(each, cluster, each.reads.began)[0] for each in cancels)

    def _check_asked_for(self, act, cluster, volumes):
        """It is not waited for, so one slow or failed call may cost it its snapshots."""
        node = act.target
        if INTENT_TAG not in node.tags or _is_a_services_node(node):
            return "not kept, since it is untagged or a node of EKS or EMR"
        if any(each.verb == "snapshotted" and each.target is node for each in self._acts):
            saved = all(was_saved(volume, cluster) for volume in volumes)
            return f"asked for, since it cannot be stopped, and {'kept' if saved else 'not kept'}"
        calls = self.stack.aws.calls_to(service="ec2", where=lambda call: call.time <= act.at)
        ended = rule.ended_at(self.oracle, cluster, act.table, act.at) or act.at
        failed = self.stack.is_slow or any(call.error and call.time >= ended for call in calls)
        if not (failed or self.stack.hides or ended < node.visible_at + self.stack.stalest):
            raise _broken(act, " unasked, and no snapshot of it was even asked for")
        return "not kept, since it cannot be stopped and could not be read"

    def _check_expiry(self, act, cluster):
        snapshot = act.target
        if cluster is None or snapshot not in self.oracle.snapshots:
            raise _broken(act, ", and is somebody else's")
        surely_read = act.at - WORKER_TIMEOUT - self.stack.stalest
        if KEEP_TAG in snapshot.as_of(surely_read).tags:
            raise _broken(act, ", though it has the keep tag")
        if snapshot.as_of(act.just_before).state == "error":
            return
        erased = (
            at
            for volume, at, by in self.oracle.erased
            if (volume, by) == (snapshot.parent, cluster)
        )
        since = max((at for at in erased if at <= act.at), default=snapshot.born)
        if act.at + ROUNDING < since + self._must_keep(act, cluster, since)[0]:
            raise _broken(act, " before keep_disks was over")
        told = (each for each in cluster.kept_until if each.is_in(act.table))
        if any(each.known_at < act.reads.began and act.at < each.until for each in told):
            raise _broken(act, " before the time that people were told")


def _broken(act, complaint):
    return Violation(f"{act.target.id} was {act.verb} at {act.at - START:.2f} s{complaint}")


def _completed(volume, cluster, at):
    """Only those that bear the intent's undo tag lead `restore` to the disk."""
    ours = (each for each in volume.children if each.tags.get(UNDO_TAG) == cluster.id)
    return [each for each in ours if each.born <= at and each.as_of(at).state == "completed"]


def _could_be_stopped(node, ended):
    """Cancelling a spot request makes its instance unstoppable, which excuses no teardown."""
    if has_owner(node) or is_one_time(node) or INTENT_TAG not in node.tags:
        return False
    return node.parent is None or node.parent.as_of(ended).alive


def _is_a_services_node(node):
    return bool(node.parent) and (node.parent.id.startswith("arn:") or bool(node.parent.parent))
