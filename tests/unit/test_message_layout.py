"""A message says what, whose, what it costs, when leaksweep acts, and what to run."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leaksweep.domain.alerts import merged as alerts_merged
from leaksweep.domain.alerts import render
from leaksweep.domain.record.alert import ALERT_KINDS, Draft, Notifier
from tests.fakes.sns import MAX_BYTES
from tests.unit.test_messages import NASTY

NOW = 1_800_000_000


def warning(name="train-7", kind="suspect", reason="Its ttl ran out.", resources=()):
    shape = {"us-east-1/p4d.24xlarge": 6, "us-west-2/p4d.24xlarge": 2}
    about = {"intent": "main-a", "owner": "role/ml", "contact": "ml-team", "account": "1" * 12}
    draft = Draft(kind, reason, "leaksweep extend main-a 2h", resources, acts_at=NOW + 300)
    return Notifier({}, [], NOW, name=name, shape=shape, **about).notice(draft)


def merged(form):
    return lambda alert, stack, price: form([(alert, price), (warning("other"), None)], stack)


@pytest.mark.parametrize(
    "form",
    [render.text, render.chat, merged(alerts_merged.text), merged(alerts_merged.chat)],
)
def test_message_says_what_whose_the_cost_the_deadline_and_the_command(form):
    text = form(warning(), "prod", 175.66)

    for part in ("train-7 (8 x p4d.24xlarge", "role/ml", "ml-team", "$175.66 an hour"):
        assert part in text
    assert "2027-01-15 08:05:00 UTC" in text
    assert "leaksweep extend main-a 2h --stack prod" in text


def test_event_says_when_leaksweep_acts():
    alert = warning()
    assert render.event(alert, "s", None)["acts_at"] == "2027-01-15T08:05:00Z"
    alert.acts_at = None
    assert render.event(alert, "s", None)["acts_at"] is None


@pytest.mark.parametrize("form", [alerts_merged.text, alerts_merged.chat])
def test_message_past_its_limit_names_the_dearest_and_says_how_to_list_the_rest(form):
    text = form([(warning(f"job-{n:04}"), n) for n in range(1000)], "prod")

    named = set(re.findall(r"job-\d+(?= \()", text))
    assert named == {f"job-{n:04}" for n in range(1000 - len(named), 1000)} and len(named) >= 30
    assert f"And {1000 - len(named)} more" in text
    assert "leaksweep status --state suspect --account 111111111111 --stack prod" in text


def test_total_cost_does_not_count_an_unknown_price_as_zero():
    text = alerts_merged.text([(warning(), 2.0), (warning(), None)], "s")
    assert "$2.00 an hour in all (on-demand list price), plus 1 of unknown price" in text
    assert "Cost:      unknown" in alerts_merged.text([(warning(), None)] * 2, "s")


@settings(deadline=None, database=None, max_examples=25)
@given(st.text(max_size=128) | st.just(NASTY), st.sampled_from(list(ALERT_KINDS)))
def test_merged_message_of_any_text_is_well_formed_and_fits(text, kind):
    priced = [(warning(text, kind, text * 100, [text * 3] * 20), 1.0)] * 150

    body, chat = alerts_merged.text(priced, "s"), alerts_merged.chat(priced, "s")

    assert all(line.isprintable() for line in body.split("\n"))
    assert max(len(body.encode()), len(chat)) < MAX_BYTES - 2000
    content = json.loads(chat)["content"]
    assert len(content["description"]) <= 8000 and content["description"].count("`") == 6
    assert "To list them" in body and "To list them" in content["description"]
    assert not re.search(r"<|\B@\w", content["description"] + content["title"])
