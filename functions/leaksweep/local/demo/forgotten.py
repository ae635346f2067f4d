"""The scene in which somebody launches a machine by hand, and forgets it."""

from leaksweep.local.demo.stage import REGIONS, Stage
from leaksweep.local.demo.timeline import Timeline

REGION, TYPE = REGIONS[0], "g5.xlarge"
TAGS = {"leaksweep-ttl": "3s", "leaksweep-contact": "ana"}


def forgotten_machine(stage: Stage, line: Timeline) -> None:
    ec2 = stage.ec2(REGION)
    [instance] = stage.place(REGION).instances(TYPE, [{}])
    stage.listen(instance, line)
    stage.forgotten.add(instance)
    line.say("Ana", f"starts {instance}, a {TYPE}, by hand. The stack has enrol=tag")
    line.say("Ana", f"tags it {' and '.join(map('='.join, TAGS.items()))}, and goes home")
    ec2.create_tags(Resources=[instance], Tags=[{"Key": k, "Value": v} for k, v in TAGS.items()])
    line.wait_for("stopped")

    attached = [{"Name": "attachment.instance-id", "Values": [instance]}]
    volumes = ec2.describe_volumes(Filters=attached)["Volumes"]
    warned = {event["contact"] for event in line.events("suspect")}
    line.check("EC2", instance, "stopped", stage.instances([REGION])[instance])
    line.check("EC2", "volumes that it still has", 1, len(volumes))
    line.check("SNS", "the contact who was warned", "ana", ", ".join(warned))
