"""`leaksweep adopt`."""

from functools import partial
from typing import Annotated

import typer

from leaksweep.cli import options, terminal
from leaksweep.cli.screens import adoption
from leaksweep.client.errors import InvalidInput, LeaksweepError
from leaksweep.domain.text import some

Instances = Annotated[
    list[str],
    typer.Option(
        "--instance",
        metavar="ID",
        help="Adopt this instance, such as i-0123456789abcdef0. Repeat the option, or separate "
        "values with commas.",
    ),
]
Regions = Annotated[
    list[str] | None,
    typer.Option(
        "--region",
        metavar="REGION",
        help="Search only this region, such as us-east-1. Repeat the option, or separate values "
        "with commas. The default is every region that the stack watches.",
    ),
]
Account = Annotated[
    str | None,
    typer.Option(
        "--account",
        metavar="ID",
        help="Look for the instances in this AWS account, such as 123456789012. The default is "
        "your own. Another account also needs --tag-profile.",
    ),
]
TagProfile = Annotated[
    str | None,
    typer.Option(
        "--tag-profile",
        metavar="NAME",
        help="Tag the instances with the credentials of this AWS profile. You need this when they "
        "are in another account.",
    ),
]
DryRun = Annotated[
    bool,
    typer.Option("--dry-run", help="Show what would be adopted, and change nothing."),
]
WithGroup = Annotated[
    bool,
    typer.Option(
        "--with-group",
        help="Also adopt the instances' Auto Scaling group, fleet or persistent spot request, with "
        "all of its instances. The teardown then deletes it, so that it replaces none of them.",
    ),
]


def adopt(
    name: options.Name,
    instances: Instances,
    ttl: options.Ttl = None,
    forever: options.Forever = False,
    with_group: WithGroup = False,
    on_expiry: options.OnExpiry = None,
    keep_stopped: options.KeepStopped = None,
    idle: options.Idle = None,
    regions: Regions = None,
    contact: options.Contact = "",
    account: Account = None,
    tag_profile: TagProfile = None,
    dry_run: DryRun = False,
    yes: options.Yes = False,
    as_json: options.Json = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Make a cluster of instances that already exist, and tag them.

    The command records an intent (leaksweep's record that the cluster is wanted), and then tags the
    instances with your own credentials, which need ec2:CreateTags. An Auto Scaling group also needs
    autoscaling:CreateOrUpdateTags. If the command is interrupted, run it again.

    You must give --ttl or --forever, because nothing sends heartbeats for an adopted cluster.
    """
    from leaksweep import Client
    from leaksweep.cli import aws, tagging

    client = options.make_client(stack, profile)
    request = partial(
        client.adopt,
        name,
        instances,
        ttl=ttl,
        forever=forever,
        on_expiry=on_expiry,
        keep_stopped=keep_stopped,
        idle=idle,
        regions=regions or (),
        contact=contact,
        account=account,
        with_group=with_group,
    )
    with terminal.waiting("Looking for the instances"):
        plan = {**request(dry_run=True), "with_group": with_group}
    if dry_run:
        terminal.result({**plan, "dry_run": True}, as_json, adoption.rehearsed)
        return
    if account and not tag_profile and plan["account"] != client.info()["account"]:
        raise InvalidInput(
            f"your credentials cannot tag instances of account {plan['account']}: "
            "name a profile that can with --tag-profile"
        )
    clients, _ = aws.clients((Client(profile=tag_profile) if tag_profile else client).session)
    if terminal.will_ask(yes):
        terminal.confirm("Adopt them?", yes, partial(adoption.plan, view=plan))
    elif not as_json:
        terminal.result(plan, as_json, adoption.plan)

    # Record the intent first. Instances that are tagged for an unrecorded intent are strays.
    try:
        with terminal.waiting("Recording the intent, then tagging"):
            view = request(plan=plan)
            taken = (*view["takes"], *view.get("groups", ()))  # An older stack names no groups.
            untagged = [each for each in taken if each["tag"] != view["id"]]
            errors = tagging.tag(clients, untagged, view["tags"])
    except KeyboardInterrupt:
        terminal.warn(f"interrupted: {plan['name']} may be half adopted, so run this again")
        raise
    if errors:
        raise LeaksweepError(
            f"{view['name']} is recorded, but {some(list(errors))} could not be tagged, and so "
            f"cannot be deleted ({next(iter(errors.values()))}). Fix that, and run this again",
            "untagged",
            view["id"],
        )
    view["tagged"] = [each["id"] for each in untagged]
    # Each request for a new intent gets a new id, so equal ids mean that it existed already.
    view["repeated"] = view["id"] == plan["id"]
    terminal.answer(view, as_json, adoption.done)
