"""Gives a real botocore client a reply, with no server."""

from types import SimpleNamespace

from botocore.awsrequest import AWSResponse


def answer_with(client, body, status=200):
    """Have the client get this reply. Return a list that receives what is left for botocore."""
    raw, left, events = SimpleNamespace(stream=lambda: [body.encode()]), [], client.meta.events
    events.register("before-send", lambda **_: AWSResponse("", status, {}, raw))
    events.register("before-parse", lambda response_dict, **_: left.append(response_dict))
    return left
