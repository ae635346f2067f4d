"""Prints what each history did, as one line of JSON: `recorder.py FIRST_SEED COUNT`.

`compare` runs this file against another commit's code, so it looks only at the fake AWS.
"""

import hashlib
import itertools
import json
import logging
import random
import secrets
import sys

from tests.simulation.history import History

_INTENT_STATE = ("state", "suspect_since", "gate_open", "failures", "needs_approval", "latched")


def record(seed):
    random.seed(seed)
    serials = itertools.count()
    secrets.token_hex = lambda size: f"{next(serials):0{2 * size}x}"  # Revisions and claims.
    history = History(seed, detail=0, validate=False)
    try:
        history.run()
    finally:
        history.clock.stop()
    calls = history.stack.aws.calls
    return {
        "deletes": [
            [call.time, call.region, call.operation, call.params]
            for call in calls
            if call.writes and call.service in ("ec2", "autoscaling")
        ],
        "state changes": list(_state_changes(calls)),
        "alert kinds": [
            [each.time, each.attributes["kind"]] for each in history.stack.aws.sns.published
        ],
        "AWS calls": [
            [call.time, call.region, call.operation, _digest(call.params)] for call in calls
        ],
    }


def _state_changes(calls):
    """Yield each change of an intent's or a member's state that reached the table."""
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
            text = value.get("S", "")
            if text.startswith("[{"):
                for member in json.loads(text):
                    yield member["id"], [member.get("state"), member.get("standing")]
            elif text.startswith("{") and "opened_at" in (intent := json.loads(text)):
                yield intent["id"], [intent.get(name) for name in _INTENT_STATE]


def _digest(params):
    return hashlib.sha256(json.dumps(params, sort_keys=True, default=str).encode()).hexdigest()[:12]


if __name__ == "__main__":
    logging.disable(logging.ERROR)
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        print(json.dumps(record(seed)), flush=True)
