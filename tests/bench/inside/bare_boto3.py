"""The yardstick for cold starts: boto3 and one client, which calls nothing."""

import boto3

ec2 = boto3.client("ec2")


def handler(event, context):
    return ec2.meta.service_model.service_name
