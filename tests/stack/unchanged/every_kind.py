"""Knows nothing of leaksweep. Makes something in each group of kinds, and a database."""

import boto3

ROLE = "arn:aws:iam::123456789012:role/any"
NAME = "every-kind"

ec2, sagemaker = boto3.client("ec2"), boto3.client("sagemaker")
subnets = [each["SubnetId"] for each in ec2.describe_subnets()["Subnets"][:2]]
image = {"ImageId": "ami-12c6146b", "InstanceType": "m5.large"}

ec2.create_launch_template(LaunchTemplateName=NAME, LaunchTemplateData=image)
boto3.client("autoscaling").create_auto_scaling_group(
    AutoScalingGroupName=NAME,
    LaunchTemplate={"LaunchTemplateName": NAME, "Version": "1"},
    MinSize=2,
    MaxSize=2,
    VPCZoneIdentifier=subnets[0],
)
ec2.create_nat_gateway(SubnetId=subnets[0])
ec2.allocate_hosts(AvailabilityZone="us-east-1a", InstanceType="m5.large", Quantity=1)
boto3.client("elbv2").create_load_balancer(Name=NAME, Subnets=subnets)
boto3.client("eks").create_cluster(name=NAME, roleArn=ROLE, resourcesVpcConfig={})
boto3.client("emr").run_job_flow(Name=NAME, Instances={"KeepJobFlowAliveWhenNoSteps": True})
sagemaker.create_notebook_instance(
    NotebookInstanceName=NAME, InstanceType="ml.t2.medium", RoleArn=ROLE
)
boto3.client("rds").create_db_instance(
    DBInstanceIdentifier=NAME, DBInstanceClass="db.m5.large", Engine="postgres"
)
