"""Finds the two APIs: from arguments, the environment, or the stack's outputs."""

import os
import re
from functools import cached_property
from typing import Any

import botocore.session
from botocore import exceptions as aws
from botocore.config import Config

from leaksweep.client.errors import AccessDenied, InvalidInput, LeaksweepError, Unreachable
from leaksweep.client.transport import Transport, credentials_of
from leaksweep.domain.text import printable, quoted

_BRISK = Config(connect_timeout=2, read_timeout=5, retries={"total_max_attempts": 2})
_STACK = r"[A-Za-z][A-Za-z0-9-]{0,127}|arn:[a-z-]+:cloudformation:[\w:/-]+"
_BUSY = ("Throttling", "ThrottlingException", "RequestLimitExceeded")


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
        return Transport(self._url or self._output("ApiUrl"), self.session, self.region)

    @cached_property
    def operator(self) -> Transport:
        url = self._operator_url or self._output("OperatorUrl")
        return Transport(url, self.session, self.region)

    def _output(self, key: str) -> str:
        if key not in self._outputs:
            raise LeaksweepError(
                f"stack {self.stack} has no output {key}: it is not leaksweep's, "
                "or is still being created",
                "no_stack",
            )
        return self._outputs[key]

    @cached_property
    def _outputs(self) -> dict[str, str]:
        if not re.fullmatch(_STACK, self.stack):
            raise InvalidInput(f"{quoted(self.stack)} is not the name of a CloudFormation stack")
        credentials_of(self.session)
        region = self.stack.split(":")[3] if self.stack.count(":") > 3 else self.region
        if not region:
            raise LeaksweepError(
                f"no AWS region is set, so stack {self.stack} cannot be found: "
                "set AWS_DEFAULT_REGION to its region, or set LEAKSWEEP_URL",
                "no_region",
            )
        try:
            client = self.session.create_client("cloudformation", region, config=_BRISK)
            stacks = client.describe_stacks(StackName=self.stack)["Stacks"]
        except aws.ClientError as error:
            raise self._refusal(error.response, region) from error
        except ValueError as error:  # A malformed region or endpoint.
            raise InvalidInput(printable(str(error), 300)) from error
        except aws.BotoCoreError as error:
            raise Unreachable(
                f"cannot reach CloudFormation in {region} to find stack {self.stack} "
                f"({type(error).__name__})"
            ) from error
        return {o["OutputKey"]: o["OutputValue"] for s in stacks for o in s.get("Outputs", [])}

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
