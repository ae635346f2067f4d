"""docs/skypilot.md, with the real `sky` command and the API server that it starts."""

import json
import os
import signal
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.launchers.cloud import PROFILE
from tests.launchers.shell import OUTAGE, kill_session, tool
from tests.support.docs import examples
from tests.support.local import IMAGE

pytestmark = pytest.mark.usefixtures("isolated")

BIN = tool("SKYPILOT_PYTHON", "skypilot/bin/python").parent
PLUGINS, TASK = examples("skypilot.md", "yaml")
LAUNCH = "sky launch --yes --detach-run --cluster train task.yaml"
# What a running head says when SkyPilot launches on it again.
RAY_PORT = '<sky-payload>{"ray_port": 6380}</sky-payload>'
CONFIG = {
    "allowed_clouds": ["aws"],
    "aws": {"remote_identity": PROFILE, "ssh_proxy_command": "cat /dev/null"},
    "provision": {"ssh_timeout": 5},
}
# SkyPilot downloads whichever of these is missing.
CATALOG = {
    "aws/vms.csv": [
        "InstanceType,AcceleratorName,AcceleratorCount,vCPUs,MemoryGiB,GpuInfo,Price,SpotPrice,"
        "Region,AvailabilityZone,Arch,LocalDiskType,NVMeSupported,LocalDiskSize,LocalDiskCount",
        "m6i.2xlarge,,,8,32,,0.384,0.15,us-east-1,use1-az1,x86_64,,False,,",
    ],
    "aws/images.csv": [
        "Tag,Region,OS,OSVersion,ImageId,CreationDate",
        f"skypilot:custom-cpu-ubuntu,us-east-1,ubuntu,22.04,{IMAGE},20250101",
    ],
    "aws/instance_quota_mapping.csv": ["InstanceType,OnDemandInstanceCode,SpotInstanceCode"],
    "common/accelerators.csv": ["AcceleratorName,Clouds"],
    "common/metadata.csv": ["GPU,MemoryGB,Manufacturer"],
}


def server_sessions():
    """Find the API server, which `sky` starts detached. The namespace has only our processes."""
    sessions = set()
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if b"sky.server.server" in (entry / "cmdline").read_bytes():
                sessions.add(os.getsid(int(entry.name)))
        except OSError:
            continue
    return sessions


@pytest.fixture
def shell(shell):
    shell.stub_remote_access()
    shell.install("ssh", f"case $* in *ray_port*) echo '{RAY_PORT}'; esac")
    shell.add_to_path(BIN)
    shell.env["SKYPILOT_DISABLE_USAGE_COLLECTION"] = "1"
    keys = "[default]\naws_access_key_id = local\naws_secret_access_key = local\n"
    shell.write(".aws/credentials", keys)
    del shell.env["AWS_CONFIG_FILE"], shell.env["AWS_SHARED_CREDENTIALS_FILE"]
    shell.write(".sky/config.yaml", json.dumps(CONFIG))
    for name, rows in CATALOG.items():
        shell.write(f".sky/catalogs/v8/{name}", "\n".join(rows) + "\n")
    # It builds a wheel of itself for the instances.
    shell.write(".config/pip/pip.conf", "[global]\nno-index = true\nno-build-isolation = false\n")
    shell.write(".sky/plugins.yaml", PLUGINS)
    shell.write("task.yaml", TASK + "num_nodes: 2\n")
    yield shell
    for session in server_sessions():
        kill_session(session)


def stalled_launch(shell, cloud):
    cloud.stall_launch()
    job = shell.start(LAUNCH)
    job.until(cloud.stalled.is_set, "RunInstances")
    assert cloud.states() == ["running"] * 2
    return job


def test_server_killed_mid_launch_leaves_nothing_running(shell, cloud, stack):
    job = stalled_launch(shell, cloud)
    (server,) = server_sessions()
    kill_session(server)
    job.kill()

    stack.wait_for_event("torn_down")
    assert cloud.states() == ["terminated"] * 2


def test_launch_outlives_ctrl_c_but_not_its_cancellation(shell, cloud, stack, client):
    # A suite that was started in the background ignores SIGINT, and the job would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    job = stalled_launch(shell, cloud)
    os.killpg(job.process.pid, signal.SIGINT)
    job.finish()
    assert "sky.launch" in shell.run("sky api status")
    assert [each["state"] for each in client.list()] == ["launching"]

    shell.run("sky api cancel --all --yes")
    stack.wait_for_event("torn_down")
    assert cloud.states() == ["terminated"] * 2


def test_launching_again_leaves_the_cluster_untouched_even_in_an_outage(shell, cloud, client):
    shell.run(LAUNCH)
    (intent,) = client.list()
    live = cloud.running()
    assert list(live.values()) == [intent["id"]] * 2
    opened, expires = map(datetime.fromisoformat, [intent["opened_at"], intent["expires_at"]])
    assert expires - opened == timedelta(hours=8)

    shell.run("sky api stop")  # The next command starts a server that has its environment.
    assert "cannot reach leaksweep" in shell.run(LAUNCH, **OUTAGE)
    assert cloud.running() == live

    shell.run("sky api stop")
    shell.run(LAUNCH)
    assert [(each["id"], each["state"]) for each in client.list()] == [(intent["id"], "up")]
    assert cloud.running() == live
    assert not {"StopInstances", "TerminateInstances"} & set(cloud.calls)


def test_intent_lasts_through_stop_and_start_and_ends_with_down(shell, cloud, client):
    shell.run(LAUNCH)
    (intent,) = client.list()
    live = cloud.running()

    shell.run("sky stop --yes train")
    assert (cloud.states(), client.status(intent["id"])["state"]) == (["stopped"] * 2, "up")
    shell.run("sky start --yes train")
    assert (cloud.running(), client.status(intent["id"])["state"]) == (live, "up")
    shell.run("sky down --yes train")
    assert (cloud.states(), client.status(intent["id"])["gate"]) == (["terminated"] * 2, "open")


def test_auto_tag_does_not_reach_the_api_server(shell, cloud):
    shell.write(".sky/plugins.yaml", "plugins: []")
    said = shell.run(f"leaksweep run train --ttl 8h --strict -- {LAUNCH}")
    assert "a daemon created it" in said
    assert list(cloud.running().values()) == [None, None]
