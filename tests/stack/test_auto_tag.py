"""The tagging of `leaksweep run`, as real processes against `leaksweep local`."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import leaksweep
from tests.stack.unchanged import tidy_tags
from tests.support.local import FAST, IMAGE, LEAKSWEEP, PATIENCE, eventually, local_stack

TOOLS = Path(__file__).parents[2] / ".tools"
OLD_PYTHON = os.environ.get("OLDBOTO_PYTHON", str(TOOLS / "oldboto/bin/python"))
AWS_CLI = os.environ.get("AWS_CLI", str(TOOLS / "awscli/bin/aws"))
EVERY_WAY = str(Path(__file__).with_name("unchanged") / "every_way.py")
WAYS = {"client", "resource", "session", "botocore", "thread", "fork", "spawn", "grandchild"}
ONE = [sys.executable, EVERY_WAY, "one"]


@pytest.fixture(scope="module")
def stack():
    with local_stack(**FAST | {"lease": "15s"}) as running:
        yield running


def launched(stdout):
    return dict(line.split() for line in stdout.splitlines())


def tags_of(stack, instance):
    filters = [{"Name": "resource-id", "Values": [instance]}]
    return {tag["Key"]: tag["Value"] for tag in stack.ec2.describe_tags(Filters=filters)["Tags"]}


def intent_of(stack, instance):
    return tags_of(stack, instance).get("leaksweep-intent")


def said(stderr):
    """Return what was printed, apart from the line that says what became of the cluster."""
    return [line for line in stderr.splitlines() if " has ended, " not in line]


def needs(tool):
    if not Path(tool).exists():
        pytest.skip("`make stack` installs this tool")
    return tool


@pytest.mark.parametrize("old", [False, True], ids=["current boto3", "boto3 of 2024"])
def test_unchanged_script_leaks_nothing(stack, old):
    python = needs(OLD_PYTHON) if old else sys.executable
    command = ["env", "-C", "/", python, EVERY_WAY]
    if old:
        assert subprocess.run(
            [python, "-I", "-c", "import leaksweep"], stderr=subprocess.DEVNULL
        ).returncode
    done = stack.run("run", f"every-way-{old}", "--", *command)

    ids = launched(done.stdout)
    assert (done.returncode, said(done.stderr)) == (0, [])
    assert ids.keys() >= WAYS | ({"aiobotocore"} if old else set())
    assert set(stack.states(list(ids.values()))) == {"terminated"}


def test_attach_covers_aiobotocore_that_is_imported_later(stack):
    script = (
        "import asyncio, every_way\n"
        "from leaksweep import Client\n"
        "with Client().lease('async') as lease:\n"
        "    lease.attach()\n"
        "    asyncio.run(every_way.start_with_aiobotocore())\n"
    )
    path = [Path(leaksweep.__file__).parents[1], Path(EVERY_WAY).parent]
    env = stack.env | {"PYTHONPATH": os.pathsep.join(map(str, path))}

    printed = subprocess.check_output([needs(OLD_PYTHON), "-c", script], env=env, text=True)

    assert stack.states([launched(printed)["aiobotocore"]]) == ["terminated"]


def test_aws_cli_is_covered(stack):
    command = [needs(AWS_CLI), "ec2", "run-instances", "--image-id", IMAGE]
    done = stack.run("run", "cli", "--", *command)
    assert stack.states([json.loads(done.stdout)["Instances"][0]["InstanceId"]]) == ["terminated"]


def test_with_tagging_off_nothing_is_tagged_and_the_environment_has_no_hook(stack):
    script = f'echo "path ${{PYTHONPATH-unset}}"; {shlex.join(ONE)}'
    done = stack.run("run", "plain", "--no-auto-tag", "--", "sh", "-c", script)

    printed = launched(done.stdout)
    assert printed["path"] == os.environ.get("PYTHONPATH", "unset")
    assert (stack.states([printed["one"]]), intent_of(stack, printed["one"])) == (["running"], None)
    assert "EC2 shows nothing with the tag" in done.stderr


def test_instances_are_reported_so_that_the_gate_waits_for_them(stack):
    done = stack.run("run", "reported", "--ttl", "1h", "--", *ONE)
    intent = json.loads(stack.run("status", "reported", "--json").stdout)["id"]

    instance = launched(done.stdout)["one"]
    stored = [json.dumps(each, default=repr) for each in stack.items() if intent in repr(each)]
    assert intent_of(stack, instance) == intent
    assert any(instance in each for each in stored)


@pytest.mark.parametrize("kinds", ["ec2", "all"])
def test_every_enabled_kind_goes_and_the_rest_is_named_even_if_the_command_fails(kinds):
    script = shlex.join([sys.executable, str(Path(EVERY_WAY).with_name("every_kind.py"))])
    with local_stack("--no-schedule", **FAST | {"lease": "1m"}, kinds=kinds) as stack:
        done = stack.run("run", "kinds", "--", "sh", "-c", f"{script} && exit 7")
        eventually(lambda: stack.run("sweep") and stack.events("closed", name="kinds"))
        aws, ec2 = stack.aws, stack.ec2
        notebook = aws("sagemaker").describe_notebook_instance(NotebookInstanceName="every-kind")
        bills = {
            "auto-scaling-group": aws("autoscaling").describe_auto_scaling_groups()[
                "AutoScalingGroups"
            ],
            "nat-gateway": ec2.describe_nat_gateways()["NatGateways"][0]["State"] != "deleted",
            "host": ec2.describe_hosts()["Hosts"][0]["State"] != "released",
            "load-balancer": aws("elbv2").describe_load_balancers()["LoadBalancers"],
            "eks-cluster": aws("eks").list_clusters()["clusters"],
            "emr-cluster": aws("emr").list_clusters(ClusterStates=["WAITING"])["Clusters"],
            "sagemaker-notebook": notebook["NotebookInstanceStatus"] != "Stopped",
            "rds-instance": aws("rds").describe_db_instances()["DBInstances"],
        }

    left = {kind for kind, found in bills.items() if found}
    named = {line.split()[2] for line in done.stderr.splitlines() if "did not get the tag" in line}
    assert done.returncode == 7
    assert left == named
    assert left == ({"rds-instance"} if kinds == "all" else bills.keys() - {"auto-scaling-group"})


PROCESSING = """
import boto3
cluster = {"InstanceCount": 1, "InstanceType": "ml.m5.large", "VolumeSizeInGB": 1}
print(boto3.client("sagemaker").create_processing_job(
    ProcessingJobName="prepare",
    ProcessingResources={"ClusterConfig": cluster},
    AppSpecification={"ImageUri": "image"},
    RoleArn="arn:aws:iam::123456789012:role/any",
    ProcessingInputs=[],
    ProcessingOutputConfig={"Outputs": []},
    StoppingCondition={"MaxRuntimeInSeconds": 60},
    NetworkConfig={},
)["ProcessingJobArn"])
"""


def test_sagemaker_processing_job_is_tagged():
    with local_stack("--no-schedule", kinds="all") as stack:
        done, intent = run_up(stack, "job", shlex.join([sys.executable, "-c", PROCESSING]))
        tags = stack.aws("sagemaker").list_tags(ResourceArn=done.stdout.strip())["Tags"]
    assert tags == [{"Key": "leaksweep-intent", "Value": intent}]


def in_python(code):
    prelude = "import os, sys, time, subprocess as s; one = sys.argv[1:]; null = s.DEVNULL\n"
    return f'{shlex.join([sys.executable, "-c", prelude + code])} "$@"'


NEW_SESSION = "one, start_new_session=True"
UNTIL_LAUNCHED = "until [ -s out ]; do sleep 0.2; done"
WAITED_FOR = {
    "in the foreground": 'setsid "$@" >out 2>/dev/null; true',
    "twice over": 'setsid --fork --wait setsid --fork --wait "$@" >out',
    "with wait": 'setsid "$@" >out 2>/dev/null & wait',
    "in a pipeline": 'setsid "$@" 2>/dev/null | cat >out',
    "with a timeout": in_python(f"s.run({NEW_SESSION}, timeout=80)") + " >out",
    "with a log": in_python(
        f"log = open('out', 'w'); s.run({NEW_SESSION}, stdout=log, stderr=null, timeout=80)"
    ),
    "on a terminal": in_python("import pty; pty.spawn(one)") + " </dev/null >out",
    "as Ansible does": in_python(
        "import multiprocessing\n"
        "def work(): os.setsid(); os.system(__import__('shlex').join(one) + ' >out')\n"
        "worker = multiprocessing.get_context('fork').Process(target=work); worker.start()\n"
        "while worker.is_alive(): time.sleep(0.1)"
    )
    + " >/dev/null 2>&1",
}
DAEMONS = {
    "orphan": f'setsid --fork "$@" >out; {UNTIL_LAUNCHED}',
    "double fork": f"""setsid --wait sh -c '"$@" >out &' sh "$@"; {UNTIL_LAUNCHED}""",
    "in the background": f'setsid "$@" >out & {UNTIL_LAUNCHED}',
    "as SkyPilot does": in_python(
        f"with open('out', 'w') as log: s.Popen({NEW_SESSION}, stdout=log, stderr=log)\n"
        "while not os.path.getsize('out'): time.sleep(0.1)"
    ),
}


def launch_from(stack, folder, script):
    """Run a script that starts its arguments, which launch an instance and print it to `out`."""
    command = ["env", "--default-signal", "-C", str(folder), "sh", "-c", script, "sh", *ONE]
    done = stack.run("run", os.urandom(4).hex(), "--", *command, PYTHONUNBUFFERED="")
    return done, launched((folder / "out").read_text())["one"]


@pytest.mark.parametrize("how", WAITED_FOR)
def test_child_in_a_new_session_that_the_command_waits_for_is_torn_down(stack, tmp_path, how):
    done, instance = launch_from(stack, tmp_path, WAITED_FOR[how])
    assert (stack.states([instance]), said(done.stderr)) == (["terminated"], [])


@pytest.mark.parametrize("how", DAEMONS)
def test_daemon_tags_nothing_and_is_named(stack, tmp_path, how):
    done, instance = launch_from(stack, tmp_path, DAEMONS[how])
    assert (stack.states([instance]), intent_of(stack, instance)) == (["running"], None)
    assert f"instance {instance} in us-east-1 did not get the tag" in done.stderr


# Launches once during the run. Then it waits for a line, and launches with the same client.
OUTLIVES = f"""
import os, sys, boto3
ec2 = boto3.client("ec2")
def start():
    reply = ec2.run_instances(ImageId="{IMAGE}", MinCount=1, MaxCount=1)
    print(reply["Instances"][0]["InstanceId"], flush=True)
