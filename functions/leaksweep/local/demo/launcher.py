"""The demo's launcher. Run as a module, it is the process that is killed mid-launch."""

import sys
from typing import Any

import botocore.session

from leaksweep import Client, Launch


def run_instances(ec2: Any, launch: Launch, nodes: int) -> list[str]:
    reply = ec2.run_instances(
        ImageId="ami-12c6146b",
        InstanceType="t3.micro",
        MinCount=nodes,
        MaxCount=nodes,
        TagSpecifications=launch.tag_specifications(),
        ClientToken=launch.client_token,
    )
    return [instance["InstanceId"] for instance in reply["Instances"]]


def main(url: str, name: str, region: str) -> None:
    """Take one step for each line of input, and report it on a line."""
    ec2 = botocore.session.get_session().create_client("ec2", region)
    input()
    with Client(url=url).launch(name, regions=[region], ttl="8h") as launch:
        input(f"{launch.id}\n")
        ids = run_instances(ec2, launch, nodes=2)
        input(f"{' '.join(ids)}\n")
        launch.record(ids)


if __name__ == "__main__":
    main(*sys.argv[1:])
