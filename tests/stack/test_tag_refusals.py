"""Tagging never fails a launch. moto accepts any tag, so the tests play the refusals of EC2."""

import base64
import os

import boto3
import pytest
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ClientError, ParamValidationError, ReadTimeoutError

from leaksweep import Client, Launch
from tests.support.local import IMAGE, local_stack

ONE = {"ImageId": IMAGE, "MinCount": 1, "MaxCount": 1}
INSTANCE, SPOT, VOLUME, INTERFACE = ALL = [
    "instance",
    "spot-instances-request",
    "volume",
    "network-interface",
]
ON_DEMAND = [INSTANCE, VOLUME, INTERFACE]


def not_created(things):
    words = f"You cannot specify tags for {things} if there are no {things} being created"
    return "InvalidParameterValue", f"{words} by the request."


def denied(resource_type):
    arn = f"arn:aws:ec2:us-east-1:123456789012:{resource_type}/*"
    return "UnauthorizedOperation", f"Not authorized to perform: ec2:CreateTags on resource: {arn}"


ENCODED = "UnauthorizedOperation", "Encoded authorization failure message: x1"


def spot(kind):
    options = {"SpotOptions": {"SpotInstanceType": kind}} if kind else {}
    return {"InstanceMarketOptions": {"MarketType": "spot", **options}}


def error(code, message, status=400):
    parsed = {"Code": code, "Message": message}
    return AWSResponse("", status, {}, None), {
        "Error": parsed,
        "ResponseMetadata": {"HTTPStatusCode": status},
    }


class Strict:
    """An EC2 client that notes the types that each call tags, and refuses some."""

    def __init__(self, stack):
        self.ec2, self.refuses, self.sent, self.bodies = stack.aws("ec2"), {}, [], []
        self.always = self.templates_fail = None
        self.ec2.meta.events.register(
            "before-call.ec2.DescribeLaunchTemplateVersions",
            lambda **_: self.templates_fail and error(*self.templates_fail),
        )
        for operation in ("RunInstances", "CreateFleet", "CreateVolume"):
            self.ec2.meta.events.register(f"before-call.ec2.{operation}", self._judge)

    def _judge(self, params, **_):
        body = params["body"]
        types = [
            body[f"{key.partition('.Tag.')[0]}.ResourceType"]
            for key, value in body.items()
            if value == "leaksweep-intent"
        ]
        self.sent.append(types)
        self.bodies.append(body)
        answer = next((self.refuses[each] for each in types if each in self.refuses), self.always)
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, dict):
            return AWSResponse("", 200, {}, None), answer
        return answer and error(*answer)

    def start(self, **more):
        return self.ec2.run_instances(**ONE, **more)["Instances"][0]["InstanceId"]

    def template(self, **data):
        name = os.urandom(4).hex()
        self.ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData=data)
        return {"LaunchTemplate": {"LaunchTemplateName": name}}

    def interface(self):
        subnet = self.ec2.describe_subnets()["Subnets"][0]["SubnetId"]
        made = self.ec2.create_network_interface(SubnetId=subnet)["NetworkInterface"]
        existing = {"DeviceIndex": 0, "NetworkInterfaceId": made["NetworkInterfaceId"]}
        return {"NetworkInterfaces": [existing]}


@pytest.fixture(scope="module")
def stack():
    with local_stack("--no-schedule") as running:
        yield running


@pytest.fixture
def aws(stack):
    return Strict(stack)


@pytest.fixture(scope="module")
def client(stack):
    return Client(url=stack.url, session=boto3.Session("local", "local"))


@pytest.fixture
def launch(client):
    with Launch(client, client.open(os.urandom(4).hex(), ttl="1h"), standby=False) as opened:
        yield opened


@pytest.fixture(params=["attach(client)", "attach()", "tag_specifications"])
def start(request, aws, launch):
    """Launch an instance in each of the ways that tag it."""

    def start(**more):
        if request.param == "tag_specifications":
            is_spot = "InstanceMarketOptions" in more
            return aws.start(**more, TagSpecifications=launch.tag_specifications(spot=is_spot))
        launch.attach(*[aws.ec2] * (request.param == "attach(client)"))
        return aws.start(**more)

    return start


@pytest.mark.parametrize("in_template", [False, True])
def test_existing_interface_launches_tagged(aws, start, caplog, in_template):
    aws.refuses = {INTERFACE: not_created("network interfaces")}
    start(**aws.template(**aws.interface()) if in_template else aws.interface())
    assert (aws.sent, caplog.text) == ([[INSTANCE, VOLUME]], "")


