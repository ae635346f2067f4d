"""Finds the stack, and chooses between its launcher API and its operator API."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from leaksweep.client.endpoints import Endpoints
from leaksweep.client.errors import AccessDenied, NotFound, Unreachable
from leaksweep.client.members import with_all_members

T = TypeVar("T")
Body = Mapping[str, Any]
View = Mapping[str, Any]  # Any reply, or a part of one. See `replies` for what each has.

SLOW = 120.0  # Seconds to wait for a route that reads every region.


class Connection:
    """Sends the requests of `Api`."""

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
        self.launcher = launcher
        self._endpoints = Endpoints(stack, url, operator_url, profile, region, session)
        self._operator: bool | None = None

    @property
    def session(self) -> Any:
        """The botocore session that signs the requests."""
        return self._endpoints.session

    @property
    def address(self) -> tuple[str, str | None]:
        """The URL of the launcher API, and the stack's region if that is known."""
        return self._endpoints.launcher.url, self._endpoints.region

    def _as_launcher(self, method: str, path: str, body: Body | None = None, **how: Any) -> Any:
        reply = self._endpoints.launcher.call(method, f"/v1{path}", body, **how)
        return with_all_members(reply, partial(self._endpoints.launcher.call, "GET"), "/v1")

    def _as_operator(self, method: str, path: str, body: Body | None = None, **how: Any) -> Any:
        call, base = self._endpoints.operator.call, "/v1/operator"
        reply = call(method, f"{base}{path}", body, **how)
        return with_all_members(reply, partial(call, "GET"), base)

    def _shared(self, method: str, path: str, body: Body | None = None, **how: Any) -> Any:
        return self._either(lambda send: send(method, path, body, **how))

    def _widest(self, method: str, path: str, **how: Any) -> Any:
        """Ask about every account if the caller may, and otherwise about its own."""
        return (self._as_operator if self._is_operator() else self._as_launcher)(
            method, path, **how
        )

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
            if self._endpoints.one_url and not self._is_operator():
                raise AccessDenied(
                    f"{self._endpoints.operator.url} is not the operator API: "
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
