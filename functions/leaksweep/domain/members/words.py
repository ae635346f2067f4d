"""Alerts about members, their lookalikes and what lacks the tag, with commands that delete them."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from leaksweep.domain import denials
from leaksweep.domain.basics.names import INTENT_TAG, KEEP_TAG
from leaksweep.domain.basics.text import count, dollars, printable, some
from leaksweep.domain.record.alert import Draft, Remnant
from leaksweep.domain.record.billing import dearest_first, is_confirmed, may_bill
from leaksweep.domain.record.intent import Intent, Member, Standing, ids

STRAYS_GONE = "The strays are gone, or no longer bear the tag."
ALL_RECORDED = "All members are recorded."
_LEADS = {
    "untagged": "These are no longer part of the intent, so its teardown will leave them",
    "kept": "Kept, and still billing until you delete them",
    "left_behind": "Left behind, dearest first",
}
_NOTED = 10
_REMNANTS = 25
# By a pattern in the id. {id} is the whole id, {0} and {1} are the pattern's groups, and {name}
# is the resource's name. Where AWS can keep a last copy of the data, the command asks for one.
_COMMANDS = {
    "^i-": "ec2 terminate-instances --instance-ids {id}",
    "^asg/[^/]+/(.+)": "autoscaling delete-auto-scaling-group --force-delete "
    "--auto-scaling-group-name={0}",
    "^fleet-": "ec2 delete-fleets --terminate-instances --fleet-ids {id}",
    "^sfr-": "ec2 cancel-spot-fleet-requests --terminate-instances --spot-fleet-request-ids {id}",
    "^sir-": "ec2 cancel-spot-instance-requests --spot-instance-request-ids {id}",
    "^cr-": "ec2 cancel-capacity-reservation --capacity-reservation-id {id}",
    "^vol-": "ec2 delete-volume --volume-id {id}",
    "^eipalloc-": "ec2 release-address --allocation-id {id}",
    "^eni-": "ec2 delete-network-interface --network-interface-id {id}",
    "^sg-": "ec2 delete-security-group --group-id {id}",
    "^pg-": "ec2 delete-placement-group --group-name={name}",
    "^lt-": "ec2 delete-launch-template --launch-template-id {id}",
    "^key-": "ec2 delete-key-pair --key-pair-id {id}",
    "^nat-": "ec2 delete-nat-gateway --nat-gateway-id {id}",
    "^vpce-svc-": "ec2 delete-vpc-endpoint-service-configurations --service-ids {id}",
    "^vpce-": "ec2 delete-vpc-endpoints --vpc-endpoint-ids {id}",
    "^h-": "ec2 release-hosts --host-ids {id}",
    "^snap-": "ec2 delete-snapshot --snapshot-id {id}",
    "^ami-": "ec2 deregister-image --image-id {id}",
    "^vpc-": "ec2 delete-vpc --vpc-id {id}",
    "^subnet-": "ec2 delete-subnet --subnet-id {id}",
    "^rtb-": "ec2 delete-route-table --route-table-id {id}",
    "^igw-": "ec2 delete-internet-gateway --internet-gateway-id {id}",
    "^vpn-": "ec2 delete-vpn-connection --vpn-connection-id {id}",
    "^cvpn-endpoint-": "ec2 delete-client-vpn-endpoint --client-vpn-endpoint-id {id}",
    ":loadbalancer/[a-z]+/": "elbv2 delete-load-balancer --load-balancer-arn {id}",
    ":loadbalancer/(.+)": "elb delete-load-balancer --load-balancer-name {0}",
    ":targetgroup/": "elbv2 delete-target-group --target-group-arn {id}",
    ":eks:.*:cluster/(.+)": "eks delete-cluster --name {0}",
    ":nodegroup/([^/]+)/([^/]+)": "eks delete-nodegroup --cluster-name {0} --nodegroup-name {1}",
    ":fargateprofile/([^/]+)/([^/]+)": "eks delete-fargate-profile --cluster-name {0} "
    "--fargate-profile-name {1}",
    ":elasticmapreduce:.*:cluster/(.+)": "emr terminate-clusters --cluster-ids {0}",
    ":sagemaker:.*:endpoint/(.+)": "sagemaker delete-endpoint --endpoint-name {0}",
    ":sagemaker:.*:inference-component/(.+)": "sagemaker delete-inference-component "
    "--inference-component-name {0}",
    ":sagemaker:.*:automl-job/(.+)": "sagemaker stop-auto-ml-job --auto-ml-job-name {0}",
    ":sagemaker:.*:(inference-recommendations-job)/(.+)": "sagemaker stop-{0} --job-name {1}",
    ":sagemaker:.*:([a-z-]+-job)/(.+)": "sagemaker stop-{0} --{0}-name {1}",
    ":sagemaker:.*:app/([^/]+)/": "sagemaker delete-app --domain-id {0} "
    "--{names[0]}-name {names[1]} --app-type {names[2]} --app-name {names[3]}",
    ":sagemaker:.*:notebook-instance/(.+)": "sagemaker {verb}-notebook-instance "
    "--notebook-instance-name {0}",
    ":sagemaker:.*:cluster/": "sagemaker delete-cluster --cluster-name {id}",
    ":rds:.*:db:(.+)": "rds delete-db-instance --db-instance-identifier {0} {last_copy}",
    ":rds:.*:cluster:(.+)": "rds delete-db-cluster --db-cluster-identifier {0} {last_copy}",
    ":rds:.*:snapshot:(.+)": "rds delete-db-snapshot --db-snapshot-identifier {0}",
    ":elasticfilesystem:.*:file-system/(.+)": "efs delete-file-system --file-system-id {0}",
    ":fsx:.*:file-system/(.+)": "fsx delete-file-system --file-system-id {0}",
    ":ecs:.*:service/([^/]+)/": "ecs delete-service --force --cluster {0} --service {id}",
    ":ecs:.*:task/([^/]+)/": "ecs stop-task --cluster {0} --task {id}",
    ":ecs:.*:cluster/": "ecs delete-cluster --cluster {id}",
    ":cloudformation:.*:stack/": "cloudformation delete-stack --stack-name {id}",
    ":elasticache:.*:replicationgroup:(.+)": "elasticache delete-replication-group "
    "--replication-group-id {0}",
    ":elasticache:.*:cluster:(.+)": "elasticache delete-cache-cluster --cache-cluster-id {0}",
    ":es:.*:domain/(.+)": "opensearch delete-domain --domain-name {0}",
    ":kafka:.*:cluster/": "kafka delete-cluster --cluster-arn {id}",
    ":dynamodb:.*:table/([^/]+)$": "dynamodb delete-table --table-name {0}",
    ":lambda:.*:function:": "lambda delete-function --function-name {id}",
    ":s3:::([^/]+)$": "s3api delete-bucket --bucket {0}",
}
ALL_COVERED = "Each resource that lacked the tag now has one, or is gone."


def notes(members: Sequence[Member]) -> str:
    def note(member: Member) -> str:
        return f"{priced(member)} {member.note if is_confirmed(member) else denials.ONLY_LISTED}"

    return some([note(member) for member in dearest_first(members)], _NOTED)


def priced(member: Member) -> str:
    """Return its id, with its price if it has one."""
    usd = member.usd_per_hour
    return f"{member.id} (${dollars(usd)} an hour)" if usd and is_confirmed(member) else member.id


def remnants(members: Sequence[Member]) -> list[Remnant]:
    return [
        Remnant(
            id=member.id,
            kind=member.kind.name,
            usd_per_hour=member.usd_per_hour if may_bill(member) else 0,
            confirmed=is_confirmed(member),
            delete_command=delete_command(member),
        )
        for member in dearest_first(members)[:_REMNANTS]
    ]


def set_aside(intent: Intent, standing: Standing, members: Sequence[Member]) -> Draft:
    reason = f"{_LEADS[standing]}: {notes(members)}."
    command, named = f"leaksweep explain {intent.id}", ids(dearest_first(members))
    # What was kept is wanted, so no alert invites anyone to delete it.
    left = remnants(members) if standing == "left_behind" else []
    return Draft(standing, reason, command, named, remnants=left)


def strays(intent: Intent, found: Sequence[Member]) -> Draft:
    tagged = all(member.tagged for member in found)  # An abandoned one may only be reported.
    what = "bear the intent's tag" if tagged else "were recorded for the intent"
    reason = f"These {what}, and are not deleted: {notes(found)}."
    return Draft("stray", reason, f"leaksweep explain {intent.id}", ids(dearest_first(found)))


def late_arrival(intent: Intent, late: Sequence[str]) -> Draft:
    reason = (
        f"{count(len(late), 'resource')} with the intent's tag showed up after its teardown. "
        "The teardown starts again, and deletes them too."
    )
    return Draft("late_arrival", reason, f"leaksweep explain {intent.id}", late)


def too_many_members(intent: Intent, limit: int) -> Draft:
    reason = f"More than {limit} resources bear the tag. The rest wait their turn."
    return Draft("too_many_members", reason, f"leaksweep explain {intent.id}")


def delete_command(member: Member) -> str | None:
    """Return a line that is safe to paste into a shell, or None if we know of no command."""
    for pattern, command in _COMMANDS.items():
        if match := re.search(pattern, member.id):
            if not member.id.isprintable() or ("{name" in command and not member.name):
                return None
            spelt = {member.name.lower(): member.name}  # An ARN may lack its name's capitals.
            parts = [shlex.quote(spelt.get(part, part)) for part in match.groups()]
            # An instance of a database cluster holds no data, and AWS refuses to copy it.
            copy = f"--final-db-snapshot-identifier {parts[0]}-final" if parts else ""
            line = command.format(
                *parts,
                id=shlex.quote(member.id),
                name=shlex.quote(member.name),
                names=[shlex.quote(part) for part in member.name.split("/")],
                verb="delete" if member.state == "stopped" else "stop",
                last_copy="" if member.part_of else copy,
            )
            return f"aws {line.rstrip()}{f' --region {member.region}' * bool(member.region)}"
    return None


def shares(filter_name: str, value: str, parents: Sequence[str]) -> str:
    """Say how an instance belongs to the cluster. This follows its id."""
    if filter_name == "reservation-id":
        how = "was launched by the same call as a member"
    elif filter_name.startswith("tag:") and not value.startswith("lt-"):
        how = f"shares the tag {filter_name.removeprefix('tag:')}={value} with a member"
    else:
        how = f"uses the cluster's {value}"
    return printable(f"{how}, and belongs to {parents[0]}" if parents else how, 200)


def outlives(holder: str) -> str:
    what = "instance" if holder.startswith("i-") else "gateway"
    return f"is not deleted with its {what} {holder}"


def made_for(cluster: str) -> str:
    return printable(f"was made by a controller of the EKS cluster {cluster}", 200)


def uncovered(intent: Intent, found: Sequence[Member]) -> Draft:
    reason = (
        f"These seem to be part of the cluster, but lack its tag, so a teardown will leave them "
        f"billing: {notes(found)}. To cover an instance, put {INTENT_TAG}={intent.id} on its "
        "group or fleet if it has one, and otherwise on the instance. One that is older than the "
        "intent needs `leaksweep adopt` instead. A volume or address needs the tag, and an intent "
        "that was opened with --delete. An EKS controller has an option for the tags that it sets. "
        f"Tag whatever should stay with {KEEP_TAG}."
    )
    return _uncovered(intent, reason, found)


def uncovered_at_closing(intent: Intent, found: Sequence[Member]) -> Draft:
    reason = (
        "The intent has closed. These seemed to be part of its cluster but lack its tag, so they "
        f"were not deleted and are still billing: {notes(found)}. "
        "Check that nobody uses them before you delete them."
    )
    return replace(_uncovered(intent, reason, found), remnants=remnants(found))


def _uncovered(intent: Intent, reason: str, found: Sequence[Member]) -> Draft:
    command = f"leaksweep status {intent.id} --refresh"
    return Draft("uncovered", reason, command, ids(dearest_first(found)))
