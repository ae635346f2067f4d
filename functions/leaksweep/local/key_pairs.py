"""Lets moto delete a key pair by its id. Alone it reports success and deletes nothing."""

import io
from urllib.parse import parse_qsl, urlencode
from wsgiref.types import WSGIApplication, WSGIEnvironment
from xml.etree import ElementTree

from werkzeug import Request, Response


def with_key_name(moto: WSGIApplication, request: Request) -> WSGIEnvironment:
    """Return an EC2 request's environment. A DeleteKeyPair with an id gets the name as well."""
    body = request.get_data()
    form = dict(parse_qsl(body.decode(errors="replace")))
    if form.get("Action") == "DeleteKeyPair" and "KeyPairId" in form and "KeyName" not in form:
        query = {
            "Action": "DescribeKeyPairs",
            "Version": form.get("Version", ""),
            "Filter.1.Name": "key-pair-id",
            "Filter.1.Value.1": form["KeyPairId"],
        }
        found = Response.from_app(moto, _sending(urlencode(query).encode(), request), buffered=True)
        if name := ElementTree.fromstring(found.data).findtext(".//{*}keyName"):
            body = urlencode(form | {"KeyName": name}).encode()
    return _sending(body, request)


def _sending(body: bytes, request: Request) -> WSGIEnvironment:
    return request.environ | {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
