"""The steps of a container job, each of which `docker exec` starts in a session of its own."""

import pytest

pytestmark = pytest.mark.usefixtures("isolated")

# A step enters the container's process namespace from outside, so it has no parent there.
JOB = """
unshare --pid --fork --kill-child --mount-proc sh -c 'echo >ready; exec sleep 600' &
until [ -s ready ]; do sleep 0.1; done
container=$(cat /proc/$!/task/$!/children)
step() { nsenter --target $container --pid --mount --wd setsid sh -c "$1"; }
step 'python ask.py'
step 'setsid --fork sh -c "sleep 1; python ask.py" | cat'
kill -9 $!
"""


def test_step_belongs_to_the_job_and_its_daemon_does_not(shell):
    shell.write("ask.py", "from leaksweep.tagger import processes; print(processes.belongs_to(-1))")
    assert shell.run(JOB.replace("--wd", f"--wd={shell.home}")).split() == ["True", "False"]
