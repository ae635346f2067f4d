"""The fake AWS misbehaves in the ways that the other tests rely on."""

from datetime import timedelta

import pytest
from botocore.exceptions import ClientError, ReadTimeoutError

from tests.fakes import Aws, Crash, Misuse, role_arn
from tests.fakes.validation import validate

TAGS = {"team": "a*b"}
MEMBER = {"leaksweep-intent": "main-00000000000000000000"}
KEY = {"pk": {"S": "p"}, "sk": {"S": "s"}}
ITEM = {**KEY, "v": {"N": "1"}, "active": {"S": "yes"}, "body": {"S": "text"}}
GET = {"TableName": "table", "Key": KEY}
IF_NEW = {"ConditionExpression": "attribute_not_exists (pk)"}


@pytest.fixture
def aws():
    return Aws()


@pytest.fixture
def ec2(aws):
    return aws.clients("ec2")


@pytest.fixture
def db(aws):
    return aws.clients("dynamodb")


def refused(code):
    return pytest.raises(ClientError, match=rf"\({code}\)")


def states(ec2, **request):
    found = ec2.describe_instances(**request)["Reservations"]
    return [instance["State"]["Name"] for one in found for instance in one["Instances"]]


def test_a_new_instance_is_unknown_until_the_lag_has_passed(aws, ec2):
    aws.faults.lag = 30
    ids = [aws.ec2().instance().id]
    assert states(ec2, Filters=[{"Name": "instance-id", "Values": ids}]) == []
    with refused("InvalidInstanceID.NotFound"):
        ec2.terminate_instances(InstanceIds=ids)
    aws.clock.advance(30)
    assert states(ec2, InstanceIds=ids) == ["running"]


def test_a_terminated_instance_loses_its_tags_and_then_its_id(aws, ec2):
    aws.faults.shutdown, aws.faults.tags_leave_after = 60, 10
    ids = [aws.ec2().instance(TAGS).id]
    ec2.terminate_instances(InstanceIds=ids)
    assert states(ec2) == ["shutting-down"]
    aws.clock.advance(65)
    assert (states(ec2), len(ec2.describe_tags()["Tags"])) == (["terminated"], 1)
    aws.clock.advance(5)
    assert ec2.describe_tags()["Tags"] == []
    aws.clock.advance(3600)
    with refused("InvalidInstanceID.NotFound"):
        states(ec2, InstanceIds=ids)


def test_a_stale_read_shows_the_earlier_state(aws, ec2):
    instance = aws.ec2().instance()
    aws.clock.advance(100)
    aws.ec2().terminate(instance)
    aws.faults.stale_reads = 1
    assert states(ec2) == ["running"]


def test_an_empty_page_carries_a_token(aws, ec2):
    aws.ec2().instance(TAGS)
    aws.faults.empty_pages = 1
    first = ec2.describe_tags()
    assert first["Tags"] == []
    assert len(ec2.describe_tags(NextToken=first["NextToken"])["Tags"]) == 1


@pytest.mark.parametrize(("value", "count"), [("a*", 2), (r"a\*b", 1), ("A*", 0)])
def test_filter_values_hold_wildcards(aws, ec2, value, count):
    aws.ec2().instance(TAGS)
    aws.ec2().instance({"team": "axb"})
    assert len(states(ec2, Filters=[{"Name": "tag:team", "Values": [value]}])) == count


def test_one_unknown_id_spares_the_batch_and_protection_spares_its_zone(aws, ec2):
    region = aws.ec2()
    spared = [region.instance(protected=True), region.instance()]
    ids = [instance.id for instance in (*spared, region.instance(zone="us-east-1b"))]
    with refused("InvalidInstanceID.NotFound"):
        ec2.terminate_instances(InstanceIds=[ids[2], "i-0"])
    assert len(region.alive()) == 3
    with refused("OperationNotPermitted"):
        ec2.terminate_instances(InstanceIds=ids)
    assert region.alive() == spared


