"""The sample account's prices. They are round numbers near AWS's, and nothing to plan by."""

from leaksweep.local.price_list import Product

# No Trainium type is here, so that the sample shows how an unknown price is handled.
_INSTANCES = {
    "t3.nano": 0.005,
    "t3.micro": 0.01,
    "t3.medium": 0.04,
    "m5.large": 0.1,
    "m5.2xlarge": 0.4,
    "c5.4xlarge": 0.7,
    "r5.4xlarge": 1,
    "g4dn.xlarge": 0.5,
    "g5.xlarge": 1,
    "g5.4xlarge": 1.5,
    "g5.12xlarge": 6,
    "p4d.24xlarge": 25,
}
_LINUX = {
    "operatingSystem": "Linux",
    "tenancy": "Shared",
    "preInstalledSw": "NA",
    "capacitystatus": "Used",
    "marketoption": "OnDemand",
    "licenseModel": "No License required",
}
_EBS = {"productFamily": "Storage"}
_POSTGRES = {"databaseEngine": "PostgreSQL", "deploymentOption": "Single-AZ"}
_DATABASE_STORAGE = {"productFamily": "Database Storage", "databaseEngine": "Any"}
_ADDRESS = {"group": "VPCPublicIPv4Address"}

PRODUCTS = (
    *(
        Product("AmazonEC2", {"instanceType": name, **_LINUX}, f"BoxUsage:{name}", usd)
        for name, usd in _INSTANCES.items()
    ),
    Product("AmazonEC2", {"volumeApiName": "gp2", **_EBS}, "EBS:VolumeUsage.gp2", 0.1, "GB-Mo"),
    Product("AmazonEC2", {"volumeApiName": "gp3", **_EBS}, "EBS:VolumeUsage.gp3", 0.08, "GB-Mo"),
    Product("AmazonEC2", {"productFamily": "Storage Snapshot"}, "EBS:SnapshotUsage", 0.05, "GB-Mo"),
    Product("AmazonEC2", {"productFamily": "NAT Gateway"}, "NatGateway-Hours", 0.05),
    Product("AmazonVPC", _ADDRESS, "PublicIPv4:IdleAddress", 0.005),
    Product("AWSELB", {"productFamily": "Load Balancer-Application"}, "LoadBalancerUsage", 0.02),
    Product("AmazonSageMaker", {"instanceName": "ml.g4dn.xlarge"}, "Host:ml.g4dn.xlarge", 0.75),
    Product("AmazonRDS", {"instanceType": "db.m5.large", **_POSTGRES}, "InstanceUsage", 0.2),
    Product("AmazonRDS", _DATABASE_STORAGE, "RDS:GP2-Storage", 0.1, "GB-Mo"),
)
