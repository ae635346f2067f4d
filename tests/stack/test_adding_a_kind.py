"""One row and one driver add a kind. They are the code blocks of docs/adding-a-kind.md."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCENES = Path(__file__).with_name("added_kind")
PAGE = (ROOT / "docs/adding-a-kind.md").read_text()
ROW, DRIVER = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
END_OF_TABLE = ")\n# fmt: on"

PAGING = {"pages=False": "pages=True"}
RESPAWNER = {
    **PAGING,
    "LEFTOVERS": "RESPAWNERS",
    "holds_gate=False": "holds_gate=True, reusable_ids=True",
    "else ACTIVE,": 'else "deleted" if item["State"] == "DELETED" else ACTIVE,',
    "born=": 'respawns=True, children=tuple(item["Tags"].get("broker", "").split()), born=',
}


def project_with(changes, copy):
    row, driver = ROW, DRIVER
    for old, new in changes.items():
        assert (row + driver).count(old) == 1
        row, driver = row.replace(old, new), driver.replace(old, new)
    ignored = shutil.ignore_patterns("__pycache__")
    for directory in ("functions", "infra"):
        shutil.copytree(ROOT / directory, copy / directory, ignore=ignored)
    shutil.copy(ROOT / "template.yaml", copy)
    table = copy / "functions/leaksweep/domain/basics/kinds.py"
    table.write_text(table.read_text().replace(END_OF_TABLE, f"{row},{END_OF_TABLE}"))
    (copy / "functions/leaksweep/cloud/kinds/kafka_cluster.py").write_text(driver)
    return copy


def python(project, *arguments):
    env = {**os.environ, "PYTHONPATH": str(project / "functions")}
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=project, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("scenes", "changes"),
    [("as_documented.py", {}), ("paging.py", PAGING), ("respawner.py", RESPAWNER)],
    ids=["as documented", "paging", "respawner"],
)
def test_added_kind_is_torn_down_by_the_rules_of_its_row(tmp_path, scenes, changes):
    project = project_with(changes, tmp_path)
    output = python(project, "pytest", "-q", "-p", "no:cacheprovider", SCENES / scenes)
    assert re.search(r"^\d+ passed in ", output, re.MULTILINE)


def test_added_kind_gets_its_actions_and_its_service_and_nothing_else(tmp_path):
    project = project_with({}, tmp_path)

    python(project, "infra.policies")

    def added(name):
        before, after = ((root / name).read_text().splitlines() for root in (ROOT, project))
        assert [line for line in after if "kafka" not in line] == before
        return [line.strip(" -") for line in after if "kafka" in line]

    assert added("infra/services.txt") == ["kafka"]
    for template in ("template.yaml", "infra/member.yaml"):
        reads = ["kafka:DescribeClusterV2", "kafka:ListClustersV2"]
        assert added(template) == [*reads, "kafka:DeleteCluster"]
        deletes = (project / template).read_text().partition("DeleteWhatBearsOurTag")[2]
        assert re.findall(r"kafka:\w+", deletes) == ["kafka:DeleteCluster"]
