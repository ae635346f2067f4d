"""Recognises a client whose calls the program's own tests answer, in place of AWS."""

from __future__ import annotations

import sys
from collections.abc import Collection
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit


def is_mocked(client: Any, operation: str, ports: Collection[int | None]) -> bool:
    """`ports` are those of the emulators that stand for AWS in the whole run."""
    with suppress(Exception):  # These are other libraries' insides. In doubt, the call is real.
        url = urlsplit(client.meta.endpoint_url)
        at_aws = ".amazonaws." in url.netloc
        if url.scheme == "http" and not at_aws and url.port not in ports:
            # AWS speaks HTTPS. But in a run on emulators, this may be a proxy in front of them.
            return not ports or "moto" in sys.modules
        service = client.meta.service_model
        event = f"{service.service_id.hyphenize()}.{operation}"
        find = client.meta.events._emitter._handlers.prefix_search
        if any(_is_stubber(each) for each in find(f"before-call.{event}")):
            return True
        if at_aws and any(_is_moto(each) for each in find(f"before-send.{event}")):
            config = sys.modules.get("moto.core.config")  # Older releases let nothing through.
            return not (
                config
                and (
                    config.passthrough_service(service.service_name)
                    or config.passthrough_url(f"{client.meta.endpoint_url}/")
                )
            )
    return False


def _is_stubber(handler: object) -> bool:
    return getattr(handler, "__qualname__", "").endswith("Stubber._get_response_handler")


def _is_moto(handler: Any) -> bool:
    return type(handler).__name__ == "BotocoreStubber" and handler.enabled
