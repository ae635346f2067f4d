"""Ends a job's launch as `leaksweep run` ends a command's, and records whether that worked."""

from contextlib import ExitStack, suppress

from leaksweep.client.api import Api
from leaksweep.client.errors import AccessDenied, LeaksweepError, Refused, TeardownFailed
from leaksweep.client.launch import Launch
from leaksweep.domain.names import INTENT_TAG
from leaksweep.integrations.github import workflow
from leaksweep.integrations.github.folder import ENDING, FAILED, PASSED, Folder


class JobFailed(Exception):
    """Raised inside the `Launch` block, so that a failed job counts as a failed launch."""


def end(
    folder: Folder, api: Api, launch: Launch, status: str, strict: bool, can_hand_over: bool = False
) -> None:
    """Leave the block of a launch that was entered, and mark the folder as passed or failed.

    With `can_hand_over`, do neither if the credentials no longer work, so that the post step can
    try its own.
    """
    lost = str(launch.lost or "")
    try:
        lost = lost or _ended_early(folder, api, launch)
    except LeaksweepError as error:
        if can_hand_over and isinstance(error, AccessDenied):
            folder.note("warning", f"{error}. Trying the post step's own credentials")
            return
    try:
        folder.mark(ENDING)
        _leave(folder, launch, status, lost, strict)
    except Exception as error:
        folder.note("error", _without_token(workflow.describe(error), launch))
        folder.mark(FAILED)
    else:
        folder.mark(PASSED)


def _ended_early(folder: Folder, api: Api, launch: Launch) -> str:
    """Say who ended the intent, since no heartbeat may have been sent after that."""
    view = api.find(launch.id)
    if view is None or not view["ended_at"] or folder.has(ENDING):
        return ""
    return f"{launch.name} was ended by {view['ended_by']} at {view['ended_at']}"


def _leave(folder: Folder, launch: Launch, status: str, lost: str, strict: bool) -> None:
    failure = lost or ("" if status == "success" else f"the job's status is {status}")
    try:
        with suppress(JobFailed), ExitStack() as block:
            block.push(launch)
            if failure:
                raise JobFailed(failure)
    except TeardownFailed as error:
        if failure or error.code != "gate_unknown" or strict:
            raise
        fate = "stops it" if launch.view.get("on_expiry") == "stop" else "tears it down"
        folder.note("warning", f"{error}. The sweeper {fate} once its lease has lapsed")
        return
    if lost:
        raise Refused(f"the job lost its cluster while it ran: {lost}", "ended", launch.id)
    _report(folder, launch)


def _report(folder: Folder, launch: Launch) -> None:
    view = launch.view
    if view["gate"] == "open":
        folder.note("info", f"every known instance of {launch.name} is shutting down or terminated")
    elif not launch.spared and not view["ended_at"]:
        until = f" until {view['expires_at']}" if view["lifetime"] == "ttl" else ""
        folder.note("info", f"{launch.name} stays up{until}. `leaksweep down {launch.id}` ends it")
    launch.warn_if_unused(
        f"Whatever the job launched is not covered unless it sets {INTENT_TAG} to $LEAKSWEEP_INTENT"
    )


def _without_token(message: str, launch: Launch) -> str:
    """Replace the advice to run `leaksweep up --token`, since anyone may read a job's log."""
    told, advice, _ = message.partition(" unless you run `leaksweep up ")
    if not advice or launch.joined:
        return told
    return f"{told} unless you run `leaksweep hold {launch.id}`"
