"""What only an operator may do."""

from functools import partial
from typing import Annotated, Any

import typer

from leaksweep.cli import failures, options, terminal
from leaksweep.cli.screens import intent, listing
from leaksweep.cli.screens import stack as reports
from leaksweep.client.errors import InvalidInput, LeaksweepError
from leaksweep.domain.text import count

Clusters = Annotated[
    list[str] | None, typer.Argument(metavar="CLUSTER...", help="Names or intent ids.")
]
All = Annotated[bool, typer.Option("--all", help="Every intent that waits for approval.")]


def sweep(
    as_json: options.Json = False, stack: options.Stack = None, profile: options.Profile = None
) -> None:
    """Sweep now, and print the report.

    Exit 4 means that something could not be read, so the report is incomplete.
    """
    client = options.make_client(stack, profile)
    with terminal.waiting("Sweeping"):
        report = client.sweep()
    terminal.result(report, as_json, reports.sweep)
    if not report["complete"]:
        failures.stop_if_unread(
            [f"{u['region']} in account {u['account']}" for u in report["unreadable"]]
            + [f"the record of {each['intent']}" for each in report["bad_records"]]
            or ["every intent: sweep again, and see the sweeper's log"]
        )


def pause(
    as_json: options.Json = False, stack: options.Stack = None, profile: options.Profile = None
) -> None:
    """Stop ending and deleting, at once."""
    terminal.result(options.make_client(stack, profile).pause(), as_json, reports.switches)


def resume(
    yes: options.Yes = False,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Undo a pause. Grace starts anew."""
    client = options.make_client(stack, profile)
    if terminal.will_ask(yes) and (suspects := client.list(state="suspect")):
        question = f"Resume, with {count(len(suspects), 'cluster')} suspect?"
        terminal.confirm(question, yes, partial(listing.table, views=suspects))
    terminal.result(client.resume(), as_json, reports.switches)


def approve(
    clusters: Clusters = None,
    everything: All = False,
    yes: options.Yes = False,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Let teardowns go ahead that wait for an operator.

    These are intents that the breaker holds, and those ended while the stack was not enforcing.
    """
    if everything == bool(clusters):
        raise InvalidInput("name the clusters to approve, or give --all, but not both")
    client, unread = options.make_client(stack, profile), list[str]()
    if clusters:
        waiting = list({view["id"]: view for view in map(client.status, clusters)}.values())
    else:
        waiting = [v for v in client.list(on_bad_record=unread.append) if v["needs_approval"]]
    if waiting:
        question = f"Let {count(len(waiting), 'cluster')} be torn down?"
        terminal.confirm(question, yes, partial(listing.table, views=waiting))

    results: list[dict[str, Any]] = []
    exit_codes = []
    for view in waiting:
        try:
            results.append(client.approve(view["id"]))
        except LeaksweepError as error:
            if len(waiting) == 1:
                raise
            terminal.warn(f"{view['name']} was not approved: {error}")
            results.append({"id": view["id"], "name": view["name"], **failures.as_json(error)})
            exit_codes.append(error.exit_code)
    terminal.result(results, as_json, listing.approved)
    if exit_codes:
        raise typer.Exit(min(exit_codes))
    failures.stop_if_unread([f"a record ({problem})" for problem in unread])


def retry(
    cluster: options.Cluster,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Attempt a failed teardown again now.

    It returns once the attempt is queued. `leaksweep status CLUSTER --watch` shows how it goes.
    """
    terminal.result(options.make_client(stack, profile).retry(cluster), as_json, intent.retried)


def abandon(
    cluster: options.Cluster,
    yes: options.Yes = False,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Give up on a teardown, and free the name.

    The intent closes as unverified. Whatever is left goes on billing.
    """
    client = options.make_client(stack, profile)
    shown = client.status(cluster)
    if shown["ended_at"] and not shown["closed_at"]:
        question = f"Give up on {shown['name']}? What is left goes on billing."
        terminal.confirm(question, yes, partial(intent.details, view=shown))
    terminal.result(client.abandon(shown["id"]), as_json, intent.abandoned)
