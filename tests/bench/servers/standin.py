"""The stand-in's HTTP server: EC2, and the little of other services that the handlers call.

Run as `python -m tests.bench.servers.standin PORT`. The bench steers it under /bench/.
"""

import json
import re
import sys
import threading
import time
from collections import Counter, defaultdict
from urllib.parse import parse_qsl

from tests.bench.servers import ec2, ec2_xml
from tests.bench.servers.web import Handler, Server

LATENCY = 0.05
HUB = "123456789012"
_MEMBERS_KEY = "ASSUMED"  # An assumed role's key is this and its account.
# Their listings show nothing.
_EMPTY = ("ecs", "eks", "elasticfilesystem", "elasticmapreduce", "fsx", "sagemaker", "tagging")
_REST = {"eks": "ListClusters", "elasticfilesystem": "DescribeFileSystems"}
_DELAYED = ("ec2", "autoscaling", "elasticloadbalancing", "rds", *_EMPTY)
_PRICE = {
    "terms": {"OnDemand": {"a": {"priceDimensions": {"b": {"pricePerUnit": {"USD": "0.1"}}}}}}
}
_USAGE_TYPES = {"gp3": "EBS:VolumeUsage.gp3", "Storage Snapshot": "EBS:SnapshotUsage"}  # By filter.


class Cloud:
    def __init__(self):
        self.spent = 0
        self.reset()

    def now(self):
        return time.time() + self.shift

    def reset(self, latency=LATENCY):
        self.latency, self.shift = latency, 0
        self.regions = defaultdict(ec2.Region)  # By account and name.
        self.queue, self.sweep_queue, self.published = [], [], []
        self.calls, self.refusals, self.sent = Counter(), Counter(), 0

    def set_shift(self, shift):
        self.shift = shift

    def launch(self, clusters, account=HUB):
        for cluster in clusters:
            for instance in cluster["instances"]:
                node = ec2.Node(instance, cluster["zone"], cluster["tags"], self.now())
                self.regions[account, cluster["region"]].nodes[instance] = node

    def alter(self, region, instances, **changes):
        for instance in instances:
            for name, value in changes.items():
                setattr(self.regions[HUB, region].nodes[instance], name, value)

    def terminated(self):
        return {node.id: node.terminated_at for node in self._nodes() if node.terminated_at}

    def unbilled(self):
        ends = {node.id: node.stopped_at or node.terminated_at for node in self._nodes()}
        return {instance: at for instance, at in ends.items() if at}

    def snapshots(self):
        fields = ("of_state", "completed_at", "deleted_at")
        return [
            {"instance": each.node.id, **{name: getattr(each, name) for name in fields}}
            for region in self.regions.values()
            for each in region.snapshots.values()
        ]

    def _nodes(self):
        return (node for region in self.regions.values() for node in region.nodes.values())

    def receive(self, limit):
        """Take the messages that are due, and say when the next one is."""
        self.queue.sort()
        due = [body for at, body in self.queue[:limit] if at <= self.now()]
        del self.queue[: len(due)]
        return {"bodies": due, "next_at": self.queue[0][0] if self.queue else None}

    def receive_sweeps(self):
        waiting, self.sweep_queue = self.sweep_queue, []
        return waiting

    def messages(self):
        return self.published

    def meter(self):
        before, self.spent = self.spent, time.process_time()
        reading = {"calls": self.calls, "refusals": self.refusals, "reply_bytes": self.sent}
        self.calls, self.refusals, self.sent = Counter(), Counter(), 0
        return {**reading, "cpu": self.spent - before}

    def answer(self, account, service, region, action, request):
        self.calls[f"{service}:{action}"] += 1
        try:
            if service != "ec2":
                return 200, self._other(account, f"{service}:{action}", request)
            reply = self.regions[account, region].call(action, request, self.now())
        except ec2.Refusal as refusal:
            self.refusals[refusal.code] += 1
            return refusal.status, ec2_xml.error(refusal.code, refusal.message)
        self.sent += len(reply)
        return 200, reply

    def _other(self, account, call, request):
        match call:
            case "autoscaling:DescribeTags":
                return _query_reply("DescribeTags", "<Tags/>")
            case "sts:GetCallerIdentity":
                return _query_reply("GetCallerIdentity", f"<Account>{account}</Account>")
            case "sts:AssumeRole" if account == HUB:
                return _query_reply("AssumeRole", _credentials(request["RoleArn"]))
            case "sns:Publish":
                self.published.append([request["TopicArn"], request["Message"]])
                return _query_reply("Publish", f"<MessageId>{len(self.published)}</MessageId>")
            case "sns:ListSubscriptionsByTopic":
                return _query_reply("ListSubscriptionsByTopic", "<Subscriptions/>")
            case "sqs:SendMessage" if request["QueueUrl"].endswith("/sweep"):
                self.sweep_queue.append(request["MessageBody"])
                return json.dumps({"MessageId": "1"})
            case "sqs:SendMessage":
                due = self.now() + request.get("DelaySeconds", 0)
                self.queue.append((due, request["MessageBody"]))
                return json.dumps({"MessageId": "1"})
            case "pricing:GetProducts":
                price = dict(_PRICE)
                for each in request["Filters"]:
                    if usage := _USAGE_TYPES.get(each["Value"]):
                        price["product"] = {"attributes": {"usagetype": usage}}
                return json.dumps({"PriceList": [json.dumps(price)]})
            case "rds:DescribeDBInstances" | "rds:DescribeDBClusters":
                return _query_reply(call.partition(":")[2], "")
            case "elasticloadbalancing:DescribeLoadBalancers":
                return _query_reply("DescribeLoadBalancers", "")
            case "elasticloadbalancing:DescribeTargetGroups":
                return _query_reply("DescribeTargetGroups", "")
            case _ if call.partition(":")[0] in _EMPTY:
                return "{}"
        raise ec2.Refusal("InvalidAction", f"the stand-in does not know {call}")


def _credentials(role):
    """They last an hour of real time, since botocore's clock is not moved."""
    expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
    return (
        f"<Credentials><AccessKeyId>{_MEMBERS_KEY}{role.split(':')[4]}</AccessKeyId>"
        "<SecretAccessKey>test</SecretAccessKey><SessionToken>test</SessionToken>"
        f"<Expiration>{expiry}</Expiration></Credentials>"
        f"<AssumedRoleUser><Arn>{role}</Arn></AssumedRoleUser>"
    )


def _query_reply(action, content):
    return f"<{action}Response><{action}Result>{content}</{action}Result></{action}Response>"


class Requests(Handler):
    cloud, lock = Cloud(), threading.Lock()

    def answer(self, body):
        if self.path.startswith("/bench/"):
            with self.lock:
                control = getattr(self.cloud, self.path.removeprefix("/bench/"))
                return 200, json.dumps(control(**json.loads(body)))
        scope = re.search(r"/([\w-]+)/([\w-]+)/aws4_request", self.headers["Authorization"])
        region, service = scope.groups()
        assumed = re.search(rf"Credential={_MEMBERS_KEY}(\d+)/", self.headers["Authorization"])
        account = assumed[1] if assumed else HUB
        if target := self.headers["X-Amz-Target"]:
            action, request = target.rpartition(".")[2], json.loads(body)
        elif service in _REST:
            action, request = _REST[service], {}
        else:
            request = dict(parse_qsl(body.decode()))
            action = request["Action"]
        if service in _DELAYED:
            time.sleep(self.cloud.latency)
        with self.lock:
            return self.cloud.answer(account, service, region, action, request)


if __name__ == "__main__":
    Server(("127.0.0.1", int(sys.argv[1])), Requests).serve_forever()
