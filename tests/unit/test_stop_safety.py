"""Each condition for a stop, as a table."""

import copy
import re
from dataclasses import replace
from pathlib import Path

import pytest

from leaksweep.cloud.kinds import instance
from leaksweep.cloud.region import Region
from leaksweep.domain import denials, safety
from leaksweep.domain.observe.idleness import IdleFinding
from leaksweep.domain.record.claims import Attempts
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.parts import Enrolment, Stop
from leaksweep.domain.safety import Denied, Reason, StopPermit
from tests.fakes import Aws
from tests.unit import test_safety as deletes
from tests.unit import test_undo_safety as undo
from tests.unit.test_safety import (
    CONTROLLED,
    FOREIGN,
    GROUP,
    KEPT,
    NODE,
    NOW,
    OPENED,
    OTHER,
    REGION,
    SETTINGS,
    Scene,
)

TTL = {"leaksweep-ttl": "8h"}
RUNNING = {"state": "running", "started": OPENED}


class Parked(Scene):
    """A parked intent with one instance that may be stopped."""

    def __init__(self, target=NODE, **facts):
        super().__init__(target, **RUNNING | facts)
        self.finding = None
        self.member(started=OPENED).intent(state="up", ending=None).stop()

    def stop(self, claim="ours", **fields):
        stop = Stop(
            **{"cause": "expiry", "at": NOW - 10, "epoch": 0} | fields,
            attempts=Attempts(claim=claim),
        )
        return self.intent(stop=stop)

    def idle(self, found):
        self.finding = IdleFinding(found, "", NOW)
        return self.stop(cause="idle")

    def verdict(self):
        return safety.may_stop(self.evidence, self.target, self.finding)


def enrolled(tags=TTL, enrol="tag", name=NODE):
    scene = Parked(tags=tags, born=0).given(settings=replace(SETTINGS, enrol=enrol))
    return scene.intent(name=name, enrolment=Enrolment(key="leaksweep-ttl", tags=TTL))


PERMITTED = {
    "a member": Parked(),
    "an idle member": Parked().idle(True),
    "an enrolled instance of any age": enrolled(),
    "the instance of a spot request": Parked(parents=("sir-1",)),
    "an instance with a kept volume": Parked(takes=("vol-1",)).observed(kept={"vol-1"}),
}

DENIED = {
    Reason.REPORT_MODE: [Parked().given(settings=replace(SETTINGS, mode="report"))],
    Reason.PAUSED: [Parked().given(control=Control(paused_by="operator"))],
    Reason.NO_STOP: [
        Parked().intent(stop=None),
        Parked().intent(state="tearing_down", ending=Scene().record.intent.ending),
        Parked().given(control=Control(epoch=2)),
    ],
    Reason.NOT_CLAIMED: [
        Parked().stop(claim="theirs"),
        Parked().stop(claim=None).given(claim=None),
    ],
    Reason.UNTOUCHABLE: [Parked(untouchable="is managed")],
    Reason.UNSTOPPABLE: [
        Parked(GROUP),
        Parked(parents=(GROUP,)),
        Parked(parents=("fleet-1",)),
        Parked(tags=CONTROLLED),
    ],
    Reason.NOT_SHOWN: [Parked().hidden(NODE)],
    Reason.NOT_A_MEMBER: [Parked().unrecorded(NODE), Parked().member(standing="stray")],
    Reason.UNCHECKED: [Parked().observed(claimed=None), Parked().observed(unchecked={REGION})],
    Reason.NOT_TAGGED: [Parked(tags={}), Parked(tags=FOREIGN), Parked(tags=TTL)],
    Reason.BORN_BEFORE: [Parked(born=0)],
    Reason.NOT_ENROLLED: [
        enrolled({}),
        enrolled({"leaksweep-ttl": "9h"}),
        enrolled(TTL | FOREIGN),
        enrolled(enrol="off"),
        enrolled(name="i-2"),
    ],
    Reason.KEEP_TAG: [
        Parked(tags=KEPT),
        Parked().observed(kept={NODE}),
        enrolled(TTL | {"leaksweep-keep": ""}),
    ],
    Reason.CLAIMED_ELSEWHERE: [Parked().observed(claimed={NODE: OTHER})],
    Reason.RESTARTED: [
        Parked(started=NOW),
        Parked().member(stopped_at=NOW - 5),
        Parked().add("i-2", **RUNNING | {"started": NOW}),
    ],
    Reason.NOT_RUNNING: [Parked(state="pending"), Parked(started=None), Parked(started=OPENED - 1)],
    Reason.NOT_IDLE: [Parked().idle(False), Parked().idle(None), Parked().stop(cause="idle")],
}


@pytest.mark.parametrize("name", PERMITTED)
def test_stop_is_permitted_and_a_delete_is_not(name):
    scene = PERMITTED[name]
    assert isinstance(scene.verdict(), StopPermit)
    assert safety.may_delete(scene.evidence, scene.target) == Denied(Reason.LIVE)


@pytest.mark.parametrize(
    ("reason", "scene"),
    [(reason, scene) for reason, scenes in DENIED.items() for scene in scenes],
    ids=lambda value: getattr(value, "name", ""),
)
def test_stop_is_denied_and_nothing_changes(reason, scene):
    before = copy.deepcopy((scene.record, scene.seen))
    verdict = scene.verdict()
    assert isinstance(verdict, Denied)
    assert verdict.reason is reason
    assert "delet" not in denials.explain_stop(verdict)
    assert (scene.record, scene.seen) == before


def test_neither_permit_serves_for_the_other_call():
    aws, to_stop, to_delete = Aws(), Parked().verdict(), Scene().verdict()
    region = Region(REGION, aws.clients, None, aws.clock, aws.clock.now() + 60)
    misuses = [
        lambda: region.delete(instance.TERMINATE, to_stop, InstanceIds=[NODE]),
        lambda: region.stop(instance.TERMINATE, [to_stop]),
        lambda: region.stop(instance.STOP, [to_delete]),
        lambda: replace(region, name="eu-west-1").stop(instance.STOP, [to_stop]),
    ]
    for misuse in misuses:
        with pytest.raises(PermissionError, match="has no permit"):
            misuse()
    assert aws.calls == []


def test_every_reason_is_in_a_table_and_has_words():
    # OTHER_INTENT is about a group's instance. `may_delete` then denies the group for TAKES_KEPT.
    untested = set(Reason) - DENIED.keys() - deletes.DENIED.keys() - undo.REASONS
    assert untested == {Reason.OTHER_INTENT, Reason.CHANGED}
    assert len({denials.explain(Denied(reason, "x")) for reason in Reason}) == len(Reason)


def test_docs_list_each_condition_in_the_order_of_the_code():
    page = (Path(__file__).parents[2] / "docs/deleting.md").read_text()
    checked = re.findall(r"yield (\w+)\(", Path(safety.__file__).read_text())
    assert re.findall(r"\| `(\w+)` \|$", page, re.MULTILINE) == checked != []
