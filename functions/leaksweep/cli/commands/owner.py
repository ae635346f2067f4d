"""What an intent's owner, or an operator, may do to it."""

from functools import partial
from typing import Annotated

import typer

from leaksweep.cli import options, terminal
from leaksweep.cli.screens import intent, story
from leaksweep.domain.durations import parse_duration

NoWait = Annotated[bool, typer.Option("--no-wait", help="Return once the intent has ended.")]
Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why, for its history.")]
Duration = Annotated[str, typer.Argument(metavar="DURATION", help="How much to add, such as 2h.")]
Subject = Annotated[
    str, typer.Argument(metavar="SUBJECT", help="A name, an intent id or a resource's id.")
]


def down(
    cluster: options.Cluster,
    no_wait: NoWait = False,
    reason: Reason = "",
    timeout: options.Timeout = options.GATE_TIMEOUT,
    yes: options.Yes = False,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """End a cluster for good, and wait until it is down.

    Exit 3 means that an instance may still be running.
    """
    seconds = parse_duration(timeout, "--timeout")
    client = options.make_client(stack, profile)
    # The name may pass to another intent while we ask, so from here on only the id is used.
    shown = client.status(cluster)
    if not shown["ended_at"]:
        question = f"Tear down {shown['name']}? This cannot be undone."
        terminal.confirm(question, yes, partial(intent.details, view=shown))
    with terminal.waiting(f"Tearing down {shown['name']}"):
        view = client.down(shown["id"], wait=not no_wait, reason=reason, timeout=seconds)
    terminal.result(view, as_json, intent.gate_open if view["gate"] == "open" else intent.outcome)


def extend(
    cluster: options.Cluster,
    duration: Duration,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Add to a cluster's lifetime."""
    view = options.make_client(stack, profile).extend(cluster, duration)
    terminal.result(view, as_json, intent.outcome)


def hold(
    cluster: options.Cluster,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Keep the sweeper from ending a cluster.

    Exit 3 means that it is too late: the intent has ended.
    """
    terminal.result(options.make_client(stack, profile).hold(cluster), as_json, intent.outcome)


def release(
    cluster: options.Cluster,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Undo a hold. Grace starts anew."""
    terminal.result(options.make_client(stack, profile).release(cluster), as_json, intent.outcome)


def explain(
    subject: Subject,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Show what was seen, decided and done, and what comes next.

    It works after the teardown too, for as long as the record is kept.
    """
    client = options.make_client(stack, profile)
    with terminal.waiting("Searching the records"):
        found = sorted(client.explain(subject), key=lambda each: each["opened_at"])
    terminal.result(found, as_json, partial(story.stories, subject=subject.strip()))
