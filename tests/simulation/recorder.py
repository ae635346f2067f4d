"""Prints what each history did, as one line of JSON: `recorder.py FIRST_SEED COUNT`.

`compare` runs this file against another commit's code, so it looks only at the fake AWS. Of
a stored intent it reads the history and the index's summary, which outlast a change of format.
"""

import hashlib
import itertools
import json
import logging
import random
import re
import secrets
import sys

from tests.simulation.history import History

_THE_STACKS_OWN = ("dynamodb", "sns", "sqs")
_QUEUED = re.compile(r"(?<= gets )\{.*\}")
_MEMBER = ("state", "standing", "stopped_at")
_SUMMARY = ("state", "wake_at", "silent_at", "suspect", "latched", "approved", "stop_at")
_ENTRY = ("at", "by", "event", "detail")


def record(seed):
    random.seed(seed)
    serials = itertools.count()
    secrets.token_hex = lambda size: f"{next(serials):0{2 * size}x}"  # Revisions and claims.
    history = History(seed, detail=1, validate=False)
    try:
        history.run()
    finally:
        history.clock.stop()
    calls = history.stack.aws.calls
    changes = [call for call in calls if call.writes and call.service not in _THE_STACKS_OWN]
    return {
        "deletes": [_shown(call) for call in changes if call.operation != "stop_instances"],
        "stops": [_shown(call) for call in changes if call.operation == "stop_instances"],
        "state changes": list(_state_changes(calls)),
        "alerts": [
            [each.time, each.attributes["kind"], _digest(each.message)]
            for each in history.stack.aws.sns.published
        ],
        "requests and events": [_QUEUED.sub("", line) for line in history.journal.lines],
        "AWS calls": [
            [call.time, call.region, call.operation, _digest(_asked(call))] for call in calls
        ],
    }


def _shown(call):
    return [call.time, call.region, call.operation, call.params]


def _asked(call):
    """The table's items and the queues' messages have formats that only the stack reads."""
    return None if call.service in ("dynamodb", "sqs") else call.params


def _state_changes(calls):
    """Yield each change of an intent, a member or a leak that reached the table."""
    last = {}
    for call in calls:
        if call.service != "dynamodb" or not call.writes or call.error:
            continue
        for subject, state in _written_states(call.params):
            if last.get(subject) != state:
                last[subject] = state
                yield [call.time, subject, state]


def _written_states(params):
    for write in [each.get("Update", {}) for each in params.get("TransactItems", ())] or [params]:
        for value in write.get("ExpressionAttributeValues", {}).values():
            text, key = value.get("S", ""), write["Key"]["pk"]["S"]
            if text.startswith("[{"):
                for member in json.loads(text):
                    yield member["id"], [member.get(name) for name in _MEMBER]
            elif text.startswith("{") and key == "journal":
                yield write["Key"]["sk"]["S"], json.loads(text)
            elif text.startswith("{") and write["Key"]["sk"]["S"] == "intent":
                body = json.loads(text)
                if "opened_at" in body:
                    latest = [[each.get(name) for name in _ENTRY] for each in body["history"][-3:]]
                    yield key, [body["state"], latest]
                else:
                    if body["state"] not in ("launching", "up"):
                        body.pop("approved", None)  # Only a live intent's is ever read.
                    yield f"{key} in the index", [body.get(name) for name in _SUMMARY]


def _digest(params):
    return hashlib.sha256(json.dumps(params, sort_keys=True, default=str).encode()).hexdigest()[:12]


if __name__ == "__main__":
    logging.disable(logging.ERROR)
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        print(json.dumps(record(seed)), flush=True)
