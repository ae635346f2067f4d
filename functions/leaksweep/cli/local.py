"""`leaksweep local` and `leaksweep demo`, which run against an AWS emulator."""

from importlib.util import find_spec
from pathlib import Path

import typer

from leaksweep.cli import options
from leaksweep.cli.options import flag
from leaksweep.client.errors import LeaksweepError

_EXTRA = ("moto", "flask", "flask_cors", "aws_lambda_powertools", "pydantic", "pynamodb")


def local(
    port: int = flag(
        "--port N",
        "Serve the launcher API and the operator API on this port. Give 0 to use any free port.",
        default=8470,
        min=0,
        max=65535,
    ),
    assignments: list[str] | None = flag(
        "--set NAME=VALUE",
        "Change one of the stack's settings, such as grace=10s. Repeat the option to change "
        "several.",
    ),
    ec2_endpoint: str | None = flag(
        "--ec2-endpoint URL",
        "Send the calls to EC2, CloudWatch and every other service that is swept to your own "
        "emulator, such as http://127.0.0.1:5000. It must be on a loopback address.",
    ),
    events: Path | None = flag(
        "--events FILE",
        "Append each event that the stack publishes to this file, as one line of JSON.",
        readable=False,
    ),
    no_schedule: bool = flag(
        "--no-schedule",
        "Do not sweep on a schedule. A sweep then happens only when you run `leaksweep sweep`.",
    ),
    sample: bool = flag(
        "--sample",
        "Start with a made-up account that has clusters, leaks, sample prices and two weeks of "
        "history, so that you can try scan, adopt and report.",
    ),
    as_json: bool = options.JSON,
) -> None:
    """Run leaksweep on this machine, against an AWS emulator.

    You need no AWS account. The command listens on 127.0.0.1 and prints `export` lines. Paste them
    into another shell, where leaksweep, boto3 and the AWS CLI will then use the emulator. It starts
    in enforce mode, keeps everything in memory, and runs until you press Ctrl-C. The account is
    empty unless you give --sample.
    """
    _need_extra("local")
    from leaksweep.local.serve import serve

    serve(port, assignments or (), ec2_endpoint, events, not no_schedule, as_json, sample)


def demo(as_json: bool = options.JSON) -> None:
    """Watch leaksweep deal with four leaks on an AWS emulator.

    You need no AWS account. In the first leak, a launcher is killed just after it has started its
    instances. In the second, a launch fails and EC2 at first refuses to terminate its instance. In
    the third, a launcher leaves its network and a database behind. The fourth is a machine that was
    launched by hand and forgotten. Clusters that are still wanted run alongside, and must survive.

    The exit code is 1 if an instance leaked or a check failed.
    """
    _need_extra("demo")
    from leaksweep.local import environment

    environment.prepare()
    from leaksweep.local.demo.show import show

    raise typer.Exit(0 if show(as_json) else 1)


def _need_extra(command: str) -> None:
    if not all(map(find_spec, _EXTRA)):
        raise LeaksweepError(
            f"`leaksweep {command}` needs the extra leaksweep[local]: "
            "in a clone of leaksweep, run pip install '.[local]'",
            "missing_extra",
        )
