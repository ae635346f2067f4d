"""Finds the two APIs: from arguments, the environment, or the stack."""

import os
import re
from functools import cached_property
from typing import Any

import botocore.session
from botocore import exceptions as aws
from botocore.config import Config

from leaksweep.client.errors import AccessDenied, InvalidInput, LeaksweepError, Unreachable
from leaksweep.client.transport import Transport, credentials_of
from leaksweep.domain.basics.text import printable, quoted

_BRISK = Config(connect_timeout=2, read_timeout=5, retries={"total_max_attempts": 2})
_STACK = r"[A-Za-z][A-Za-z0-9-]{0,127}|arn:[a-z-]+:cloudformation:[\w:/-]+"
_BUSY = ("Throttling", "ThrottlingException", "RequestLimitExceeded", "TooManyRequestsException")


class Endpoints:
    """The session and the transports for both APIs. Each is looked up when it is first needed."""

    def __init__(
        self,
        stack: str | None,
        url: str | None,
        operator_url: str | None,
        profile: str | None,
        region: str | None,
        session: Any,
    ) -> None:
        if profile and session is not None:
            raise InvalidInput("give a profile or a session, not both")
        if not (stack or url):
            url = os.environ.get("LEAKSWEEP_URL")
            operator_url = operator_url or os.environ.get("LEAKSWEEP_OPERATOR_URL")
        self.stack = (stack or os.environ.get("LEAKSWEEP_STACK") or "leaksweep").strip()
        self._url, self._operator_url = url, operator_url or url
        self._profile, self._region, self._session = profile, region, session

    @property
    def one_url(self) -> bool:
        return bool(self._url) and self._url == self._operator_url

    @cached_property
    def session(self) -> Any:
        if self._session is not None:
            # A boto3 session wraps a botocore one, and has no public way to it.
            return getattr(self._session, "_session", self._session)
        session = botocore.session.Session(profile=self._profile or None)
        try:
            session.get_scoped_config()
        except aws.BotoCoreError as error:
            raise InvalidInput(printable(str(error), 300), "profile") from error
        if region := self._region or os.environ.get("AWS_REGION"):
            session.set_config_variable("region", region.strip().lower())
        return session

    @property
    def region(self) -> str | None:
        region: str | None = self._region or self.session.get_config_variable("region")
        return region and region.strip().lower()

    @cached_property
    def launcher(self) -> Transport:
        return Transport(self._url or self._url_of("Api"), self.session, self.region)

    @cached_property
    def operator(self) -> Transport:
        url = self._operator_url or self._url_of("Operator")
        return Transport(url, self.session, self.region)

    def _url_of(self, api: str) -> str:
        outputs = {o["OutputKey"]: o["OutputValue"] for o in self._described.get("Outputs", [])}
        if url := outputs.get(f"{api}Url"):
            return str(url)
        status = self._described["StackStatus"]
        if status.endswith("_COMPLETE") or not status.startswith(("UPDATE_", "IMPORT_")):
            raise LeaksweepError(
                f"stack {self.stack} has no output {api}Url: it is not leaksweep's, "
                "or is still being created",
                "no_stack",
            )
        # A stack shows no outputs while it is being updated, but its functions go on answering.
        named = {"StackName": self.stack, "LogicalResourceId": f"{api}Function"}
        try:
            resource = self._ask("cloudformation", "describe_stack_resource", **named)
            function = resource["StackResourceDetail"]["PhysicalResourceId"]
            config = self._ask("lambda", "get_function_url_config", FunctionName=function)
        except AccessDenied as error:
            raise Unreachable(f"stack {self.stack} is {status}, and {error}") from error
        return str(config["FunctionUrl"])

    @cached_property
    def _described(self) -> dict[str, Any]:
        if not re.fullmatch(_STACK, self.stack):
            raise InvalidInput(f"{quoted(self.stack)} is not the name of a CloudFormation stack")
        credentials_of(self.session)
        stacks = self._ask("cloudformation", "describe_stacks", StackName=self.stack)["Stacks"]
        return dict(stacks[0])

    def _ask(self, service: str, operation: str, **arguments: str) -> Any:
        region = self.stack.split(":")[3] if self.stack.count(":") > 3 else self.region
        if not region:
            raise LeaksweepError(
                f"no AWS region is set, so stack {self.stack} cannot be found: "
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
                f"cannot reach AWS in {region} to find stack {self.stack} ({type(error).__name__})"
            ) from error

    def _refusal(self, response: dict[str, Any], region: str) -> LeaksweepError:
        code = response.get("Error", {}).get("Code")
        if code == "ValidationError":
            return LeaksweepError(
                f"there is no stack {self.stack} in {region}: deploy it with `sam deploy`, "
                "name another with LEAKSWEEP_STACK, or try `leaksweep local`",
                "no_stack",
            )
        said = printable(f"{code}: {response.get('Error', {}).get('Message')}", 300)
        message = f"cannot read stack {self.stack} in {region} ({said})"
        if code in _BUSY or response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500:
            return Unreachable(message)
        return AccessDenied(f"{message}: check the credentials, or set LEAKSWEEP_URL", "iam")
