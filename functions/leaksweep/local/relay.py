"""Reads a request to the emulator, and passes it on to a WSGI app."""

import io
from urllib.parse import parse_qsl, urlencode
from wsgiref.types import WSGIApplication

from werkzeug import Request, Response

Form = dict[str, str]  # The parameters of a call to EC2.


def form_of(request: Request) -> Form:
    return dict(parse_qsl(request.get_data().decode(errors="replace")))


def pass_on(app: WSGIApplication, request: Request, form: Form | None = None) -> Response:
    """Return the app's answer to the request, with `form` in place of its body if that is given."""
    body = request.get_data() if form is None else urlencode(form).encode()
    environ = request.environ | {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
    return Response.from_app(app, environ, buffered=True)
