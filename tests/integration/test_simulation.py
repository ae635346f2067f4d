"""A slice of the simulation, and proof that its oracle notices a broken guard."""

import math
from collections import Counter

import pytest

from leaksweep.cloud.tagging import TaggingApi
from leaksweep.domain import accounts, attempts, lifecycle, safety
from leaksweep.domain.control import Control
from leaksweep.domain.intent import Intent, Record
from leaksweep.service import alerts
from leaksweep.service.account_report import AccountReport
from leaksweep.store.intents import Intents
from leaksweep.store.outbox import Outbox
from leaksweep.store.table import Write
from tests.fakes import REGION
from tests.fakes.ec2.resource import KINDS
from tests.simulation.admin import TIMINGS
from tests.simulation.history import play

SLICE = 120
MUST_HAPPEN = (
    *(f"deleted: {kind}" for kind in KINDS),
    *(f"deleted: {kind}" for kind in ("eks-cluster", "emr-cluster", "natgateway", "balancer")),
    "adopt: never tagged",
    "crashes",
    "events: late_arrival",
    "events: teardown_failed",
    "events: uncovered",
    "extras that a bystander depends on",
    "extras that must stay",
    "gate: open",
    "gate: shut",
    "instances claimed by another intent",
    "instances in groups: kept",
    "instances in groups: stray",
    "launches after the late window",
    "messages delivered again",
    "open: joined",
    "operator: retry",
    "outages: api_down and sweeper_down",
    "outages: role missing",
    "outages: service denied",
    "requests at the last moment",
    "restores: promises lost",
    "restores: records lost",
    "saved while overdue: renew",
    *(f"settings: {name} {how}" for name in TIMINGS for how in ("raised", "lowered")),
    "settings: account removed",
    "settings: kinds changed",
    "settings: region removed",
    "switched off: earlier table",
)


def test_no_history_breaks_a_promise():
    outcomes = [play(seed, validate=seed < 10) for seed in range(SLICE)]
    assert {outcome.seed: outcome.violation for outcome in outcomes if outcome.violation} == {}
    counts = sum((outcome.counts for outcome in outcomes), Counter())
    assert [what for what in MUST_HAPPEN if not counts[what]] == []


def test_a_seed_replays_the_same_history():
    assert play(1, detail=1).trace == play(1, detail=1).trace != play(2, detail=1).trace


def unconditional(write, item, was, **values):
    write.set(item, rev="any", **values)
    return "any"


def forgetful(notifier, strays, read, settings, announce=accounts.announce_strays, **which):
    """Take a listing that failed for one that showed nothing."""
    announce(notifier, strays, [REGION, "us-west-2"], settings, **which)


def hopeful(notifier, account_error, errors, listed, announce=accounts.announce_unreadable):
    """Take a region that was not asked for one that answered."""
    announce(notifier, account_error, errors, [REGION, "us-west-2"])


@pytest.mark.parametrize(
    ("owner", "name", "broken", "complaint"),
    [
        pytest.param(Write, "replace", unconditional, "was wanted", id="conditional writes"),
        pytest.param(lifecycle, "hold", lambda record, act: None, "was wanted", id="hold"),
        pytest.param(Control, "heard_for", lambda *_: math.inf, "was wanted", id="grace"),
        pytest.param(safety, "is_enforcing", lambda *_: safety.ALLOWED, "switched off", id="pause"),
        pytest.param(safety, "is_not_kept", lambda *_: safety.ALLOWED, "to be spared", id="keep"),
        pytest.param(safety, "holds_gate", lambda member: False, "past", id="gate"),
        pytest.param(Intent, "kinds", lambda _, now: now.kinds, "to be spared", id="kinds"),
        pytest.param(safety, "whole_may_go", lambda *_: safety.ALLOWED, "to be spared", id="whole"),
        pytest.param(TaggingApi, "tagged", lambda *_: iter(()), "nobody was told", id="reporting"),
        pytest.param(attempts, "is_due", lambda *_: False, "leaked", id="teardown"),
        pytest.param(alerts, "publish", lambda *_: None, "event came", id="alerts"),
        pytest.param(Outbox, "reached_people", lambda *_: True, "without a warning", id="warning"),
        pytest.param(Intents, "claimed", lambda *_: {}, "claimed it", id="claims"),
        pytest.param(Record, "survivors", lambda *_: [], "Every member is gone", id="closing"),
        pytest.param(accounts, "announce_strays", forgetful, "strays were resolved", id="strays"),
        pytest.param(accounts, "announce_unreadable", hopeful, "not be read", id="unreadable"),
        pytest.param(AccountReport, "add_unreadable", lambda *_: None, "complete", id="complete"),
    ],
)
def test_the_oracle_notices_a_broken_guard(monkeypatch, owner, name, broken, complaint):
    monkeypatch.setattr(owner, name, broken)
    assert any(complaint in (play(seed).violation or "") for seed in range(500))
