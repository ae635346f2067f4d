"""A slice of the simulation, and proof that its oracle notices a broken guard."""

import math
from collections import Counter

import pytest

from leaksweep.domain import attempts, lifecycle, safety
from leaksweep.domain.control import Control
from leaksweep.service import alerts
from leaksweep.store.table import Write
from tests.fakes.ec2.resource import KINDS
from tests.simulation.history import play

SLICE = 120
MUST_HAPPEN = (
    *(f"deleted: {kind}" for kind in KINDS),
    "crashes",
    "events: late_arrival",
    "events: teardown_failed",
    "gate: open",
    "gate: shut",
    "open: joined",
    "outages: api_down and sweeper_down",
    "outages: role missing",
    "requests at the last moment",
    "saved while overdue: renew",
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


@pytest.mark.parametrize(
    ("owner", "name", "broken", "complaint"),
    [
        pytest.param(Write, "replace", unconditional, "was wanted", id="conditional writes"),
        pytest.param(lifecycle, "hold", lambda record, act: None, "was wanted", id="hold"),
        pytest.param(Control, "heard_for", lambda *_: math.inf, "was wanted", id="grace"),
        pytest.param(safety, "is_enforcing", lambda *_: safety.ALLOWED, "switched off", id="pause"),
        pytest.param(safety, "is_not_kept", lambda *_: safety.ALLOWED, "to be spared", id="keep"),
        pytest.param(safety, "holds_gate", lambda member: False, "past", id="gate"),
        pytest.param(attempts, "is_due", lambda *_: False, "leaked", id="teardown"),
        pytest.param(alerts, "publish", lambda *_: None, "event came", id="alerts"),
    ],
)
def test_the_oracle_notices_a_broken_guard(monkeypatch, owner, name, broken, complaint):
    monkeypatch.setattr(owner, name, broken)
    assert any(complaint in (play(seed).violation or "") for seed in range(500))
