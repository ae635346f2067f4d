"""The table of kinds, its drivers, and what is generated from them or describes them."""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

from infra import policies
from leaksweep.cloud import kinds as drivers
from leaksweep.cloud.driver import Driver
from leaksweep.domain.basics.kinds import (
    INSTANCE,
    KINDS,
    OTHER,
    UNKNOWN,
    Phase,
    in_phases,
    kind_of,
)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_row_has_a_driver_that_does_what_the_row_asks(kind):
    driver = drivers.describer_of(kind)
    assert driver.reads and drivers.source_named(kind.source).reads
    assert isinstance(driver, Driver) == (kind.phase is not Phase.REPORTED)
    if isinstance(driver, Driver):
        assert driver.deletes
        assert (type(driver).user is not Driver.user) == kind.check_users


def test_every_driver_has_a_row():
    names = []
    for path in Path(drivers.__file__).parent.glob("[!_]*.py"):
        module = import_module(f"{drivers.__name__}.{path.stem}")
        names += getattr(module, "DRIVERS", [path.stem.replace("_", "-")])
    # A kept snapshot is no member, so it has no row.
    assert sorted(names) == sorted(["snapshot", *(kind.name for kind in KINDS)])


@pytest.mark.parametrize(
    ("resource_id", "name"),
    [
        ("i-0123", "instance"),
        ("asg/us-east-1/i-am-a-group", "auto-scaling-group"),
        ("sg-0123", "security-group"),
        ("key-0123", "key-pair"),
    ],
)
def test_id_finds_its_row(resource_id, name):
    assert kind_of(resource_id).name == name


def test_id_that_matches_no_row_is_only_reported():
    assert [kind_of(each) for each in ("igw-1", "sgr-1", "", "my-vol-1")] == [OTHER] * 4
    assert kind_of("arn:aws:sqs:us-east-1:1:i-1") is UNKNOWN


def test_kind_cannot_hold_the_gate_in_silence():
    with pytest.raises(ValueError, match="must page"):
        replace(INSTANCE, pages=False)


def test_docs_show_the_table_as_it_is():
    def row(kind):
        if kind.phase is Phase.REPORTED:
            return [f"`{kind.name}`", "reported", "", "no", "", ""]
        needs = f"`--delete {kind.opt_in}`" if kind.opt_in else f"`Kinds={kind.group}`"
        return [
            f"`{kind.name}`",
            "stopped" if kind.stops else "deleted",
            "nothing" if needs == "`Kinds=ec2`" else needs,
            yes[kind.holds_gate],
            yes[kind.pages],
            f"{kind.delete_takes / 3600:g} h",
        ]

    page = (policies.ROOT / "docs/kinds.md").read_text().partition("\n## ")[0]
    rows = re.findall(r"^\| `.*", page, re.MULTILINE)
    yes = {True: "yes", False: "no"}
    assert [re.split(r" *\| *", each)[1:-1] for each in rows] == list(map(row, in_phases(*Phase)))


@pytest.mark.parametrize("path", [policies.SERVICES, *policies.TEMPLATES], ids=lambda p: p.name)
def test_committed_file_is_what_make_policies_writes(path):
    assert path.read_text() == policies.generated()[path], "run `make policies`"


@pytest.mark.parametrize(
    ("old", "new"),
    [("- ec2:DeleteVolume\n", "- ec2:DeleteVpc\n"), ("- ec2:DescribeTags\n", "- ec2:Describe*\n")],
)
def test_action_that_was_edited_by_hand_is_put_right(monkeypatch, tmp_path, old, new):
    right, stale = policies.TEMPLATES[0].read_text(), tmp_path / "template.yaml"
    stale.write_text(right.replace(old, new))
    monkeypatch.setattr(policies, "TEMPLATES", [stale])
    assert policies.generated()[stale] == right != stale.read_text()
