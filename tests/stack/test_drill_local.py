"""`leaksweep drill` as a process, against `leaksweep local` and its real schedule."""

import json
import re
import signal

import pytest

from tests.support.cli import Terminal
from tests.support.local import FAST, local_stack


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with local_stack(**FAST) as running:
        running.exports["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
        yield running


def test_the_drill_passes(stack):
    done = stack.run("drill", "--yes", "--json")

    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert report["ok"] and stack.states([report["instance"]]) == ["terminated"]
    event = stack.wait_for_event("torn_down", intent=report["intent"])
    assert event["resources"] == [report["instance"]]
    [saved] = (each["detail"] for each in report["checks"] if each["check"] == "saved")
    left = [each["SnapshotId"] for each in stack.ec2.describe_snapshots()["Snapshots"]]
    assert re.search(r"snap-\w+", saved)[0] not in left


def test_on_a_terminal_it_asks_first_and_ctrl_c_removes_the_instance(stack):
    before = len(stack.ec2.describe_instances()["Reservations"])
    with Terminal("drill", **stack.exports) as declined:
        declined.expect("Launch it? [y/N]")
        declined.type("n\n")
        assert declined.finish() == 1
    assert "an hour" in " ".join(declined.screen.split())
    assert len(stack.ec2.describe_instances()["Reservations"]) == before

    with Terminal("drill", **stack.exports) as accepted:
        accepted.type("y\n")
        accepted.expect("under the intent")
        accepted.process.send_signal(signal.SIGINT)
        assert accepted.finish() == 130
    instance = accepted.screen.split("leaksweep: launched ")[1].split()[0]
    assert stack.states([instance]) == ["terminated"]
