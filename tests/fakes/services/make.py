"""Makes the kinds beyond instances, with the parts that AWS makes for them.

Each function takes a `Region` and the tags. Further options are the fields of `Resource`.
"""

from tests.fakes.services.sagemaker import JOBS

_REPORTED = {
    "rds-instance": "rds:db:{name}",
    "rds-cluster": "rds:cluster:{name}",
    "efs-file-system": "elasticfilesystem:file-system/{name}",
    "fsx-file-system": "fsx:file-system/fs-{serial}",
    "ecs-service": "ecs:service/web/{name}",
    "ecs-task": "ecs:task/web/{name}",
    "cloudformation-stack": "cloudformation:stack/{name}/{serial}",
    "hyperpod-cluster": "sagemaker:cluster/{serial}",
    "sagemaker-app": "sagemaker:app/d-1/lab/jupyterlab/{name}",
    "queue": "sqs:{name}",  # No driver can check this one.
}
REPORTED = tuple(_REPORTED)


def reported(region, kind, tags=None, **options):
    return region.create_by_arn(kind, _REPORTED[kind], tags, **options)


def route_table(region, routes=(), subnets=(), **options):
    return region.create("route-table", routes=routes, subnets=subnets, lag=0, **options)


def nat_gateway(region, tags=None, **options):
    """Its VPC gets a main route table that leads nowhere, unless it has a table already."""
    return _in_a_vpc(region, region.create("natgateway", tags, **options))


def vpc_endpoint(region, tags=None, type="Interface", **options):
    endpoint = region.create("vpc-endpoint", tags, type=type, **options)
    return _in_a_vpc(region, endpoint, has_interface=type != "Gateway")


def _in_a_vpc(region, made, has_interface=True):
    if not any(table.vpc == made.vpc for table in region.alive("route-table")):
        route_table(region, vpc=made.vpc, born=made.born - 86400)
    if has_interface:
        region.create(
            "network-interface",
            attached_to=made,
            delete_on_termination=True,
            managed_by="aws",
            vpc=made.vpc,
            subnets=made.subnets,
            lag=made.visible_at - made.born,
            born=made.born,
        )
    return made


def host(region, tags=None, type="m5.large", **options):
    return region.create("dedicated-host", tags, type=type, zone=f"{region.name}a", **options)


def target_group(region, tags=None, targets=(), **options):
    """A target is a resource, or an IP address."""
    arn = "elasticloadbalancing:targetgroup/{name}/{serial}"
    return region.create_by_arn("target-group", arn, tags, uses=tuple(targets), **options)


def balancer(region, tags=None, groups=(), type="application", **options):
    arn = f"elasticloadbalancing:loadbalancer/{type[:3]}/{{name}}/{{serial}}"
    made = region.create_by_arn("balancer", arn, tags, uses=tuple(groups), type=type, **options)
    return _in_a_vpc(region, made)


def classic_balancer(region, tags=None, targets=(), **options):
    arn = "elasticloadbalancing:loadbalancer/{name}"
    return region.create_by_arn("classic-balancer", arn, tags, uses=tuple(targets), **options)


def eks_cluster(region, tags=None, **options):
    return region.create_by_arn("eks-cluster", "eks:cluster/{name}", tags, **options)


def node_group(region, cluster, tags=None, nodes=1, node_tags=None, **options):
    """Its one child is its Auto Scaling group. Neither that nor the nodes get its tags."""
    arn = f"eks:nodegroup/{cluster.name}/{{name}}/{{serial}}"
    made = region.create_by_arn("eks-node-group", arn, tags, parent=cluster, **options)
    marks = {"eks:nodegroup-name": made.name, "eks:cluster-name": cluster.name}
    on_nodes = {**marks, "aws:eks:cluster-name": cluster.name, **(node_tags or {})}
    options = {"child_tags": on_nodes, "born": made.born, "lag": 0, "parent": made}
    made.children = (region.group(marks, nodes, **options),)
    return made


def nodes_of(node_group):
    return list(node_group.children[0].children)


def fargate_profile(region, cluster, tags=None, **options):
    arn = f"eks:fargateprofile/{cluster.name}/{{name}}/{{serial}}"
    return region.create_by_arn("eks-fargate-profile", arn, tags, parent=cluster, **options)


def emr_cluster(region, tags=None, nodes=1, node_tags=None, **options):
    """Its nodes get its tags unless others are given, and it replaces one that is terminated."""
    node_tags = tags if node_tags is None else node_tags
    name = f"j-{len(region.resources):012X}"
    on_nodes = {**(node_tags or {}), "aws:elasticmapreduce:job-flow-id": name}
    arn, options = "elasticmapreduce:cluster/{name}", {"child_tags": on_nodes, **options}
    return region.create_by_arn(
        "emr-cluster", arn, tags, name=name, size=nodes, type="group", **options
    )


def sagemaker(region, what, tags=None, type="ml.g5.xlarge", **options):
    """`what` is the word in its ARN, such as endpoint. The ARN has its name in lower case."""
    arn = f"sagemaker:{what}/{options.get('name', '{name}').lower()}"
    return region.create_by_arn(f"sagemaker-{what}", arn, tags, type=type, **options)


def _part_of_a_shared_cluster(make_part):
    def make(region, tags=None, **options):
        return make_part(region, eks_cluster(region, born=region.now() - 86400), tags, **options)

    return make


def _component(region, tags=None, **options):
    shared = sagemaker(region, "endpoint", born=region.now() - 86400)
    return sagemaker(region, "inference-component", tags, parent=shared, **options)


def _sagemaker(what):
    return lambda region, tags=None, **options: sagemaker(region, what, tags, **options)


# Each kind that the setting `kinds` can enable: its group, and what makes one that stands alone.
DELETABLE = {
    "nat-gateway": ("network", nat_gateway),
    "vpc-endpoint": ("network", vpc_endpoint),
    "load-balancer": ("network", balancer),
    "classic-load-balancer": ("network", classic_balancer),
    "target-group": ("network", target_group),
    "eks-cluster": ("eks", eks_cluster),
    "eks-node-group": ("eks", _part_of_a_shared_cluster(node_group)),
    "eks-fargate-profile": ("eks", _part_of_a_shared_cluster(fargate_profile)),
    "emr-cluster": ("emr", emr_cluster),
    "sagemaker-endpoint": ("sagemaker", _sagemaker("endpoint")),
    "sagemaker-component": ("sagemaker", _component),
    **{kind: ("sagemaker", _sagemaker(kind.removeprefix("sagemaker-"))) for kind in JOBS},
    "sagemaker-notebook": ("sagemaker", _sagemaker("notebook-instance")),
    "host": ("hosts", host),
}


def one(region, kind, tags=None, **options):
    return DELETABLE[kind][1](region, tags, **options)


def alone(region, kind, tags=None):
    """Make one that passes its tags to no instance, since those go under every setting."""
    return one(region, kind, tags, **({"node_tags": {}} if kind == "emr-cluster" else {}))
