"""Runs in SkyPilot's own environment, and drives its AWS provisioner as its backend does.

Importing SkyPilot is slow, so it forks for each line of JSON that it reads. The child prints its
process id, and then its result. The `sky` command is avoided: it needs SSH, and fetches a catalog.
"""

import json
import os
import sys
import tempfile
import traceback
from pathlib import Path

import jinja2
import sky
from sky import clouds, global_user_state, provision
from sky.adaptors import aws
from sky.provision import common, provisioner
from sky.server import plugins
from sky.utils import resources_utils, yaml_utils

TEMPLATE = Path(sky.__file__).parent / "templates" / "aws-ray.yml.j2"


def cluster_yaml(name, region, nodes, labels):
    return jinja2.Template(TEMPLATE.read_text()).render(
        cluster_name_on_cloud=name,
        num_nodes=nodes,
        region=region,
        zones=f"{region}a",
        labels=labels,
        user="tester",
        instance_type="m5.large",
        image_id="ami-12c6146b",
        root_device_name="/dev/sda1",
        disk_size=8,
        disk_tier="gp3",
        disk_encrypted=False,
        security_group="sky-sg-tester",
        security_group_managed_by_skypilot="false",
        remote_identity="LOCAL_CREDENTIALS",
        ssh_user="ubuntu",
        ssh_private_key="unused",
        use_internal_ips=False,
        max_efa_interfaces=0,
        enforce_tags=[],
        credentials={},
        **dict.fromkeys(["docker_image", "vpc_name", "subnet_names", "ssh_proxy_command"]),
    )


def act(action, name, region="us-east-1", nodes=2, labels=None, ever_up=False):
    text = cluster_yaml(name, region, nodes, labels or {})
    provider = yaml_utils.safe_load(text)["provider"]
    cluster = resources_utils.ClusterName(name, name)
    if action == "launch":
        global_user_state.set_cluster_yaml(name, text)
        where = clouds.AWS(), clouds.Region(region), [clouds.Zone(f"{region}a")]
        provisioner.bulk_provision(
            *where, cluster, nodes, f"{name}.yml", ever_up, tempfile.mkdtemp()
        )
        return sorted(provision.get_cluster_info("aws", region, name, provider).instances)
    if action == "refresh":
        return sorted(provision.query_instances("aws", name, name, provider))
    if action == "drop_workers":
        return provision.terminate_instances("aws", name, provider, worker_only=True)
    return provisioner.teardown_cluster("AWS", cluster, action == "down", provider)


def serve(request):
    os.environ["SKYPILOT_SERVER_PLUGINS_CONFIG"] = request.pop("plugins")
    try:
        plugins.load_plugins(plugins.ExtensionContext(plugins.PluginContext.EXECUTOR))
        return {"nodes": act(**request), "error": None}
    except Exception as error:
        traceback.print_exc()
        stopped = isinstance(error, common.StopFailoverError)
        return {"error": str(error), "fails_over": not stopped}


def main():
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # SkyPilot logs to standard output.
    for service in ("ec2", "iam"):  # Or each child would load their models anew.
        aws.resource(service, region_name="us-east-1")
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            print(os.getpid(), file=answers)
            result = serve(json.loads(line))
            sys.stdout.flush()
            print(json.dumps(result), file=answers)
            os._exit(0)
        if os.waitpid(child, 0)[1]:
            print(json.dumps({"error": "killed"}), file=answers)


if __name__ == "__main__":
    main()