start()
if sys.argv[1] == "ends" and os.fork():
    sys.exit()
input()
start()
"""


@pytest.mark.parametrize("how", ["ends", "is-killed"])
def test_process_that_outlives_the_run_tags_nothing(stack, tmp_path, how):
    command = [*LEAKSWEEP, "run", f"run-{how}", "--ttl=1h", "--"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    run = subprocess.Popen(
        [*command, sys.executable, "-c", OUTLIVES, how],
        env=stack.env | {"TMPDIR": str(tmp_path)},
        start_new_session=True,
        text=True,
        **pipes,
    )
    try:
        during = run.stdout.readline().strip()
        if how == "is-killed":
            run.kill()
        run.wait(PATIENCE)
        after, warnings = map(str.strip, run.communicate("\n", PATIENCE))
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)

    assert (bool(intent_of(stack, during)), intent_of(stack, after)) == (True, None)
    if how == "ends":
        assert (list(tmp_path.iterdir()), "WARNING" in warnings) == ([], False)
    else:
        assert f"{after} in us-east-1 did not get the tag" in warnings
        eventually(lambda: stack.states([during, after]) == ["terminated", "running"])


def test_inner_run_never_gets_the_outer_runs_tag(stack):
    inner = [*LEAKSWEEP, "run", "inner", "--ttl=1h"]
    script = f"{shlex.join([*inner, '--no-auto-tag', '--', *ONE[:-1], 'plain'])};"
    script += shlex.join([*inner, "--reuse", "--", *ONE[:-1], "auto"])

    ids = launched(stack.run("run", "outer", "--", "sh", "-c", script).stdout)

    intent = json.loads(stack.run("status", "inner", "--json").stdout)["id"]
    assert [intent_of(stack, ids[way]) for way in ("plain", "auto")] == [None, intent]


def test_programs_own_intents_come_before_the_run(stack):
    script = f"""
