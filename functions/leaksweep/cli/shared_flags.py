"""Gives a command the flags that it shares with others, going by its function's signature.

A parameter `client` becomes --stack and --profile. `**given: Unpack[LaunchOptions]`, or another
type of that family, becomes a flag for each of its keys.
"""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Any, get_args

from leaksweep.cli import options
from leaksweep.domain.basics.launch_options import PLAIN_TYPES


def expand(command: Callable[..., None]) -> Callable[..., None]:
    """Return a function that Typer can read, and that calls the command."""
    own = signature(command).parameters
    if "client" not in own:
        return command
    flags: list[Parameter] = []
    for each in own.values():
        if each.kind is Parameter.VAR_KEYWORD:
            keys = get_args(each.annotation)[0].__annotations__
            flags[:0] = [_flag(key, PLAIN_TYPES[key], options.LAUNCH_FLAGS[key]) for key in keys]
        elif each.name != "client":
            flags.append(each.replace(kind=Parameter.KEYWORD_ONLY))

    def run(stack: str | None, profile: str | None, **given: Any) -> None:
        command(options.make_client(stack, profile), **given)

    flags.append(_flag("stack", str | None, options.STACK))
    flags.append(_flag("profile", str | None, options.PROFILE))
    run.__dict__["__signature__"] = Signature(flags)
    run.__doc__, run.__annotations__ = command.__doc__, {}
    return run


def _flag(name: str, annotation: Any, default: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
