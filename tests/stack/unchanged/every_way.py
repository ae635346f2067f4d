"""Knows nothing of leaksweep. Launches an instance in each way, and prints the way and the id."""

import asyncio
import importlib.util
import multiprocessing
import subprocess
import sys
import threading

import boto3
import botocore.session

ONE = {"ImageId": "ami-12c6146b", "MinCount": 1, "MaxCount": 1}


def start(way, ec2=None):
    reply = (ec2 or boto3.Session().client("ec2")).run_instances(**ONE)
    print(way, reply["Instances"][0]["InstanceId"], flush=True)


async def start_with_aiobotocore():
    from aiobotocore.session import get_session

    async with get_session().create_client("ec2") as ec2:
        reply = await ec2.run_instances(**ONE)
    print("aiobotocore", reply["Instances"][0]["InstanceId"], flush=True)


def main():
    start("client", boto3.client("ec2"))
    print("resource", boto3.resource("ec2").create_instances(**ONE)[0].id, flush=True)
    start("session")
    start("botocore", botocore.session.Session().create_client("ec2"))
    for worker in (
        threading.Thread(target=start, args=["thread"]),
        multiprocessing.get_context("fork").Process(target=start, args=["fork"]),
        multiprocessing.get_context("spawn").Process(target=start, args=["spawn"]),
    ):
        worker.start()
        worker.join()
    subprocess.run(["sh", "-c", '"$@"; exit', "sh", sys.executable, __file__, "grandchild"])
    if importlib.util.find_spec("aiobotocore"):
        asyncio.run(start_with_aiobotocore())


if __name__ == "__main__":
    start(sys.argv[1]) if sys.argv[1:] else main()
