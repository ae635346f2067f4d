"""Requests to the real handlers of the two APIs, as a Function URL would pass them on."""

import json
from contextlib import ExitStack
from unittest.mock import patch
from urllib.parse import urlencode

from leaksweep.handlers import api, operator, telemetry
from leaksweep.service.context import log
from tests.fakes.world import OPERATOR, caller
from tests.simulation.stack import EXPECTED, Bug


class Http:
    """One caller. It repeats each request until it has an answer, however long that takes."""

    def __init__(self, stack, account=None):
        self._stack = stack
        self._caller = caller(account) if account else OPERATOR
        self._app, self._base = (api, "/v1") if account else (operator, operator.BASE)

    def post(self, path, **body):
        """Return the answer, or None if the request was refused."""
        given = {name: value for name, value in body.items() if value is not None}
        return self._request("POST", path, given, {})

    def get(self, path, **query):
        return self._request("GET", path, {}, query)

    def _request(self, method, path, body, query):
        stack = self._stack
        event = {
            "version": "2.0",
            "rawPath": self._base + path,
            "rawQueryString": urlencode(query),
            "queryStringParameters": query,
            "body": json.dumps(body),
            "requestContext": {
                "stage": "$default",
                "http": {"method": method, "path": self._base + path},
                "authorizer": {"iam": {"userArn": self._caller.arn}},
            },
        }
        while not (reply := stack.ask(self._serve, event)):
            stack.clock.sleep(stack.rng.uniform(20, 120))
        answer = json.loads(reply["body"])
        outcome = answer["error"]["code"] if "error" in answer else "ok"
        # An adoption is bad input if EC2 does not show its instance.
        if reply["statusCode"] in (400, 403) and "not found in" not in reply["body"]:
            raise Bug(f"{path} {body} was refused: {answer}")
        shown = {name: value for name, value in body.items() if name != "token"}
        action = path.rpartition("/")[2]
        stack.journal.note(f"requests: {action} {outcome}", f"{path} {shown}: {outcome}")
        return answer if outcome == "ok" else None

    def _serve(self, event):
        reply = self._app.handle(self._stack.services, dict(event), None)
        return reply if reply["statusCode"] < 500 else None


def watched_logs():
    """Keep the handlers quiet, and let no programming error hide in a log line."""

    def error(*_, exc_info=None):
        raised = exc_info[1] if isinstance(exc_info, tuple) else exc_info
        if isinstance(raised, Exception) and not isinstance(raised, EXPECTED):
            raise Bug(repr(raised)) from raised

    patches = ExitStack()
    patches.enter_context(patch.object(telemetry, "emit", lambda *_, **__: None))
    for logger in (telemetry.logger, log):
        patches.enter_context(patch.object(logger, "error", error))
    return patches
