"""The keeper: a background process that opens the intent, renews it, and ends it after the job.

It has the environment of the main step, so credentials that later steps set do not affect it.
"""

import time
from contextlib import suppress
from functools import partial
from typing import Any

from botocore.credentials import RefreshableCredentials

from leaksweep.client.api import Api, View
from leaksweep.client.errors import Unreachable
from leaksweep.client.inputs import intent_id
from leaksweep.client.launch import Launch
from leaksweep.client.transport import credentials_of
from leaksweep.domain.names import INTENT_TAG
from leaksweep.integrations import outage
from leaksweep.integrations.github import ending, inputs, role, runner, workflow
from leaksweep.integrations.github.folder import FAILED, INTENT, JOB, OUTPUTS, Folder

_WATCH = 0.2  # Seconds between looks at whether the job is over.
_TAG_CHANGES = (
    "if {} is already up, its tag is about to change, because $LEAKSWEEP_INTENT is empty. Ray "
    "terminates and replaces live nodes when their tag changes, and Terraform can too. With such a "
    "launcher, cancel this job now and always set `strict: true`"
)


def keep(folder: Folder) -> None:
    """Run until the job is over. Only the post step's word leads to a teardown."""
    job = folder.read(JOB)
    try:
        given = inputs.read()
        if folder.has(OUTPUTS) and not folder.has(INTENT):
            return  # An earlier keeper found leaksweep unreachable, and was then killed.
        if folder.has(INTENT):
            folder.note("warning", "the process that sends heartbeats was killed, and restarted")
            api: Api | None = reconnect(folder, given)
        else:
            api = _open(folder, given)
    except Exception as error:
        folder.note("error", workflow.describe(error))
        if not folder.has(INTENT):
            folder.mark(FAILED)
        return
    if api is None:
        folder.write(OUTPUTS, {"intent": "", "name": given.name, "joined": "false"})
        _wait(folder, job)  # An `open` that is answered late can be withdrawn meanwhile.
    else:
        _hold(folder, job, api, given.strict)


def reconnect(folder: Folder, given: inputs.Inputs) -> Api:
    """Return a client for the stack that has the intent, with this process's credentials."""
    url, region = folder.read(INTENT)["address"]
    return _connect(given, url=url, region=region)


def resume(folder: Folder, api: Api) -> Launch:
    opened = folder.read(INTENT)["opened"]
    folder.secret = opened["token"]
    # The steps have processes of their own, so they cannot hold up the heartbeat thread.
    return Launch(api, opened, partial(folder.note, "warning"), standby=False)


def _connect(given: inputs.Inputs, **where: Any) -> Api:
    api = Api(stack=given.stack, profile=given.profile, launcher="GitHub Actions", **where)
    if given.role:
        role.assume(api.session, given.role)
    return api


def _open(folder: Folder, given: inputs.Inputs) -> Api | None:
    """Open the intent and store it. Return None if the job is to go on without one."""
    api = _connect(given)
    # Fetch credentials first, so that a slow sign-in is not mistaken for an outage of leaksweep.
    with suppress(Exception):  # `open` will hit the same error, and explain it.
        credentials_of(api.session)
    ask = partial(api.open, given.name, **given.terms)
    try:
        opened = ask() if given.strict else outage.briefly(ask, partial(outage.withdraw, api))
    except Unreachable as error:
        if given.strict:
            raise
        folder.note("warning", outage.unprotected(given.name, error))
        if given.terms["reuse"]:
            folder.note("warning", _TAG_CHANGES.format(given.name))
        return None
    folder.write(INTENT, {"opened": opened, "address": api.address})
    _introduce(folder, api, opened)
    return api


def _introduce(folder: Folder, api: Api, opened: View) -> None:
    folder.note("info", f"tag the resources of {opened['name']} with {INTENT_TAG}={opened['id']}")
    credentials = api.session.get_credentials()
    if not isinstance(credentials, RefreshableCredentials) and credentials.token:
        folder.note(
            "info",
            "these AWS credentials are temporary. If they expire before the job ends, the "
            "heartbeats stop and the cluster is torn down. The input `role` avoids that",
        )


def _hold(folder: Folder, job: dict[str, Any], api: Api, strict: bool) -> None:
    # This is no `with` block, because leaving one ends the intent. If the job vanishes or this
    # process fails, the heartbeats end with the process, and the sweeper decides.
    launch = resume(folder, api).__enter__()
    if folder.has(OUTPUTS):
        launch.record(())  # Renew at once, since the lease ran on while there was no keeper.
    else:
        joined = str(launch.joined).lower()
        outputs = {"intent": intent_id(launch.id), "name": launch.name, "joined": joined}
        folder.write(OUTPUTS, outputs)
    if status := _wait(folder, job):
        ending.end(folder, api, launch, status, strict, can_hand_over=True)


def _wait(folder: Folder, job: dict[str, Any]) -> str | None:
    """Return the job's status from the post step, or None if the job is over without one."""
    process = job["process"] and runner.Process(*job["process"])
    while not (status := next(filter(folder.has, inputs.STATUSES), None)):
        if process and runner.is_gone(process):
            folder.remove(INTENT)
            break
        if job["deadline"] and time.time() >= job["deadline"]:
            folder.note("warning", "the heartbeats stopped, because job-timeout had passed")
            break
        time.sleep(_WATCH)
    return status
