"""The workflows in docs/github-actions.md."""

import os
import re
import shutil
import subprocess

import pytest
import yaml

from tests.action.runner import ACTION, AWS_CLI, MANIFEST, ROOT, WITH_LEAKSWEEP

ACTIONLINT = os.environ.get("ACTIONLINT_CLI", ROOT / ".tools/actionlint/bin/actionlint")
PAGE = (ROOT / "docs/github-actions.md").read_text()
WORKFLOWS = re.findall(r"^```yaml\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
USES = "OWNER/REPO/infra/action@REF"


@pytest.fixture
def lint(tmp_path):
    """actionlint reads action.yml only for a local action, so the workflow is made to use one."""
    (tmp_path / ".git").mkdir()
    (tmp_path / ".github/workflows").mkdir(parents=True)
    shutil.copytree(ACTION, tmp_path / "infra/action")

    def run(workflow):
        assert USES in workflow
        (tmp_path / ".github/workflows/ci.yml").write_text(workflow.replace(USES, "./infra/action"))
        done = subprocess.run([ACTIONLINT], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def test_documented_workflows_pass_actionlint(lint):
    assert [lint(each) for each in WORKFLOWS] == [(0, "")] * 2


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        (" region:", " regoin:", 'input "regoin" is not defined in action "leaksweep"'),
        ("outputs.name", "outputs.nmae", 'property "nmae" is not defined'),
    ],
)
def test_actionlint_checks_them_against_the_manifest(lint, right, wrong, said):
    code, printed = lint(WORKFLOWS[0].replace(right, wrong))
    assert code == 1 and said in printed


def test_page_names_every_input_and_output():
    assert [
        name for name in MANIFEST["inputs"] | MANIFEST["outputs"] if f"`{name}`" not in PAGE
    ] == []


def test_first_workflow_runs_as_written(stack, job, oidc):
    text = WORKFLOWS[0].replace("${{ vars.LAUNCHER_ROLE }}", "arn:aws:iam::123456789012:role/ci")
    *_, action, launch, tests = yaml.safe_load(text)["jobs"]["gpu-tests"]["steps"]
    path = os.pathsep.join([str(AWS_CLI.parent), WITH_LEAKSWEEP])
    documented = job(oidc.env | {"PATH": path}, **action["with"]).started()
    (node,) = re.findall(r'"InstanceId": "(.*?)"', documented.run(launch["run"]).log)
    assert documented.run(tests["run"], CLUSTER=documented.outputs["name"]).code == 0
    assert documented.run(launch["run"], LEAKSWEEP_INTENT="").code == 0  # As in an outage.
    assert stack.states([node]) == ["running"]
    step = documented.post()
    assert (step.code, step.commands, stack.states([node])) == (0, [], ["terminated"])
