"""Real processes race for one name, on a DynamoDB whose conditional writes are atomic."""

import json
import subprocess
import sys

import pytest

from leaksweep.client.errors import Refused
from tests.support.local import eventually, local_stack

# Forked from one small parent, so that the client is imported only once.
RACE = """
import json, multiprocessing, os, sys
from leaksweep import Client, Refused

def race(number):
    client, answers = Client(), {}
    client.info()
    for name in sys.argv[1:]:
        together.wait()
        try:
            answers[name] = ["won", client.open(name, forever=True)["id"], os.getpid()]
        except Refused as refusal:
            answers[name] = [refusal.code, refusal.intent_id, os.getpid()]
    return answers

context = multiprocessing.get_context("fork")
together = context.Barrier(16, timeout=90)
with context.Pool(16) as pool:
    print(json.dumps(pool.map(race, range(16), chunksize=1)))
"""


@pytest.fixture(scope="module")
def stack():
    with local_stack("--no-schedule", lease="1s") as running:
        yield running


def test_of_sixteen_processes_exactly_one_opens_the_name(stack):
    names = [f"race-{number}" for number in range(5)]
    racers = json.loads(
        subprocess.check_output([sys.executable, "-c", RACE, *names], env=stack.env)
    )

    stored = stack.transport().call("GET", "/v1/intents", query={"all": "true"})["intents"]
    for name in names:
        outcomes, ids, processes = zip(*(answers[name] for answers in racers), strict=True)
        assert len(set(processes)) == 16
        assert sorted(outcomes) == ["busy"] * 15 + ["won"]
        assert [each["id"] for each in stored if each["name"] == name] == list(set(ids))


def test_a_holder_whose_lock_was_taken_can_write_nothing(stack):
    api = stack.transport()

    def relaunch(token):
        body = {"name": "shared", "token": token, "forever": True, "reuse": True}
        try:
            return api.call("POST", "/v1/intents", body)
        except Refused as refusal:
            assert refusal.code == "busy"

    path = f"/v1/intents/{relaunch('opener')['id']}"
    api.call("POST", f"{path}/up", {"token": "opener"})
    assert relaunch("slow")["joined"]
    eventually(lambda: relaunch("taker"), "the slow holder's lock to lapse")
    before = stack.items()

    for step in ("renew", "up", "fail"):
        with pytest.raises(Refused) as refusal:
            api.call("POST", f"{path}/{step}", {"token": "slow", "instances": ["i-0123abcd"]})
        assert refusal.value.code == "wrong_token"

    assert stack.items() == before
    assert api.call("POST", f"{path}/up", {"token": "taker"})["locked_by"] is None