def test_image_with_no_volume_launches_tagged(aws, start, caplog):
    aws.refuses = {VOLUME: not_created("volumes")}
    start(UserData="#!/bin/sh")
    assert (aws.sent, caplog.text) == ([ON_DEMAND, [INSTANCE, INTERFACE]], "")
    assert base64.b64decode(aws.bodies[-1]["UserData"]) == b"#!/bin/sh"


@pytest.mark.parametrize(
    ("kind", "types"), [(None, ON_DEMAND), ("one-time", ON_DEMAND), ("persistent", ALL)]
)
@pytest.mark.parametrize("in_template", [False, True])
def test_only_a_persistent_spot_request_is_tagged(aws, start, kind, types, in_template):
    start(**aws.template(**spot(kind)) if in_template else spot(kind))
    assert aws.sent == [types]


def test_calls_own_market_comes_before_its_templates(aws, start):
    start(**aws.template(**spot("persistent")), **spot("one-time"))
    assert aws.sent == [ON_DEMAND]


@pytest.mark.parametrize("refusal", [None, not_created("Spot instances requests"), ENCODED])
def test_template_that_cannot_be_read_may_be_persistent_spot(aws, start, caplog, refusal):
    aws.templates_fail, aws.refuses, is_spot = ENCODED, {SPOT: refusal}, not refusal
    start(**aws.template(InstanceType="m5.large"))
    assert (aws.sent[-1], caplog.text) == (ON_DEMAND + [SPOT] * is_spot, "")


def test_part_that_the_role_may_not_tag_is_named(aws, start, caplog):
    aws.refuses = {VOLUME: denied(VOLUME), SPOT: denied(SPOT)}
    aws.ec2.meta.events.register(
        "after-call.ec2.RunInstances",
        lambda parsed, **_: [
            each.update(SpotInstanceRequestId="sir-1") for each in parsed.get("Instances", ())
        ],
    )
    instance = start(**spot("persistent"))
    assert aws.sent[-1] == [INSTANCE, INTERFACE]
    assert f"the volumes of instance {instance} in us-east-1 did not get" in caplog.text
    assert f"the spot request sir-1 of instance {instance}" in caplog.text


@pytest.mark.parametrize(
    "refusal",
    [
        ENCODED,
        ("TagLimitExceeded", "The maximum number for a resource has been reached."),
        ("IdempotentParameterMismatch", "Arguments on this idempotent request are inconsistent."),
    ],
)
def test_launch_that_cannot_be_tagged_goes_ahead_and_is_named(aws, launch, caplog, refusal):
    aws.refuses = {INSTANCE: refusal}
    theirs = [{"ResourceType": INSTANCE, "Tags": [{"Key": "team", "Value": "ml"}]}]
    launch.attach()

    instance = aws.start(TagSpecifications=theirs)

    assert aws.sent == [ON_DEMAND, [INSTANCE, VOLUME], [INSTANCE], []]
    assert aws.bodies[-1]["TagSpecification.1.Tag.1.Key"] == "team"
    assert f"instance {instance} in us-east-1 did not get the tag" in caplog.text
    assert (refusal[0] in caplog.text, launch.instances) == (True, [])


def test_instance_never_loses_a_tag_that_the_program_gave_it(aws, launch):
    aws.refuses = {INSTANCE: ENCODED}
    with pytest.raises(ClientError, match="UnauthorizedOperation"):
        aws.start(TagSpecifications=launch.tag_specifications())
    assert aws.sent[-1] == [INSTANCE]


def test_program_that_tags_only_instances_gets_no_more_tags(aws, launch):
    aws.start(TagSpecifications=launch.tag_specifications()[:1])
    assert aws.sent == [[INSTANCE]]


@pytest.mark.parametrize(
    "failure",
    [
        ("InsufficientInstanceCapacity", "No capacity."),
        ("InvalidParameterValue", "Invalid IAM Instance Profile name: staging"),
        ("InternalError", "The tags could not be stored.", 500),
        ReadTimeoutError(endpoint_url="ec2"),
    ],
)
def test_other_failure_is_never_tried_again_with_fewer_tags(aws, start, failure):
    aws.always = failure
    with pytest.raises((ClientError, ReadTimeoutError)):
        start()
    assert aws.sent == [ON_DEMAND]


