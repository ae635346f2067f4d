"""`leaksweep scan` and `adopt NAME`, against moto's own idea of each service's replies."""

import json

from moto.server import create_backend_app

from leaksweep.cli.app import invoke
from leaksweep.local.server import serving
from tests.stack.test_services_on_moto import Launch
from tests.support.local import IMAGE, local_stack

MADE = (
    *("volume", "address", "host", "nat-gateway", "load-balancer", "classic-load-balancer"),
    *("eks-cluster", "eks-fargate-profile", "emr-cluster", "sagemaker-endpoint"),
    *("sagemaker-notebook", "rds-instance", "rds-cluster", "efs-file-system", "fsx-file-system"),
)


def test_each_untagged_kind_is_found_once_and_a_cluster_is_adopted_by_name():
    with local_stack("--no-schedule") as stack:
        launch = Launch(stack, "untagged", tagged=False)
        for make in (launch.network, launch.compute, launch.data, stack.ec2.allocate_address):
            make()
        tags = [{"ResourceType": "instance", "Tags": [{"Key": "Name", "Value": "box"}]}]
        stack.ec2.run_instances(ImageId=IMAGE, MinCount=1, MaxCount=1, TagSpecifications=tags)

        scanned = stack.run("scan", "--region=us-east-1,us-west-2", "--json")
        found = json.loads(scanned.stdout)
        assert (found["unreadable"], scanned.returncode) == ([], 0)
        assert sorted(each["kind"] for each in found["resources"]) == sorted(MADE)
        assert [e["cluster"] for e in found["resources"] if e["kind"] == "volume"] == ["box"]

        adopted = stack.run("adopt", "box", "--forever", "--region=us-east-1", "--json")
        [cluster] = found["clusters"]
        assert json.loads(adopted.stdout)["tagged"] == [cluster["instances"][0]["id"]]


def test_plain_moto_has_no_reservations_and_that_is_no_error(monkeypatch, capsys, tmp_path):
    with serving(create_backend_app("ec2")) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        code = invoke(["scan", "--region=us-east-1", "--kind=capacity-reservation", "--json"])
    assert (code, json.loads(capsys.readouterr().out)["unreadable"]) == (0, [])
