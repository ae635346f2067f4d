"""Requests to the real handlers of the two APIs, as a Function URL would pass them on."""

import json
import re
from contextlib import ExitStack
from dataclasses import dataclass
from unittest.mock import patch
from urllib.parse import urlencode

from leaksweep.handlers import api, operator, telemetry
from leaksweep.service.basics.context import log
from tests.fakes import HUB
from tests.fakes.world import caller
from tests.simulation.stack import EXPECTED, Bug

# Bad input that the actors cannot avoid: EC2 lags, settings change, and groups cannot be stopped.
_UNAVOIDABLE = re.compile(
    "not found in|already terminated|is not watched|is not swept|cannot be stopped"
)


@dataclass
class Reply:
    code: str  # "ok", "unanswered", or why it was refused.
    answer: dict | None  # Only if it was accepted.
    may_have_landed: bool  # A try that was not answered may have, even if a later one is refused.

    def elsewhere(self):
        """Return what it means for an intent that the answer, if there is one, is not about."""
        return Reply(self.code, None, self.may_have_landed and not self.answer)


class Http:
    """One caller. It tries a request three times or, if it is `patient`, until it has an answer."""

    def __init__(self, stack, account=HUB, as_operator=False, role="launcher"):
        self._stack = stack
        self._caller = caller(account, role)
        self._app, self._base = (operator, operator.BASE) if as_operator else (api, "/v1")

    def post(self, path, patient=False, **body):
        given = {name: value for name, value in body.items() if value is not None}
        return self._request("POST", path, given, {}, patient)

    def get(self, path, patient=False, **query):
        return self._request("GET", path, {}, query, patient)

    def _request(self, method, path, body, query, patient):
        stack, tries = self._stack, []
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
        while not (response := stack.ask(self._serve, event, tries)) and patient:
            stack.clock.sleep(stack.rng.uniform(20, 120))
        answer = json.loads(response["body"]) if response else {"error": {"code": "unanswered"}}
        code = answer["error"]["code"] if "error" in answer else "ok"
        is_bad = response and response["statusCode"] in (400, 403)
        if is_bad and not _UNAVOIDABLE.search(response["body"]):
            raise Bug(f"{path} {body} was refused: {answer}")
        if method == "POST":
            shown = {name: value for name, value in body.items() if name != "token"}
            action = path.rpartition("/")[2]
            stack.journal.note(f"requests: {action} {code}", f"{path} {shown}: {code}")
        landed = code == "ok" or len(tries) > bool(response)
        return Reply(code, answer if code == "ok" else None, landed)

    def _serve(self, event, tries):
        tries.append(event)
        response = self._app.handle(self._stack.services, dict(event), None)
        return response if response["statusCode"] < 500 else None


def watched_logs():
    """Keep the handlers quiet, and let no programming error hide in a log line."""

    def error(*_, exc_info=None):
        raised = exc_info[1] if isinstance(exc_info, tuple) else exc_info
        if isinstance(raised, Exception) and not isinstance(raised, EXPECTED):
            raise Bug(repr(raised)) from raised

    patches = ExitStack()
    patches.enter_context(patch.object(telemetry, "emit", lambda *_, **__: None))
    patches.enter_context(patch.object(telemetry.logger, "info", lambda *_, **__: None))
    for logger in (telemetry.logger, log):
        patches.enter_context(patch.object(logger, "error", error))
    return patches
