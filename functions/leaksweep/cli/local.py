"""The commands that run on an embedded AWS."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from leaksweep.cli import options
from leaksweep.client.errors import LeaksweepError

_EXTRA = ("moto", "flask", "flask_cors", "aws_lambda_powertools", "pydantic", "pynamodb")


def local(
    port: Annotated[
        int,
        typer.Option(metavar="N", min=0, max=65535, help="For both APIs. 0 takes a free one."),
    ] = 8470,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="A setting, such as grace=10s. Repeatable."
        ),
    ] = None,
    ec2_endpoint: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Use another emulator on loopback for EC2."),
    ] = None,
    events: Annotated[
        Path | None,
        typer.Option(metavar="FILE", readable=False, help="Append each event as a line of JSON."),
    ] = None,
    no_schedule: Annotated[
        bool, typer.Option("--no-schedule", help="Sweep only on `leaksweep sweep`.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Serve the whole stack on loopback, with no AWS account."""
    _need_extra("local")
    from leaksweep.local.serve import serve

    serve(port, assignments or (), ec2_endpoint, events, not no_schedule, as_json)


def demo(as_json: options.Json = False) -> None:
    """Play both failures against the real handlers on an embedded AWS."""
    _need_extra("demo")
    from leaksweep.local import environment, loading

    environment.isolate()
    loading.begin()
    from leaksweep.local.demo.show import show

    raise typer.Exit(0 if show(as_json) else 1)


def _need_extra(command: str) -> None:
    if not all(map(find_spec, _EXTRA)):
        raise LeaksweepError(
            f"`leaksweep {command}` needs the extra leaksweep[local]: "
            "in a clone of leaksweep, run pip install '.[local]'",
            "missing_extra",
        )
