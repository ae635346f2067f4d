"""`leaksweep adopt`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from leaksweep.cli import options, terminal
from leaksweep.cli.options import argument, flag
from leaksweep.cli.screens import adoption
from leaksweep.client.errors import InvalidInput, LeaksweepError, Refused
from leaksweep.domain.basics.options import AdoptOptions, Choices
from leaksweep.domain.basics.text import some

if TYPE_CHECKING:
    from leaksweep import Client
    from leaksweep.cli.adopting import Named


def adopt(
    client: "Client",
    name: str = argument(
        "NAME",
        "Give the name that `leaksweep scan` shows for the cluster, such as train-7. With "
        "--instance, give any name of up to 128 characters.",
    ),
    instances: list[str] | None = flag(
        "--instance ID",
        "Adopt this instance, such as i-0123456789abcdef0. Repeat the option, or separate values "
        "with commas. The default is every instance of the cluster that NAME means.",
    ),
    with_group: bool = flag(
        "--with-group",
        "Also adopt the instances' Auto Scaling group, fleet or persistent spot request, with all "
        "of its instances. The teardown then deletes it, so that it replaces none of them.",
    ),
    regions: list[str] | None = flag(
        "--region REGION",
        "Search only this region, such as us-east-1. Repeat the option, or separate values with "
        "commas. The default is every enabled region for a name, and every region that the stack "
        "watches for ids.",
    ),
    account: str | None = flag(
        "--account ID",
        "Look for the instances in this AWS account, such as 123456789012. The default is your "
        "own. Another account also needs --tag-profile.",
    ),
    tag_profile: str | None = flag(
        "--tag-profile NAME",
        "Tag the instances, and find them by name, with the credentials of this AWS profile. You "
        "need this when they are in another account.",
    ),
    dry_run: bool = flag("--dry-run", "Show what would be adopted, and change nothing."),
    yes: bool = options.YES,
    as_json: bool = options.JSON,
    **given: Unpack[AdoptOptions],
) -> None:
    """Make a cluster of instances that already exist, and tag them.

    Without --instance, it takes the cluster that `leaksweep scan` shows under NAME. It refuses a
    name that could mean several clusters, and exits with 4 if a region could not be read.

    The command records an intent (leaksweep's record that the cluster is wanted), and then tags the
    instances with your own credentials, which need ec2:CreateTags. An Auto Scaling group also needs
    autoscaling:CreateOrUpdateTags. If the command is interrupted, run it again.

    You must give --ttl or --forever, because nothing sends heartbeats for an adopted cluster. When
    the ttl is over, the cluster is stopped first, unless you give --on-expiry terminate or it takes
    a group.
    """
    from leaksweep.cli import adopting

    named = None
    if not instances:
        _check_before_looking(name, given)
        with terminal.waiting("Looking for the cluster"):
            named = adopting.find(client, name, regions or [], account, tag_profile)
        name, instances, regions = named.name, named.instances, named.regions
    request = partial(
        client.adopt, name, instances, regions=regions or (), account=account, with_group=with_group
    )
    with terminal.waiting("Looking for the instances"), _if_name_is_taken(name, named):
        plan: dict[str, Any] = {**request(dry_run=True, **given), "with_group": with_group}
    if dry_run:
        terminal.result({**plan, "dry_run": True}, as_json, adoption.rehearsed)
        return
    clients, _ = adopting.clients_in(client, account and plan["account"], tag_profile, "tag")
    if terminal.will_ask(yes):
        terminal.confirm("Adopt them?", yes, partial(adoption.plan, view=plan))
    elif not as_json:
        terminal.result(plan, as_json, adoption.plan)

    # Record the intent first. Instances that are tagged for an unrecorded intent are strays.
    try:
        with terminal.waiting("Recording the intent, then tagging"), _if_name_is_taken(name, named):
            view = request(plan=plan, **given)
            taken = (*view["takes"], *view["groups"])
            untagged = [each for each in taken if each["tag"] != view["id"]]
            errors = adopting.tag(clients, untagged, view["tags"])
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
    # Each request for a new intent gets a new id, so equal ids mean that it existed already.
    done = {"tagged": [each["id"] for each in untagged], "repeated": view["id"] == plan["id"]}
    terminal.answer({**view, **done}, as_json, adoption.done)


@contextmanager
def _if_name_is_taken(name: str, named: "Named | None") -> Iterator[None]:
    """The stack tells a launcher to free the name with `down`. That may end another's cluster."""
    try:
        yield
    except Refused as error:
        if error.code not in ("exists", "busy") or not (holder := error.intent_id):
            raise
        change = f"`{options.command('lifetime', holder)}` changes how long it lives"
        if named and holder in named.intents:
            message = f"{name} already has the live intent {holder}. {change}"
            if named.untagged:
                message += (
                    f". Its tag is missing from {some(named.untagged)}, which you can adopt with "
                    "--instance under another name"
                )
        else:
            other = f"as {named.distinct}" if named else "under another name"
            message = (
                f"the live intent {holder} already has the name {name.strip()}. If that is "
                f"another cluster, adopt this one {other}. If it is the same one, {change}"
            )
        raise Refused(message, error.code, holder) from error


def _check_before_looking(name: str, given: AdoptOptions) -> None:
    """Reading every region is slow, so the commonest mistakes are refused first."""
    if not name.strip():
        raise InvalidInput("NAME is empty: give a name that `leaksweep scan` shows")
    if (given.get("ttl") is None) != bool(given.get("forever")):
        raise InvalidInput(
            "give either --ttl or --forever: nothing sends heartbeats for an adopted cluster"
        )
    Choices.parse(given)
