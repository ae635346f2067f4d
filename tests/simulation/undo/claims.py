"""Checks that only completed snapshots are said to be kept, and notes until when."""

import re
from datetime import datetime

from tests.simulation.cluster import UNDO_TAG, erased_with, was_completed, was_saved
from tests.simulation.inbox import raised_at
from tests.simulation.promises import Promise

_KEPT = re.compile(r"its disks is kept until (.+?) UTC, and bills as (\d+) snapshot")
_NOT_KEPT = re.compile(r"(?:No snapshot|Only some disks) of ([^.]+)")


def untruth_in_event(oracle, cluster, event):
    if not (kept := _KEPT.search(event["reason"])):
        return None
    _note(cluster, f"{kept[1]}Z", raised_at(event), raised_at(event) + 1)
    if untruth := _too_many(oracle, cluster, int(kept[2])):
        return untruth
    lost = "".join(_NOT_KEPT.findall(event["reason"]))
    if event["kind"] != "torn_down" or " more" in lost:
        return None
    for node in cluster.nodes():
        if node.id in event["resources"] and node.id not in lost:
            for volume in erased_with(node, node.born):
                if not was_saved(volume, cluster):
                    return f"torn_down said that {volume.id} of {node.id} was kept"
    return None


def untruth_in_answer(oracle, cluster, kept, sent):
    """`kept` is the field `kept_disks`."""
    _note(cluster, kept["until"], sent, oracle.clock.now())
    for each in kept["snapshots"]:
        if not was_completed(cluster.region.resources[each]):
            return f"{each} was said to be kept, and is not completed"
    return _too_many(oracle, cluster, kept["count"])


def _too_many(oracle, cluster, count):
    cluster.region.now()
    own = (each for each in oracle.snapshots if each.tags[UNDO_TAG] == cluster.id)
    if count > (completed := sum(map(was_completed, own))):
        return f"{count} snapshots of {cluster.id} were said to be kept, and {completed} completed"
    return None


def _note(cluster, until, sent, known_at):
    until = datetime.fromisoformat(until).timestamp()
    cluster.kept_until.append(Promise(source="disks", until=until, sent=sent, known_at=known_at))
