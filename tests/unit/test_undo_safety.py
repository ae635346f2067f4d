"""Each condition for keeping a disk, and for deleting what was kept."""

import random
from dataclasses import replace

import pytest

from leaksweep.cloud.kinds import instance, snapshot
from leaksweep.cloud.region import Region
from leaksweep.domain import safety
from leaksweep.domain.basics import undo_tags
from leaksweep.domain.basics.text import timestamp
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.record import keeping
from leaksweep.domain.record.claims import Attempts
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.parts import Undo
from leaksweep.domain.safety import Denied, Reason
from tests.fakes import Aws
from tests.unit.test_safety import ENDED, ID, KEPT, NODE, NOW, OPENED, OTHER, REGION, Scene

REASONS = {
    *(Reason.NOT_SAVED, Reason.NOTHING_TO_SAVE, Reason.NOT_EXPIRED),
    *(Reason.PROTECTION_UNREAD, Reason.TERMINATION_PROTECTED),
}
ROOT, DATA = "vol-root", "vol-data"
TAGS = {undo_tags.UNDO_TAG: ID, undo_tags.UNTIL_TAG: timestamp(NOW)}


def of(volume, state="completed", born=NOW, tags=TAGS):
    return Resource(f"snap-{volume}", REGION, state, tags, born, part_of=volume)


def evidence(*snapshots, undo=(), **facts):
    scene = Scene(**{"state": "stopped", "started": OPENED, "takes": (ROOT, DATA)} | facts)
    scene.record.intent.ended.undo = Undo(**{"keep_for": 60, "since": ENDED, **dict(undo)})
    return replace(scene.evidence, snapshots=keeping.by_volume(snapshots))


UNSAVED = {
    "none": evidence(),
    "one disk has none": evidence(of(ROOT)),
    "pending": evidence(of(ROOT), of(DATA, "pending")),
    "failed": evidence(of(ROOT), of(DATA, "error")),
    "from before the ending": evidence(of(ROOT), of(DATA, born=OPENED)),
    "from before its last start": evidence(of(ROOT), of(DATA), started=NOW + 1),
    "its root outlives it": evidence(takes=(), outlives=(ROOT,), root=ROOT),
    "it runs": evidence(of(ROOT), of(DATA), state="running"),
    "it has only just been launched": evidence(state="pending", takes=()),
}


@pytest.mark.parametrize("case", UNSAVED)
def test_instance_stays_until_each_disk_has_a_completed_snapshot(case):
    assert safety.may_delete(UNSAVED[case], NODE) == Denied(Reason.NOT_SAVED, NODE)


@pytest.mark.parametrize(
    "given",
    [
        evidence(of(ROOT), of(DATA, "error"), of(DATA)),
        evidence(undo={"keep_for": 0}),
        evidence(born=ENDED + 1, state="running"),
        evidence(takes=("eni-1",), state="running"),
    ],
    ids=["saved", "let go", "a late arrival", "it has no EBS disk"],
)
def test_instance_may_go(given):
    assert isinstance(safety.may_delete(given, NODE), safety.Permit)


@pytest.mark.parametrize(
    ("given", "protected", "reason"),
    [
        (evidence(state="running"), None, Reason.PROTECTION_UNREAD),
        (evidence(state="running"), True, Reason.TERMINATION_PROTECTED),
        (evidence(state="running", tags=KEPT), False, Reason.KEEP_TAG),
        (evidence(state="running", parents=("fleet-1",)), False, Reason.NO_STOP),
        (evidence(state="running", undo={"keep_for": 0}), False, Reason.NO_STOP),
        (replace(evidence(state="running"), claim=None), False, Reason.NOT_CLAIMED),
    ],
)
def test_only_what_could_be_terminated_is_stopped_for_it(given, protected, reason):
    assert safety.may_halt(given, NODE, protected).reason is reason


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (evidence(state="stopping"), Reason.NOTHING_TO_SAVE),
        (evidence(born=ENDED + 1), Reason.NOTHING_TO_SAVE),
        (evidence(tags={}), Reason.NOT_TAGGED),
        (replace(evidence(), control=Control(paused_by="ops")), Reason.PAUSED),
    ],
)
def test_only_what_is_at_rest_and_could_be_terminated_is_snapshotted(given, reason):
    assert safety.may_save(given, NODE).reason is reason


def expiring(state="closed", until=NOW, **changes):
    given = evidence(undo={"until": until, "attempts": Attempts(claim="ours")})
    given.record.intent.state = state
    return replace(given, **changes)


def tagged(**tags):
    return of(ROOT, tags=TAGS | {f"leaksweep-{key}": value for key, value in tags.items()})


NOT_EXPIRED = {
    "paused": (expiring(control=Control(paused_by="ops")), of(ROOT), Reason.PAUSED),
    "no claim": (expiring(claim="another"), of(ROOT), Reason.NOT_CLAIMED),
    "another intent's": (expiring(), tagged(undo=OTHER), Reason.NOT_TAGGED),
    "kept": (expiring(), tagged(keep=""), Reason.KEEP_TAG),
    "the record's time": (expiring(until=NOW + 1), of(ROOT), Reason.NOT_EXPIRED),
    "the tag's time": (expiring(), tagged(until=timestamp(NOW + 1)), Reason.NOT_EXPIRED),
    "a tag that is no time": (expiring(), tagged(until="March"), Reason.NOT_EXPIRED),
    "its teardown goes on": (expiring("teardown_failed"), of(ROOT), Reason.NOT_EXPIRED),
}


@pytest.mark.parametrize("case", NOT_EXPIRED)
def test_expiry_is_denied(case):
    given, found, reason = NOT_EXPIRED[case]
    assert isinstance(safety.may_expire(expiring(), of(ROOT), NOW), safety.Permit)
    assert safety.may_expire(given, found, NOW).reason is reason


def test_permit_allows_only_its_own_call():
    aws = Aws()
    region = Region(REGION, aws.clients, None, aws.clock, aws.clock.now() + 60)
    to_save = safety.may_save(evidence(), NODE)
    to_stop = safety.may_halt(evidence(state="running"), NODE, protected=False)
    own, other = ({"InstanceSpecification": {"InstanceId": each}} for each in (NODE, "i-2"))
    misuses = [
        lambda: region.delete(instance.TERMINATE, to_save, InstanceIds=[NODE]),
        lambda: region.delete(instance.TERMINATE, to_stop, InstanceIds=[NODE]),
        lambda: region.save(snapshot.OF_INSTANCE, to_stop, **own),
        lambda: region.save(snapshot.OF_INSTANCE, to_save, **other),
        lambda: region.save(instance.TERMINATE, to_save, **own),
    ]
    for misuse in misuses:
        with pytest.raises(PermissionError, match="has no permit"):
            misuse()
    assert aws.calls == []


def test_recipe_fits_in_ec2s_tags_and_gives_up_the_largest_tags_first():
    noise = random.Random(0)
    large = {noise.randbytes(64).hex(): noise.randbytes(128).hex() for _ in range(50)}
    tags = {NODE: {"Name": "é, aws:x "}, ROOT: large}
    recipe = {"options": {}, "delete": [], "instance": {"A": 1}, "disks": {}, "tags": tags}
    written = undo_tags.write(ID, "train", NODE, NOW, recipe)
    assert len(written) < 50
    assert max(map(len, written.values())) <= 256
    assert undo_tags.recipe_of(written) == recipe | {"tags": {NODE: tags[NODE]}}
    assert undo_tags.until_of(written) == NOW
    assert undo_tags.recipe_of(written | {"leaksweep-recipe-0": "changed"}) is None
