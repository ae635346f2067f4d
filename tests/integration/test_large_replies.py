"""No reply nears Lambda's limit, however large the clusters, and a long list shows as it comes."""

import json
import threading

import pytest

from leaksweep import Client
from leaksweep.domain.members.update import MAX_MEMBERS
from leaksweep.domain.record.intent import Member
from leaksweep.handlers.web import Api
from leaksweep.service.report import reporting
from leaksweep.service.status import overview
from tests.support import reports
from tests.support.cli import PATIENCE, Terminal, shell

MB = 1_000_000


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path) as made:
        yield made


@pytest.fixture
def sizes(monkeypatch):
    """The size of each reply, as Lambda counts it."""
    found, serve = [], Api.serve

    def measured(*arguments):
        reply = serve(*arguments)
        found.append(len(json.dumps(reply)))
        return reply

    monkeypatch.setattr(Api, "serve", measured)
    return found


def fill(world, name, ids, **facts):
    intent = world.open(name, forever=True)
    members = {each: Member(id=each, region="us-east-1", tagged=True, **facts) for each in ids}
    world.services.store.intents.change(intent, lambda record: record.members.update(members))
    return intent


def test_clusters_of_the_largest_size_come_whole_in_small_replies(cli, sizes):
    ids = [f"i-{number:017x}" for number in range(MAX_MEMBERS)]
    for name in "abc":
        fill(cli.world, name, ids, state="running", type="p4d.24xlarge")

    for found in (Client().list(), Client().explain(ids[-1])):
        assert [len(each["instances"]) for each in found] == [MAX_MEMBERS] * 3
    assert cli("status").out.count(str(MAX_MEMBERS)) == 3
    assert max(sizes) < 3 * MB


def test_intent_too_large_for_one_reply_comes_in_parts(cli, sizes):
    ids = [f"arn:aws:rds:us-east-1:123456789012:db:{number:0200}" for number in range(6000)]
    intent = fill(cli.world, "wide", ids, state="available", standing="left_behind", note="n" * 300)

    for view in (Client().status("wide"), *Client().list()):
        assert sorted(each["id"] for each in view["resources"]) == ids
        assert (view["notes"], "members_cursor" in view) == ([], False)
    assert max(sizes) < 3 * MB < 6 * MB < sum(sizes) / 2
    first = Client()._launcher_api.call("GET", f"/v1/intents/{intent}")
    assert f"Only {len(first['resources']):,} of its 6,000 members" in first["notes"][0]


@pytest.mark.parametrize(("limit", "value"), [("PAGE_BYTES", 4000), ("_MOST_MEMBERS", 3)])
def test_report_of_large_records_comes_in_smaller_pages(cli, monkeypatch, limit, value):
    for number in range(8):
        cli.world.launch(f"leak-{number}", 2)[1][0].protected = True
    cli.world.run(900)
    whole, pages = reports.report(cli.world), len(reports.pages(cli.world))
    assert len(whole["leaks"]) == len(whole["still_billing"]) == 8

    monkeypatch.setattr(reporting, limit, value)

    assert reports.report(cli.world) == whole
    assert len(reports.pages(cli.world)) > pages


@pytest.fixture
def long_list(cli, monkeypatch):
    monkeypatch.setattr(overview, "PAGE", 100)
    return [cli.world.open(f"c{number:03}", forever=True) for number in range(130)]


def before_second_page(monkeypatch, action):
    page = overview.page

    def watched(services, caller, wanted, cursor):
        if cursor:
            action()
        return page(services, caller, wanted, cursor)

    monkeypatch.setattr(overview, "page", watched)


def test_pipe_has_the_first_rows_before_the_next_are_asked_for(cli, long_list, monkeypatch, capsys):
    early = []
    before_second_page(monkeypatch, lambda: early.append(capsys.readouterr().out))

    rest = cli("status").out

    assert (early[0].count(" main-"), rest.count(" main-")) == (100, 30)
    assert ((early[0] + rest).count("NAME "), "130 intents." in rest) == (1, True)


@pytest.mark.usefixtures("long_list")
def test_terminal_has_the_first_rows_before_the_next_are_asked_for(monkeypatch):
    seen, gave_up = threading.Event(), threading.Event()
    before_second_page(monkeypatch, lambda: seen.wait(PATIENCE / 3) or gave_up.set())

    with Terminal("status", columns=160) as terminal:
        terminal.expect("being launched")
        assert not gave_up.is_set()
        seen.set()
        assert terminal.finish() == 0
    assert (terminal.screen.count(" main-"), "130 intents." in terminal.screen) == (130, True)
