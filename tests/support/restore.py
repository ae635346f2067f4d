"""Clusters that the stack has torn down with their disks kept, and what has come back of them."""

from leaksweep.domain.basics.durations import HOUR
from tests.fakes.ec2.shapes import of_kind

RESTORED = "leaksweep-restored-from"


def lose(cli, name="train", count=1, flags="", prepare=lambda node: None):
    """Launch a cluster, and let its ttl run out. Return its id and its instances."""
    intent_id, nodes = cli.launch(name, f"--ttl 10m {flags}", count)
    for node in nodes:
        prepare(node)
    cli.world.run(HOUR / 2)
    return intent_id, nodes


def add_disk(cli, node, goes=True, tags=None, **facts):
    tags = {"leaksweep-intent": node.tags["leaksweep-intent"], **(tags or {})}
    return cli.world.ec2().create(
        "volume", tags, attached_to=node, size=100, delete_on_termination=goes, facts=facts
    )


def disks(node):
    return of_kind(node.attachments, "volume")


def origins(cli, kind="instance"):
    """Return, for each that is alive, the id of the one whose place it has taken."""
    return sorted(each.tags.get(RESTORED, "") for each in cli.world.ec2().alive(kind))


def live_intents(cli):
    return [each["id"] for each in cli("status --json").json if not each["ended_at"]]
