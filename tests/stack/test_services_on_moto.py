"""The drivers of the kinds beyond instances, against moto's own idea of each service's replies."""

import json

import pytest

from tests.support.local import FAST, local_stack

ROLE = "arn:aws:iam::123456789012:role/any"


@pytest.fixture(scope="module")
def stack():
    with local_stack(**FAST, kinds="all") as started:
        yield started


class Launch:
    """Makes one of each kind. What bears no tag is a twin that must stay."""

    def __init__(self, stack, name, tagged=True):
        self.stack, self.ec2, self.name = stack, stack.ec2, name
        self.subnets = [each["SubnetId"] for each in self.ec2.describe_subnets()["Subnets"][:2]]
        self.vpc = self.ec2.describe_vpcs()["Vpcs"][0]["VpcId"]
        self.id = json.loads(stack.run("open", name, "--forever", "--json").stdout)["id"]
        stack.run("hold", self.id)
        self.map = {"leaksweep-intent": self.id} if tagged else {"Name": name}
        self.tags = [{"Key": key, "Value": value} for key, value in self.map.items()]

    def spec(self, kind):
        return {"TagSpecifications": [{"ResourceType": kind, "Tags": self.tags}]}

    def network(self):
        ec2, elb, name = self.ec2, self.stack.aws("elbv2"), self.name
        ec2.create_nat_gateway(SubnetId=self.subnets[0], **self.spec("natgateway"))
        service = "com.amazonaws.us-east-1.s3"
        ec2.create_vpc_endpoint(
            VpcId=self.vpc,
            ServiceName=service,
            VpcEndpointType="Gateway",
            **self.spec("vpc-endpoint"),
        )
        host = {"AvailabilityZone": "us-east-1a", "InstanceType": "m5.large", "Quantity": 1}
        ec2.allocate_hosts(**host, **self.spec("dedicated-host"))
        port = {"Protocol": "HTTP", "Port": 80}
        [group] = elb.create_target_group(Name=name, VpcId=self.vpc, Tags=self.tags, **port)[
            "TargetGroups"
        ]
        [made] = elb.create_load_balancer(Name=name, Subnets=self.subnets, Tags=self.tags)[
            "LoadBalancers"
        ]
        forward = [{"Type": "forward", "TargetGroupArn": group["TargetGroupArn"]}]
        elb.create_listener(LoadBalancerArn=made["LoadBalancerArn"], DefaultActions=forward, **port)
        listener = {"Protocol": "HTTP", "LoadBalancerPort": 80, "InstancePort": 80}
        self.stack.aws("elb").create_load_balancer(
            LoadBalancerName=name, Listeners=[listener], Subnets=self.subnets, Tags=self.tags
        )

    def compute(self):
        eks, sagemaker, name = self.stack.aws("eks"), self.stack.aws("sagemaker"), self.name
        eks.create_cluster(name=name, roleArn=ROLE, resourcesVpcConfig={}, tags=self.map)
        part = {"clusterName": name, "subnets": self.subnets, "tags": self.map}
        eks.create_nodegroup(nodegroupName="gpu", nodeRole=ROLE, **part)
        jobs = {"podExecutionRoleArn": ROLE, "selectors": [{"namespace": "jobs"}]}
        eks.create_fargate_profile(fargateProfileName="jobs", **jobs, **part)
        self.stack.aws("emr").run_job_flow(
            Name=name, Instances={"KeepJobFlowAliveWhenNoSteps": True}, Tags=self.tags
        )
        sagemaker.create_model(ModelName=name, ExecutionRoleArn=ROLE)
        variant = {"VariantName": "all", "ModelName": name, "InstanceType": "ml.m5.large"}
        sagemaker.create_endpoint_config(
            EndpointConfigName=name, ProductionVariants=[variant | {"InitialInstanceCount": 1}]
        )
        sagemaker.create_endpoint(EndpointName=name, EndpointConfigName=name, Tags=self.tags)
        sagemaker.create_notebook_instance(
            NotebookInstanceName=name, InstanceType="ml.t2.medium", RoleArn=ROLE, Tags=self.tags
        )

    def data(self):
        """Return the ARNs of what is only reported."""
        aws, name, tags = self.stack.aws, self.name, {"Tags": self.tags}
        database = {"DBInstanceClass": "db.m5.large", "Engine": "postgres"}
        aurora = {"Engine": "aurora-mysql", "MasterUsername": "app", "MasterUserPassword": "x" * 8}
        lustre = {"FileSystemType": "LUSTRE", "StorageCapacity": 1200, "SubnetIds": self.subnets}
        template = json.dumps({"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}})
        rds, stacks = aws("rds"), aws("cloudformation")
        instance = rds.create_db_instance(DBInstanceIdentifier=name, **database, **tags)
        cluster = rds.create_db_cluster(DBClusterIdentifier=name, **aurora, **tags)
        return {
            instance["DBInstance"]["DBInstanceArn"],
            cluster["DBCluster"]["DBClusterArn"],
            aws("efs").create_file_system(**tags)["FileSystemArn"],
            aws("fsx").create_file_system(**lustre, **tags)["FileSystem"]["ResourceARN"],
            stacks.create_stack(StackName=name, TemplateBody=template, **tags)["StackId"],
        }

    def tear_down(self):
        assert self.stack.run("down", self.id, "--yes").returncode == 0
        closed = self.stack.wait_for_event("closed", intent=self.id)
        assert [
            each["reason"] for each in self.stack.events("teardown_failed", intent=self.id)
        ] == []
        assert "could not" not in closed["reason"]
        return closed


def census(stack):
    ec2, aws = stack.ec2, stack.aws

    def count(items, key=None, gone=None):
        return sum(key is None or each[key] != gone for each in items)

    notebooks = aws("sagemaker").list_notebook_instances()["NotebookInstances"]
    return {
        "gateways": count(ec2.describe_nat_gateways()["NatGateways"], "State", "deleted"),
        "endpoints": count(ec2.describe_vpc_endpoints()["VpcEndpoints"], "State", "deleted"),
        "hosts": count(ec2.describe_hosts()["Hosts"], "State", "released"),
        "balancers": count(aws("elbv2").describe_load_balancers()["LoadBalancers"]),
        "target groups": count(aws("elbv2").describe_target_groups()["TargetGroups"]),
        "classic": count(aws("elb").describe_load_balancers()["LoadBalancerDescriptions"]),
        "EKS": count(aws("eks").list_clusters()["clusters"]),
        "EMR": count(aws("emr").list_clusters(ClusterStates=["WAITING"])["Clusters"]),
        "SageMaker": count(aws("sagemaker").list_endpoints()["Endpoints"]),
        "notebooks": count(notebooks, "NotebookInstanceStatus", "Stopped"),
    }


def test_each_kind_goes_and_its_twin_stays(stack):
    for launch in (Launch(stack, "twin", tagged=False), Launch(stack, "ours")):
        launch.network()
        launch.compute()
    assert set(census(stack).values()) == {2}

    closed = launch.tear_down()

    assert census(stack) == dict.fromkeys(census(stack), 1)
    assert [each["kind"] for each in closed["remnants"]] == ["sagemaker-notebook"]


def test_data_is_confirmed_by_its_own_service_and_shown_with_a_command(stack):
    launch = Launch(stack, "data")
    arns = launch.data()

    closed = launch.tear_down()

    assert {each["id"] for each in closed["remnants"] if each["confirmed"]} == arns
    printed = stack.run("status", launch.id).stdout
    assert [each for each in arns if each not in printed] == []
    assert "aws rds delete-db-instance --db-instance-identifier data" in printed


def test_sagemaker_jobs_are_stopped_and_their_twins_run_on(stack):
    sagemaker = stack.aws("sagemaker")
    limits = {"CompletionCriteria": {"MaxCandidates": 1}}
    source = {"S3DataSource": {"S3DataType": "S3Prefix", "S3Uri": "s3://data"}}
    for launch in (Launch(stack, "Twin-Search", tagged=False), Launch(stack, "Our-Search")):
        sagemaker.create_auto_ml_job_v2(
            AutoMLJobName=launch.name,
            AutoMLJobInputDataConfig=[{"DataSource": source}],
            OutputDataConfig={"S3OutputPath": "s3://results"},
            AutoMLProblemTypeConfig={"ImageClassificationJobConfig": limits},
            RoleArn=ROLE,
            Tags=launch.tags,
        )

    launch.tear_down()

    jobs = sagemaker.list_auto_ml_jobs()["AutoMLJobSummaries"]
    assert {each["AutoMLJobName"]: each["AutoMLJobStatus"] for each in jobs} == {
        "Twin-Search": "InProgress",
        "Our-Search": "Stopped",
    }


def test_key_pair_goes_and_its_twin_stays(stack):
    launch = Launch(stack, "keys")
    stack.ec2.create_key_pair(KeyName="ours", **launch.spec("key-pair"))
    stack.ec2.create_key_pair(KeyName="twin")

    launch.tear_down()

    assert [each["KeyName"] for each in stack.ec2.describe_key_pairs()["KeyPairs"]] == ["twin"]
