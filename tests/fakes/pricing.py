"""The Price List API. Its attributes are those that public cost estimators filter on."""

import json

_DATABASE = {"instanceType": "db.m5.large", "databaseEngine": "PostgreSQL"}
_G5 = {"instanceName": "ml.g5.xlarge"}
_STORAGE, _THROUGHPUT = {"productFamily": "Storage"}, {"productFamily": "Provisioned Throughput"}
_DATABASE_STORAGE = {"productFamily": "Database Storage", "databaseEngine": "Any"}
_SNAPSHOT = {"productFamily": "Storage Snapshot"}
_LUSTRE = _STORAGE | {"fileSystemType": "Lustre", "storageType": "SSD"}
_WINDOWS = {"fileSystemType": "Windows", "deploymentOption": "Single-AZ"}
# Sample prices. Each product has neighbours that the same filters match, as it has on AWS.
_PRODUCTS = [
    ("AmazonEC2", {"productFamily": "NAT Gateway"}, "NatGateway-Bytes", 0.046),
    ("AmazonEC2", {"productFamily": "NAT Gateway"}, "RegionalNatGateway-Hours", 0.047),
    ("AmazonEC2", {"productFamily": "NAT Gateway"}, "NatGateway-Hours", 0.045),
    ("AmazonEC2", {"productFamily": "Dedicated Host"}, "HostUsage:m5d", 5.966),
    ("AmazonEC2", {"productFamily": "Dedicated Host"}, "ReservedHostUsage:m5", 1),
    ("AmazonEC2", {"productFamily": "Dedicated Host"}, "HostUsage:m5", 5.069),
    (
        "AmazonEC2",
        {"productFamily": "Storage", "volumeApiName": "gp3"},
        "EBS:VolumeUsage.gp3",
        0.08,
    ),
    ("AmazonEC2", _SNAPSHOT, "EBS:SnapshotArchiveStorage", 0.0125),
    ("AmazonEC2", _SNAPSHOT, "EBS:SnapshotUsage.outposts", 0.027),
    ("AmazonEC2", _SNAPSHOT, "EBS:SnapshotUsageUnderBilling", 0.051),
    ("AmazonEC2", _SNAPSHOT, "EBS:SnapshotUsage", 0.05),
    ("AmazonVPC", {"productFamily": "VpcEndpoint"}, "USE1-VpcEndpoint-Bytes", 0.004),
    ("AmazonVPC", {"productFamily": "VpcEndpoint"}, "USE1-VpcEndpoint-Hours", 0.01),
    ("AmazonVPC", {"group": "VPCPublicIPv4Address"}, "USE1-PublicIPv4:IdleAddress", 0.005),
    ("AWSELB", {"productFamily": "Load Balancer"}, "LoadBalancerUsage", 0.025),
    ("AWSELB", {"productFamily": "Load Balancer-Application"}, "LCUUsage", 0.008),
    ("AWSELB", {"productFamily": "Load Balancer-Application"}, "TS-LoadBalancerUsage", 0.005),
    ("AWSELB", {"productFamily": "Load Balancer-Application"}, "LoadBalancerUsage", 0.0225),
    ("AmazonEKS", {"productFamily": "Compute"}, "USE1-AmazonEKS-Hours:extendedSupport", 0.5),
    ("AmazonEKS", {"productFamily": "Compute"}, "USE1-AmazonEKS-Hours:perCluster", 0.1),
    ("ElasticMapReduce", {"instanceType": "m5.large", "softwareType": "EMR"}, "BoxUsage", 0.024),
    ("AmazonSageMaker", _G5, "USE1-Host:ml.g5.xlarge", 1.408),
    ("AmazonSageMaker", _G5, "USE1-Train:ml.g5.xlarge", 1.41),
    ("AmazonSageMaker", _G5, "USE1-Processing:ml.g5.xlarge", 1.43),
    ("AmazonSageMaker", _G5, "USE1-Tsform:ml.g5.xlarge", 1.44),
    ("AmazonSageMaker", _G5, "USE1-Studio:JupyterLab-ml.g5.xlarge", 1.45),
    ("AmazonSageMaker", _G5, "USE1-Studio:CodeEditor-ml.g5.xlarge", 1.46),
    ("AmazonSageMaker", _G5, "USE1-Notebk:ml.g5.xlarge", 1.42),
    ("AmazonSageMaker", {"instanceName": "ml.p5.48xlarge"}, "USE1-Cluster:ml.p5.48xlarge", 63),
    (
        "AmazonRDS",
        _DATABASE | {"deploymentOption": "Single-AZ"},
        "InstanceUsage:db.m5.large",
        0.178,
    ),
    ("AmazonRDS", _DATABASE | {"deploymentOption": "Multi-AZ"}, "Multi-AZUsage:db.m5.large", 0.356),
    ("AmazonRDS", _DATABASE_STORAGE, "RDS:GP3-Storage", 0.115),
    ("AmazonRDS", _DATABASE_STORAGE, "RDS:Multi-AZ-GP3-Storage", 0.23),
    ("AmazonEC2", {"volumeApiName": "gp3"}, "EBS:VolumeP-IOPS.gp3", 0.005),
    ("AmazonEC2", {"volumeApiName": "gp3"}, "EBS:VolumeP-Throughput.gp3", 40.96),
    ("AmazonEC2", _STORAGE | {"volumeApiName": "io2"}, "EBS:VolumeUsage.io2", 0.125),
    ("AmazonEC2", {"volumeApiName": "io2"}, "EBS:VolumeP-IOPS.io2", 0.065),
    ("AmazonEC2", {"volumeApiName": "io2"}, "EBS:VolumeP-IOPS.io2.tier2", 0.0455),
    ("AmazonEFS", _STORAGE, "USE1-TimedStorage-ByteHrs", 0.3),
    ("AmazonEFS", _STORAGE, "USE1-TimedStorage-Z-ByteHrs", 0.16),
    ("AmazonEFS", _STORAGE, "USE1-IATimedStorage-ByteHrs", 0.025),
    ("AmazonEFS", _THROUGHPUT, "USE1-ProvisionedTP-MiBpsHrs", 6),
    ("AmazonFSx", _LUSTRE | {"throughputCapacity": "125"}, "USE1-Storage.SSD.125", 0.145),
    ("AmazonFSx", _LUSTRE | {"throughputCapacity": "250"}, "USE1-Storage.SSD.250", 0.21),
    ("AmazonFSx", _STORAGE | _WINDOWS | {"storageType": "SSD"}, "USE1-Storage", 0.13),
    ("AmazonFSx", _THROUGHPUT | _WINDOWS, "USE1-ThroughputCapacity", 2.2),
    ("AmazonSageMaker", _STORAGE, "USE1-Notebk:VolumeUsage.gp2", 0.14),
    ("AmazonECS", {"productFamily": "Compute"}, "USE1-Fargate-vCPU-Hours:perCPU", 0.04048),
    ("AmazonECS", {"productFamily": "Compute"}, "USE1-Fargate-GB-Hours", 0.004445),
    ("AmazonECS", {"productFamily": "Compute"}, "USE1-Fargate-ARM-vCPU-Hours:perCPU", 0.03238),
    ("AmazonECS", {"productFamily": "Compute"}, "USE1-Fargate-ARM-GB-Hours", 0.00356),
]
_PAGE = 2


