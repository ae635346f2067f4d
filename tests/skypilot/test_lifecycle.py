"""With the plugin, a wanted cluster goes on as before."""

import pytest

from leaksweep.local.aws import ec2_error
from tests.support.local import eventually

NOWHERE = "http://127.0.0.1:9"


def refuse(call):
    return ec2_error(403, "UnauthorizedOperation", "A policy denies this call")


def test_cluster_survives_stop_restart_and_resize_and_ends_with_down(sky, cloud, stack, client):
    nodes = sky("launch", "dev").nodes
    intent = client.status("dev")
    assert (intent["state"], intent["lifetime"], intent["nodes"]) == ("up", "forever", 2)
    assert sky("stop", "dev").error is None
    stack.wait_for_event("ended", intent=client.open("canary")["id"])  # A lease and a grace pass.
    assert cloud.states("dev") == ["stopped"] * 2

    assert sky("launch", "dev", ever_up=True).nodes == nodes
    assert sky("drop_workers", "dev").error is None
    assert cloud.states("dev") == ["running", "terminated"]
    assert client.status(intent["id"])["state"] == "up"
    assert sky("down", "dev").error is None
    assert (cloud.states("dev"), client.status("dev")["gate"]) == (["terminated"] * 2, "open")


def test_down_of_a_new_cluster_leaves_its_namesakes_disks_to_be_kept(sky, cloud, client):
    (old,) = sky("launch", "again", nodes=1).nodes
    cloud.faults["CreateSnapshots"] = refuse
    ended = client.down("again", keep_disks="1h")
    (new,) = sky("launch", "again", nodes=1).nodes
    assert sky("down", "again").error is None
    assert cloud.nodes("again") == {old: "stopped", new: "terminated"}
    cloud.faults.clear()
    eventually(lambda: cloud.nodes("again")[old] == "terminated")
    assert client.status(ended["id"])["kept_disks"]["count"] == 1


def test_neither_a_failed_scale_up_nor_a_refusal_ends_the_cluster(sky, cloud, client):
    sky("launch", "grown", nodes=1)
    other = client.open("grown", reuse=True)
    refused = sky("launch", "grown", ever_up=True)
    assert "is being launched by" in refused.error and not refused.fails_over
    assert cloud.states("grown") == ["running"]
    client.up(other["id"], other["token"])

    cloud.faults["RunInstances"] = refuse
    assert "Failed to launch" in sky("launch", "grown", ever_up=True).error
    # Stopping it is SkyPilot's own answer to a failed relaunch.
    assert (cloud.states("grown"), client.status("grown")["state"]) == (["stopped"], "up")


def test_late_node_of_a_failed_attempt_is_never_reused(sky, cloud):
    def commit_and_fail(call):
        cloud.faults["RunInstances"] = refuse
        call()
        return refuse(call)

    cloud.visibility.lag("late")
    cloud.faults["RunInstances"] = commit_and_fail
    assert sky("launch", "late", nodes=1).fails_over
    (late,) = cloud.nodes("late")
    cloud.faults = {"TerminateInstances": refuse}
    cloud.visibility.catch_up("late")

    (successor,) = sky("launch", "late", nodes=1).nodes
    assert cloud.nodes("late") == {late: "running", successor: "running"} and successor != late
    assert sky("refresh", "late").nodes == [successor]
    cloud.faults.clear()
    eventually(lambda: cloud.nodes("late") == {late: "terminated", successor: "running"})


@pytest.mark.parametrize("name", ["paused", "looked-first"])
def test_failover_and_down_work_while_the_stack_may_not_delete(sky, cloud, client, name):
    def after_the_stacks_look(call):
        eventually(lambda: client.status(name)["gate"] == "shut")
        return call()

    client.pause()
    try:
        cloud.faults["CreateTags"] = refuse
        if name == "looked-first":
            cloud.faults["TerminateInstances"] = after_the_stacks_look
        assert sky("launch", name, nodes=1).fails_over
        cloud.faults.clear()
        assert sky("launch", name, nodes=1).error is None
        assert sky("down", name).error is None
    finally:
        client.resume()
    assert cloud.states(name) == ["terminated"] * 2


def test_ttl_comes_from_the_label_or_the_plugin_and_never_for_a_controller(sky, client):
    def lifetime(name, **labels):
        assert sky("launch", name, parameters={"ttl": "2h"}, nodes=1, labels=labels).error is None
        return client.explain(name)[0]["history"][0]["detail"]

    label = {"leaksweep-ttl": "3d"}
    assert lifetime("all") == "lifetime ttl 2h"
    assert lifetime("own", **label) == "lifetime ttl 3d"
    assert lifetime("sky-jobs-controller-1a2b", **label) == "lifetime forever"
    assert "has no unit" in sky("launch", "bad", labels={"leaksweep-ttl": "3"}).error


def test_new_cluster_does_not_inherit_the_ttl_of_one_that_took_itself_down(sky, cloud, client):
    nodes = sky("launch", "auto", nodes=1, labels={"leaksweep-ttl": "1h"}).nodes
    old = client.status("auto")["id"]
    cloud.ec2.terminate_instances(InstanceIds=nodes)
    assert sky("launch", "auto", nodes=1).error is None
    new = client.status("auto")
    assert (new["id"] != old, new["lifetime"], new["state"]) == (True, "forever", "up")


def test_outage_launches_untagged_and_that_cluster_is_then_left_alone(sky, cloud, client):
    strict = sky("launch", "outage", parameters={"url": NOWHERE, "strict": True})
    assert "cannot reach leaksweep" in strict.error and cloud.states("outage") == []
    first = sky("launch", "outage", parameters={"url": NOWHERE})
    assert "Launching outage untagged" in first.log

    again = sky("launch", "outage", ever_up=True)
    assert "was made without leaksweep" in again.log
    assert (again.nodes, client.find("outage")) == (first.nodes, None)
    assert sky("down", "outage", parameters={"url": NOWHERE}).error is None
    assert cloud.states("outage") == ["terminated"] * 2


def test_failed_launch_ends_its_cluster_even_if_expiry_would_stop_it(sky, cloud):
    cloud.faults["CreateTags"] = refuse
    assert sky("launch", "doomed", nodes=1, parameters={"on_expiry": "stop"}).fails_over
    assert cloud.states("doomed") == ["terminated"]


def test_failed_launch_leaves_a_held_cluster_running_and_stops_failover(sky, cloud, client):
    def hold_and_refuse(call):
        client.hold("held")
        return refuse(call)

    cloud.faults["CreateTags"] = hold_and_refuse
    result = sky("launch", "held", nodes=1)
    assert (result.fails_over, cloud.states("held")) == (False, ["running"])
    assert "held stays: it is held" in result.error and "CreateTags" in result.error


def test_relaunch_asks_only_for_a_lifetime_that_somebody_chose(sky, client):
    assert "again stays" in sky("launch", "again", nodes=1, labels={"leaksweep-ttl": "1h"}).log
    expiry = client.status("again")["expires_at"]
    assert sky("launch", "again", nodes=1, ever_up=True).error is None
    assert client.status("again")["expires_at"] == expiry

    sky("launch", "again", nodes=1, ever_up=True, labels={"leaksweep-ttl": "2d"})
    assert client.status("again")["expires_at"] > expiry
