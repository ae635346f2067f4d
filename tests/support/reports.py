"""Reads a report from the in-memory stack, page by page, as the client does."""

from leaksweep.domain.report.totals import assemble
from leaksweep.service.report import reporting
from tests.fakes.world import OPERATOR


def pages(world, since="30d", by=OPERATOR):
    found = [reporting.page(world.services, by, since, None)]
    while found[-1]["cursor"]:
        found.append(reporting.page(world.services, by, since, found[-1]["cursor"]))
    return found


def report(world, since="30d", by=OPERATOR):
    return assemble(pages(world, since, by))


def named(rows):
    by_name = {row["name"]: row for row in rows}
    assert len(by_name) == len(rows)
    return by_name
