"""The keeper: a background process that opens the intent, renews it, and ends it after the job.

It has the environment of the main step, so credentials that later steps set do not affect it.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from botocore.credentials import RefreshableCredentials

from leaksweep.client.api import Api
from leaksweep.client.errors import AccessDenied, LeaksweepError, Refused
from leaksweep.client.inputs import intent_id
from leaksweep.client.launch import Launch
from leaksweep.domain.basics.names import INTENT_TAG, INTENT_VARIABLES
from leaksweep.integrations.auto_tag import UNUSED, Journal
from leaksweep.integrations.github import inputs, role, runner, workflow
from leaksweep.integrations.github.folder import FAILED, INTENT, JOB, OUTPUTS, PASSED, Folder
from leaksweep.integrations.job import UNTAGGED, Job
from leaksweep.tagger import hook

_WATCH = 0.2  # Seconds between looks at whether the job is over.


def keep(folder: Folder) -> None:
    """Run until the job is over. Only the post step's word is reported as the job's exit."""
    try:
        given = inputs.read()
        if folder.has(INTENT):
            folder.note("warning", "the process that sends heartbeats was killed, and restarted")
        elif folder.has(OUTPUTS):
            return  # An earlier keeper found leaksweep unreachable, and was then killed.
        job = _connect(folder, given)
        if not folder.has(INTENT):
            _open(folder, job, given)
    except Exception as error:
        folder.note("error", workflow.describe(error))
        if not folder.has(INTENT):
            folder.mark(FAILED)
        return
    if folder.has(INTENT):
        _hold(folder, job, given)
    else:
        _publish(folder, given.name, "", False, {})
        _wait(folder, lambda: None)  # An `open` that is answered late can be withdrawn meanwhile.


def stand_in(folder: Folder, status: str) -> None:
    """End the launch in the post step, since the keeper is gone or its credentials have failed."""
    workflow.say("info", "the heartbeats have ended, so this step uses its own credentials")
    given = inputs.read()
    job = _connect(folder, given)
    _end(folder, job, *_resume(folder, job, given), status)


def _connect(folder: Folder, given: inputs.Inputs) -> Job:
    """Use this process's credentials, and the stack that has the intent if there is one."""
    url, region = folder.read(INTENT)["address"] if folder.has(INTENT) else (None, None)
    api = Api(given.stack, url, profile=given.profile, region=region, launcher="GitHub Actions")
    if given.role:
        role.assume(api.session, given.role)
    warn, inform = partial(folder.note, "warning"), partial(folder.note, "info")
    return Job(api, given.name, given.strict, warn, inform)


def _resume(folder: Folder, job: Job, given: inputs.Inputs) -> tuple[Launch, Journal | None]:
    opened = folder.read(INTENT)["opened"]
    folder.secret = opened["token"]
    journal = Journal(folder.journal.open("rb", buffering=0)) if given.auto_tag else None
    # The steps have processes of their own, so they cannot hold up the heartbeat thread.
    return job.launch(opened, standby=False), journal


def _open(folder: Folder, job: Job, given: inputs.Inputs) -> None:
    """Open the intent and store it, unless the job is to go on without one."""
    opened = job.begin(given.terms, "cancel this job now and always set `strict: true`")
    if not opened:
        return
    folder.write(INTENT, {"opened": opened, "address": job.api.address})
    folder.note("info", f"{opened['name']} is whatever bears the tag {INTENT_TAG}={opened['id']}")
    credentials = job.api.session.get_credentials()
    if not isinstance(credentials, RefreshableCredentials) and credentials.token:
        folder.note(
            "info",
            "these AWS credentials are temporary. If they expire before the job ends, the "
            "heartbeats stop and the cluster is torn down. The input `role` avoids that",
        )


def _hold(folder: Folder, job: Job, given: inputs.Inputs) -> None:
    # This is no `with` block, because leaving one reports an exit. If the job vanishes or this
    # process fails, the heartbeats end with the process, and the sweeper decides.
    launch, journal = _resume(folder, job, given)
    launch.__enter__()
    if not folder.has(OUTPUTS):
        session = folder.read(JOB)["session"]
        tagging = journal.environment(launch, os.environ, session=session) if journal else {}
        _publish(folder, launch.name, intent_id(launch.id), launch.joined, tagging)
    elif not _status(folder):
        launch.record(())  # Renew at once, since the lease ran on while there was no keeper.
    status = _wait(folder, partial(journal.pass_on, launch) if journal else lambda: None)
    if status and _can_sign(job):
        _end(folder, job, launch, journal, status)


def _publish(folder: Folder, name: str, intent: str, joined: bool, tagging: dict[str, str]) -> None:
    """What does not apply is set to "", so that nothing of an earlier intent is inherited."""
    variables = dict.fromkeys(INTENT_VARIABLES, intent) | {hook.VARIABLE: ""} | tagging
    outputs = {"intent": intent, "name": name, "joined": str(joined).lower()}
    folder.write(OUTPUTS, {"GITHUB_ENV": variables, "GITHUB_OUTPUT": outputs})


def _can_sign(job: Job) -> bool:
    """If the credentials no longer work, the post step tries its own."""
    try:
        job.api.info()
    except AccessDenied as error:
        job.warn(f"{error}. Trying the post step's own credentials")
        return False
    except LeaksweepError:
        pass  # The report will hit the same error, and explain it.
    return True


def _end(folder: Folder, job: Job, launch: Launch, journal: Journal | None, status: str) -> None:
    """Report the job's exit, and record whether the post step is to pass."""
    failure = "" if status == "success" else f"the job's status is {status}"
    try:
        if journal:
            journal.pass_on(launch)
        job.end(launch, failure, UNUSED if journal else UNTAGGED)
        if launch.lost:
            raise launch.lost
    except Exception as error:
        lost = "the job lost its cluster while it ran: " if isinstance(error, Refused) else ""
        folder.note("error", lost + _without_token(workflow.describe(error), launch))
        folder.mark(FAILED)
    else:
        folder.mark(PASSED)


def _without_token(message: str, launch: Launch) -> str:
    """Replace the advice to run `leaksweep up --token`, since anyone may read a job's log."""
    told, advice, _ = message.partition(" unless you run `leaksweep up ")
    if not advice or launch.joined:
        return told
    return f"{told} unless you run `leaksweep hold {launch.id}`"


def _status(folder: Folder) -> str | None:
    return next(filter(folder.has, inputs.STATUSES), None)


def _wait(folder: Folder, meanwhile: Callable[[], object]) -> str | None:
    """Return the job's status from the post step, or None if the job is over without one."""
    job: dict[str, Any] = folder.read(JOB)
    process = job["process"] and runner.Process(*job["process"])
    while not (status := _status(folder)):
        meanwhile()
        if process and runner.is_gone(process):
            folder.remove(INTENT)
            break
        if job["deadline"] and time.time() >= job["deadline"]:
            folder.note("warning", "the heartbeats stopped, because job-timeout had passed")
            break
        time.sleep(_WATCH)
    return status
