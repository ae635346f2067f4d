"""What the real `scan` and `report` make of accounts on the fake AWS, so the pages cannot drift.

Callers share each result, and must not change it.
"""

import io
import json
import tempfile
from contextlib import redirect_stdout
from functools import cache
from itertools import cycle

import pytest

from leaksweep.cli.app import invoke
from leaksweep.domain.basics.durations import DAY
from leaksweep.domain.report.totals import assemble
from leaksweep.pages import report_page, scan_page
from leaksweep.service.report import reporting
from tests.fakes import REGION
from tests.fakes.world import OPERATOR, World
from tests.support.cli import shell

OWNERS = ("vision", "speech", "search", "ranking", "platform", "robotics", "maps", "audio")
# As text, what these cost sorts in another order than as numbers. The last has no price.
HOURLY = {"g4dn.xlarge": 0.5, "g5.12xlarge": 9, "p4d.24xlarge": 20, "p5.48xlarge": 100}
TYPES = (*HOURLY, "x9.huge")


@cache
def scan(rows, *flags, denied=()):
    """Clusters of each type in turn, and one unused address, which is a likely leak."""
    with (
        pytest.MonkeyPatch.context() as patch,
        tempfile.TemporaryDirectory() as folder,
        shell(patch, None, folder) as cli,
        redirect_stdout(io.StringIO()) as printed,
    ):
        cli.aws.pricing.hourly |= HOURLY
        ec2, now = cli.world.ec2(), cli.world.clock.now()
        for n, owner, kind in zip(range(1, rows), cycle(OWNERS), cycle(TYPES)):
            tags = {"Name": f"job-{n}", "owner": owner}
            ec2.instance(tags, type=kind, born=now - (n % 11) ** 2 * DAY)
        if rows:
            ec2.create("elastic-ip")
        for region in denied:
            cli.world.ec2(region).denied = True
        assert invoke(["scan", "--json", *flags]) == (4 if denied else 0)
    return json.loads(printed.getvalue())


@cache
def report(rows, mode="enforce"):
    """The stack catches up to ten clusters. Any more rows are copies of those."""
    pages = _api_pages(min(rows, 10), mode)
    real = {row["intent"]: row for page in pages for row in page["catches"]}.values()
    copies = [
        row | {"intent": f"copy-{n}", "name": f"job-{n}", "whose": f"team-{n % 300}"}
        for n, row in zip(range(11, rows + 1), cycle(real))
    ]
    return assemble([*pages, pages[-1] | {"catches": copies}])


@cache
def _api_pages(clusters, mode):
    """A ttl runs out every day. The first cluster is protected, so it needs a person."""
    world = World(mode=mode, grace="1m")
    world.aws.pricing.hourly |= HOURLY
    world.run(60)
    for n, owner, kind in zip(range(1, clusters + 1), cycle(OWNERS), cycle(TYPES)):
        intent_id = world.open(f"job-{n}", regions=[REGION], ttl="1m", contact=owner)
        world.up(intent_id, world.instances(intent_id, type=kind, protected=n == 1))
        world.run(5 * 60)
        world.clock.advance(DAY)
        world.sweep()
        world.drain()
    pages = [reporting.page(world.services, OPERATOR, "30d", None)]
    while cursor := pages[-1]["cursor"]:
        pages.append(reporting.page(world.services, OPERATOR, "30d", cursor))
    return pages


def trial(rows):
    return report(rows, "report")


class Subject:
    """A page, the JSON that it is made from, and where its main table is in each."""

    def __init__(self, result, draw, table, price):
        self.result, self.draw, self.table, self.price = result, draw, table, price
        self.html = cache(lambda rows: draw(result(rows)))

    def rows(self, number):
        return self.result(number)[self.table]


SUBJECTS = {
    "scan": Subject(scan, scan_page, "items", "Per month"),
    "report": Subject(report, report_page, "leaks", "Per hour"),
    "trial": Subject(trial, report_page, "trial", "Per hour"),
}


def each_page(*names):
    names = names or tuple(SUBJECTS)
    return pytest.mark.parametrize("subject", [SUBJECTS[name] for name in names], ids=names)
