"""A subscription that SNS has suspended, or that was deleted, raises the faults alarm (P7)."""

import shlex

import pytest

from leaksweep.service.doctor import checks
from tests.fakes.sns import DELETED, PENDING
from tests.fakes.world import ALERTS_TOPIC, World
from tests.protocol.scenes import DAY, HOUR, MINUTE
from tests.support.burst import CHAT_TOPIC

EMAIL = "ops@example.com"


def alarm_fires(world):
    """Sweep for 20 minutes, and apply the alarm's rule: faults in two of three spans."""
    spans = set()
    for _ in range(int(20 * MINUTE / world.settings.period)):
        if world.sweep()["faults"]:
            spans.add(world.clock.now() // (5 * MINUTE))
        world.clock.advance(world.settings.period)
    return any({span + 1, span + 2} & spans for span in spans)


def lose(world, how, endpoint=EMAIL, topic=ALERTS_TOPIC, protocol="email"):
    world.aws.sns.subscribed(topic, endpoint, how, protocol)
    if how == "unlisted":
        del world.aws.sns.subscriptions[topic, protocol, endpoint]


def subscribed(*endpoints, **settings):
    world = World(**settings)
    for endpoint in endpoints:
        world.aws.sns.subscribed(ALERTS_TOPIC, endpoint)
    assert not alarm_fires(world)
    return world


def failures(world):
    return [c for c in checks.checks(world.services) if c.check == "subscribers" and not c.ok]


@pytest.mark.parametrize("period", ["1m", "2m", "5m", "10m"])
@pytest.mark.parametrize("how", [PENDING, DELETED, "unlisted"])
def test_losing_the_alert_email_raises_the_alarm_until_it_is_back(how, period):
    world = subscribed(EMAIL, "other@example.com", alert_email="Ops@Example.com", period=period)

    lose(world, how)
    assert alarm_fires(world)
    world.clock.advance(30 * DAY)
    assert alarm_fires(world)

    world.aws.sns.subscribed(ALERTS_TOPIC, EMAIL)
    assert not alarm_fires(world)


@pytest.mark.parametrize("how", [PENDING, DELETED, "unlisted"])
def test_doctor_gives_the_whole_command_that_subscribes_the_address_again(how):
    address = "o'brien$(id)@example.com"
    world = subscribed(address, "other@example.com", alert_email=address)
    lose(world, how, address)

    (check,) = failures(world)

    assert shlex.split(check.command) == [
        *("aws", "sns", "subscribe", "--region", "us-east-1", "--topic-arn", ALERTS_TOPIC),
        *("--protocol", "email", "--notification-endpoint", address),
    ]
    assert check.fix.endswith(check.command)


def test_suspension_of_an_address_that_was_subscribed_by_hand_raises_the_alarm():
    world = subscribed(*(f"{n}@example.com" for n in range(120)), EMAIL)
    lose(world, PENDING)

    assert alarm_fires(world)
    assert [check.command.split()[-1] for check in failures(world)] == [EMAIL]


def test_one_of_several_who_unsubscribes_or_is_only_invited_raises_no_alarm():
    world = subscribed(EMAIL, "other@example.com")
    lose(world, DELETED)
    lose(world, PENDING, "new@example.com")

    assert not alarm_fires(world)
    assert failures(world) == []


def test_topic_that_loses_its_last_subscriber_raises_the_alarm_for_two_days():
    world = subscribed(EMAIL, chat_topic=CHAT_TOPIC)
    world.aws.sns.subscribed(CHAT_TOPIC, "https://chat.example.com", protocol="https")
    assert not alarm_fires(world)

    lose(world, "unlisted", "https://chat.example.com", CHAT_TOPIC, "https")
    assert alarm_fires(world)
    assert [CHAT_TOPIC in check.fix for check in failures(world)] == [True]
    world.clock.advance(2 * DAY)

    assert not alarm_fires(world)


def test_stack_that_never_had_a_subscriber_raises_no_alarm(world):
    assert not alarm_fires(world)
    (check,) = failures(world)
    assert check.command.startswith("aws sns subscribe ")


def test_alert_email_that_is_never_confirmed_gets_time_and_then_two_days_of_alarm():
    world = World(alert_email=EMAIL)
    lose(world, PENDING)
    assert not alarm_fires(world)

    world.clock.advance(HOUR)
    assert alarm_fires(world)
    world.clock.advance(2 * DAY)

    assert not alarm_fires(world)
    assert len(failures(world)) == 1


def test_clearing_alert_email_ends_the_alarm():
    world = subscribed(EMAIL, alert_email=EMAIL)
    lose(world, DELETED)
    assert alarm_fires(world)

    world.deploy(alert_email="")

    assert not alarm_fires(world)


def test_subscriptions_that_cannot_be_listed_are_a_fault_and_hold_up_no_teardown(world):
    _, (node,) = world.launch()
    world.aws.fail("list_subscriptions_by_topic", "AuthorizationError", times=None)

    assert alarm_fires(world)
    world.drain()
    assert not node.alive
