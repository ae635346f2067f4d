"""An unchanged boto3 script under `run`, on a Python that leaksweep cannot be installed on."""

from pathlib import Path

from tests.launchers.shell import tool

PYTHON = tool("OLD_PYTHON", "oldpython/bin/python")
SCRIPT = Path(__file__).parents[1] / "stack/unchanged/every_way.py"
WAYS = ["client", "resource", "session", "botocore", "thread", "fork", "spawn", "grandchild"]


def test_unchanged_script_leaks_nothing_on_python_3_8(shell, cloud):
    shell.env.pop("PYTHONPATH", None)
    shell.install("python", f'exec "{PYTHON}" "$@"')
    assert shell.run("python --version").startswith("Python 3.8.")
    assert "No module named 'leaksweep'" in shell.run("python -c 'import leaksweep'", code=1)

    shell.run(f'leaksweep run old --strict -- python "{SCRIPT}" > printed')

    printed = (shell.home / "printed").read_text().splitlines()
    assert [line.split()[0] for line in printed] == WAYS
    assert cloud.states() == ["terminated"] * len(WAYS)