def test_program_gets_the_error_that_it_would_have_got_without_the_tag(aws, launch):
    aws.refuses, aws.always = {VOLUME: ENCODED}, ("VolumeLimitExceeded", "Too many.")
    with pytest.raises(ClientError, match="VolumeLimitExceeded"):
        launch.attach(aws.ec2).create_volume(AvailabilityZone="us-east-1a", Size=1)


def test_untagged_call_that_got_no_answer_is_named(aws, launch, caplog):
    aws.refuses, aws.always = {INSTANCE: ENCODED}, ReadTimeoutError(endpoint_url="ec2")
    launch.attach()
    with pytest.raises(ReadTimeoutError):
        aws.start()
    assert "RunInstances in us-east-1 was sent without the tag" in caplog.text


@pytest.mark.parametrize("token", [{}, {"ClientToken": "mine"}])
def test_instant_fleet_that_refuses_in_its_reply_is_tried_again(aws, launch, caplog, token):
    refused = {"ErrorCode": ENCODED[0], "ErrorMessage": ENCODED[1]}
    aws.refuses = {INSTANCE: {"FleetId": "fleet-1", "Errors": [refused], "Instances": []}}
    aws.always = {"FleetId": "fleet-2", "Instances": [{"InstanceIds": ["i-0123abcd"]}]}
    capacity = {"TotalTargetCapacity": 1}

    reply = launch.attach(aws.ec2).create_fleet(
        Type="instant", LaunchTemplateConfigs=[], TargetCapacitySpecification=capacity, **token
    )

    tried = [["fleet", *ON_DEMAND[:left]] for left in (3, 2, 1, 0)]
    assert (reply["FleetId"], aws.sent) == ("fleet-2", tried)
    assert len({body["ClientToken"] for body in aws.bodies}) == 4
    assert "the instances of fleet fleet-2, i-0123abcd" in caplog.text


def instant_fleet(aws, template):
    return aws.ec2.create_fleet(
        Type="instant",
        LaunchTemplateConfigs=[
            {"LaunchTemplateSpecification": {**template["LaunchTemplate"], "Version": "1"}}
        ],
        TargetCapacitySpecification={
            "TotalTargetCapacity": 1,
            "OnDemandTargetCapacity": 1,
            "DefaultTargetCapacityType": "on-demand",
        },
    )


@pytest.mark.parametrize("existing", [False, True])
def test_instant_fleet_tags_its_volumes_and_new_interfaces(aws, launch, existing):
    template = aws.template(ImageId=IMAGE, **aws.interface() if existing else {})
    aws.always = {"FleetId": "fleet-1"}
    launch.attach()
    instant_fleet(aws, template)
    assert aws.sent == [["fleet", INSTANCE, VOLUME] + [INTERFACE] * (not existing)]


@pytest.mark.parametrize("ours", [True, False])
def test_instant_fleet_holds_the_gate_only_in_the_intents_account(aws, launch, caplog, ours):
    template = aws.template(ImageId=IMAGE, InstanceType="m5.large")
    creator = f"arn:aws:iam::{launch.account if ours else '2' * 12}:root"
    aws.ec2.meta.events.register(
        "after-call.ec2.DescribeLaunchTemplateVersions",
        lambda parsed, **_: parsed["LaunchTemplateVersions"][0].update(CreatedBy=creator),
    )
    launch.attach()

    (fleet,) = instant_fleet(aws, template)["Instances"]

    assert launch.instances == (fleet["InstanceIds"] if ours else [])
    assert ("it is in account 2222" in caplog.text) == (not ours)


def test_instances_of_a_plain_spot_request_are_named(aws, launch, caplog):
    launch.attach(aws.ec2).request_spot_instances(LaunchSpecification={"ImageId": IMAGE})
    assert "the instances of spot-request sir-" in caplog.text


@pytest.mark.parametrize(
    "wrong", [{"TagSpecifications": "x"}, {"NetworkInterfaces": [1]}, {"LaunchTemplate": "x"}]
)
def test_malformed_call_gets_botocores_own_error(aws, launch, wrong):
    launch.attach()
    with pytest.raises(ParamValidationError, match=next(iter(wrong))):
        aws.start(**wrong)


def test_tags_that_the_programs_own_handler_sets_are_kept(aws, launch):
    def add_cost_tag(params, **_):
        tags = [{"Key": "cost", "Value": "ml"}]
        params["TagSpecifications"] = [{"ResourceType": INSTANCE, "Tags": tags}]

    aws.ec2.meta.events.register("before-parameter-build.ec2.RunInstances", add_cost_tag)
    launch.attach()
    aws.start()
    assert (aws.sent, aws.bodies[0]["TagSpecification.1.Tag.1.Key"]) == ([ON_DEMAND], "cost")


