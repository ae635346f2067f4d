"""The calls that keep disks, as IAM sees them. A call needs every one of its requests allowed."""

from tests.iam.simulator import Request
from tests.iam.templates import REGION

_WITHOUT_ACCOUNT = ("snapshot", "image")


def on(action, kind, account, tags, *more, region=REGION):
    """Return the request for a resource that has these tags."""
    arn = f"arn:aws:ec2:{region}:{'' if kind in _WITHOUT_ACCOUNT else account}:{kind}/0123"
    context = [(f"{by}:ResourceTag/{k}", v) for k, v in tags.items() for by in ("aws", "ec2")]
    return Request(f"ec2:{action}", arn, (*context, *more))


def asking_for(tags):
    keys = [("aws:TagKeys", tuple(tags))] if tags else []
    return [*keys, *((f"aws:RequestTag/{key}", value) for key, value in tags.items())]


def snapshot_of_volume(account, volume, wanted):
    source = on("CreateSnapshot", "volume", account, volume)
    return [source, *_new_snapshot("CreateSnapshot", wanted)]


def snapshots_of_instance(account, instance, volumes, wanted):
    sources = [("instance", instance), *(("volume", each) for each in volumes)]
    requests = [on("CreateSnapshots", kind, account, tags) for kind, tags in sources]
    return [*requests, *_new_snapshot("CreateSnapshots", wanted)]


def _new_snapshot(action, wanted):
    yield on(action, "snapshot", "", {}, *asking_for(wanted))
    if wanted:
        yield on(
            "CreateTags", "snapshot", "", {}, ("ec2:CreateAction", action), *asking_for(wanted)
        )


def requests_of(name, params, region):
    """Return what IAM is asked for a handler's call."""
    account, known = region.account, region.resources
    wanted = {t["Key"]: t["Value"] for s in params.get("TagSpecifications", ()) for t in s["Tags"]}
    if name == "CreateSnapshots":
        instance = known[params["InstanceSpecification"]["InstanceId"]]
        volumes = [each.tags for each in instance.attachments if each.kind == "volume"]
        # The volumes may have gone with it since, and a root volume often has no tag.
        return snapshots_of_instance(account, instance.tags, [{}, *volumes], wanted)
    if name == "CreateSnapshot":
        return snapshot_of_volume(account, known[params["VolumeId"]].tags, wanted)
    [target] = (known[value] for key, value in params.items() if key.endswith("Id"))
    return [on(name, target.kind, account, target.tags)]
