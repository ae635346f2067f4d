"""`subscribe` adds to what an address gets, and never takes from it."""

import json

import pytest
from werkzeug.test import Client

from leaksweep.local.gateway import Gateway
from leaksweep.service.doctor import checks
from tests.fakes.sns import DELETED, MAX_FILTERS, PENDING
from tests.fakes.world import ALERTS_TOPIC, World
from tests.integration.test_openapi import SIGNED

EMAIL = "ml@example.com"
confirmed_or_not = pytest.mark.parametrize("state", [None, PENDING], ids=["confirmed", "pending"])


def subscribe(world, email=EMAIL, expect=200, **body):
    http = Client(Gateway(world.services))
    answer = http.post("/v1/operator/subscribe", json={"email": email, **body}, headers=SIGNED)
    assert answer.status_code == expect, answer.json
    return answer.json.get("error", answer.json)


def policies(world):
    return [
        json.loads(each.get("FilterPolicy", "{}")) for each in world.aws.sns.attributes.values()
    ]


def only(*contacts):
    return {"contact": [{"equals-ignore-case": contact} for contact in contacts]}


def existing(world, policy, state=None, email=EMAIL, **attributes):
    attributes |= {"FilterPolicy": json.dumps(policy)} if policy else {}
    world.aws.sns.subscribed(ALERTS_TOPIC, email, state, **attributes)


@pytest.mark.parametrize(("contact", "policy"), [(None, {}), ("ML team *", only("ML team *"))])
def test_a_new_address_is_invited_and_a_repeat_changes_nothing(world, contact, policy):
    answer = subscribe(world, contact=contact)
    assert (answer["email"], answer["contact"], answer["state"]) == (EMAIL, contact, "pending")
    assert "link" in answer["notes"][-1]
    assert subscribe(world, contact=contact)["state"] == "pending"
    world.aws.sns.subscribed(ALERTS_TOPIC, EMAIL)

    again = subscribe(world, EMAIL.upper(), contact=contact and f" {contact.lower()} ")

    assert again["state"] == "confirmed" and "already" in again["notes"][0]
    assert (policies(world), world.aws.sns.invited) == ([policy], [EMAIL, EMAIL])


@confirmed_or_not
def test_a_second_contact_is_added_to_the_first(world, state):
    existing(world, only("ml"), state)
    assert "'ml' or 'data'" in subscribe(world, contact="data")["notes"][0]
    assert policies(world) == [only("ml", "data")]


def test_a_second_contact_is_added_although_the_listing_lacks_the_first(world):
    existing(world, only("ml"), PENDING)
    listing = "list_subscriptions_by_topic"
    world.aws.on(listing, lambda call: call.reply["Subscriptions"].clear(), after=True)
    subscribe(world, contact="data")
    assert policies(world) == [only("ml", "data")]


def test_contacts_that_were_filtered_by_hand_are_kept(world):
    existing(world, {"contact": ["ml", "Data"]})
    subscribe(world, contact="data")
    assert policies(world) == [{"contact": ["ml", {"equals-ignore-case": "data"}]}]


@confirmed_or_not
def test_an_address_that_gets_everything_is_not_narrowed(world, state):
    existing(world, None, state)
    assert "every alert and alarm, and stays so" in subscribe(world, contact="ml")["notes"][0]
    assert policies(world) == [{}]


@pytest.mark.parametrize("state", [None, PENDING, DELETED])
def test_the_alert_email_never_gets_a_filter(state):
    world = World(alert_email=EMAIL.title())
    existing(world, None, state)
    assert "every alert" in " ".join(subscribe(world, contact="ml")["notes"])
    assert policies(world) == [{}]
    assert DELETED not in world.aws.sns.subscriptions.values()


@confirmed_or_not
def test_subscribing_with_no_contact_removes_the_filter_and_says_so(world, state):
    existing(world, only("ml"), state)
    assert "Its filter for 'ml' was removed." in subscribe(world)["notes"]
    assert policies(world) == [{}]


@pytest.mark.parametrize("contact", [None, "data"])
@pytest.mark.parametrize(
    ("policy", "scope"),
    [
        ({"severity": ["critical"]}, "MessageAttributes"),
        ({"contact": ["ml"], "severity": ["critical"]}, "MessageAttributes"),
        ({"contact": [{"anything-but": "ml"}]}, "MessageAttributes"),
        ({"contact": ["ml"]}, "MessageBody"),
    ],
)
def test_a_filter_on_anything_else_is_left_alone(world, policy, scope, contact):
    existing(world, policy, FilterPolicyScope=scope)
    assert subscribe(world, contact=contact, expect=409)["code"] == "other_filter"
    assert policies(world) == [policy]


def test_a_pending_subscription_that_sns_will_not_change_must_be_confirmed_first(world):
    existing(world, only("ml"), PENDING)
    world.aws.fail("set_subscription_attributes", "InvalidParameter")
    assert subscribe(world, contact="data", expect=409)["code"] == "unconfirmed"


def test_a_full_topic_takes_no_new_filter_but_takes_more_contacts(world):
    for number in range(MAX_FILTERS):
        existing(world, only("ml"), email=f"{number}@example.com")

    assert "Service Quotas" in subscribe(world, contact="ml", expect=409)["message"]
    assert world.aws.sns.invited == []
    subscribe(world, f"{MAX_FILTERS - 1}@example.com", contact="data")
    assert policies(world)[-1] == only("ml", "data")


def test_a_full_filter_takes_no_more_contacts(world):
    existing(world, full := only(*map(str, range(150))))
    assert subscribe(world, contact="ml", expect=409)["code"] == "filter_limit"
    assert policies(world) == [full]


@pytest.mark.parametrize("typed", [f" {EMAIL}\n", f"ML, Team <{EMAIL}>", f"MAILTO:{EMAIL}"])
def test_an_address_is_read_as_people_paste_it(world, typed):
    assert subscribe(world, typed)["email"] == EMAIL
    assert world.aws.sns.invited == [EMAIL]


@pytest.mark.parametrize(
    ("email", "contact"),
    [
        *((bad, None) for bad in ("", "ml", "ml@example", "m l@example.com", "ml@example..com")),
        (f"{EMAIL},b@example.com", None),
        (f"b@example.com <{EMAIL}>", None),
        (f"{'a' * 250}@example.com", None),
        *((EMAIL, bad) for bad in (" ", "a\nb", 'the "ml" team', "corp\\ml", "x" * 201)),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_bad_input_reaches_no_topic(world, email, contact):
    assert subscribe(world, email, 400, contact=contact)["code"] == "bad_input"
    assert world.aws.calls_to(service="sns") == []


@pytest.mark.parametrize(("code", "status"), [("InvalidParameter", 400), ("InternalError", 503)])
def test_an_error_of_sns_is_named(world, code, status):
    world.aws.fail("subscribe", code)
    assert code in subscribe(world, expect=status)["message"]


def test_doctor_does_not_count_on_a_subscriber_with_a_filter(world):
    def check():
        [found] = [each for each in checks.checks(world.services) if each.check == "subscribers"]
        return found

    existing(world, only("ml"))
    existing(world, {"severity": ["critical"]}, email="pager@example.com")
    assert check().ok is False and "only with filters" in check().detail

    existing(world, None, email="ops@example.com")
    assert check().ok is True

    world.aws.fail("get_subscription_attributes", "AuthorizationError")
    assert check().ok is None
