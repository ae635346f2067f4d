"""The scenes. Each says only what it has just seen, and checks what EC2 and SNS report."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count as counter

from leaksweep import Client, Launch, Refused, TeardownFailed
from leaksweep.domain.basics.text import count, some
from leaksweep.local.demo import launcher
from leaksweep.local.demo.stage import REGIONS, Stage
from leaksweep.local.demo.timeline import Timeline

HOME, FIRST_CHOICE, SECOND_CHOICE = REGIONS


def vanishing_launch(stage: Stage, line: Timeline) -> None:
    name, client = "train-7", Client(url=stage.url)
    stage.listen(name, line)
    with _launcher_process(stage.url, name, HOME) as next_step:
        intent_id = next_step()
        line.say("launcher", f"records {name} as {intent_id}, and takes its lock")
        stage.faults.lag(intent_id)
        ids, launched = next_step().split(), time.monotonic()
        line.say("EC2", f"starts {some(ids)}, and does not show them yet")
    line.say("launcher", "is killed before it can report them")

    view = client.status(intent_id, refresh=True)
    seen = count(len(view["instances"]), "instance")
    line.say("refresh", f"finds {seen} in EC2. The record stays: {view['state']}")
    line.wait_for("closed")

    states = stage.instances([HOME])
    running = count(sum(states[each] == "running" for each in ids), "instance")
    line.say("EC2", f"shows {running} running at last, {time.monotonic() - launched:.0f}s late")
    stage.faults.catch_up(intent_id)
    line.wait_for("torn_down")

    _check_states(stage, line, ids, "terminated")
    line.check("EC2", "snapshots of their disks", len(ids), len(stage.snapshots(intent_id)))
    named = {each for event in line.events("torn_down") for each in event["resources"]}
    line.check("SNS", "instances named by torn_down", len(ids), len(named & set(ids)))


def failed_failover(stage: Stage, line: Timeline) -> None:
    name, client, refusals = "infer-2", Client(url=stage.url), counter(1)
    stage.listen(name, line)
    ids: list[str] = []

    def refused() -> None:
        line.say("EC2", f"refuses TerminateInstances (call {next(refusals)})")

    def provision(launch: Launch, region: str) -> None:
        [instance] = launcher.run_instances(stage.ec2(region), launch, nodes=1)
        launch.record([instance])
        ids.append(instance)
        stage.faults.refuse_to_terminate(instance, refused)
        line.say("launcher", f"starts {instance} for {name} in {region}, and then its set-up fails")
        raise RuntimeError("SSH never came up")

    try:
        client.failover(name, [FIRST_CHOICE, SECOND_CHOICE], provision, ttl="8h")
    except TeardownFailed as error:
        line.say(
            "launcher", f"gets TeardownFailed, which keeps its own error: {error.launch_error}"
        )
    try:
        client.open(name, regions=[SECOND_CHOICE], ttl="8h")
    except Refused as refusal:
        line.say(
            "launcher", f"tries the name again in {SECOND_CHOICE}, and is told: {refusal.code}"
        )
    line.wait_for("teardown_failed")

    line.say("EC2", "accepts TerminateInstances again")
    stage.faults.recover()
    line.wait_for("resolved")
    line.wait_for("torn_down")

    _check_states(stage, line, ids, "terminated")
    line.check("EC2", f"instances in {SECOND_CHOICE}", 0, len(stage.instances([SECOND_CHOICE])))
    line.check("SNS", "escalations", 1, len(line.events("teardown_failed")))


def abandoned_preview(stage: Stage, line: Timeline) -> None:
    """A launcher leaves more than instances behind."""
    name, region, client = "preview-42", REGIONS[1], Client(url=stage.url)
    stage.listen(name, line)
    ec2, elb, rds = (stage.aws(service, region) for service in ("ec2", "elbv2", "rds"))
    place = stage.place(region)
    with client.launch(name, regions=[region], ttl="8h") as launch:
        [instance] = launcher.run_instances(ec2, launch, nodes=1)
        gateway, database = place.nat_gateway(launch.tags), place.database(name, launch.tags)
        place.load_balancer(name, launch.tags, in_use=False)
    line.say("launcher", f"makes {instance}, a NAT gateway, a load balancer and a database")
    client.down(launch.id)
    line.say("launcher", f"ends {name}, and deletes nothing itself. The stack has kinds=network")
    line.wait_for("closed")

    [found] = ec2.describe_nat_gateways(NatGatewayIds=[gateway])["NatGateways"]
    [left] = rds.describe_db_instances(DBInstanceIdentifier=name)["DBInstances"]
    named = [each for event in line.events("left_behind") for each in event["remnants"]]
    commands = [each["delete_command"] for each in named if each["id"] == database]
    _check_states(stage, line, [instance], "terminated")
    line.check("EC2", gateway, "deleted", found["State"])
    line.check("ELB", "load balancers", 0, len(elb.describe_load_balancers()["LoadBalancers"]))
    line.check("RDS", "the database, which holds data", "available", left["DBInstanceStatus"])
    line.check("SNS", "commands offered for deleting the database", 1, len(commands))


def forgotten_machine(stage: Stage, line: Timeline) -> None:
    """Somebody launches a machine by hand, and forgets it."""
    ec2, tags = stage.ec2(HOME), {"leaksweep-ttl": "3s", "leaksweep-contact": "vision-team"}
    [instance] = stage.place(HOME).instances("g5.xlarge", [{}])
    stage.listen(instance, line)
    stage.forgotten.add(instance)
    line.say("owner", f"starts {instance}, a g5.xlarge, by hand. The stack has enrol=tag")
    line.say("owner", f"tags it {' and '.join(map('='.join, tags.items()))}, and goes home")
    ec2.create_tags(Resources=[instance], Tags=[{"Key": k, "Value": v} for k, v in tags.items()])
    line.wait_for("stopped")

    attached = [{"Name": "attachment.instance-id", "Values": [instance]}]
    volumes = ec2.describe_volumes(Filters=attached)["Volumes"]
    warned = {event["contact"] for event in line.events("suspect")}
    _check_states(stage, line, [instance], "stopped")
    line.check("EC2", "volumes that it still has", 1, len(volumes))
    line.check("SNS", "the contact who was warned", "vision-team", ", ".join(warned))


def sleeping_laptop(stage: Stage, line: Timeline) -> None:
    """Silence is no proof that nobody wants a cluster, so its teardown can be undone."""
    name, client, ec2 = "dev-box", Client(url=stage.url), stage.ec2(HOME)
    stage.listen(name, line)
    opened = client.open(name, regions=[HOME])
    [old] = launcher.run_instances(ec2, Launch(client, opened, standby=False), nodes=1)
    client.up(opened["id"], opened["token"], [old])
    line.say("launcher", f"brings up {name} ({old}) on heartbeats, and then its laptop sleeps")
    line.wait_for("torn_down")

    line.say("owner", f"opens the laptop, and runs `leaksweep restore {name}`")
    restored = client.restore(name, regions=[HOME])
    stage.wanted.add(new := restored["restored"][old])
    line.say("EC2", f"starts {new}. {' '.join(restored['notes'])}")

    attached = [{"Name": "attachment.instance-id", "Values": [new]}]
    made_from = [each["SnapshotId"] for each in ec2.describe_volumes(Filters=attached)["Volumes"]]
    _check_states(stage, line, [old], "terminated")
    _check_states(stage, line, [new], "running")
    line.check("EC2", "its disk is made from", some(stage.snapshots(opened["id"])), some(made_from))


def wanted_clusters(stage: Stage, line: Timeline, others: Sequence[Timeline]) -> None:
    """Keep two clusters beside the leaks."""
    client, ec2 = Client(url=stage.url), stage.ec2(HOME)
    stage.listen("notebook", line)
    with client.launch("notebook", regions=[HOME], ttl="8h") as launch:
        notebook = launcher.run_instances(ec2, launch, nodes=1)
        launch.record(notebook)
    stage.wanted.update(notebook)
    line.say("launcher", f"brings up notebook ({some(notebook)}) for 8h, and leaves")

    with client.lease("ci-job", regions=[HOME]) as lease:
        job = launcher.run_instances(ec2, lease, nodes=1)
        lease.record(job)
        line.say("launcher", f"brings up ci-job ({some(job)}), and sends heartbeats")
        for other in others:
            other.wait_until_over()
        _check_states(stage, line, notebook, "running", " of notebook")
        _check_states(stage, line, job, "running", " while ci-job ran")
    line.say("launcher", "ends ci-job once the other scenes are over, which tears it down")
    _check_states(stage, line, job, "terminated", " after ci-job ended")


def _check_states(
    stage: Stage, line: Timeline, ids: Sequence[str], expected: str, note: str = ""
) -> None:
    states = stage.instances()
    for each in ids:
        line.check("EC2", each + note, expected, states[each])


@contextmanager
def _launcher_process(*arguments: str) -> Iterator[Callable[[], str]]:
    """Yield a function that has the launcher take one step. Leaving the block kills it."""
    command = [sys.executable, "-m", launcher.__name__, *arguments]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:

        def next_step() -> str:
            assert process.stdin and process.stdout and process.stderr
            print(file=process.stdin, flush=True)
            if report := process.stdout.readline().strip():
                return str(report)
            raise RuntimeError(f"the launcher failed: {process.stderr.read()[-300:]}")

        try:
            yield next_step
        finally:
            process.kill()