import boto3, leaksweep
def start(way, ec2, **more):
    reply = ec2.run_instances(ImageId="{IMAGE}", MinCount=1, MaxCount=1, **more)
    print(way, reply["Instances"][0]["InstanceId"])
ec2 = boto3.client("ec2")
start("before", ec2)
with leaksweep.Client().launch("database", forever=True) as launch:
    start("attached", launch.attach(ec2))
    start("unattached", boto3.client("ec2"))
    tags = launch.tag_specifications()
start("tagged", ec2, TagSpecifications=tags)
"""
    done = stack.run("run", "around", "--", sys.executable, "-c", script)

    ids = launched(done.stdout)
    running = {way for way, each in ids.items() if stack.states([each]) == ["running"]}
    assert (len(ids), running, said(done.stderr)) == (4, {"attached", "tagged"}, [])


def test_outage_runs_the_command_untagged(stack):
    url = "http://127.0.0.1:9"
    done = stack.run("run", "outage", "--", *ONE, LEAKSWEEP_URL=url)
    assert (done.returncode, intent_of(stack, launched(done.stdout)["one"])) == (0, None)
    assert "Launching outage untagged" in done.stderr


@pytest.mark.parametrize("theirs", ["", "MARK = 'theirs'", "import no_such_module"])
def test_start_up_is_as_without_the_hook(stack, tmp_path, theirs):
    if theirs:
        (tmp_path / "sitecustomize.py").write_text(theirs)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    script = (
        "import sys\n"
        "print(getattr(sys.modules.get('sitecustomize'), 'MARK', None), 'botocore' in sys.modules)"
    )
    command = [sys.executable, "-c", script]
    env = os.environ | {"PYTHONPATH": path}
    plain = subprocess.run(command, env=env, capture_output=True, text=True)

    hooked = stack.run("run", f"site-{len(theirs)}", "--", *command, PYTHONPATH=path)

    assert hooked.stdout == plain.stdout == f"{'theirs' if 'MARK' in theirs else None} False\n"
    assert ("no_such_module" in hooked.stderr) == ("no_such_module" in theirs)
    assert "tagging reaches only Python programs" in hooked.stderr


def test_command_that_deletes_the_runs_file_causes_a_warning(stack, tmp_path):
    command = ["sh", "-c", 'rm "$TMPDIR"/leaksweep-run-*']
    done = stack.run("run", "tidy", "--", *command, TMPDIR=str(tmp_path))
    assert (done.returncode, done.stderr.count("nothing more is tagged")) == (0, 1)


# The package waits inside its own import until another thread has asked for its client module.
SLOW_PACKAGE = "import __main__, time; __main__.other.start(); time.sleep(1); import colorsys"
TWO_THREADS = """
import threading
other = threading.Thread(target=__import__, args=["botocore.client"])
import botocore
other.join()
print(botocore.client.BaseClient._make_api_call.__wrapped__.__name__)
"""


def test_threads_that_import_botocore_together_do_not_deadlock(stack, tmp_path):
    (tmp_path / "botocore").mkdir()
    (tmp_path / "botocore/__init__.py").write_text(SLOW_PACKAGE)
    (tmp_path / "botocore/client.py").write_text("class BaseClient:\n    _make_api_call = print")
    (tmp_path / "main.py").write_text(TWO_THREADS)
    command = ["timeout", "60", sys.executable, str(tmp_path / "main.py")]
    done = stack.run("run", "threads", "--", *command)
    assert (done.returncode, done.stdout) == (0, "print\n")


@pytest.mark.parametrize("mock", ["stubber", "moto", "moto_server"])
def test_suite_that_mocks_ec2_passes_and_holds_nothing_up(stack, mock):
    script = shlex.join([sys.executable, str(Path(EVERY_WAY).with_name("mocked_suite.py")), mock])
    name = f"mocked-{mock}"

    done = stack.run("run", name, "--", "sh", "-ec", f"{script}; {shlex.join(ONE)}")

    assert (done.returncode, "WARNING" in done.stderr) == (0, False), done.stderr
    status = json.loads(stack.run("status", name, "--json").stdout)
    assert [each["id"] for each in status["instances"]] == [launched(done.stdout)["one"]]


AFTER_MOCKS = f"""
import boto3, botocore.stub, moto
with moto.mock_aws():  # It does not answer for the emulator's address.
    ec2 = boto3.client("ec2")
    with botocore.stub.Stubber(ec2):
        pass
    reply = ec2.run_instances(ImageId="{IMAGE}", MinCount=1, MaxCount=1)
