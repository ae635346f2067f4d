"""`leaksweep status`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leaksweep.cli import failures, options, terminal, watching
from leaksweep.cli.screens import intent, listing
from leaksweep.cli.watching import Snapshot
from leaksweep.client.errors import InvalidInput, LeaksweepError
from leaksweep.domain.durations import parse_duration

if TYPE_CHECKING:
    from leaksweep import Client

View = dict[str, Any]

_STATES = ("launching", "up", "suspect", "tearing_down", "teardown_failed", "closed")
_REFRESHES_AT_ONCE = 4

Cluster = Annotated[
    str | None,
    typer.Argument(metavar="CLUSTER", help="A name or an intent id. Without one, a list."),
]
All = Annotated[
    bool, typer.Option("--all", help="List closed intents too, or every member of CLUSTER.")
]
Refresh = Annotated[bool, typer.Option("--refresh", help="Ask EC2 now. It never ends anything.")]
State = Annotated[
    str | None,
    typer.Option(
        "--state",
        metavar="STATE",
        help=f"Only this state: {', '.join(_STATES)}.",
        autocompletion=lambda: list(_STATES),
    ),
]
Owner = Annotated[
    str | None,
    typer.Option("--owner", metavar="TEXT", help="Only those with this in the owner or contact."),
]
Account = Annotated[str | None, typer.Option("--account", metavar="ID", help="Only this account.")]
Trial = Annotated[
    bool,
    typer.Option("--trial", help="Only what report mode would have torn down, closed or not."),
]
Watch = Annotated[bool, typer.Option("--watch", help="Keep it up to date, until Ctrl-C.")]
Interval = Annotated[
    str, typer.Option("--interval", metavar="DURATION", help="Between the updates of --watch.")
]


def status(
    cluster: Cluster = None,
    everything: All = False,
    refresh: Refresh = False,
    state: State = None,
    owner: Owner = None,
    account: Account = None,
    trial: Trial = False,
    watch: Watch = False,
    interval: Interval = "5s",
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Show one intent, or list them.

    Instances are as the last sweep saw them, unless you give --refresh. Exit 4 means that a
    region or a record could not be read.
    """
    seconds = parse_duration(interval, "--interval")
    client = options.make_client(stack, profile)
    look: Callable[[], Snapshot]
    if cluster is None:
        find = partial(client.list, everything or trial, state, owner, account)
        look = partial(_many, client, find, refresh, trial, as_json)
    elif state or owner or account or trial:
        raise InvalidInput("--state, --owner, --account and --trial filter the list: drop CLUSTER")
    else:
        look = partial(_one, client, cluster, refresh, everything)
    if watch:
        watching.watch(look, seconds, as_json)
    with terminal.waiting("Asking EC2") if refresh else nullcontext():
        seen = look()
    terminal.result(seen.value, as_json, seen.draw)
    failures.stop_if_unread(seen.unread)


def _one(client: "Client", cluster: str, refresh: bool, everything: bool) -> Snapshot:
    view = client.status(cluster, refresh)
    return Snapshot(view, partial(intent.details, everything=everything), _unread([view]))


def _many(
    client: "Client", find: Callable[..., list[View]], refresh: bool, trial: bool, as_json: bool
) -> Snapshot:
    bad: list[str] = []
    views = [v for v in find(on_bad_record=bad.append) if not trial or listing.in_trial(v)]
    views.sort(key=lambda v: (v["state"] == "closed", v["name"], v["opened_at"], v["id"]))
    # The API leaves the members out of a list that would be too large with them.
    views = [view if "instances" in view else client.status(view["id"]) for view in views]
    if refresh:
        with ThreadPoolExecutor(_REFRESHES_AT_ONCE) as pool:
            views = list(pool.map(partial(_refreshed, client), views))
    draw = partial(listing.overview, info={} if as_json else client.info(), trial_only=trial)
    return Snapshot(views, draw, _unread(views) + [f"a record ({problem})" for problem in bad])


def _refreshed(client: "Client", view: View) -> View:
    """One intent that cannot be refreshed is marked as such, and holds up no other."""
    if view["state"] == "closed":
        return view
    try:
        return client.status(view["id"], refresh=True)
    except LeaksweepError as error:
        return {**view, "unreadable": dict.fromkeys(view["regions"], str(error))}


def _unread(views: list[View]) -> list[str]:
    found = (each for view in views for each in view.get("unreadable", {}).items())
    return [f"{region} ({error})" for region, error in dict.fromkeys(found)]
