"""Who can reach which function, and which member role."""

import pytest

from tests.iam.simulator import Principal, Request, administrator, holder, role
from tests.iam.templates import HUB, Stack, member_of

MEMBER, OTHER_MEMBER, OUTSIDER = "222222222222", "333333333333", "999999999999"
ROLES = ("ApiRole", "OperatorRole", "SweeperRole", "TeardownRole")
ENFORCING = Stack(Mode="enforce", Accounts=f"{OTHER_MEMBER},{MEMBER}")


@pytest.fixture
def reach(allows):
    """Return a function that gives each way in which a principal can run the hub's functions."""

    def ways(principal, hub=ENFORCING):
        found = set()
        for function in hub.of_type("AWS::Serverless::Function"):
            arn = hub.arn(function)
            granted = [hub[name] for name in hub.of_type("AWS::Lambda::ResourcePolicy")]
            policy = {grant["ResourceArn"]: grant["PolicyDocument"] for grant in granted}.get(arn)
            through_url = (
                Request(
                    "lambda:InvokeFunctionUrl", arn, (("lambda:FunctionUrlAuthType", "AWS_IAM"),)
                ),
                Request("lambda:InvokeFunction", arn, (("lambda:InvokedViaFunctionUrl", "true"),)),
            )
            direct = (
                Request("lambda:InvokeFunction", arn),
                Request("lambda:InvokeFunction", arn, (("lambda:InvokedViaFunctionUrl", "false"),)),
            )
            if all(allows(principal, request, policy) for request in through_url):
                found.add(f"{function} by URL")
            if any(allows(principal, request, policy) for request in direct):
                found.add(f"{function} directly")
        return found

    return ways


@pytest.fixture
def assumes(allows):
    def check(principal, member, logical):
        trust = member[logical]["AssumeRolePolicyDocument"]
        return allows(principal, Request("sts:AssumeRole", member.arn(logical)), trust)

    return check


def test_a_launcher_reaches_only_the_launcher_url(reach):
    assert reach(holder(ENFORCING, "LauncherPolicy")) == {"ApiFunction by URL"}


def test_an_operator_reaches_both_urls_and_invokes_nothing_directly(reach):
    operator = holder(ENFORCING, "OperatorPolicy")
    assert reach(operator) == {"ApiFunction by URL", "OperatorFunction by URL"}


def test_the_functions_reach_each_other_only_to_probe_and_to_sweep(reach):
    assert reach(role(ENFORCING, "SweeperRole")) == {"ApiFunction by URL"}
    assert {way.split()[0] for way in reach(role(ENFORCING, "OperatorRole"))} == {"SweeperFunction"}
    assert reach(role(ENFORCING, "ApiRole")) == reach(role(ENFORCING, "TeardownRole")) == set()


@pytest.mark.parametrize("policy", ["LauncherPolicy", "OperatorPolicy"])
def test_callers_can_find_the_stack_and_cannot_go_round_the_api(allows, policy):
    caller = holder(ENFORCING, policy)
    assert allows(caller, Request("cloudformation:DescribeStacks", ENFORCING.ref("AWS::StackId")))
    during_an_update = Request(
        "cloudformation:DescribeStackResource", ENFORCING.ref("AWS::StackId")
    )
    assert allows(caller, during_an_update)
    for function in ("ApiFunction", "OperatorFunction"):
        assert allows(caller, Request("lambda:GetFunctionUrlConfig", ENFORCING.arn(function)))
    assert not allows(caller, Request("dynamodb:UpdateItem", ENFORCING.arn("Table")))
    assert not allows(caller, Request("sqs:SendMessage", ENFORCING.arn("TeardownQueue")))


def test_a_launcher_in_a_member_account_reaches_the_launcher_url(reach):
    assert reach(holder(member_of(ENFORCING, MEMBER), "LauncherPolicy")) == {"ApiFunction by URL"}


def test_a_member_accounts_administrator_reaches_no_more_than_its_launchers(reach):
    assert reach(administrator(MEMBER)) == {"ApiFunction by URL"}


def test_a_member_account_decides_which_of_its_roles_launch(reach):
    assert reach(Principal(f"arn:aws:iam::{MEMBER}:role/intern", [])) == set()


def test_an_account_that_is_not_listed_reaches_nothing(reach):
    assert reach(administrator(OUTSIDER)) == set()
    assert reach(administrator(MEMBER), Stack()) == set()


def test_all_functions_assume_the_read_role_and_only_teardown_the_delete_role(assumes):
    member = member_of(ENFORCING, MEMBER)
    assert all(assumes(role(ENFORCING, name), member, "ReadRole") for name in ROLES)
    deleters = [name for name in ROLES if assumes(role(ENFORCING, name), member, "DeleteRole")]
    assert deleters == ["TeardownRole"]


def test_a_hub_in_report_mode_cannot_delete_in_a_member_that_enforces(assumes):
    hub = Stack(Mode="report", Accounts=MEMBER)
    member = member_of(hub, MEMBER, Mode="enforce")
    assert assumes(role(hub, "TeardownRole"), member, "ReadRole")
    assert not assumes(role(hub, "TeardownRole"), member, "DeleteRole")


@pytest.mark.parametrize("logical", ["ReadRole", "DeleteRole"])
def test_the_hub_assumes_no_role_in_an_account_that_is_not_listed(assumes, logical):
    assert not assumes(role(ENFORCING, "TeardownRole"), member_of(ENFORCING, OUTSIDER), logical)


@pytest.mark.parametrize("logical", ["ReadRole", "DeleteRole"])
@pytest.mark.parametrize(
    "arn",
    [
        f"arn:aws:iam::{HUB}:role/administrator",
        Stack(Deployment="main-2").arn("TeardownRole"),
        Stack(account=OUTSIDER).arn("TeardownRole"),
    ],
)
def test_member_roles_trust_only_this_deployments_functions(assumes, logical, arn):
    stranger = administrator(HUB)._replace(arn=arn)
    assert not assumes(stranger, member_of(ENFORCING, MEMBER), logical)


def test_the_delete_role_would_refuse_the_sweeper_even_if_the_hub_allowed_it(assumes):
    sweeper = administrator(HUB)._replace(arn=ENFORCING.arn("SweeperRole"))
    assert not assumes(sweeper, member_of(ENFORCING, MEMBER), "DeleteRole")
