"""The embedded AWS: moto, made safe for callers that race."""

import io
import threading
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import lru_cache
from urllib.parse import parse_qsl, urlencode
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response

from leaksweep.domain.basics.text import printable
from leaksweep.local import price_list
from leaksweep.local.environment import DEFAULT_REGIONS
from leaksweep.local.signature import scope_of

Form = dict[str, str]  # The parameters of a call to EC2.

# These make or read EC2's resources, or each other's.
_COMPUTE = (
    *("ec2", "autoscaling", "ecs", "eks", "elasticfilesystem", "elasticloadbalancing"),
    *("elasticmapreduce", "fsx", "rds", "sagemaker", "tagging"),
)
# moto can neither create nor list capacity reservations, so the account has none.
_NO_RESERVATIONS = (
    "<DescribeCapacityReservationsResponse><capacityReservationSet/>"
    "</DescribeCapacityReservationsResponse>"
)


class EmbeddedAws:
    """A WSGI app. moto has no locks, so alone it lets several conditional writes all win."""

    def __init__(
        self, enabled: Iterable[str] = DEFAULT_REGIONS, prices: Sequence[price_list.Product] = ()
    ) -> None:
        self._enabled, self._prices = set(enabled), prices
        self.used: set[str] = set()  # The regions that were called. Any other is empty.
        self._moto = DomainDispatcherApplication(create_backend_app)
        # moto would try the patterns of all its services on every request.
        self._moto.get_backend_for_host = lru_cache(1024)(self._moto.get_backend_for_host)  # type: ignore[method-assign]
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
        if service == "pricing":
            return price_list.answer(self._prices, request)
        if scope:
            self.used.add(scope.region)
        # A long poll would keep out the very message that it waits for.
        polls = request.headers.get("X-Amz-Target") == "AmazonSQS.ReceiveMessage"
        mutex = None if polls else self._mutexes.get(service)
        try:
            with mutex or nullcontext():
                if service == "ec2":
                    return self._ec2(request)
                return Response.from_app(self._moto, request.environ, buffered=True)
        except Exception as error:
            return ec2_error(501, "EmulatorError", printable(f"moto raised {error!r}", 300))

    def _ec2(self, request: Request) -> Response:
        form = form_of(request)
        try:
            response = pass_on(self._moto, request, self._with_key_name(request, form))
        except NotImplementedError:
            if form.get("Action") != "DescribeCapacityReservations":
                raise
            return Response(_NO_RESERVATIONS, mimetype="text/xml")
        if form.get("Action") == "DescribeRegions" and response.status_code == 200:
            response.data = self._only_enabled(form, response.data)
        return response

    def _only_enabled(self, form: Form, listing: bytes) -> bytes:
        """moto lists every partition's regions. Drop the others, unless they were asked for."""
        if form.get("AllRegions") == "true" or "RegionName.1" in form:
            return listing
        # A call to a region enables it, so that nothing can be created where no scan would look.
        enabled, root = self._enabled | self.used, ElementTree.fromstring(listing)
        for regions in root.iterfind("{*}regionInfo"):
            regions[:] = [each for each in regions if each.findtext("{*}regionName") in enabled]
        return bytes(ElementTree.tostring(root))

    def _with_key_name(self, request: Request, form: Form) -> Form | None:
        """Asked to delete a key pair by its id alone, moto reports success and deletes nothing."""
        if form.get("Action") != "DeleteKeyPair" or "KeyPairId" not in form or "KeyName" in form:
            return None
        query = {"Action": "DescribeKeyPairs", "Version": form.get("Version", "")}
        query |= {"Filter.1.Name": "key-pair-id", "Filter.1.Value.1": form["KeyPairId"]}
        found = ElementTree.fromstring(pass_on(self._moto, request, query).data)
        name = found.findtext(".//{*}keyName")
        return form | {"KeyName": name} if name else None


def ec2_error(status: int, code: str, message: str) -> Response:
    error = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
    return Response(f"<Response><Errors>{error}</Errors></Response>", status, mimetype="text/xml")


def form_of(request: Request) -> Form:
    return dict(parse_qsl(request.get_data().decode(errors="replace")))


def pass_on(app: WSGIApplication, request: Request, form: Form | None = None) -> Response:
    """Return the app's answer to the request, with `form` in place of its body if that is given."""
    body = request.get_data() if form is None else urlencode(form).encode()
    environ = request.environ | {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
    return Response.from_app(app, environ, buffered=True)