def test_a_stop_takes_time_and_a_start_moves_only_the_launch_time(aws, ec2):
    def times():
        (found,) = ec2.describe_instances()["Reservations"][0]["Instances"]
        return found["LaunchTime"], found["NetworkInterfaces"][0]["Attachment"]["AttachTime"]

    aws.faults.stopping = 60
    instance = aws.ec2().instance(MEMBER)
    launched, attached = times()
    ec2.stop_instances(InstanceIds=[instance.id])
    assert states(ec2) == ["stopping"]
    aws.clock.advance(60)
    assert (states(ec2), times()) == (["stopped"], (launched, attached))
    aws.ec2().start(instance)
    assert (states(ec2), times()) == (["running"], (launched + timedelta(seconds=60), attached))


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda r: r.instance(MEMBER, lag=30), "InvalidInstanceID.NotFound"),
        (lambda r: r.instance(MEMBER, state="shutting-down"), "IncorrectInstanceState"),
        (lambda r: r.instance(), "UnauthorizedOperation"),
        (lambda r: r.instance({**MEMBER, "leaksweep-keep": ""}), "UnauthorizedOperation"),
        (lambda r: r.fleet(child_tags=MEMBER).children[0], "UnsupportedOperation"),
        (
            lambda r: r.spot_request(type="one-time", child_tags=MEMBER).children[0],
            "UnsupportedOperation",
        ),
    ],
)
def test_one_instance_that_cannot_be_stopped_spares_the_batch(aws, ec2, make, code):
    other = aws.ec2().instance(MEMBER)
    with refused(code):
        ec2.stop_instances(InstanceIds=[other.id, make(aws.ec2()).id])
    assert other.state == "running"


def test_stop_protection_refuses_a_stop_and_a_termination(aws, ec2):
    ids = [aws.ec2().instance(MEMBER, stop_protected=each).id for each in (False, True, False)]
    with refused("OperationNotPermitted"):
        ec2.stop_instances(InstanceIds=ids)
    with refused("OperationNotPermitted"):
        ec2.terminate_instances(InstanceIds=ids[1:2])
    assert states(ec2) == ["stopped", "running", "running"]


def test_a_group_replaces_a_member_that_was_stopped(aws, ec2):
    group = aws.ec2().group(child_tags=MEMBER)
    ec2.stop_instances(InstanceIds=[group.children[0].id])
    assert states(ec2) == ["terminated", "running"]


def test_the_tag_that_enrols_allows_a_stop_and_no_termination(aws, ec2):
    ids = [aws.ec2().instance({"leaksweep-ttl": "8h"}).id]
    with refused("UnauthorizedOperation"):
        ec2.stop_instances(InstanceIds=ids)
    aws.enrol_tag = "leaksweep-ttl"
    ec2.stop_instances(InstanceIds=ids)
    with refused("UnauthorizedOperation"):
        ec2.terminate_instances(InstanceIds=ids)
    assert states(ec2) == ["stopped"]


@pytest.mark.parametrize("maker", ["group", "fleet", "spot_fleet", "spot_request"])
def test_a_parent_replaces_its_instance_until_it_is_removed(aws, maker):
    region = aws.ec2()
    parent = getattr(region, maker)(TAGS)
    region.terminate(parent.children[0])
    assert region.alive() == [parent.children[1]]
    region.remove(parent)
    region.terminate(parent.children[1])
    assert region.alive() == []


def test_what_an_instance_uses_is_free_once_it_has_terminated(aws, ec2):
    aws.faults.shutdown = 60
    region = aws.ec2()
    group = region.create("security-group")
    instance = region.instance(uses=(group,))
    data = region.create("volume", attached_to=instance)
    region.terminate(instance)
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=group.id)
    with refused("VolumeInUse"):
        ec2.delete_volume(VolumeId=data.id)
    aws.clock.advance(60)
    ec2.delete_security_group(GroupId=group.id)
    assert region.alive(None) == [data]


def test_a_client_token_launches_once(aws, ec2):
    for _ in range(2):
        ec2.run_instances(MinCount=2, MaxCount=2, ClientToken="once")
    assert len(aws.ec2().alive()) == 2


def test_the_terminate_bucket_counts_instances(aws, ec2):
    aws.faults.token_buckets = True
    ids = [instance.id for instance in aws.ec2().instances(1020)]
    ec2.terminate_instances(InstanceIds=ids[:1000])
    with refused("RequestLimitExceeded"):
        ec2.terminate_instances(InstanceIds=ids[1000:])
    aws.clock.advance(1)
    ec2.terminate_instances(InstanceIds=ids[1000:])
    assert aws.ec2().alive() == []


@pytest.mark.parametrize(
    "request_",
    [{"InstanceIds": []}, {"Filters": [{"Name": "tag-key", "Values": []}]}, {"Filter": []}],
)
def test_a_dangerous_or_misspelt_request_fails_the_test(ec2, request_):
    with pytest.raises(Misuse):
        ec2.describe_instances(**request_)


