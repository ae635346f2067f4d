"""Run ministack, with four of its differences from AWS removed. Needs its own environment."""

import asyncio
import os
from pathlib import Path

from ministack.app import main
from ministack.core.iam_evaluator import request_caller_arn
from ministack.services import lambda_svc
from ministack.services.cloudformation import _stacks, changesets, provisioners


def serve_urls_on_loopback(endpoint):
    """ministack names a URL under on.aws, where the sweeper's probe would reach real AWS."""
    attributes = provisioners._lambda_url_attributes

    def on_loopback(config):
        url_id = lambda_svc._function_url_id(config["FunctionUrl"])
        return {**attributes(config), "FunctionUrl": f"{endpoint}/_aws/lambda-url/{url_id}/"}

    provisioners._lambda_url_attributes = on_loopback

    def get_config(function, qualifier):
        config = lambda_svc._function_urls[lambda_svc._url_config_key(function, qualifier)]
        return lambda_svc.json_response({**config, **on_loopback(config)})

    lambda_svc._get_function_url_config = get_config


def tell_functions_who_signed():
    """ministack authorises the caller, but leaves the caller out of the event."""
    build = lambda_svc._build_function_url_event

    def with_caller(*arguments, **options):
        event = build(*arguments, **options)
        arn = request_caller_arn(event["headers"])
        caller = {"accountId": arn.split(":")[4], "userArn": arn}
        event["requestContext"]["authorizer"] = {"iam": caller}
        return event

    lambda_svc._build_function_url_event = with_caller


def read_concurrency_as_a_number():
    """A Ref gives text. CloudFormation converts it, and ministack's queue poller fails on it."""
    handlers = provisioners._RESOURCE_HANDLERS["AWS::Lambda::EventSourceMapping"]
    create = handlers["create"]

    def converting(logical_id, properties, stack_name):
        scaling = {key: int(value) for key, value in properties.get("ScalingConfig", {}).items()}
        return create(logical_id, {**properties, "ScalingConfig": scaling}, stack_name)

    handlers["create"] = converting


def hide_outputs_during_an_update(brake):
    """AWS shows none then. An update also takes time: here, for as long as `brake` exists."""
    deploy = changesets._deploy_stack_async

    async def slowly(stack_name, *arguments, **options):
        _stacks[stack_name]["Outputs"] = []
        while brake.exists():
            await asyncio.sleep(0.1)
        await deploy(stack_name, *arguments, **options)

    changesets._deploy_stack_async = slowly


if __name__ == "__main__":
    serve_urls_on_loopback(os.environ["AWS_ENDPOINT_URL"])
    tell_functions_who_signed()
    read_concurrency_as_a_number()
    hide_outputs_during_an_update(Path(os.environ["TMPDIR"], "brake"))
    main()