print(reply["Instances"][0]["InstanceId"])
"""


def test_call_that_no_mock_answers_is_tagged(stack):
    done = stack.run("run", "unmocked", "--", sys.executable, "-c", AFTER_MOCKS)
    assert stack.states([done.stdout.strip()]) == ["terminated"]


MOCKS_OPEN = f"""
import boto3, unittest.mock
ec2 = boto3.client("ec2")
ec2.describe_instances()
with unittest.mock.patch("builtins.open", unittest.mock.mock_open(read_data="text")) as opened:
    reply = ec2.run_instances(ImageId="{IMAGE}", MinCount=1, MaxCount=1)
opened.assert_not_called()
print(reply["Instances"][0]["InstanceId"])
"""


def test_program_that_has_replaced_open_is_tagged_and_notices_nothing(stack):
    done = stack.run("run", "no-open", "--", sys.executable, "-c", MOCKS_OPEN)
    assert done.returncode == 0, done.stderr
    assert stack.states([done.stdout.strip()]) == ["terminated"]


@pytest.mark.parametrize("key", ["leaksweep-ttl", "leaksweep-ttl-research"])
def test_instance_with_a_ttl_tag_of_its_own_outlives_the_job_and_is_named(stack, key):
    tags = f"ResourceType=instance,Tags=[{{Key={key},Value=2d}}]"
    launch = ["run-instances", "--image-id", IMAGE, "--tag-specifications", tags]
    shown = ["--query", "Instances[0].InstanceId", "--output", "text"]
    done = stack.run("run", key, "--", needs(AWS_CLI), "ec2", *launch, *shown)
    instance = done.stdout.strip()
    assert (stack.states([instance]), tags_of(stack, instance)) == (["running"], {key: "2d"})
    assert f"{instance} in us-east-1 did not get the tag" in done.stderr


TIDY = shlex.join([sys.executable, tidy_tags.__file__])


def run_up(stack, name, script):
    """Run a script on a cluster that stays up. Return how it went, and the intent's id."""
    done = stack.run("run", name, "--ttl=1h", "--reuse", "--", "sh", "-ec", script)
    assert done.returncode == 0, done.stderr
    return done, json.loads(stack.run("status", name, "--json").stdout)["id"]


