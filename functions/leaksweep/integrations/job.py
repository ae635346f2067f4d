"""Runs a command under an intent."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial

from leaksweep.client.api import Api, View
from leaksweep.client.errors import (
    InvalidInput,
    LeaksweepError,
    Refused,
    TeardownFailed,
    Unreachable,
)
from leaksweep.client.launch import Launch, harmless
from leaksweep.domain.names import INTENT_TAG, INTENT_VARIABLES
from leaksweep.domain.text import quoted
from leaksweep.integrations import outage, process
from leaksweep.integrations.auto_tag import UNUSED, Journal, open_journal
from leaksweep.tagger import hook

_UNUSED = (
    f"Whatever the command launched is not covered unless it sets {INTENT_TAG} to "
    "$LEAKSWEEP_INTENT, or you give --auto-tag"
)


class CommandFailed(Exception):
    """Raised inside the `Launch` block, so that a failed command counts as a failed launch."""


def run_job(
    api: Api,
    name: str,
    open_intent: Callable[[], View],
    command: Sequence[str],
    strict: bool,
    warn: Callable[[str], object],
    reuse: bool = False,
    auto_tag: bool = False,
) -> int:
    """Run the command under an intent, and return its exit code.

    If leaksweep cannot be reached, the command runs without an intent, unless `strict` is set.
    `reuse` says that the cluster may be up already. `auto_tag` has the command's Python processes
    tag what they create.
    """
    if not command or not shutil.which(command[0]):
        program = quoted(command[0] if command else "")
        raise InvalidInput(
            f"cannot run {program}: there is no such program, or it is not executable"
        )
    warn = harmless(warn)
    # Fetch credentials first, so that a slow sign-in is not mistaken for an outage of leaksweep.
    with suppress(Exception):  # `open` will hit the same error, and explain it.
        api.session.get_credentials().get_frozen_credentials()
    with open_journal() if auto_tag else nullcontext() as journal:
        try:
            withdraw = partial(outage.withdraw, api)
            opened = open_intent() if strict else outage.briefly(open_intent, withdraw)
        except Unreachable as error:
            if strict:
                raise
            warn(outage.unprotected(name, error))
            if reuse:
                warn(outage.tag_changes(name))
            # Set the variables to "", so that a script with `set -u` still works and the intent of
            # an enclosing `leaksweep run` is not inherited.
            return _execute(command, _environment(""), lambda: False)
        # The command has a process of its own, so it cannot hold up this one's heartbeat thread.
        return _run_under(Launch(api, opened, warn, standby=False), command, strict, journal)


def _run_under(
    launch: Launch, command: Sequence[str], strict: bool, journal: Journal | None
) -> int:
    code, stopped_by, warn = None, None, launch.warn

    def must_stop() -> bool:
        nonlocal stopped_by
        stopped_by = launch.lost
        return stopped_by is not None

    try:
        with launch:
            code = _execute_for(launch, command, journal, must_stop)
            if code:
                raise CommandFailed(f"the command exited with {code}")
    except CommandFailed:
        pass
    except TeardownFailed as failure:
        if code:
            warn(f"the command exited with {code}")
        if code != 0 or failure.code != "gate_unknown" or strict:
            raise
        fate = "stops it" if launch.view.get("on_expiry") == "stop" else "tears it down"
        warn(f"WARNING: {failure}. The sweeper {fate} once its lease has lapsed")
        return 0
    if stopped_by:
        raise Refused(f"the command was stopped: {stopped_by}", stopped_by.code, launch.id)
    launch.warn_if_unused(UNUSED if journal else _UNUSED)
    return code or 0


def _execute_for(
    launch: Launch, command: Sequence[str], journal: Journal | None, must_stop: Callable[[], bool]
) -> int:
    env = _environment(launch.id)
    if journal is None:
        return _execute(command, env, must_stop)

    def poll() -> bool:
        journal.pass_on(launch)
        return must_stop()

    try:
        return _execute(command, env | journal.environment(launch, env), poll)
    finally:
        journal.end()
        journal.pass_on(launch)


def _environment(intent_id: str) -> dict[str, str]:
    """Leave out the hook of an enclosing run, which must not tag this run's cluster."""
    inherited = {name: value for name, value in os.environ.items() if name != hook.VARIABLE}
    return inherited | dict.fromkeys(INTENT_VARIABLES, intent_id)


def _execute(command: Sequence[str], env: Mapping[str, str], must_stop: Callable[[], bool]) -> int:
    try:
        return process.run(command, env, must_stop)
    except OSError as error:
        raise LeaksweepError(f"cannot run {quoted(command[0])}: {error.strerror}") from error
