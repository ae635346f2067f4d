"""A slice of the simulation, and proof that its oracle notices a broken guard."""

import math
import os
import subprocess
import sys
import warnings

import pytest

from leaksweep.cloud.sources import TaggingApi
from leaksweep.domain import safety
from leaksweep.domain.lifecycle import endings, lifetimes
from leaksweep.domain.observe import idleness
from leaksweep.domain.record import restarts
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.intent import Intent, Record
from leaksweep.domain.sweep import accounts
from leaksweep.domain.teardown import attempts, undo
from leaksweep.service.alerts import publisher
from leaksweep.service.sweep.result import AccountReport
from leaksweep.store.intents import Intents
from leaksweep.store.outbox import Outbox
from leaksweep.store.table import Write
from tests.fakes import REGION
from tests.fakes.ec2.resource import KINDS
from tests.mutants.edits import edited
from tests.simulation.admin import TIMINGS
from tests.simulation.faults import FAULTS
from tests.simulation.history import play
from tests.support.commits import ROOT

DENIED = safety.Denied(safety.Reason.NOT_RUNNING)
SLICE = 100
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
    "requests: retry ok",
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
    *(f"exits: {fate}" for fate in ("up", "stays", "parked", "ended", "too_late")),
    *(f"{verb}: at its job's exit" for verb in ("stopped", "terminated")),
    "adopt: enrolled instance",
    "calls that hung",
    "jobs that stopped their own nodes",
    "requests: fail protected",
    *(f"events: {kind}" for kind in ("parked", "unparked", "stop_failed", "idle_unknown")),
    *(f"stopped: {cause}" for cause in ("expired", "enrolled", "idle")),
    "acts between two calls",
    "events: not_enrolled",
    "metrics: gaps",
    "requests: lifetime ok",
    "restarts of a stopped instance",
    "switched off: report mode",
    "terminated: after parking",
    "work: nvidia_smi_utilization_gpu",
    *(f"disks of each {kind}: kept" for kind in ("instance", "volume")),
    "disks of each instance: asked for, since it cannot be stopped, and kept",
    "answers with kept_disks",
    "deleted: snapshot",
    "downs by an operator",
    "downs that let the disks go",
    *(f"halted: {cause}" for cause in ("expired", "taken down", "at its job's exit")),
    "snapshots given the keep tag",
    "snapshots of strangers",
    "starts during a snapshot",
)


def test_no_history_breaks_a_promise():
    """Any change to the calls reshuffles the histories, so a rare event may need a few more."""
    missing = set(MUST_HAPPEN)
    for seed in range(5 * SLICE):
        outcome = play(seed, validate=seed < 10)
        assert not outcome.violation, f"seed {seed}"
        missing -= {what for what in missing if outcome.counts[what]}
        if seed + 1 >= SLICE and not missing:
            break
    assert missing == set()


def test_a_seed_replays_the_same_history():
    first, again, other = (play(seed, detail=1).trace for seed in (1, 1, 2))
    assert first == again != other


def test_no_history_depends_on_the_order_of_a_set():
    """Each process orders sets in its own way, so the slice above would differ from run to run."""
    command = [sys.executable, "-m", "tests.simulation.recorder", "0", "40"]
    first, second = (
        subprocess.check_output(command, cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": order})
        for order in "12"
    )
    assert first.splitlines() == second.splitlines()


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_fault_can_still_be_planted(fault):
    for file, source in edited(fault.edits).items():
        compile(source, file, "exec")


def unconditional(write, item, was, **values):
    write.set(item, rev="any", **values)
    return "any"


def forgetful(notifier, strays, read, settings, announce=accounts.announce_strays, **which):
    """Take a listing that failed for one that showed nothing."""
    announce(notifier, strays, [REGION, "us-west-2"], settings, **which)


def hopeful(notifier, account_error, errors, listed, announce=accounts.announce_unreadable):
    """Take a region that was not asked for one that answered."""
    announce(notifier, account_error, errors, [REGION, "us-west-2"])


# The history that last showed each. If it no longer does, the test searches and names another.
SEEDS = {
    "conditional writes": 7,
    "hold": 2,
    "grace": 3,
    "pause": 27,
    "keep": 13,
    "gate": 26,
    "kinds": 25,
    "whole": 13,
    "reporting": 55,
    "teardown": 2,
    "alerts": 83,
    "warning": 21,
    "claims": 103,
    "closing": 11,
    "strays": 0,
    "unreadable": 0,
    "complete": 0,
    "restart": 5,
    "missing metrics": 135,
    "stopping": 0,
    "expiry": 1,
    "failover": 218,
}


@pytest.mark.parametrize(
    ("owner", "name", "broken", "complaint"),
    [
        pytest.param(Write, "replace", unconditional, "was wanted", id="conditional writes"),
        pytest.param(lifetimes, "hold", lambda *_, **__: None, "was wanted", id="hold"),
        pytest.param(Control, "heard_for", lambda *_: math.inf, "was wanted", id="grace"),
        pytest.param(safety, "is_enforcing", lambda *_: safety.ALLOWED, "switched off", id="pause"),
        pytest.param(safety, "is_not_kept", lambda *_: safety.ALLOWED, "to be spared", id="keep"),
        pytest.param(safety, "holds_gate", lambda member: False, "past", id="gate"),
        pytest.param(Intent, "kinds", lambda _, now: now.kinds, "to be spared", id="kinds"),
        pytest.param(safety, "whole_may_go", lambda *_: safety.ALLOWED, "to be spared", id="whole"),
        pytest.param(TaggingApi, "tagged", lambda *_: iter(()), "nobody was told", id="reporting"),
        pytest.param(attempts, "is_due", lambda *_: False, "leaked", id="teardown"),
        pytest.param(publisher, "publish", lambda *_: None, "event came", id="alerts"),
        pytest.param(Outbox, "reached_people", lambda *_: True, "without a warning", id="warning"),
        pytest.param(Intents, "claimed", lambda *_: {}, "claimed it", id="claims"),
        pytest.param(Record, "survivors", lambda *_: [], "Every member is gone", id="closing"),
        pytest.param(accounts, "announce_strays", forgetful, "strays were resolved", id="strays"),
        pytest.param(accounts, "announce_unreadable", hopeful, "not be read", id="unreadable"),
        pytest.param(AccountReport, "add_unreadable", lambda *_: None, "complete", id="complete"),
        pytest.param(restarts, "restarted", lambda *_: None, "was restarted", id="restart"),
        pytest.param(idleness, "_missing", lambda *_: None, "whole window", id="missing metrics"),
        pytest.param(safety, "runs_as_before", lambda *_: DENIED, "never stopped", id="stopping"),
        pytest.param(undo, "expiry_is_due", lambda *_: False, "never deleted", id="expiry"),
        pytest.param(endings, "_after_failure", lambda _: 600, "keeps no disks", id="failover"),
    ],
)
def test_the_oracle_notices_a_broken_guard(request, monkeypatch, owner, name, broken, complaint):
    """`make mutants` plants many more, which take longer to find."""
    monkeypatch.setattr(owner, name, broken)
    case = request.node.callspec.id
    seeds = (SEEDS[case], *range(500))
    found = next((seed for seed in seeds if complaint in (play(seed).violation or "")), None)
    assert found is not None
    if found != SEEDS[case]:
        warnings.warn(f"set SEEDS[{case!r}] to {found}, to spare the search", stacklevel=1)
