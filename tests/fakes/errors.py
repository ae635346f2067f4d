"""What the fakes raise."""

from botocore.exceptions import ClientError, ReadTimeoutError


class Crash(BaseException):
    """The calling process died. No `except Exception` sees it."""


class Misuse(BaseException):
    """A request that must never be sent, or that the fakes do not model.

    It is no Exception, so that code which tolerates AWS errors cannot hide it from the test.
    """


def aws_error(code, message="", **fields):
    response = {"Error": {"Code": code, "Message": message or code}, **fields}
    return ClientError(response, "the fake")


def lost_reply():
    return ReadTimeoutError(endpoint_url="http://127.0.0.1")
