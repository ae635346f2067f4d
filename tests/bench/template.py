"""What template.yaml says of the functions, with its default parameters."""

from tests.iam.templates import HUB_TEMPLATE, Stack

DEFAULTS = Stack()


def function(name):
    """Return the properties of the api, sweeper or teardown function."""
    shared = HUB_TEMPLATE["Globals"]["Function"]
    return {"MemorySize": shared["MemorySize"], **DEFAULTS[f"{name.title()}Function"]}


def parameter(name):
    return HUB_TEMPLATE["Parameters"][name]["Default"]


def teardown_batch():
    return function("teardown")["Events"]["Queue"]["Properties"]["BatchSize"]


def alarm_metrics():
    alarms = (DEFAULTS[name] for name in DEFAULTS.of_type("AWS::CloudWatch::Alarm"))
    return sum(sum("MetricStat" in m for m in alarm.get("Metrics", ())) or 1 for alarm in alarms)


def polled_queues():
    functions = (DEFAULTS[name] for name in DEFAULTS.of_type("AWS::Serverless::Function"))
    events = [event for each in functions for event in each.get("Events", {}).values()]
    mappings = DEFAULTS.of_type("AWS::Lambda::EventSourceMapping")
    return len(mappings) + sum(event["Type"] == "SQS" for event in events)