@pytest.mark.parametrize(
    ("how", "removed"), [("by_instance", ["old"]), ("by_tags", ["old"]), ("all_at_once", [])]
)
def test_tag_outlasts_a_program_that_removes_all_tags_but_its_own(stack, how, removed):
    done, intent = run_up(stack, how, f"id=$({TIDY} create); echo $id; {TIDY} {how} $id")

    instance, *printed = done.stdout.split()
    assert tags_of(stack, instance) == {"Name": "web", "leaksweep-intent": intent}
    assert (printed, "WARNING" in done.stderr, "tried to" in done.stderr) == (removed, False, False)


def test_tag_outlasts_such_a_program_in_a_later_run(stack):
    first, intent = run_up(stack, "later", f"{TIDY} create")
    second, _ = run_up(stack, "later", f"{TIDY} by_instance {first.stdout}")

    assert tags_of(stack, first.stdout.strip()) == {"Name": "web", "leaksweep-intent": intent}
    assert "the tag of later stays" in second.stderr


def test_tag_outlasts_such_a_program_in_other_services():
    purges = "; ".join(f"{TIDY} purge_other tidy {index}" for index in range(4))
    with local_stack("--no-schedule", kinds="all") as stack:
        first, _ = run_up(stack, "tidy", f"{TIDY} create_others tidy; {purges}")
        second, _ = run_up(stack, "tidy", purges)
        left = [[tag["Key"] for tag in read()] for read, _ in tidy_tags.others("tidy", stack.aws)]

    assert left == [["leaksweep-intent"]] * 4
    assert (first.stdout, second.stdout.split()) == ("", ["leaksweep-intent"] * 4)


