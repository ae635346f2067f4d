"""What both APIs share: the caller, the request limits, and errors as HTTP."""

import json
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from aws_lambda_powertools.event_handler import LambdaFunctionUrlResolver, Response
from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.exceptions import NotFoundError
from aws_lambda_powertools.event_handler.openapi.exceptions import (
    RequestUnsupportedContentType,
    RequestValidationError,
)
from aws_lambda_powertools.utilities.data_classes import LambdaFunctionUrlEvent
from aws_lambda_powertools.utilities.typing import LambdaContext

from leaksweep.domain.basics import errors
from leaksweep.domain.basics.names import MAX_BODY
from leaksweep.domain.basics.text import printable
from leaksweep.handlers import telemetry
from leaksweep.service.basics.context import Caller, Services

_STATUS = {
    errors.TooLarge: 413,
    errors.BadInput: 400,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Refused: 409,
    errors.BadRecord: 409,
    errors.Unavailable: 503,
}
_services: ContextVar[Services] = ContextVar("services")
_signer: ContextVar[Caller] = ContextVar("signer")


class Api(LambdaFunctionUrlResolver):
    """Serves the routers' routes under the path `base`."""

    def __init__(self, base: str, routers: Iterable[Router], operator: bool = False) -> None:
        super().__init__(enable_validation=True)
        self._operator = operator
        self.exception_handler(Exception)(_answer)
        self.not_found(_answer)
        for router in routers:
            self.include_router(router, base)

    def serve(self, services: Services, event: dict[str, Any], context: LambdaContext) -> Any:
        _services.set(services)
        try:
            _signer.set(_caller(event, self._operator))
            _check_body(LambdaFunctionUrlEvent(event))
        except errors.Problem as problem:
            refusal = _answer(problem)
            headers = {"Content-Type": "application/json"}
            return {"statusCode": refusal.status_code, "headers": headers, "body": refusal.body}
        return self.resolve(event, context)


def current() -> tuple[Services, Caller]:
    return _services.get(), _signer.get()


def _caller(event: dict[str, Any], operator: bool) -> Caller:
    """Take the identity from the signature. A session's name is the caller's choice, so it goes."""
    signed = ((event.get("requestContext") or {}).get("authorizer") or {}).get("iam") or {}
    arn = signed.get("userArn") or ""
    if arn.count(":") < 5:
        raise errors.Forbidden("the request is not signed with AWS credentials")
    _, partition, _, _, account, principal = arn.split(":", 5)
    owner = arn
    if principal.startswith("assumed-role/"):
        owner = f"arn:{partition}:iam::{account}:role/{principal.split('/')[1]}"
    return Caller(account, owner, arn, operator)


def _check_body(event: LambdaFunctionUrlEvent) -> None:
    try:
        body = event.decoded_body or ""
        if len(body.encode()) > MAX_BODY:
            raise errors.TooLarge(f"the body is over the limit of {MAX_BODY // 1024} KiB")
        # Encoding it again finds half a surrogate pair, which nothing could store or show.
        json.dumps(json.loads(body or "{}"), ensure_ascii=False).encode()
    except errors.Problem:
        raise
    except (ValueError, RecursionError) as error:
        raise errors.BadInput(f"the body is not valid JSON in UTF-8: {error}") from None
    # The body is always JSON, whatever type a tool such as curl has given it.
    headers = {k: v for k, v in (event.get("headers") or {}).items() if k.lower() != "content-type"}
    event.raw_event["headers"] = headers | {"content-type": "application/json"}


def _answer(error: Exception) -> Response[str]:
    if isinstance(error, RequestValidationError):
        error = errors.BadInput("; ".join(_complaint(each) for each in error.errors()[:5]))
    elif isinstance(error, RequestUnsupportedContentType):
        error = errors.BadInput("the body must be JSON")
    elif isinstance(error, NotFoundError):
        error = errors.NotFound("there is no such route: is this the right API?")
    status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 500)
    if status >= 500:
        telemetry.logger.error("a request failed", exc_info=error)
        telemetry.emit(_services.get(), {}, faults=1)
    if isinstance(error, errors.Problem):
        detail = {"code": error.code, "message": printable(str(error), 2000)}
    else:
        detail = {"code": "internal", "message": "leaksweep failed: see this function's log"}
    if isinstance(error, errors.Refused) and error.intent_id:
        detail["intent"] = error.intent_id
    return Response(status, "application/json", json.dumps({"error": detail}))


def _complaint(error: dict[str, Any]) -> str:
    where = ".".join(str(part) for part in error["loc"][1:]) or "the body"
    return f"{printable(where, 80)}: {error.get('msg', error['type'])}"
