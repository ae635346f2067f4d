"""The scene in which a launcher leaves more than instances behind."""

from leaksweep import Client
from leaksweep.local.demo import launcher
from leaksweep.local.demo.stage import REGIONS, Stage
from leaksweep.local.demo.timeline import Timeline

NAME, REGION = "preview-42", REGIONS[1]


def abandoned_preview(stage: Stage, line: Timeline) -> None:
    stage.listen(NAME, line)
    ec2, elb, rds = (stage.aws(service, REGION) for service in ("ec2", "elbv2", "rds"))
    place = stage.place(REGION)
    with Client(url=stage.url).launch(NAME, regions=[REGION], ttl="8h") as launch:
        [instance] = launcher.run_instances(ec2, launch, nodes=1)
        gateway, database = place.nat_gateway(launch.tags), place.database(NAME, launch.tags)
        place.load_balancer(NAME, launch.tags, in_use=False)
    line.say("launcher", f"makes {instance}, a NAT gateway, a load balancer and a database")
    Client(url=stage.url).down(launch.id)
    line.say("launcher", f"ends {NAME}, and deletes nothing itself. The stack has kinds=network")
    line.wait_for("closed")

    [found] = ec2.describe_nat_gateways(NatGatewayIds=[gateway])["NatGateways"]
    [left] = rds.describe_db_instances(DBInstanceIdentifier=NAME)["DBInstances"]
    named = [each for event in line.events("left_behind") for each in event["remnants"]]
    commands = [each["delete_command"] for each in named if each["id"] == database]
    line.check("EC2", instance, "terminated", stage.instances([REGION])[instance])
    line.check("EC2", gateway, "deleted", found["State"])
    line.check("ELB", "load balancers", 0, len(elb.describe_load_balancers()["LoadBalancers"]))
    line.check("RDS", "the database, which holds data", "available", left["DBInstanceStatus"])
    line.check("SNS", "commands offered for deleting the database", 1, len(commands))
