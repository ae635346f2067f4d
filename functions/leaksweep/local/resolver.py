"""Lets one process serve several requests at once, which a Lambda function never does."""

from contextvars import ContextVar
from typing import Any

from aws_lambda_powertools.utilities.data_classes import LambdaFunctionUrlEvent
from aws_lambda_powertools.utilities.typing import LambdaContext

from leaksweep.handlers.web import Api
from leaksweep.service.basics.context import Services

_request: ContextVar[dict[str, Any]] = ContextVar("request")


class ThreadedApi(Api):
    """Powertools keeps the current request on the class. Here each thread has its own."""

    @property
    def context(self) -> dict[str, Any]:
        return _request.get({})

    @context.setter
    def context(self, value: dict[str, Any]) -> None:
        _request.set(value)

    @property
    def current_event(self) -> Any:  # type: ignore[override]
        return self.context["event"]

    def serve(self, services: Services, event: dict[str, Any], context: LambdaContext) -> Any:
        self.context = {"event": LambdaFunctionUrlEvent(event)}
        return super().serve(services, event, context)
