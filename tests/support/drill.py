"""Runs `leaksweep drill` on the fake AWS, where the stack works while the drill sleeps."""

import fnmatch
import math
from contextlib import contextmanager, redirect_stdout

from leaksweep.cli.drill.plan import TYPES
from leaksweep.cloud import clock
from tests.fakes.ec2 import Ec2
from tests.fakes.sns import Sns
from tests.support.cli import shell

SUBNET = "subnet-0000000000000000a"


class Account:
    """What the fakes do not model: subnets, images, the types on offer, and subscribers."""

    def __init__(self):
        self.subnets = [subnet(SUBNET, "us-east-1a", default=True)]
        self.offered = {"us-east-1a": list(TYPES)}
        self.images = [
            image("ami-arm", "al2023-ami-minimal-2023.9-arm64", "arm64", "2026-02-01"),
            image("ami-old", "al2023-ami-minimal-2023.1-arm64", "arm64", "2023-02-01"),
            image("ami-x86", "al2023-ami-minimal-2023.9-x86_64", "x86_64", "2026-02-01"),
            image("ami-paid", "sql-server", "x86_64", "2026-03-01"),
        ]
        self.subscriptions = [{"SubscriptionArn": "arn:aws:sns:::1", "Protocol": "sqs"}]

    def describe_subnets(self, Filters=()):
        def matches(each, name, values):
            shown = {"subnet-id": each["SubnetId"], "default-for-az": str(each["DefaultForAz"])}
            return shown[name].lower() in values

        found = [s for s in self.subnets if all(matches(s, *f.values()) for f in Filters)]
        return {"Subnets": found}

    def describe_instance_type_offerings(self, LocationType, Filters, NextToken="0"):
        """One offering to a page."""
        rows = [{"Location": z, "InstanceType": t} for z, ts in self.offered.items() for t in ts]
        rows = [row for row in rows if row["InstanceType"] in Filters[0]["Values"]]
        at = int(NextToken)
        more = {"NextToken": str(at + 1)} if at + 1 < len(rows) else {}
        return {"InstanceTypeOfferings": rows[at : at + 1], **more}

    def describe_images(self, Owners, Filters):
        assert Owners == ["amazon"]
        return {
            "Images": [i for i in self.images if fnmatch.fnmatch(i["Name"], *Filters[0]["Values"])]
        }

    def list_subscriptions_by_topic(self, TopicArn):
        return {"Subscriptions": [{"Endpoint": "inbox", **each} for each in self.subscriptions]}


def subnet(subnet_id, zone, default=False):
    return {"SubnetId": subnet_id, "AvailabilityZone": zone, "DefaultForAz": default}


def image(image_id, name, architecture, made):
    return {"ImageId": image_id, "Name": name, "Architecture": architecture, "CreationDate": made}


class Ground:
    """Call it with the drill's flags. It is also the drill's clock."""

    def __init__(self, cli):
        self.cli, self.world, self.aws = cli, cli.world, cli.aws
        self.account = Account()
        self.scheduled = True
        self.stack_is_working = False  # Tells the stack's calls to AWS from the drill's own.
        self._waiting = []

    def __call__(self, flags="--yes --json", code=0):
        return self.cli(f"drill {flags}", code)

    def now(self):
        return self.world.clock.now()

    def sleep(self, seconds):
        if not self.scheduled:
            self.world._next_sweep = math.inf
        self.stack_is_working = True
        with redirect_stdout(None):  # The handlers print their metrics.
            self.world.run(seconds)
        self.stack_is_working = False
        for condition, action in list(self._waiting):
            if condition():
                self._waiting.remove((condition, action))
                action()

    def once(self, condition, action):
        """Do something in the middle of the drill."""
        self._waiting.append((condition, action))

    def by_stack(self, _call):
        return self.stack_is_working

    def by_drill(self, _call):
        return not self.stack_is_working

    @property
    def instances(self):
        made = (r for region in self.aws.regions.values() for r in region.resources.values())
        return [each for each in made if each.kind == "instance" and "Name" in each.tags]

    @property
    def snapshots(self):
        """Those of the drill's instance, deleted or not."""
        made = (r for region in self.aws.regions.values() for r in region.resources.values())
        ours = [each.id for each in self.instances]
        return [r for r in made if r.kind == "snapshot" and r.tags.get("leaksweep-source") in ours]

    @property
    def intent(self):
        [launch, *_] = self.aws.calls_to("run_instances")
        tags = {tag["Key"]: tag["Value"] for tag in launch.params["TagSpecifications"][0]["Tags"]}
        return self.world.intent(tags["leaksweep-intent"])

    def is_suspect(self):
        return self.intent.suspicion


@contextmanager
def ground(monkeypatch, capsys, tmp_path, **settings):
    with shell(monkeypatch, capsys, tmp_path, **settings) as cli:
        made = Ground(cli)
        monkeypatch.setattr(clock, "SystemClock", lambda: made)
        for service, operation in (
            (Ec2, "describe_subnets"),
            (Ec2, "describe_instance_type_offerings"),
            (Sns, "list_subscriptions_by_topic"),
        ):
            answer = staticmethod(getattr(made.account, operation))
            monkeypatch.setattr(service, operation, answer, raising=False)
        own_images = Ec2.describe_images

        def describe_images(ec2, **request):
            if request["Owners"] == ["self"]:
                return own_images(ec2, **request)
            return made.account.describe_images(**request)

        monkeypatch.setattr(Ec2, "describe_images", describe_images)
        yield made
