"""The embedded AWS: moto, made safe for callers that race."""

import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment
from xml.sax.saxutils import escape

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response

from leaksweep.domain.text import printable
from leaksweep.local.key_pairs import with_key_name
from leaksweep.local.signature import scope_of

# These make or read EC2's resources, or each other's.
_COMPUTE = (
    *("ec2", "autoscaling", "ecs", "eks", "elasticfilesystem", "elasticloadbalancing"),
    *("elasticmapreduce", "fsx", "rds", "sagemaker", "tagging"),
)


class EmbeddedAws:
    """A WSGI app. moto has no locks, so alone it lets several conditional writes all win."""

    def __init__(self) -> None:
        self._moto = DomainDispatcherApplication(create_backend_app)
        compute, messaging = threading.Lock(), threading.Lock()
        # Services that change each other's state share a mutex.
        self._mutexes = {
            "dynamodb": threading.Lock(),
            "monitoring": threading.Lock(),  # CloudWatch.
            **dict.fromkeys(_COMPUTE, compute),
            "sns": messaging,
            "sqs": messaging,
        }

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        return self._answer(Request(environ))(environ, start)

    def _answer(self, request: Request) -> Response:
        scope = scope_of(request)
        service = scope.service if scope else ""
        if service == "pricing":  # moto has no price list, so costs show as unknown.
            return Response('{"PriceList": []}', content_type="application/x-amz-json-1.1")
        try:
            with self._mutex(service, request):
                environ = (
                    with_key_name(self._moto, request) if service == "ec2" else request.environ
                )
                return Response.from_app(self._moto, environ, buffered=True)
        except Exception as error:
            return ec2_error(501, "EmulatorError", printable(f"moto raised {error!r}", 300))

    def _mutex(self, service: str, request: Request) -> AbstractContextManager[Any]:
        # A long poll would keep out the very message that it waits for.
        if request.headers.get("X-Amz-Target") == "AmazonSQS.ReceiveMessage":
            return nullcontext()
        return self._mutexes.get(service) or nullcontext()


def ec2_error(status: int, code: str, message: str) -> Response:
    error = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
    return Response(f"<Response><Errors>{error}</Errors></Response>", status, mimetype="text/xml")
