"""Reports the job's exit, and records whether the post step is to pass."""

from leaksweep.client.errors import Refused
from leaksweep.client.launch import Launch
from leaksweep.integrations.auto_tag import UNUSED, Journal
from leaksweep.integrations.github import workflow
from leaksweep.integrations.github.folder import FAILED, PASSED, Folder
from leaksweep.integrations.job import UNTAGGED, Job


def end(folder: Folder, job: Job, launch: Launch, journal: Journal | None, status: str) -> None:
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
