"""Runs a command under an intent."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from leaksweep.client.errors import InvalidInput, LeaksweepError, Refused, TeardownFailed
from leaksweep.client.launch import Launch
from leaksweep.domain.basics.names import INTENT_VARIABLES
from leaksweep.domain.basics.text import quoted
from leaksweep.integrations import process
from leaksweep.integrations.auto_tag import UNUSED, Journal, open_journal
from leaksweep.integrations.job import UNTAGGED, Job
from leaksweep.tagger import hook


def run_command(
    job: Job, terms: Mapping[str, Any], command: Sequence[str], auto_tag: bool | None
) -> int:
    """Run the command under an intent with these terms, and return its exit code.

    The command's Python processes tag what they create: always with `auto_tag`, and wherever that
    can work if it is None.
    """
    if not command or not shutil.which(command[0]):
        program = quoted(command[0] if command else "")
        raise InvalidInput(
            f"cannot run {program}: there is no such program, or it is not executable"
        )
    with ExitStack() as files:
        try:
            journal = None if auto_tag is False else files.enter_context(open_journal())
        except LeaksweepError as error:
            if auto_tag:
                raise
            journal = None
            job.warn(f"WARNING: nothing is tagged for you, because {error}")
        opened = job.begin(terms, "stop this command now and always give --strict")
        if opened is None:
            # Set the variables to "", so that a script with `set -u` still works and the intent of
            # an enclosing `leaksweep run` is not inherited.
            return _execute(command, _environment(""), lambda: False)
        # The command has a process of its own, so it cannot hold up this one's heartbeat thread.
        return _run_under(job, job.launch(opened, standby=False), command, journal)


def _run_under(job: Job, launch: Launch, command: Sequence[str], journal: Journal | None) -> int:
    stopped_by = None

    def must_stop() -> bool:
        nonlocal stopped_by
        if journal:
            journal.pass_on(launch)
        stopped_by = launch.lost
        return stopped_by is not None

    with ExitStack() as block:
        block.enter_context(launch)
        env = _environment(launch.id)
        try:
            tagging = journal.environment(launch, env) if journal else {}
            code = _execute(command, env | tagging, must_stop)
        finally:
            if journal:
                journal.end()
                journal.pass_on(launch)
        block.pop_all()
    failure = f"the command exited with {code}" if code else ""
    try:
        job.end(launch, failure, UNUSED if journal else UNTAGGED)
    except TeardownFailed:
        if failure:
            job.warn(failure)
        raise
    if stopped_by:
        raise Refused(f"the command was stopped: {stopped_by}", stopped_by.code, launch.id)
    return code


def _environment(intent_id: str) -> dict[str, str]:
    """Leave out the hook of an enclosing run, which must not tag this run's cluster."""
    inherited = {name: value for name, value in os.environ.items() if name != hook.VARIABLE}
    return inherited | dict.fromkeys(INTENT_VARIABLES, intent_id)


def _execute(command: Sequence[str], env: Mapping[str, str], must_stop: Callable[[], bool]) -> int:
    try:
        return process.run(command, env, must_stop)
    except OSError as error:
        raise LeaksweepError(f"cannot run {quoted(command[0])}: {error.strerror}") from error