class Pricing:
    def __init__(self):
        self.hourly = {"t3.micro": 0.0104, "m5.large": 0.096}
        self.endpoint = "https://api.pricing.us-east-1.amazonaws.com"  # It is never called.
        self.version = "20261201000000"

    def get_products(self, ServiceCode, Filters=(), NextToken="0"):
        terms = {term["Field"]: term["Value"] for term in Filters if term["Field"] != "regionCode"}
        found = [
            (usage, price)
            for service, attributes, usage, price in _PRODUCTS
            if service == ServiceCode and terms.items() <= attributes.items()
        ]
        if ServiceCode == "AmazonEC2" and (price := self.hourly.get(terms.get("instanceType"))):
            found = [("BoxUsage", price)]
        start, end = int(NextToken), int(NextToken) + _PAGE
        more = {"NextToken": str(end)} if end < len(found) else {}
        products = [_product(self.version, terms, *each) for each in found[start:end]]
        return {"PriceList": products, **more}


def _product(version, terms, usage, price):
    dimension = {"unit": "Hrs", "pricePerUnit": {"USD": f"{price:.10f}"}}
    return json.dumps(
        {
            "version": version,
            "product": {"attributes": {**terms, "usagetype": usage}},
            "terms": {"OnDemand": {"SKU.TERM": {"priceDimensions": {"SKU.TERM.RATE": dimension}}}},
        }
    )