def test_tag_that_the_programs_own_handler_gives_for_another_intent_stays(aws, launch):
    def add_other_intent(params, **_):
        tags = [{"Key": "leaksweep-intent", "Value": "another"}]
        params["TagSpecifications"] = [{"ResourceType": INSTANCE, "Tags": tags}]

    aws.ec2.meta.events.register("before-parameter-build.ec2.RunInstances", add_other_intent)
    launch.attach()
    aws.start()
    assert (aws.bodies[0]["TagSpecification.1.Tag.1.Value"], launch.instances) == ("another", [])


def naming(intent_id, resource_type=INSTANCE):
    tags = [{"Key": "leaksweep-intent", "Value": intent_id}]
    return {"TagSpecifications": [{"ResourceType": resource_type, "Tags": tags}]}


def test_what_a_template_gives_to_another_intent_stays_that_intents(aws, launch, caplog):
    template = aws.template(**naming("another"))
    launch.attach()

    instance = aws.start(**template)
    aws.always = {"FleetId": "fleet-1"}
    aws.ec2.create_fleet(
        LaunchTemplateConfigs=[{"LaunchTemplateSpecification": template["LaunchTemplate"]}],
        TargetCapacitySpecification={"TotalTargetCapacity": 1},
    )

    assert (aws.sent, launch.instances) == ([[], []], [])
    assert caplog.text.count("its launch template gives it to the intent another") == 2
    assert instance in caplog.text


def test_target_group_that_exists_already_is_not_tagged(stack, launch):
    elb, sent = stack.aws("elbv2"), []
    vpc = stack.ec2.describe_vpcs()["Vpcs"][0]["VpcId"]
    settings = {"Protocol": "HTTP", "Port": 80, "VpcId": vpc}
    shared = elb.create_target_group(Name="shared", **settings)

    def answer(params, **_):
        sent.append((params["body"]["Name"], "leaksweep-intent" in params["body"].values()))
        return AWSResponse("", 200, {}, None), shared

    elb.meta.events.register("before-call.*.CreateTargetGroup", answer)
    launch.attach(kinds="network")
    for name in ("shared", "new"):
        elb.create_target_group(Name=name, **settings)

    assert sent == [("shared", False), ("new", True)]


def test_our_tag_on_a_fleet_can_go_though_the_program_tagged_its_instances(aws, launch):
    aws.refuses, aws.always = {"fleet": ENCODED}, {"FleetId": "fleet-1"}
    launch.attach(aws.ec2).create_fleet(
        Type="instant",
        LaunchTemplateConfigs=[],
        TargetCapacitySpecification={"TotalTargetCapacity": 1},
        **naming(launch.id),
    )
    assert aws.sent[-1] == [INSTANCE]


def test_unattached_client_keeps_the_tag_that_its_own_handler_adds(stack, aws, launch, caplog):
    launch.attach(stack.aws("ec2"))
    aws.ec2.meta.events.register(
        "before-parameter-build.ec2.RunInstances",
        lambda params, **_: params.update(naming(launch.id)),
    )
    aws.start()
    assert (aws.sent, caplog.text) == ([[INSTANCE]], "")


def test_object_that_stands_in_for_a_client_can_be_attached(aws, launch):
    class Wrapper:
        def __getattr__(self, name):
            return getattr(aws.ec2, name)

    launch.attach(Wrapper()).run_instances(**ONE)
    assert aws.sent == [ON_DEMAND]


def test_repeat_after_an_outage_keeps_its_token_though_the_template_can_now_be_read(aws, launch):
    template = aws.template(**spot("one-time"))
    launch.attach(aws.ec2)
    aws.templates_fail, aws.always = ("Unavailable", "", 503), ReadTimeoutError(endpoint_url="ec2")
    with pytest.raises(ReadTimeoutError):
        aws.start(**template)

    aws.templates_fail = aws.always = None
    aws.start(**template)

    first, second = aws.bodies
    assert first == second


def test_instance_that_a_stub_made_up_does_not_hold_the_gate(aws, launch):
    aws.always = {"Instances": [{"InstanceId": "i-0123abcd"}], "OwnerId": launch.account}
    launch.attach()
    assert (aws.start(), launch.instances) == ("i-0123abcd", [])
