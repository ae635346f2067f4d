"""No delete can be sent without a permit, and only `may_delete` makes one."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest
from botocore import xform_name

from infra import policies
from leaksweep.cloud.calls import Delete
from leaksweep.cloud.kinds import instance
from leaksweep.cloud.region import Region
from leaksweep.domain.safety import Permit
from tests.fakes import Aws
from tests.unit.test_safety import NODE, REGION, Scene

ROOT = Path(__file__).parents[2]
SOURCES = sorted((ROOT / "functions/leaksweep").rglob("*.py"))

# mypy must reject exactly the lines that name an error.
MISUSES = """
from leaksweep.cloud.kinds import driver_of, instance, volume
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.safety import Evidence, Permit, may_delete


def misuse(region: Region, found: Resource, evidence: Evidence) -> None:
    driver, verdict = driver_of(found.kind), may_delete(evidence, found.id)
    driver.advance(region)  # call-arg
    driver.advance(region, found)  # arg-type
    driver.advance(region, verdict)  # arg-type
    driver.advance(region, Permit())  # abstract
    instance.DRIVER.advance_batch(region, [found])  # list-item
    region.delete(volume.DELETE, VolumeId=found.id)  # call-arg
    region.read(volume.DELETE, VolumeId=found.id)  # arg-type
    region.items(volume.DELETE, "Volumes")  # arg-type
    region.stop(instance.STOP, [found])  # list-item
    if isinstance(verdict, Permit):
        driver.advance(region, verdict)
"""


def test_mypy_rejects_every_delete_that_has_no_permit(tmp_path):
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, "--config-file", ""]
    done = subprocess.run(
        [
            *command,
            "--strict",
            "--ignore-missing-imports",
            "--follow-imports=silent",
            "-c",
            MISUSES,
        ],
        cwd=ROOT / "functions",
        capture_output=True,
        text=True,
    )
    lines = enumerate(MISUSES.split("\n"), 1)
    expected = [(str(number), line.partition("# ")[2]) for number, line in lines if "# " in line]
    assert re.findall(r":(\d+): error: .*\[([\w-]+)\]$", done.stdout, re.MULTILINE) == expected


def test_only_the_safety_module_makes_a_permit():
    makers = re.compile(r"_(Stop)?Permit\b|class \w+\(.*\b(Stop)?Permit\b")
    assert [path.name for path in SOURCES if makers.search(path.read_text())] == ["safety.py"]
    with pytest.raises(TypeError, match="abstract"):
        Permit()


def test_no_source_file_deletes_through_a_boto_client_of_its_own():
    """The SkyPilot plugin is left out: it wraps SkyPilot's own `terminate_instances`."""
    methods = {xform_name(operation.name) for operation in policies.deletes()}
    assert "terminate_instances" in methods
    named = [
        (f"{path.parent.name}/{path.name}", node.attr)
        for path in SOURCES
        if path.parent.name != "skypilot"
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and node.attr in methods
    ]
    # The drill removes its one instance and that one's snapshot, with its caller's credentials.
    # The sample account plays a launcher that cleans up after itself, on the emulator.
    own = ("drill/instance.py", "local/account.py")
    expected = [(file, "terminate_instances") for file in own]
    expected += [("drill/instance.py", "delete_snapshot")]
    # With the caller's credentials, and only what the same restore has made:
    expected += [
        ("restore/launching.py", each) for each in ("deregister_image", "terminate_instances")
    ]
    assert sorted(named) == sorted(expected)


PERMIT = Scene().verdict()


@pytest.mark.parametrize(
    ("name", "permits", "ids"),
    [
        pytest.param(REGION, [PERMIT, Scene(tags={}).verdict()], [NODE], id="a denial"),
        pytest.param(REGION, [PERMIT.resource], [NODE], id="a resource"),
        pytest.param("eu-west-1", [PERMIT], [NODE], id="another region"),
        pytest.param(REGION, [PERMIT], ["i-2"], id="another resource"),
        pytest.param(REGION, [PERMIT], [NODE, "i-2"], id="one resource too many"),
    ],
)
def test_wrong_permit_is_refused_before_any_call(name, permits, ids):
    aws = Aws()
    region = Region(name, aws.clients, None, aws.clock, aws.clock.now() + 60)

    with pytest.raises(PermissionError, match="has no permit"):
        region.delete(instance.TERMINATE, *permits, InstanceIds=ids)

    assert aws.calls == []


def test_rule_that_names_a_group_with_no_permit_is_not_revoked():
    aws, permit = Aws(), Scene("sg-1").searched(None, None).verdict()
    region = Region(REGION, aws.clients, None, aws.clock, aws.clock.now() + 60)
    rules = [{"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": "sg-2"}]}]
    revoke = Delete("ec2", "RevokeSecurityGroupIngress")

    with pytest.raises(PermissionError, match="has no permit"):
        region.delete(revoke, permit, GroupId="sg-1", IpPermissions=rules)

    assert aws.calls == []
