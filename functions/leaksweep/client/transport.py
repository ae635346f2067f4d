"""Sends signed HTTP requests to the launcher API or the operator API."""

import json
import random
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import botocore.session
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import BotoCoreError, ClientError, ProfileNotFound
from botocore.httpsession import URLLib3Session
from botocore.utils import get_environ_proxies

from leaksweep.client.errors import (
    AccessDenied,
    InvalidInput,
    LeaksweepError,
    NotFound,
    Refused,
    Unreachable,
)
from leaksweep.domain.basics.text import printable, quoted

_ERRORS = {400: InvalidInput, 413: InvalidInput, 403: AccessDenied, 404: NotFound, 409: Refused}
_TRIES = 4


def credentials_of(session: Any) -> Any:
    """Return a botocore session's current credentials, or raise an error that explains why not."""
    try:
        credentials = session.get_credentials()
        frozen = credentials and credentials.get_frozen_credentials()
    except ProfileNotFound as error:
        raise InvalidInput(printable(str(error))) from error
    except (BotoCoreError, ClientError, RuntimeError) as error:
        cause = printable(str(error), 300)
        raise AccessDenied(f"cannot get AWS credentials: {cause}", "credentials") from error
    if frozen is None:
        message = "no AWS credentials were found: set them in the environment, or use --profile"
        raise AccessDenied(message, "credentials")
    return frozen


class Transport:
    """Calls one API. Every route is safe to repeat, so an unanswered request is sent again."""

    def __init__(self, url: str, session: Any = None, region: str | None = None) -> None:
        """`session` is a botocore session, whose credentials are read afresh for each request."""
        self.url = url.strip().rstrip("/")
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise InvalidInput(f"{quoted(url)} is not the http(s) URL of a leaksweep API")
        self._session = session or botocore.session.get_session()
        in_host = re.search(r"\.lambda-url\.([a-z0-9-]+)\.", parts.hostname or "")
        self._region = in_host[1] if in_host else region or "us-east-1"
        self._pools: dict[float, Any] = {}

    def call(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        query: Mapping[str, str | None] | None = None,
        patience: float = 30,
        headers: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """Return the JSON answer, or raise within about `patience` seconds."""
        pairs = {name: value for name, value in (query or {}).items() if value is not None}
        encoded = urlencode(pairs, quote_via=quote, errors="replace")
        url = f"{self.url}{quote(path, errors='replace')}{'?' if encoded else ''}{encoded}"
        data = None if body is None else json.dumps(body).encode()
        request = (method, url, {"Content-Type": "application/json", **(headers or {})}, data)
        deadline = time.monotonic() + patience
        for attempt in range(1, _TRIES):
            try:
                return self._send(AWSRequest(*request), deadline - time.monotonic())
            except Unreachable:
                pause = random.uniform(0.1, 0.2) * 2**attempt
                if time.monotonic() + pause + 0.5 >= deadline:
                    raise
                time.sleep(pause)
        return self._send(AWSRequest(*request), deadline - time.monotonic())

    def _send(self, request: Any, timeout: float) -> dict[str, Any]:
        SigV4Auth(credentials_of(self._session), "lambda", self._region).add_auth(request)
        try:
            response = self._pool(timeout).send(request.prepare())
            status, content = response.status_code, response.content
        except BotoCoreError as error:
            cause = type(error).__name__
            raise Unreachable(f"cannot reach leaksweep at {self.url} ({cause})") from error
        try:
            answer = json.loads(content)
        except ValueError:
            answer = None
        if status == 200 and isinstance(answer, dict):
            return answer
        raise self._error(status, answer if isinstance(answer, dict) else {})

    def _pool(self, timeout: float) -> Any:
        # botocore fixes the timeout of a pool, so there is one for each rounded value.
        seconds = max(1, round(timeout))
        if seconds not in self._pools:
            self._pools[seconds] = URLLib3Session(
                verify=self._session.get_config_variable("ca_bundle") or True,
                proxies=get_environ_proxies(self.url),
                timeout=(min(3, seconds), seconds),
            )
        return self._pools[seconds]

    def _error(self, status: int, answer: dict[str, Any]) -> LeaksweepError:
        ours = answer.get("error")
        if isinstance(ours, dict):
            kind = _ERRORS.get(status, Unreachable)
            return kind(
                printable(str(ours.get("message")), 2000), str(ours.get("code")), ours.get("intent")
            )
        said = printable(str(answer.get("Message") or answer.get("message") or "no detail"), 300)
        if status in (401, 403):
            return AccessDenied(
                f"AWS denied access to {self.url} ({said}): check that the credentials have not "
                "expired, and that they have the stack's launcher or operator policy",
                "iam",
            )
        if status == 413:
            return InvalidInput("the request is too large", "too_large")
        return Unreachable(f"{self.url} answered HTTP {status}, and not as leaksweep does ({said})")
