"""The calls that make one region's instances and volumes. Any of them may be repeated."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from leaksweep.cloud.calls import (
    CallFailed,
    Json,
    chunks,
    code_of,
    explain,
    filters,
    is_missing,
    tags_of,
    unless_missing,
)
from leaksweep.cloud.clock import Clock
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.basics.text import quoted, some
from leaksweep.domain.basics.undo_tags import UNDO_TAG, UNTIL_TAG
from leaksweep.domain.observe.resources import DOWN
from leaksweep.restore.finding import RESTORED_TAG
from leaksweep.restore.planning import Step, described, only

_LAG, _BOOT = 120, 900  # Seconds for EC2 to show something new, and for an instance to run.
_BURST, _PACE = 5, 0.5  # EC2 takes five launches at once, and then two a second.
_MOST_TAGS = 50
_NEW = ("pending", "creating")
_OF_IMAGE = "Architecture BootMode EnaSupport RootDeviceName SriovNetSupport TpmSupport"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def state(item: Json) -> str:
    return str(item["State"]["Name"] if "InstanceId" in item else item["State"])


def is_gone(item: Json) -> bool:
    return state(item) in (*DOWN, "deleting", "deleted", "error")


def _pairs(tags: Mapping[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def _tagging(tags: Mapping[str, Mapping[str, str]]) -> Json:
    return {"TagSpecifications": [{"ResourceType": k, "Tags": _pairs(v)} for k, v in tags.items()]}


class Launcher:
    def __init__(self, ec2: Any, clock: Clock, notes: list[str]) -> None:
        self.ec2, self._clock, self._say = ec2, clock, notes.append
        self.back: dict[str, Json] = {}  # By the id of the one whose place it takes.
        self._seen: dict[str, Json] = {}  # By its own id.
        self._tokens: set[str] = set()
        self._images: set[str] = set()

    def look(self, ids: Sequence[str]) -> None:
        """Find what has taken their places. A read may be stale, so it only adds."""
        for what, prefix in (("instances", "i-"), ("volumes", "vol-")):
            wanted = [each for each in ids if each.startswith(prefix)]
            found = described(self.ec2, what, f"tag:{RESTORED_TAG}", wanted)
            self._note((tags_of(each["Tags"])[RESTORED_TAG], each) for each in found)

    def _note(self, found: Iterable[tuple[str, Json]]) -> None:
        for old, item in found:
            new = item.get("InstanceId") or item["VolumeId"]
            if new not in self._seen or not is_gone(self._seen[new]):
                self._seen[new] = item | {"Id": new, "Old": old}
        by_age = sorted(self._seen.values(), key=lambda e: (str(e.get("LaunchTime")), e["Id"]))
        self.back = {each["Old"]: each for each in reversed(by_age) if not is_gone(each)}

    def run(self, steps: Sequence[Step], tags: Mapping[str, str], epoch: object) -> None:
        """Make what is not back. `epoch` tells this intent's requests from an earlier one's."""
        self.look([step.id for step in steps])
        try:
            for number, step in enumerate(each for each in steps if each.id not in self.back):
                self._clock.sleep(_PACE if number >= _BURST else 0)
                self._make(step, tags, epoch)
        except Exception:
            with suppress(Exception):
                self._settle(steps, tags)
            raise
        self._settle(steps, tags)

    def _make(self, step: Step, tags: Mapping[str, str], epoch: object) -> None:
        """Every run sends the same tokens in turn, and passes one whose launch has gone again."""
        for attempt in count():
            self._tokens.add(token := digest(epoch, step.id, attempt))
            if any(e.get("ClientToken") == token and is_gone(e) for e in self._seen.values()):
                continue
            try:
                self._note([(step.id, self._send(step, tags, token))])
            except ClientError as error:
                if not code_of(error).startswith("Idempotent"):
                    raise
                if code_of(error) == "IdempotentParameterMismatch":  # Another run has made it.
                    self._wait([step], _LAG, lambda: step.id in self.back)
            if step.id in self.back:
                return

    def _send(self, step: Step, tags: Mapping[str, str], token: str) -> Json:
        own = step.tags(step.id) | {**tags, RESTORED_TAG: step.id}
        if len(own) > _MOST_TAGS:
            del own[key := max(each for each in own if not each.startswith("leaksweep-"))]
            self._say(f"{step.id} comes back without its tag {quoted(key)}, for lack of room.")
        if step.id.startswith("vol-"):
            return dict(
                self.ec2.create_volume(
                    **step.request, **_tagging({"volume": own}), ClientToken=token
                )
            )
        # A launch tags all of its volumes alike. `_finish` adds what they do not share.
        shared = dict(sorted(set.intersection(*(set(step.tags(v).items()) for v in step.disks))))
        tagging = _tagging(
            {"instance": own, "volume": {**shared, **tags}, "network-interface": tags}
        )
        for _ in self._tries(_LAG):
            try:
                for each in step.request["NetworkInterfaces"]:
                    each["Groups"] = each["Groups"] or [self._closed_group(step.vpc, tags)]
                request = step.request | tagging | {"ImageId": self._image(step), "MinCount": 1}
                return dict(
                    self.ec2.run_instances(**request, MaxCount=1, ClientToken=token)["Instances"][0]
                )
            except ClientError as error:
                last, code = error, code_of(error)
                lacks_role = "instanceprofile" in explain(error).lower().replace(" ", "")
                if lacks_role and code in ("InvalidParameterValue", "NoSuchEntity"):
                    arn = step.request.pop("IamInstanceProfile")["Arn"]
                    self._say(f"The instance profile {arn} is gone, so there is no role.")
                # What is new may not show yet, and another run may have removed the image.
                elif not code.startswith(("InvalidAMI", "InvalidGroup.")):
                    raise
        raise last

    def _closed_group(self, vpc: str, tags: Mapping[str, str]) -> str:
        name = f"leaksweep-restore-{tags[INTENT_TAG]}"
        wanted = filters({"group-name": [name], "vpc-id": [vpc]})
        found = self.ec2.describe_security_groups(Filters=wanted)["SecurityGroups"] or [
            self.ec2.create_security_group(
                GroupName=name, Description=name, VpcId=vpc, **_tagging({"security-group": tags})
            )
        ]
        self._say(
            f"What has no security group left is in {found[0]['GroupId']}, which lets nothing in "
            "and everything out. Add the rules that you need."
        )
        return str(found[0]["GroupId"])

    def _image(self, step: Step) -> str:
        """Its tags let the stack remove it with the snapshot, if this process is killed."""
        if found := self._images_of([step]):
            return found[0]
        root, old = step.request["BlockDeviceMappings"][0], step.source.recipe["instance"]
        image: str = self.ec2.register_image(
            **only({"BootMode": old.get("CurrentInstanceBootMode")} | old, _OF_IMAGE),
            Name=_image_name(step),
            VirtualizationType=old.get("VirtualizationType", "hvm"),
            BlockDeviceMappings=[root | {"Ebs": only(root["Ebs"], "SnapshotId")}],
            **_tagging({"image": only(step.source.tags, f"{UNDO_TAG} {UNTIL_TAG}")}),
        )["ImageId"]
        self._images.add(image)
        return image

    def _images_of(self, steps: Sequence[Step]) -> list[str]:
        names = (filters({"name": part}) for part in chunks([*map(_image_name, steps)], 100))
        replies = (self.ec2.describe_images(Owners=["self"], Filters=each) for each in names)
        return [each["ImageId"] for reply in replies for each in reply["Images"]]

    def _settle(self, steps: Sequence[Step], tags: Mapping[str, str]) -> None:
        """Wait for what was made, finish it, and remove the images."""
        made = [step for step in steps if step.id in self.back]
        self._wait(steps, _BOOT, lambda: all(state(e) not in _NEW for e in self.back.values()))
        # A token holds in one zone only, so runs that overlap can each have launched one.
        ours = [e for e in self._seen.values() if e.get("ClientToken") in self._tokens]
        twins = (e for e in ours if (first := self.back.get(e["Old"])) in ours and first is not e)
        if extra := [each["Id"] for each in twins if not is_gone(each)]:
            unless_missing(self.ec2.terminate_instances, InstanceIds=extra)
        ready = {old for old, new in self.back.items() if state(new) not in _NEW}
        nodes = [step for step in steps if step.id.startswith("i-")]
        images = {*self._images, *self._images_of(nodes)}
        for step in (each for each in nodes if each.id in ready):
            self._finish(step, tags, is_new=bool(images))
        for image in sorted(images):
            self._remove(image)
        if failed := [step.id for step in made if step.id not in ready]:
            why = {e["StateReason"]["Message"] for e in ours if is_gone(e) and "StateReason" in e}
            raise CallFailed(
                f"{some(failed)} did not start: {some([*why]) or 'EC2 gave no reason'}"
            )

    def _remove(self, image: str) -> None:
        try:
            self.ec2.deregister_image(ImageId=image)
        except (BotoCoreError, ClientError) as error:
            if not (is_missing(error) or code_of(error) == "InvalidAMIID.Unavailable"):
                self._say(f"The image {image} stays until its snapshot expires: {explain(error)}.")

    def _finish(self, step: Step, tags: Mapping[str, str], is_new: bool) -> None:
        node = self.back[step.id]
        devices = {e["DeviceName"]: e["Ebs"]["VolumeId"] for e in node["BlockDeviceMappings"]}
        for old, disk in step.disks.items() if is_new and len(step.disks) > 1 else ():
            if (own := step.tags(old)) and (new := devices.get(disk["DeviceName"])):
                self.ec2.create_tags(Resources=[new], Tags=_pairs(own))
        for volume in step.attach:
            if tags_of(volume.get("Tags")).get(INTENT_TAG) == step.source.tags[UNDO_TAG]:
                self.ec2.create_tags(Resources=[volume["VolumeId"]], Tags=_pairs(tags))
            try:
                self.ec2.attach_volume(InstanceId=node["Id"], **only(volume, "VolumeId Device"))
            except ClientError as error:
                if code_of(error) != "VolumeInUse":
                    raise
                self._say(f"{volume['VolumeId']} was attached by somebody else meanwhile.")

    def _tries(self, patience: float) -> Iterator[None]:
        deadline = self._clock.now() + patience
        yield
        while self._clock.now() < deadline:
            self._clock.sleep(2)
            yield

    def _wait(self, steps: Sequence[Step], patience: float, done: Callable[[], bool]) -> None:
        for _ in self._tries(patience):
            self.look([step.id for step in steps])
            if done():
                return


def _image_name(step: Step) -> str:
    return f"leaksweep-restore-{step.source.tags[UNDO_TAG]}-{step.id}"
