"""The Action's main and post steps. The first starts the keeper, and the second dismisses it."""

import os
import subprocess
import sys
import time
from pathlib import Path

from leaksweep.client.errors import LeaksweepError
from leaksweep.domain.basics.durations import DAY, MINUTE, format_duration
from leaksweep.domain.basics.text import utc
from leaksweep.integrations.github import inputs, runner, workflow
from leaksweep.integrations.github.folder import FAILED, INTENT, JOB, OUTPUTS, PASSED, Folder

_LONGEST_JOB = 5 * DAY  # GitHub's limit, on a self-hosted runner.
_PATIENCE = 30 * MINUTE  # The keeper's own waits are shorter, so only a stuck one takes this long.

# A step may well run `pkill python`, or use up the memory. So the keeper ignores polite signals,
# and a shell starts it again after SIGKILL. The shell's command line does not mention Python.
_SUPERVISOR = """
trap '' HUP INT TERM
while "$KEEPER_INTERPRETER" -E "$KEEPER_PROGRAM" keep "$KEEPER_FOLDER"; [ $? = 137 ]; do sleep 1
done
"""


def run(step: str, path: Path, program: Path) -> int:
    """Run a step or the keeper, and return the exit code. `program` is the script that calls this.

    botocore is loaded only where it is needed, which is seldom outside the keeper.
    """
    folder = Folder(path)
    if step == "keep":
        from leaksweep.integrations.github.keeper import keep

        keep(folder)
        return 0
    try:
        return _main(folder, program) if step == "main" else _post(folder)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        workflow.say("error", workflow.describe(error))
        return 1


def _main(folder: Folder, program: Path) -> int:
    given = inputs.read()
    inputs.job_status()
    process, limit = runner.find(), given.job_timeout
    if not process:
        limit = limit or _LONGEST_JOB
        workflow.say(
            "info",
            "the runner's process cannot be seen from here. If it is killed and this machine or "
            f"container lives on, heartbeats go on for up to {format_duration(limit)} "
            "(job-timeout)",
        )
    session, deadline = os.getsid(process.pid if process else 0), limit and time.time() + limit
    folder.write(JOB, {"process": process, "session": session, "deadline": deadline})
    workflow.store("GITHUB_STATE", {"python": sys.executable, "folder": str(folder.path)})
    _start_keeper(folder, program)
    _follow_keeper(folder, until=OUTPUTS)
    if folder.has(FAILED):
        return 1
    if not folder.has(OUTPUTS):
        said = (folder.path / "stderr").read_text(errors="replace").strip().rpartition("\n")[2]
        raise LeaksweepError(f"the process that sends heartbeats did not start: {said}")
    for file, values in folder.read(OUTPUTS).items():
        workflow.store(file, values)
    return 0


def _start_keeper(folder: Folder, program: Path) -> None:
    """The keeper inherits RUNNER_TRACKING_ID, by which the runner kills it after the job."""
    lock = folder.lock()
    assert lock is not None  # The folder is new.
    keeper = {
        "KEEPER_INTERPRETER": sys.executable,
        "KEEPER_PROGRAM": str(program),
        "KEEPER_FOLDER": str(folder.path),
    }
    with (folder.path / "stderr").open("w") as errors:
        subprocess.Popen(
            ["/bin/sh", "-c", _SUPERVISOR],
            env=os.environ | keeper,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,  # The runner waits for whatever holds a step's output open.
            stderr=errors,
            pass_fds=[lock],
            start_new_session=True,
        )
    os.close(lock)


def _post(folder: Folder) -> int:
    if not folder.has(JOB):
        raise LeaksweepError(
            f"a step removed {folder.path}, so the job's intent cannot be ended from here. The "
            "sweeper takes over once its lease has lapsed"
        )
    status = inputs.job_status()
    folder.mark(status)
    _follow_keeper(folder)
    if not folder.has(INTENT):
        return 0  # The main step opened nothing, and said why.
    try:
        if not (folder.has(PASSED) or folder.has(FAILED)):
            from leaksweep.integrations.github.keeper import stand_in

            stand_in(folder, status)
    finally:
        folder.remove(INTENT)
        _print_notes(folder, time.time())
    return 0 if folder.has(PASSED) else 1


def _follow_keeper(folder: Folder, until: str | None = None) -> None:
    """Print the keeper's notes until it has exited, or has written the file `until`."""
    began, deadline = time.time(), time.monotonic() + _PATIENCE
    while True:
        over = (until and folder.has(until)) or folder.lock() is not None
        _print_notes(folder, began)
        if over:
            return
        if time.monotonic() >= deadline:
            raise LeaksweepError(
                "the process that sends heartbeats has not finished after "
                f"{format_duration(_PATIENCE)}: see `leaksweep status`"
            )
        time.sleep(0.05)


def _print_notes(folder: Folder, began: float) -> None:
    for note in folder.take_notes():
        when = f" (at {utc(note['at'])})" if note["at"] < began - 1 else ""
        workflow.say(note["level"], note["text"] + when)
