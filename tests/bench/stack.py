"""The artifact's handlers, wired to the servers as the template wires them to AWS."""

import json
import secrets
import threading
import time
from collections import Counter
from contextlib import ExitStack

from leaksweep.domain.basics.settings import Settings
from leaksweep.store.store import Store
from leaksweep.store.table import create
from tests.bench import function_url
from tests.bench.endpoints import ACCOUNT, HOME
from tests.bench.function import Function
from tests.bench.usage import Usage

SETTINGS = Settings()
_TOPIC = f"arn:aws:sns:{HOME}:{ACCOUNT}:"
_MOST_DELIVERIES = 200


class Stack(ExitStack):
    """A new table and an empty cloud. Time is real while a function runs, and skipped between."""

    def __init__(self, rig, regions=(HOME,), ec2=None, **cloud):
        super().__init__()
        self.rig, self.regions, self.members, self.shift = rig, regions, (), 0
        self.cloud, self.ec2 = rig.standin, ec2 or rig.standin
        self.cloud("reset", **cloud)
        self.table, self.dynamodb = (
            f"bench-{secrets.token_hex(4)}",
            rig.client("dynamodb", rig.dynamodb),
        )
        create(self.table, self.dynamodb)
        self.callback(self.dynamodb.delete_table, TableName=self.table)
        self.store = Store(self.table, self.dynamodb, time.sleep, self.now, SETTINGS)
        self.probes, self.sweeps, self.deliveries = [], [], []
        self._api_lock, self._next_message = threading.Lock(), None
        self._index_request = None
        self._url = self.enter_context(function_url.serving(self._probe))
        self.api, self.sweeper, self.teardown = map(self.function, ("api", "sweeper", "teardown"))
        self.post("/v1/probe")  # So that no sweep's figures include the API's cold start.

    def function(self, name, options=()):
        env = {
            "AWS_ENDPOINT_URL": self.cloud.url,
            "AWS_ENDPOINT_URL_DYNAMODB": self.rig.dynamodb.url,
            "AWS_ENDPOINT_URL_EC2": self.ec2.url,
            "AWS_ENDPOINT_URL_AUTO_SCALING": self.ec2.url,
            "LEAKSWEEP_MODE": "enforce",
            "LEAKSWEEP_KINDS": "all",
            "LEAKSWEEP_ACCOUNT": ACCOUNT,
            "LEAKSWEEP_REGIONS": ",".join(self.regions),
            "LEAKSWEEP_ACCOUNTS": ",".join(self.members),
            "LEAKSWEEP_SWEEP_QUEUE": f"{self.cloud.url}/{ACCOUNT}/sweep",
            "LEAKSWEEP_TABLE": self.table,
            "LEAKSWEEP_TEARDOWN_QUEUE": f"{self.cloud.url}/{ACCOUNT}/teardown",
            "LEAKSWEEP_ALERTS_TOPIC": f"{_TOPIC}alerts",
            "LEAKSWEEP_EVENTS_TOPIC": f"{_TOPIC}events",
            "LEAKSWEEP_URL": self._url,
        }
        declared, rig = self.rig.template.function(name), self.rig
        python, log = (
            [*rig.lambda_python, *options],
            rig.scratch / f"{name}{len(options) or ''}.log",
        )
        made = Function(python, rig.artifact, declared["Handler"], env, declared["Timeout"], log)
        self.callback(made.stop)
        return made

    def add_members(self, accounts):
        self.sweeper.stop()
        self.members = accounts
        self.sweeper = self.function("sweeper")

    def now(self):
        return time.time() + self.shift

    def skip(self, seconds):
        self.shift += max(0, seconds)
        self.cloud("set_shift", shift=self.shift)

    def measure(self, function, event, timeout=None):
        """Invoke, and add what the servers metered meanwhile."""
        self._meters()
        skip = self.skip if function is self.teardown else None  # Nothing runs beside the worker.
        result, usage = function.invoke(event, self.shift, timeout, skip)
        return result, usage + self._meters()

    def _meters(self):
        table, cloud = self.rig.dynamodb("meter"), self.cloud("meter")
        ec2, calls = cloud, Counter(table["calls"]) + Counter(cloud["calls"])
        if self.ec2 is not self.cloud:
            ec2 = self.ec2("meter")
            calls += ec2["calls"]
        assert "InvalidAction" not in cloud["refusals"], f"the stand-in lacks one of {calls}"
        return Usage(
            ec2_cpu=ec2["cpu"],
            dynamodb_cpu=table["cpu"],
            reply_bytes=cloud["reply_bytes"],
            read_units=table.get("read_units", 0),
            write_units=table.get("write_units", 0),
            largest_item=table["largest_item"],
            calls=calls,
            refusals=Counter(cloud["refusals"]),
        )

    def post(self, path, **body):
        """Call the launcher API, and return its answer and the usage."""
        result, usage = self.measure(self.api, function_url.event(path, json.dumps(body)))
        assert result["statusCode"] == 200, result
        return json.loads(result["body"]), usage

    def _probe(self, event):
        with self._api_lock:
            result, usage = self.api.invoke(event, self.shift)
        self.probes.append(usage)
        return result

    def sweep(self, timeout=None, may_run_out=False):
        """Run the scheduled sweep, and return its report and the usage."""
        probes = len(self.probes)
        report, usage = self.measure(self.sweeper, {"source": "aws.events"}, timeout)
        assert len(self.probes) > probes and not report["probe_error"], report["probe_error"]
        trouble = {key: report[key] for key in ("faults", "strays", "bad_records") if report[key]}
        assert not trouble, f"{trouble}\n{self.sweeper.log.read_text()[-3000:]}"
        assert may_run_out or report["complete"], f"the sweep fell short: {report['unreadable']}"
        self.sweeps.append(usage)
        return report, usage

    def deliver(self):
        """Hand the worker the messages that are due, in batches as the template has them."""
        for _ in range(_MOST_DELIVERIES):
            received = self.cloud("receive", limit=self.rig.template.teardown_batch())
            self._next_message = received["next_at"]
            if not received["bodies"]:
                return
            if bodies := [body for body in received["bodies"] if not _asks_to_index(body)]:
                self.deliveries.append(self._work(bodies))
            for body in received["bodies"]:
                self._index_request = self._index_request if body in bodies else body
        raise AssertionError("the teardown queue does not empty")

    def index(self):
        """Let the worker index the table, and return each run's usage.

        `deliver` holds these requests back, so that no teardown's figures include them.
        """
        usages, request = [], self._index_request
        while self._index_request:
            body, self._index_request = self._index_request, None
            usages.append(self._work([body]))
            self.deliver()
            if not (self._index_request or self.store.indexing.get().complete):
                self._index_request = request  # As the sweep of ten minutes later would send it.
                assert len(usages) < _MOST_DELIVERIES, "the indexing does not end"
        self._index_request = request
        return usages

    def _work(self, bodies):
        records = [_record(number, body) for number, body in enumerate(bodies)]
        result, usage = self.measure(self.teardown, {"Records": records})
        failed = result["batchItemFailures"] or "Faults" in self.teardown.metrics()
        assert not failed, self.teardown.log.read_text()[-3000:]
        return usage

    def sweep_members(self, body):
        """Deliver a message of the sweep queue. Return each account's report, and the usage."""
        logged = self.sweeper.log.stat().st_size
        _, usage = self.measure(self.sweeper, {"Records": [_record(0, body)]})
        text = self.sweeper.log.read_bytes()[logged:].decode()
        lines = [json.loads(line) for line in text.splitlines() if '"swept"' in line]
        reports = [report for line in lines for report in line["accounts"]]
        assert '"Faults"' not in text and all(each["finished"] for each in reports), text[-3000:]
        return reports, usage

    def run_period(self):
        """Sweep, and work off the queue until the next sweep is due."""
        end = self.now() + SETTINGS.period
        self.sweep()
        self.deliver()
        while self._next_message and self._next_message < end:
            self.skip(self._next_message - self.now())
            self.deliver()
        self.skip(end - self.now())

    def run_until(self, done, periods):
        for _ in range(periods):
            self.run_period()
            if done():
                return
        raise AssertionError(f"not done after {periods} periods")

    def terminated(self):
        """Return when each terminated instance was terminated."""
        return self.cloud("terminated")

    def unbilled(self):
        """Return when each instance that bills no more began to stop or to shut down."""
        return self.cloud("unbilled")

    def has_closed(self, cluster):
        """One whose disks are kept stays among the active intents after that."""
        return self.store.intents.get(cluster.id, members=False).record.intent.state == "closed"

    def active(self):
        return self.store.intents.active(ACCOUNT)

    def events(self):
        published = self.cloud("messages")
        return [json.loads(text) for topic, text in published if topic == f"{_TOPIC}events"]


def _asks_to_index(body):
    """An earlier commit's messages have no type."""
    message = json.loads(body)
    return message.get("type") == "index" or "index" in message


def _record(number, body):
    source = {"eventSource": "aws:sqs", "eventSourceARN": f"arn:aws:sqs:{HOME}:{ACCOUNT}:teardown"}
    return {"messageId": str(number), "body": body, "attributes": {}, **source}
