"""Reads who signed a request. The signature is not verified: no secret is known here."""

import re
from typing import NamedTuple

from werkzeug import Request

_CREDENTIAL = re.compile(
    r"AWS4-HMAC-SHA256 +Credential=([\w+=.@-]{1,128})/\d{8}/([\w-]+)/([\w-]+)/aws4_request,"
    r".*\bSignature=\w+",
    re.ASCII,
)


class Scope(NamedTuple):
    access_key: str
    region: str
    service: str


def scope_of(request: Request) -> Scope | None:
    signed = _CREDENTIAL.match(request.headers.get("Authorization", ""))
    return Scope(*signed.groups()) if signed else None
