"""Ansible's recipe in docs/launchers.md, with the real `ansible-playbook`."""

import re

import pytest
import yaml

from tests.launchers.shell import OUTAGE, tool
from tests.support.docs import examples

pytestmark = pytest.mark.usefixtures("isolated")

ANSIBLE = tool("ANSIBLE_CLI", "ansible/bin/ansible-playbook")
(PLAYBOOK,) = examples("launchers.md", "yaml", "Ansible")
(RECIPE,) = examples("launchers.md", "sh", "Ansible")
NAME = "web-test"


@pytest.fixture
def shell(shell):
    shell.install("ansible-playbook", f'LC_ALL=C.UTF-8 exec "{ANSIBLE}" "$@"')
    for folder in ("REMOTE_TEMP", "ASYNC_DIR"):  # Ansible would not take `~` from $HOME.
        shell.env[f"ANSIBLE_{folder}"] = str(shell.home / folder)
    shell.write("web.yml", PLAYBOOK)
    shell.write("tests.sh", "#!/bin/sh\necho testing; cat\n").chmod(0o755)  # Until stdin closes.
    return shell


def changes(output):
    return int(re.search(r"changed=(\d+)", output)[1])


def test_killed_mid_launch_leaves_nothing_running(shell, cloud, stack):
    cloud.stall_launch()
    job = shell.start(RECIPE)
    job.until(cloud.stalled.is_set, "RunInstances")
    job.kill()

    stack.wait_for_event("torn_down", name=NAME)
    assert cloud.states() == ["terminated"]


def test_task_that_runs_twice_changes_nothing_more_and_its_instance_is_torn_down(
    shell, cloud, client
):
    (play,) = yaml.safe_load(PLAYBOOK)
    shell.write("web.yml", yaml.safe_dump([play | {"tasks": play["tasks"] * 2}]))
    job = shell.start(RECIPE)
    job.until(lambda: "testing" in job.output, "its tests")
    assert list(cloud.running().values()) == [client.status(NAME)["id"]]

    assert (job.finish(), cloud.states()) == (0, ["terminated"])
    assert ("ok=2" in job.output, changes(job.output)) == (True, 1)


def test_running_again_leaves_the_instance_and_its_tag_even_in_an_outage(shell, cloud, client):
    kept = RECIPE.replace(" -- ", " --ttl 8h --reuse --strict -- ")
    shell.run(kept)
    live = cloud.running()
    assert list(live.values()) == [client.status(NAME)["id"]]

    assert "cannot reach leaksweep" in shell.run(kept, code=1, **OUTAGE)
    assert (changes(shell.run(kept)), cloud.running()) == (1, live)
    shell.run(f"leaksweep down {NAME} --yes")
    assert cloud.states() == ["terminated"]


def test_instance_of_an_async_task_is_named(shell, cloud):
    (play,) = yaml.safe_load(PLAYBOOK)
    play["tasks"][0] |= {"async": 300, "poll": 1}
    shell.write("web.yml", yaml.safe_dump([play]))

    said = shell.run(RECIPE)

    ((instance, tag),) = cloud.running().items()
    assert (tag, f"{instance} in us-east-1 did not get the tag" in said) == (None, True)
