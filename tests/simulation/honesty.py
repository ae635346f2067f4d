"""Checks that "gone", "resolved" and "complete" are said only of what is so (P10)."""

from tests.fakes.world import SWEEP_TIMEOUT
from tests.simulation import hidden
from tests.simulation.inbox import raised_at
from tests.simulation.oracle import Violation
from tests.simulation.undo import claims

_LEFT_RUNNING = ("kept", "left_behind", "stray", "uncovered", "untagged")
_INDEXED_AFTER = 200  # Enough for every try of `open`, and for the lag of the table's index.


class Honesty:
    def __init__(self, stack, oracle, regions):
        self.stack, self.oracle, self.regions = stack, oracle, regions
        self._untruths = []
        oracle.inbox.readers.append(self._read)
        stack.report_readers.append(self._check_report)

    def verdict(self):
        """An untruth counts only at the end, so that a history shows any harm that follows it."""
        if self._untruths:
            raise Violation(self._untruths[0])

    def check_kept(self, cluster, kept, sent):
        self.stack.journal.tally("answers with kept_disks")
        if untruth := claims.untruth_in_answer(self.oracle, cluster, kept, sent):
            self._note(untruth)

    def _note(self, untruth):
        self.stack.journal.say(f"UNTRUE: {untruth}")
        self._untruths.append(untruth)

    def _read(self, event):
        kind, cluster = event["kind"], self.oracle.clusters.get(event["intent"])
        for each in event["remnants"] if cluster else ():
            if each["confirmed"] and each["id"] in cluster.long_gone:
                self._note(f"{each['id']} was said to bill, and had long been deleted")
        if cluster and (untruth := claims.untruth_in_event(self.oracle, cluster, event)):
            self._note(untruth)
        if cluster and kind in _LEFT_RUNNING:
            cluster.recorded.named.update(event["resources"])
        elif cluster and kind in ("torn_down", "closed"):
            self._check_gone(cluster, event)
        elif event["resolves"] == "stray":
            self._check_strays_gone(cluster, event)
        elif event["resolves"] in ("region_unreadable", "account_unreadable"):
            self._check_readable(event)

    def _check_gone(self, cluster, event):
        kind, known = event["kind"], cluster.recorded.known_while_live
        spared = self.oracle.may_be_spared(cluster)
        gone = event["resources"] if kind == "torn_down" else () if spared else known
        if not cluster.maybe_abandoned and (running := cluster.running(gone)):
            if self.stack.hides and all(hidden.was_denied(self.stack.aws, r) for r in running):
                self.oracle.excuse("survivor taken for gone after EC2 twice hid it")
            else:
                self._note(f"{kind} {cluster.id} was announced while {running} ran")
        if kind == "closed" and "Every member is gone" in event["reason"]:
            named = cluster.recorded.named | (set() if cluster.maybe_abandoned else known)
            others = (c for c in self.oracle.clusters.values() if c is not cluster)
            named -= {each for other in others for each in other.at_opening.claimed}  # Adopted.
            self._check_none_runs(named, f'{cluster.id} closed with "Every member is gone"')

    def _check_strays_gone(self, cluster, event):
        def is_meant(region, resource):
            tag = resource.tags.get("leaksweep-intent")
            if event["intent"]:
                return cluster and tag == cluster.id and resource.id in cluster.recorded.named
            owner = self.oracle.clusters.get(tag)
            ownerless = owner is None or owner.lost
            return ownerless and region.account == event["account"] and tag in event["reason"]

        if cluster and cluster.maybe_abandoned:  # `retry` makes members of what was abandoned.
            strays = {resource.id for resource in cluster.must_stay} & self.oracle.strays.keys()
        else:
            strays = self.oracle.strays.keys()
        meant = {r.id for region, r in self._running(strays) if is_meant(region, r)}
        self._check_none_runs(meant, "the strays were resolved")

    def _running(self, ids):
        return [(region, r) for region in self.regions for r in region.alive() if r.id in ids]

    def _check_none_runs(self, ids, claim):
        for region, instance in self._running(ids):
            unsound = self.stack.hides or self.stack.stalest
            if not (unsound and hidden.was_hidden(self.stack.aws, region, instance)):
                self._note(f"{claim} while {instance.id} ran")
            else:
                self.oracle.excuse("survivor taken for gone after EC2 twice hid it")

    def _check_readable(self, event):
        whole_account, said_at = event["resolves"] == "account_unreadable", raised_at(event)
        for region in self.regions:
            place = region.account if whole_account else region
            meant = whole_account or region.name in event["regions"]
            blind = self.stack.was_blind(place, said_at - SWEEP_TIMEOUT, said_at + 1)
            if region.account == event["account"] and meant and blind:
                self._note(f"{event['resolves']} was resolved while it could not be read")

    def _check_report(self, report, settings, began, on_request):
        if not report["complete"]:
            self.stack.journal.tally("sweeps that were not complete")
            return
        swept, now = {each["account"] for each in report["accounts"]}, self.stack.clock.now()
        unread = {(each["account"], each["region"]) for each in report["resting"]}
        if unread and on_request:
            self._note("a sweep on request left regions unread")
        for region in (each for each in self.regions if (each.account, each.name) not in unread):
            blind = any(self.stack.was_blind(p, began, now) for p in (region, region.account))
            if blind and region.account in swept and region.name in settings.regions:
                self._note(f"a sweep was complete, and {region.name} could not be read")
        for cluster in self.oracle.clusters.values() if on_request else ():
            indexed = cluster.asked_at + _INDEXED_AFTER < began
            is_live = self.oracle.is_surely_live(cluster)
            if cluster.region.account not in swept and indexed and is_live:
                self._note(f"a sweep was complete, and the account of {cluster.id} is not swept")
