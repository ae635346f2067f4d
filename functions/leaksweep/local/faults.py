"""Makes the embedded EC2 show instances late, and refuse to terminate them."""

import threading
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from xml.etree import ElementTree

from werkzeug import Request, Response

from leaksweep.local.aws import Form, ec2_error, form_of, pass_on

_LISTINGS = ("DescribeInstances", "DescribeInstanceStatus", "DescribeTags")


class FaultyEc2:
    """A WSGI app in front of the emulator, which itself goes on knowing the truth."""

    def __init__(self, aws: WSGIApplication) -> None:
        self._aws = aws
        self._lagging: dict[str, frozenset[str]] = {}
        self._stuck: dict[str, Callable[[], object]] = {}
        # A listing that ran between a launch and its hiding would show the instances.
        self._mutex = threading.Lock()

    def lag(self, tag_value: str) -> None:
        """Hide this tag, and the instances launched with it from now on, until `catch_up`."""
        with self._mutex:
            self._lagging[tag_value] = frozenset([tag_value])

    def catch_up(self, tag_value: str) -> None:
        with self._mutex:
            del self._lagging[tag_value]

    def refuse_to_terminate(self, instance: str, on_refusal: Callable[[], object]) -> None:
        self._stuck[instance] = on_refusal

    def recover(self) -> None:
        self._stuck.clear()

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        form = form_of(request)  # A slow sender must not hold the mutex.
        with self._mutex:
            return self._answer(request, form)(environ, start)

    def _answer(self, request: Request, form: Form) -> Response:
        action = form.get("Action")
        named = {value for name, value in form.items() if name.startswith("InstanceId")}
        hidden = frozenset[str]().union(*self._lagging.values())
        if unknown := sorted(named & hidden):
            message = f"The instance IDs '{', '.join(unknown)}' do not exist"
            return ec2_error(400, "InvalidInstanceID.NotFound", message)
        if action == "TerminateInstances" and (
            stuck := list(filter(None, map(self._stuck.get, named)))
        ):
            for on_refusal in stuck:
                on_refusal()
            return ec2_error(403, "UnauthorizedOperation", "A policy denies this call")

        response = pass_on(self._aws, request)
        if response.status_code != 200:
            return response
        if action == "RunInstances":
            for tag in self._lagging.keys() & form.values():
                reply = ElementTree.fromstring(response.data)
                self._lagging[tag] |= {e.text or "" for e in reply.iterfind(".//{*}instanceId")}
        elif action in _LISTINGS and hidden:
            response.data = _without(hidden, response.data)
        return response


def _without(hidden: frozenset[str], listing: bytes) -> bytes:
    """Drop each tag, status or reservation that names something hidden."""
    root = ElementTree.fromstring(listing)
    for results in root:
        for item in list(results):
            if not hidden.isdisjoint(item.itertext()):
                results.remove(item)
    return bytes(ElementTree.tostring(root))
