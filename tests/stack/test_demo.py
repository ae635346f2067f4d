"""`leaksweep demo`, as a process."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.local import LEAKSWEEP

# A worker whose TerminateInstances call goes nowhere.
BROKEN = """
from leaksweep.cli import main
from leaksweep.cloud.kinds import instance
from leaksweep.domain.observe.outcomes import Requested
from leaksweep.local.demo import timeline

instance.DRIVER.advance_batch = lambda region, permits: Requested()
timeline.PATIENCE = 9
main()
"""


@pytest.fixture(scope="module")
def demos():
    """Both runs spend their time waiting, so they start together."""
    commands = {
        "sound": [*LEAKSWEEP, "demo", "--json"],
        "broken": [sys.executable, "-c", BROKEN, "demo"],
    }
    env = {**os.environ, "AWS_PROFILE": "no-such-profile", "COLUMNS": "110"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    running = {name: subprocess.Popen(each, env=env, **pipes) for name, each in commands.items()}
    try:
        return {name: (*p.communicate(timeout=240), p.returncode) for name, p in running.items()}
    finally:
        for process in running.values():
            process.kill()


@pytest.fixture(scope="module")
def report(demos):
    out, err, code = demos["sound"]
    assert (code, err) == (0, ""), out
    return json.loads(out)


def events(scene):
    return [entry["event"] for entry in scene["timeline"] if entry["event"]]


def test_only_the_wanted_instances_still_run_after_the_demo(report):
    assert report["ok"] and report["leaked"] == []
    assert (
        sorted(report["instances"].values()) == ["running"] * 2 + ["stopped"] + ["terminated"] * 6
    )


def test_instances_that_show_after_the_intent_closed_are_torn_down(report):
    scene = report["scenes"][0]
    kinds = [event["kind"] for event in events(scene)]
    assert kinds[:5] == ["suspect", "ended", "closed", "late_arrival", "torn_down"]
    assert [len(event["resources"]) for event in events(scene)[:5]] == [0, 0, 0, 2, 2]


def test_three_refusals_stop_the_failover_and_escalate_once(report):
    scene = report["scenes"][1]
    texts = [entry["text"] for entry in scene["timeline"]]
    [escalation] = [event for event in events(scene) if event["kind"] == "teardown_failed"]
    assert escalation["reason"].startswith("3 attempts failed")
    assert any("TeardownFailed" in text and "SSH never came up" in text for text in texts)
    assert any(text.endswith("is told: blocked") for text in texts)
    assert sum(text.startswith("starts i-") for text in texts) == 1
    assert "resolved" in [event["kind"] for event in events(scene)]


def test_previews_network_goes_and_its_database_is_reported(report):
    scene = report["scenes"][2]
    found = [check["found"] for check in scene["checks"]]
    assert found == ["terminated", "deleted", "0", "available", "1"]
    [closed] = [event for event in events(scene) if event["kind"] == "closed"]
    assert "Still billing: arn:aws:rds:" in closed["reason"]


def test_forgotten_machine_is_enrolled_warned_of_and_only_stopped(report):
    scene = report["scenes"][3]
    kinds = {event["kind"] for event in events(scene)}
    assert kinds >= {"enrolled", "suspect", "stopped"} and "ended" not in kinds
    assert [check["found"] for check in scene["checks"]] == ["stopped", "1", "vision-team"]


def test_the_sleeping_laptops_cluster_is_torn_down_and_comes_back_from_its_snapshot(report):
    scene = report["scenes"][4]
    [torn_down] = [event for event in events(scene) if event["kind"] == "torn_down"]
    assert f"leaksweep restore {torn_down['intent']}" in torn_down["reason"]
    old, new, disk = (check["found"] for check in scene["checks"])
    assert (old, new) == ("terminated", "running") and re.fullmatch(r"snap-\w+", disk)


def test_a_leak_is_named_and_fails_the_demo(demos):
    out, err, code = demos["broken"]
    assert code == 1, out + err
    _, verdict = out.split("\nLEAKED")
    assert re.search(r"starts (i-\w+) for infer-2", out)[1] in verdict
    assert "Nothing leaked" not in out
    assert "Traceback" not in err


def test_the_picture_fetches_nothing():
    picture = (Path(__file__).parents[2] / "docs/demo.svg").read_text()
    assert re.findall(r"\w+://[^\s\"')]+", picture) == ["http://www.w3.org/2000/svg"]
