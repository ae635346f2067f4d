"""The steps of a launch, for scripts."""

from functools import partial
from typing import Annotated

import typer

from leaksweep.cli import options, terminal
from leaksweep.cli.screens import intent
from leaksweep.domain.durations import parse_duration

Id = Annotated[str, typer.Argument(metavar="ID", help="The intent id from `open`.")]
Token = Annotated[
    str,
    typer.Option("--token", metavar="TOKEN", envvar="LEAKSWEEP_TOKEN", help="The one from `open`."),
]
Instances = Annotated[
    list[str] | None,
    typer.Option("--instance", metavar="ID", help="An instance that was launched. Repeatable."),
]
Error = Annotated[str, typer.Option("--error", metavar="TEXT", help="Why the launch failed.")]


def open_intent(
    name: options.Name,
    regions: options.Regions = None,
    ttl: options.Ttl = None,
    forever: options.Forever = False,
    nodes: options.Nodes = None,
    reuse: options.Reuse = False,
    contact: options.Contact = "",
    delete: options.Delete = None,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Record an intent and take its lock, before calling EC2.

    Put the tag that it prints on all that you launch. With neither --ttl nor --forever, the
    cluster lives only while it is renewed.
    """
    view = options.make_client(stack, profile).open(
        name,
        regions=regions or (),
        ttl=ttl,
        forever=forever,
        nodes=nodes,
        reuse=reuse,
        contact=contact,
        delete=delete or (),
    )
    terminal.result(view, as_json, intent.opened)


def renew(
    intent_id: Id,
    token: Token,
    instances: Instances = None,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Send one heartbeat.

    The token from `open` serves before and after `up`.
    """
    view = options.make_client(stack, profile).renew(intent_id, token, instances or ())
    terminal.result(view, as_json, intent.outcome)


def up(
    intent_id: Id,
    token: Token,
    instances: Instances = None,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Record that the launch worked, and release the lock."""
    view = options.make_client(stack, profile).up(intent_id, token, instances or ())
    terminal.result(view, as_json, intent.outcome)


def fail(
    intent_id: Id,
    token: Token,
    instances: Instances = None,
    error: Error = "",
    timeout: options.Timeout = options.GATE_TIMEOUT,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Record that the launch failed, and wait at the gate.

    Exit 0 permits failover. Exit 3 forbids it, since an instance may still be running. So does
    any other code.
    """
    seconds = parse_duration(timeout, "--timeout")
    client = options.make_client(stack, profile)
    with terminal.waiting("Waiting at the gate"):
        view = client.fail(intent_id, token, instances or (), error, timeout=seconds)
    terminal.result(view, as_json, partial(intent.gate_open, permit="You may fail over."))
