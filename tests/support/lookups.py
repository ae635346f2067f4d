"""Asks the in-memory stack what `explain` and `status` ask, and counts the read units."""

import pytest

from leaksweep.cli.screens import intent
from leaksweep.domain.record.control import INDEX_EVERY
from leaksweep.handlers import views
from leaksweep.service.basics.costs import Costs
from leaksweep.service.status import overview, queries
from tests.fakes.world import OPERATOR


def next_turn(world):
    """Let the worker index once."""
    world.clock.advance(INDEX_EVERY)
    world.sweep()
    world.drain()


def explained(world, resource, by=OPERATOR):
    """Return the intents that have the resource, and whether the table was scanned for them."""
    scans, found, cursor = len(world.aws.calls_to("scan")), [], None
    while True:
        page = queries.find_any(world.services, by, getattr(resource, "id", resource), cursor)
        found += [record.intent.id for record in page.records]
        if not (cursor := page.cursor):
            return sorted(found), len(world.aws.calls_to("scan")) > scans


def status(world, by=OPERATOR, **filters):
    """Return the rows by id, the bad records, and the intents whose records were read."""
    wanted = queries.Filter(
        **{"closed": False, "state": None, "owner": None, "account": None} | filters
    )
    calls, rows, bad, cursor = len(world.aws.calls), [], [], None
    while True:
        page = overview.page(world.services, by, wanted, cursor)
        rows += [views.row(line, Costs(world.services)) for line in page.lines]
        bad += page.bad_records
        if not (cursor := page.cursor):
            break
    queried = (c.params for c in world.aws.calls[calls:] if c.operation == "query")
    keys = (each["ExpressionAttributeValues"][":0"]["S"] for each in queried)
    read = {key for key in keys if key.startswith("main-")}
    assert len({row["id"] for row in rows}) == len(rows)
    return {row["id"]: row for row in rows}, bad, read


def assert_rows_are_true(world):
    """Compare each row with its whole record, and return the intents whose records were read."""
    rows, _, read = status(world)
    records = listed(world, OPERATOR).records
    assert rows.keys() == {record.intent.id for record in records}
    for record in records:
        row, whole = rows[record.intent.id], views.full(world.services, record)
        whole["stop"] = whole["stop"] and {key: whole["stop"][key] for key in ("cause", "state")}
        shared = row.keys() & whole.keys()
        assert {key: row[key] for key in shared} == {key: whole[key] for key in shared}
        assert row["instance_count"] == int(intent.nodes(whole))
        assert intent.cost(row) == pytest.approx(intent.cost(whole)), (row, whole)
        assert intent.unpriced(row) == intent.unpriced(whole), (row, whole)
    return read


def listed(world, by, closed=False, state=None, owner=None, account=None, cursor=None):
    return queries.page(world.services, by, queries.Filter(closed, state, owner, account), cursor)