KNOWING = """
import os, sys, boto3
ec2, instance, key = boto3.client("ec2"), sys.argv[1], "leaksweep-intent"
def read(**query):
    (found,) = ec2.describe_instances(InstanceIds=[instance], **query)["Reservations"]
    return [tag for tag in found["Instances"][0]["Tags"] if tag["Key"] == key]
"""


@pytest.mark.parametrize(
    "tags",
    [
        "read() or [{'Key': key}]",
        "read(Filters=[{'Name': 'tag-key', 'Values': [key]}]) or sys.exit(9)",
        "read(Filters=[{'Name': 'tag-value', 'Values': [os.environ['LEAKSWEEP_INTENT']]}]) or 9",
    ],
    ids=["written out", "found by the tag", "found by its value"],
)
def test_program_that_names_the_tag_can_take_it_off(stack, tags):
    code = f"{KNOWING}ec2.delete_tags(Resources=[instance], Tags={tags})"
    remove = shlex.join([sys.executable, "-c", code])
    done, _ = run_up(stack, os.urandom(4).hex(), f"id=$({TIDY} create); echo $id; {remove} $id")
    assert intent_of(stack, done.stdout.strip()) is None


def test_tag_that_the_job_set_itself_is_shown_and_can_be_taken_off(stack):
    tags = "ResourceType=instance,Tags=[{Key=leaksweep-intent,Value=$LEAKSWEEP_INTENT}]"
    launch = f'{needs(AWS_CLI)} ec2 run-instances --image-id {IMAGE} --tag-specifications "{tags}"'
    code = f"{KNOWING}print(instance, len(read()))\n"
    code += "ec2.delete_tags(Resources=[instance], Tags=[{'Key': key}])"
    script = f"id=$({launch} --query 'Instances[0].InstanceId' --output text); "

    done, _ = run_up(stack, "own", script + shlex.join([sys.executable, "-c", code]) + " $id")

    instance, shown = done.stdout.split()
    assert (shown, intent_of(stack, instance)) == ("1", None)


def test_leaksweep_and_a_query_for_the_tag_see_it_inside_the_run(stack):
    query = "Reservations[].Instances[].Tags[?Key=='leaksweep-intent'].Value"
    ask = f'{needs(AWS_CLI)} ec2 describe-instances --output text --query "{query}" --instance-ids'
    python = shlex.join([sys.executable, "-c", f"import leaksweep{KNOWING}print(len(read()))"])

    done, intent = run_up(stack, "sees", f"id=$({TIDY} create); {ask} $id; {python} $id")

    assert done.stdout.split() == [intent, "1"]