@pytest.mark.parametrize(
    ("operation", "params"),
    [
        ("get_items", GET),
        ("get_item", {"TableName": "table"}),
        ("get_item", GET | {"Consistent": True}),
        ("get_item", GET | {"ConsistentRead": "yes"}),
        ("get_item", GET | {"TableName": ""}),
        ("get_item", GET | {"AttributesToGet": []}),
        ("get_item", GET | {"AttributesToGet": "pk"}),
        ("get_item", GET | {"Key": {1: {"S": "p"}}}),
        ("get_item", GET | {"Key": {"pk": {"L": [{"M": {"deep": {"N": 1}}}]}}}),
        ("get_item", GET | {"Key": {"pk": {"B": 1}}}),
        ("scan", {"TableName": "table", "Limit": 0}),
        ("scan", {"TableName": "table", "Limit": "1"}),
    ],
)
def test_a_request_that_botocore_would_refuse_fails_the_test(operation, params):
    validate("dynamodb", "get_item", GET | {"AttributesToGet": ("pk",)})
    with pytest.raises(Misuse, match=operation):
        validate("dynamodb", operation, params)


def test_a_role_reaches_its_own_account_and_the_read_role_only_reads(aws):
    member = "222222222222"
    ids = [aws.ec2(account=member).instance().id]
    reader = aws.clients("ec2", "us-east-1", role_arn(member, "read"))
    assert (states(reader), states(aws.clients("ec2"))) == (["running"], [])
    with refused("UnauthorizedOperation"):
        reader.terminate_instances(InstanceIds=ids)
    aws.missing_roles.add(role_arn(member, "read"))
    with refused("AccessDenied"):
        states(reader)


def test_hooks_strike_before_or_after_the_effect(aws, db):
    aws.crash("put_item")
    with pytest.raises(Crash):
        db.put_item(TableName="table", Item=ITEM)
    assert aws.table.items() == []
    aws.lose_reply("put_item")
    with pytest.raises(ReadTimeoutError):
        db.put_item(TableName="table", Item=ITEM)
    assert aws.table.items() == [ITEM]


def test_a_resent_write_lands_and_fails_its_own_condition(aws, db):
    aws.faults.resent_writes = 1
    with refused("ConditionalCheckFailedException"):
        db.put_item(TableName="table", Item=ITEM, **IF_NEW)
    assert aws.table.items() == [ITEM]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("v = :n", True),
        ("absent <> :n", True),
        ("absent < :n", False),
        ("(NOT v >= :n)", False),
        ("v > :n AND v < :n OR attribute_exists (body)", True),
    ],
)
def test_conditions(aws, db, condition, holds):
    aws.table.put(ITEM)
    values = {":n": {"N": "1.0"}}
    found = db.scan(TableName="table", FilterExpression=condition, ExpressionAttributeValues=values)
    assert found["Count"] == holds


def test_the_index_lags_and_projects(aws, db):
    def indexed():
        return db.query(
            TableName="table",
            IndexName="active",
            KeyConditionExpression="active = :a",
            ExpressionAttributeValues={":a": ITEM["active"]},
        )["Items"]

    aws.faults.index_lag = 5
    aws.table.put(ITEM)
    assert indexed() == []
    aws.clock.advance(5)
    assert [sorted(item) for item in indexed()] == [["active", "pk", "sk", "v"]]


def test_a_transaction_writes_all_or_nothing(aws, db):
    aws.table.put(ITEM)
    items = [{**KEY, "sk": {"S": "new"}}, ITEM]
    puts = [{"Put": {"TableName": "table", "Item": item, **IF_NEW}} for item in items]
    with refused("TransactionCanceledException") as caught:
        db.transact_write_items(TransactItems=puts)
    reasons = [reason["Code"] for reason in caught.value.response["CancellationReasons"]]
    assert (reasons, aws.table.items()) == (["None", "ConditionalCheckFailed"], [ITEM])


def test_an_item_may_not_pass_400_kb(db):
    with refused("ValidationException"):
        db.put_item(TableName="table", Item={**KEY, "body": {"S": "x" * 400 * 1024}})


def test_a_delayed_message_can_arrive_twice(aws):
    aws.faults.doubled_messages = 1
    aws.clients("sqs").send_message(QueueUrl="queue", MessageBody="work", DelaySeconds=5)
    assert aws.sqs.take() is None
    aws.clock.advance(5)
    assert [aws.sqs.take().body, aws.sqs.take().body, aws.sqs.take()] == ["work", "work", None]


@pytest.mark.parametrize(
    "fault",
    [
        {"Subject": "two\nlines"},
        {"Subject": "x" * 100},
        {"Message": "é" * 140_000},
        {"MessageAttributes": {"contact": {"DataType": "String", "StringValue": ""}}},
    ],
)
def test_sns_refuses_what_aws_refuses(aws, fault):
    with pytest.raises(ClientError):
        aws.clients("sns").publish(**{"TopicArn": "topic", "Message": "text", **fault})
    assert aws.sns.published == []
