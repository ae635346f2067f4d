"""What a stop or a termination does to a cluster and its disks."""

from leaksweep.domain.deadlines import AFTER_RESTART
from leaksweep.domain.durations import format_duration
from leaksweep.domain.intent import Intent
from leaksweep.domain.text import count, some, utc

_GROUPS = {
    "network": "NAT gateways, VPC endpoints, load balancers",
    "eks": "EKS clusters and node groups",
    "emr": "EMR clusters",
    "sagemaker": "SageMaker endpoints",
    "hosts": "dedicated hosts",
}


def of_termination(intent: Intent) -> str:
    lost = "its instances will be terminated, and their root disks and local disks erased"
    groups = intent.terms.kinds if intent.terms else []
    if also := [*intent.delete, *(_GROUPS[each] for each in groups if each in _GROUPS)]:
        lost += f", and its tagged {' and '.join(also) if len(also) < 3 else ', '.join(also)}"
        lost += " will be deleted"
    if "sagemaker" in groups:
        lost += ", and its SageMaker jobs and notebooks stopped"
    return lost


def of_stop(intent: Intent) -> str:
    size = intent.disks.local_gb if intent.disks else None
    if size is None:
        lost = "any local (instance store) disks, whose size could not be read"
    elif size:
        lost = f"{size:,.0f} GB of local (instance store) disks"
    else:
        return "its instances will be stopped, which erases their memory and no disk"
    return (
        f"its instances will be stopped, which erases their memory and {lost}. EBS volumes are kept"
    )


def after_stop(intent: Intent, for_good: bool = False) -> str:
    if intent.keep_stopped is None or for_good:
        return f"Nothing will be terminated. {of_restart(intent)}"
    return (
        f"If none is started within {format_duration(intent.keep_stopped)} of the stop, they are "
        "terminated, after another warning."
    )


def of_restart(intent: Intent) -> str:
    if intent.lifetime == "ttl":
        return "Starting an instance starts its ttl again."
    if intent.lifetime == "forever":
        return "An instance that is started runs until it is taken down."
    length = format_duration(AFTER_RESTART)
    return f"Starting an instance gives it {length}, or the stack's max_ttl if that is less."


def after_idle_stop(intent: Intent) -> str:
    """The stop itself starts no clock, but the one that the intent had runs on."""
    if intent.lifetime != "ttl" or intent.keep_stopped is None:
        return "This stop leads to no termination."
    return (
        f"Its ttl runs on until {utc(intent.lapses_at)}, and then it is parked, and terminated "
        f"{format_duration(intent.keep_stopped)} later unless it is started."
    )


def disks_of_termination(intent: Intent) -> str:
    """Name the disks, as sentences that follow `of_termination`."""
    disks = intent.disks
    if disks is None:
        return " Its disks could not be read, so other volumes may be erased too."
    lost = [f"{disks.local_gb:,.0f} GB of local disks"] if disks.local_gb else []
    lost += ["local disks of unknown size"] if disks.local_gb is None else []
    if disks.deleted:
        more = disks.deleted_count - len(disks.deleted)
        named = some(disks.deleted) + (f" and {more} more" if more else "")
        lost.append(f"{count(disks.deleted_count, 'EBS volume')} ({named})")
    text = f" That erases {' and '.join(lost)}." if lost else ""
    if disks.detached_count:
        text += f" It keeps {count(disks.detached_count, 'other volume')}."
    return text
