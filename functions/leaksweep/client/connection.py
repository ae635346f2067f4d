"""Finds the stack, and chooses between its launcher API and its operator API."""

import os
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import botocore.session
from botocore import exceptions as aws
from botocore.config import Config

from leaksweep.client import inputs
from leaksweep.client.errors import (
    AccessDenied,
    InvalidInput,
    LeaksweepError,
    NotFound,
    Unreachable,
)
from leaksweep.client.transport import Transport, credentials_of
from leaksweep.domain.basics.text import printable, quoted
from leaksweep.domain.observe.resources import DOWN

T = TypeVar("T")
Body = Mapping[str, Any]
View = Mapping[str, Any]  # Any reply, or a part of one. See `replies` for what each has.

SLOW = 120.0  # Seconds to wait for a route that reads every region.
_BRISK = Config(connect_timeout=2, read_timeout=5, retries={"total_max_attempts": 2})
_STACK = r"[A-Za-z][A-Za-z0-9-]{0,127}|arn:[a-z-]+:cloudformation:[\w:/-]+"
_BUSY = ("Throttling", "ThrottlingException", "RequestLimitExceeded", "TooManyRequestsException")


class Connection:
    """Sends the requests of `Api`. The session and each URL are looked up when first needed."""

    def __init__(
        self,
        stack: str | None = None,
        url: str | None = None,
        operator_url: str | None = None,
        profile: str | None = None,
        region: str | None = None,
        session: Any = None,
        launcher: str = "",
    ) -> None:
        """Choose the stack and the credentials. Nothing is sent until the first call.

        With neither `url` nor `stack`, the client uses $LEAKSWEEP_URL and $LEAKSWEEP_OPERATOR_URL,
        or else the stack named by $LEAKSWEEP_STACK, or else the stack named leaksweep.

        Args:
            stack: The CloudFormation stack whose outputs give the URLs.
            url: The URL of the launcher API. It takes precedence over `stack`.
            operator_url: The URL of the operator API.
            profile: The AWS profile to sign with. Give this or `session`, not both.
            region: The region of the stack, which need not be that of the cluster.
            session: The boto3 or botocore session to sign with.
            launcher: What reports call the program that opens intents with this client.
                $LEAKSWEEP_LAUNCHER takes precedence.
        """
        if profile and session is not None:
            raise InvalidInput("give a profile or a session, not both")
        if not (stack or url):
            url = os.environ.get("LEAKSWEEP_URL")
            operator_url = operator_url or os.environ.get("LEAKSWEEP_OPERATOR_URL")
        self._stack = (stack or os.environ.get("LEAKSWEEP_STACK") or "leaksweep").strip()
        self._url, self._operator_url = url, operator_url or url
        self._profile, self._given_region, self._session = profile, region, session
        self._operator: bool | None = None
        self.launcher = launcher

    @cached_property
    def session(self) -> Any:
        """The botocore session that signs the requests."""
        if self._session is not None:
            # A boto3 session wraps a botocore one, and has no public way to it.
            return getattr(self._session, "_session", self._session)
        session = botocore.session.Session(profile=self._profile or None)
        try:
            session.get_scoped_config()
        except aws.BotoCoreError as error:
            raise InvalidInput(printable(str(error), 300), "profile") from error
        if region := self._given_region or os.environ.get("AWS_REGION"):
            session.set_config_variable("region", region.strip().lower())
        return session

    @property
    def address(self) -> tuple[str, str | None]:
        """The URL of the launcher API, and the stack's region if that is known."""
        return self._launcher_api.url, self._region

    def _as_launcher(self, method: str, path: str, body: Body | None = None, **how: Any) -> Any:
        return _whole(self._launcher_api, "/v1", method, path, body, **how)

    def _as_operator(self, method: str, path: str, body: Body | None = None, **how: Any) -> Any:
        return _whole(self._operator_api, "/v1/operator", method, path, body, **how)

    def _shared(self, method: str, path: str, body: Body | None = None, **how: Any) -> Any:
        return self._either(lambda send: send(method, path, body, **how))

    def _widest(self, method: str, path: str, **how: Any) -> Any:
        """Ask about every account if the caller may, and otherwise about its own."""
        send = self._as_operator if self._is_operator() else self._as_launcher
        return send(method, path, **how)

    def _either(self, ask: Callable[[Callable[..., Any]], T]) -> T:
        """Ask the launcher API. If it denies access or finds nothing, try as an operator."""
        try:
            return ask(self._as_launcher)
        except (AccessDenied, NotFound) as refusal:
            try:
                operator = self._is_operator()
            except Unreachable:
                raise refusal from None
            if not operator:
                raise
        return ask(self._as_operator)

    def _operate(self, method: str, path: str, body: Body | None = None, **how: Any) -> Any:
        try:
            return self._as_operator(method, path, body, **how)
        except NotFound:
            if self._url and self._url == self._operator_url and not self._is_operator():
                raise AccessDenied(
                    f"{self._operator_api.url} is not the operator API: "
                    "set LEAKSWEEP_OPERATOR_URL to the stack's output OperatorUrl",
                    "no_operator_url",
                ) from None
            raise

    def _is_operator(self) -> bool:
        if self._operator is None:
            try:
                self._as_operator("GET", "/info", patience=10)
                self._operator = True
            except (AccessDenied, NotFound) as error:
                if error.code == "credentials":
                    raise
                self._operator = False
        return self._operator

    # Finding the stack.

    @property
    def _region(self) -> str | None:
        region: str | None = self._given_region or self.session.get_config_variable("region")
        return region and region.strip().lower()

    @cached_property
    def _launcher_api(self) -> Transport:
        return Transport(self._url or self._url_of("Api"), self.session, self._region)

    @cached_property
    def _operator_api(self) -> Transport:
        return Transport(self._operator_url or self._url_of("Operator"), self.session, self._region)

    def _url_of(self, api: str) -> str:
        outputs = {o["OutputKey"]: o["OutputValue"] for o in self._described.get("Outputs", [])}
        if url := outputs.get(f"{api}Url"):
            return str(url)
        status = self._described["StackStatus"]
        if status.endswith("_COMPLETE") or not status.startswith(("UPDATE_", "IMPORT_")):
            raise LeaksweepError(
                f"stack {self._stack} has no output {api}Url: it is not leaksweep's, "
                "or is still being created",
                "no_stack",
            )
        # A stack shows no outputs while it is being updated, but its functions go on answering.
        named = {"StackName": self._stack, "LogicalResourceId": f"{api}Function"}
        try:
            resource = self._ask("cloudformation", "describe_stack_resource", **named)
            function = resource["StackResourceDetail"]["PhysicalResourceId"]
            config = self._ask("lambda", "get_function_url_config", FunctionName=function)
        except AccessDenied as error:
            raise Unreachable(f"stack {self._stack} is {status}, and {error}") from error
        return str(config["FunctionUrl"])

    @cached_property
    def _described(self) -> dict[str, Any]:
        if not re.fullmatch(_STACK, self._stack):
            raise InvalidInput(f"{quoted(self._stack)} is not the name of a CloudFormation stack")
        credentials_of(self.session)
        stacks = self._ask("cloudformation", "describe_stacks", StackName=self._stack)["Stacks"]
        return dict(stacks[0])

    def _ask(self, service: str, operation: str, **arguments: str) -> Any:
        region = self._stack.split(":")[3] if self._stack.count(":") > 3 else self._region
        if not region:
            raise LeaksweepError(
                f"no AWS region is set, so stack {self._stack} cannot be found: "
                "set AWS_DEFAULT_REGION to its region, or set LEAKSWEEP_URL",
                "no_region",
            )
        try:
            client = self.session.create_client(service, region, config=_BRISK)
            return getattr(client, operation)(**arguments)
        except aws.ClientError as error:
            raise self._refusal(error.response, region) from error
        except ValueError as error:  # A malformed region or endpoint.
            raise InvalidInput(printable(str(error), 300)) from error
        except aws.BotoCoreError as error:
            raise Unreachable(
                f"cannot reach AWS in {region} to find stack {self._stack} ({type(error).__name__})"
            ) from error

    def _refusal(self, response: dict[str, Any], region: str) -> LeaksweepError:
        code = response.get("Error", {}).get("Code")
        if code == "ValidationError":
            return LeaksweepError(
                f"there is no stack {self._stack} in {region}: deploy it with `sam deploy`, "
                "name another with LEAKSWEEP_STACK, or try `leaksweep local`",
                "no_stack",
            )
        said = printable(f"{code}: {response.get('Error', {}).get('Message')}", 300)
        message = f"cannot read stack {self._stack} in {region} ({said})"
        if code in _BUSY or response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500:
            return Unreachable(message)
        return AccessDenied(f"{message}: check the credentials, or set LEAKSWEEP_URL", "iam")


def _whole(api: Transport, base: str, method: str, path: str, body: Body | None, **how: Any) -> Any:
    """Return the reply, with the members that did not fit in it. It may be a page of intents."""
    reply = api.call(method, f"{base}{path}", body, **how)
    for view in (reply, *reply.get("intents", ())):
        if cursor := view.pop("members_cursor", None):
            view["notes"].pop()  # It says that members are missing.
            path = f"{base}/intents/{inputs.intent_id(view['id'])}"
            while cursor:
                more = api.call("GET", path, query={"members_cursor": cursor})
                view["instances"] += more["instances"]
                view["resources"] += more["resources"]
                cursor = more.get("members_cursor")
            view["resources"].sort(key=lambda it: (it["state"] in DOWN, -(it["usd_per_hour"] or 0)))
    return reply
