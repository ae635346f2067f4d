"""Outside text never breaks an alert, and never acts in one."""

import json
import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from leaksweep.domain.alerts import render
from leaksweep.domain.record.alert import ALERT_KINDS, Draft, Notifier
from tests.fakes.world import World

NASTY = "*\"'\n<!channel> @here ``` [red]\x1b[2J 訓練 $(reboot)"


def alert_about(text, kind="stray", resources=1):
    notifier = Notifier({}, [], 1e9, intent="main-" + "a" * 20, name=text, contact=text)
    return notifier.notice(Draft(kind, text, "leaksweep doctor", [text] * resources))


@settings(deadline=None, database=None)
@given(st.text(max_size=300) | st.just(NASTY), st.sampled_from(list(ALERT_KINDS)))
def test_every_form_of_every_alert_is_well_formed(text, kind):
    alert = alert_about(text, kind)

    subject = render.subject(alert)
    assert subject.isprintable()
    assert len(subject) <= 99
    assert all(line.isprintable() for line in render.text(alert, "s", 1.0).split("\n"))
    assert all(render.attributes(alert).values())
    chat = json.loads(render.chat(alert, "s", None))
    assert (chat["version"], chat["source"]) == ("1.0", "custom")
    assert chat["content"]["description"].count("`") == 6
    assert not re.search(r"<|\B@\w", chat["content"]["description"] + chat["content"]["title"])


def test_alert_about_a_huge_cluster_fits_sns_and_keeps_the_count():
    alert = alert_about("i-" + "0" * 17, resources=10_000)

    event = render.event(alert, "s", None)

    assert len(json.dumps(event)) < 20_000
    assert event["resource_count"] == 10_000
    assert "and 9950 more" in render.text(alert, "s", None)


def test_command_names_a_stack_that_is_not_the_default():
    assert render.command(alert_about("a"), "leaksweep") == "leaksweep doctor"
    assert render.command(alert_about("a"), "prod") == "leaksweep doctor --stack prod"


def test_hostile_tags_contacts_and_group_names_reach_people_as_text():
    world = World(chat_topic="arn:aws:sns:us-east-1:123456789012:chat")
    bystander = world.ec2().instance({"leaksweep-intent": f"main-{NASTY}"})
    star = world.ec2().instance({"leaksweep-intent": "main-*"})
    intent = world.open("訓練", contact='"Ops" <ops@example.com> *')
    group = world.ec2().group(world.tags(intent), name="a* b?/c")
    lookalike = world.ec2().group(name="ax bx/c")

    world.run(600)

    assert [each.alive for each in (bystander, star, lookalike, group)] == [True] * 3 + [False]
    (strays,) = world.alerts("stray")
    assert [event["id"] in strays.message for event in world.events("stray")] == [True, True]
    assert world.alerts("torn_down")[0].attributes["contact"] == '"Ops" <ops@example.com> *'
    assert not any("\x1b" in each.message for each in world.aws.sns.published)
    assert sum(p.topic.endswith(":chat") for p in world.aws.sns.published) == len(world.alerts())


def test_runbook_has_an_entry_for_every_kind():
    runbook = (Path(__file__).parents[2] / "docs" / "alerts.md").read_text()
    assert [kind for kind in ALERT_KINDS if f"| `{kind}` |" not in runbook] == []
