"""The AWS Price List API."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from leaksweep.cloud.calls import Clients, Json, every
from leaksweep.domain.observe.prices import HOURS_IN_A_MONTH, Quote

_ENDPOINT_REGION = "us-east-1"
_AWS_DOMAINS = (".amazonaws.com", ".amazonaws.com.cn", ".api.aws")
_REGION_PREFIX = "[A-Z]{3,4}[0-9]-|EU-"  # Such as USW2-. Other prefixes mark other products.
_LINUX_ON_DEMAND = {
    "operatingSystem": "Linux",
    "tenancy": "Shared",
    "preInstalledSw": "NA",
    "capacitystatus": "Used",
    "marketoption": "OnDemand",
    "licenseModel": "No License required",
}
_ENGINES = {
    "aurora-mysql": "Aurora MySQL",
    "aurora-postgresql": "Aurora PostgreSQL",
    "mariadb": "MariaDB",
    "mysql": "MySQL",
    "postgres": "PostgreSQL",
}
_DATABASE_STORAGE = {
    "gp2": "GP2-Storage",
    "gp3": "GP3-Storage",
    "io1": "PIOPS-Storage",
    "io2": "PIOPS-Storage-IO2",
    "standard": "StorageUsage",
}
_EFS = {
    "standard": "TimedStorage-ByteHrs",
    "standard,one-zone": "TimedStorage-Z-ByteHrs",
    "infrequent": "IATimedStorage-ByteHrs",
    "infrequent,elastic": "IATimedStorage-ET-ByteHrs",
    "infrequent,one-zone": "IATimedStorage-Z-ByteHrs",
    "archive": "ArchiveTimedStorage-ByteHrs",
}
_FARGATE = {
    "cpu": "vCPU-Hours:perCPU",
    "memory": "GB-Hours",
    "arm-cpu": "ARM-vCPU-Hours:perCPU",
    "arm-memory": "ARM-GB-Hours",
}
_SAGEMAKER = {
    "endpoint": "Host",
    "notebook": "Notebk",
    "cluster": "Cluster",
    "app": "Studio",
    "training": "Train",
    "processing": "Processing",
    "transform": "Tsform",
}


class _Query(NamedTuple):
    service: str
    terms: dict[str, str]
    usage: str = ".*"  # A pattern for the usage type, which may follow a prefix for the region.
    hours: int = 1  # How many hours the listed price is for.


def is_served_by_aws(clients: Clients) -> bool:
    """Tell whether the price list is AWS's own, and not an emulator's."""
    try:
        host = urlsplit(clients("pricing", _ENDPOINT_REGION, None).meta.endpoint_url).hostname
    except Exception:
        return False
    return str(host).endswith(_AWS_DOMAINS)


def list_price(clients: Clients, key: str) -> Quote | None:
    """Return the price by the hour for a key, or None unless the list has exactly one price.

    A key is REGION/TYPE for an instance, and REGION/PRODUCT:VARIANT for anything else.
    """
    region, _, product = key.partition("/")
    if (query := _query(product)) is None:
        return None
    usage = re.compile(f"({_REGION_PREFIX})?(?:{query.usage})")
    try:
        products = [json.loads(each) for each in _products(clients, query, region)]
        prices = {price for each in products for price in _prices(each, usage)}
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
    sample = any(each.get("version") == "sample" for each in products)
    return Quote(prices.pop() / query.hours, sample) if len(prices) == 1 else None


def _query(product: str) -> _Query | None:
    name, is_product, variant = product.partition(":")
    if not is_product:
        return _Query("AmazonEC2", {"instanceType": name, **_LINUX_ON_DEMAND})
    exact = re.escape(variant)
    balancer = "Load Balancer" if variant == "classic" else f"Load Balancer-{variant.capitalize()}"
    endpoint = {"Interface": "", "GatewayLoadBalancer": "GWLBE-"}.get(variant, f"{exact}-")
    size, engine, zones = [*variant.split(","), "", ""][:3]
    database = {"instanceType": size, "databaseEngine": _ENGINES.get(engine, engine)}
    return {
        "address": _Query("AmazonVPC", {"group": "VPCPublicIPv4Address"}, "PublicIPv4:IdleAddress"),
        "database": _Query(
            "AmazonRDS", {**database, "deploymentOption": zones}, "(Instance|Multi-AZ)Usage(:.*)?"
        ),
        "eks-cluster": _Query(
            "AmazonEKS", {"productFamily": "Compute"}, "AmazonEKS-Hours:perCluster"
        ),
        "emr": _Query("ElasticMapReduce", {"instanceType": variant, "softwareType": "EMR"}),
        "fargate": _Query(
            "AmazonECS", {"productFamily": "Compute"}, f"Fargate-{_FARGATE.get(variant, exact)}"
        ),
        "host": _Query("AmazonEC2", {"productFamily": "Dedicated Host"}, f"HostUsage:{exact}"),
        "load-balancer": _Query("AWSELB", {"productFamily": balancer}, "LoadBalancerUsage"),
        "nat-gateway": _Query("AmazonEC2", {"productFamily": "NAT Gateway"}, "NatGateway-Hours"),
        "vpc-endpoint": _Query(
            "AmazonVPC", {"productFamily": "VpcEndpoint"}, f"VpcEndpoint-{endpoint}Hours"
        ),
        **{
            f"sagemaker-{use}": _Query(
                "AmazonSageMaker",
                {"instanceName": variant[variant.find("ml.") :]},
                f"{word}:{exact}",
            )
            for use, word in _SAGEMAKER.items()
        },
    }.get(name) or _storage_query(name, variant)


def _storage_query(name: str, variant: str) -> _Query | None:
    """Storage is listed by the month."""
    first, second, third = [*variant.split(","), "", ""][:3]
    storage, throughput = {"productFamily": "Storage"}, {"productFamily": "Provisioned Throughput"}
    zones = "Multi-AZ-" if second == "Multi-AZ" else ""
    iops = re.escape(variant.replace("io1", "piops").replace(",", "."))
    lustre = {"throughputCapacity": second} if second else {"deploymentOption": "Single-AZ"}
    fsx = {"fileSystemType": first, "deploymentOption": second}
    query = {
        "database-storage": _Query(
            "AmazonRDS",
            {"productFamily": "Database Storage", "databaseEngine": "Any"},
            f"RDS:{zones}{_DATABASE_STORAGE.get(first, re.escape(first))}",
        ),
        "efs": _Query("AmazonEFS", storage, _EFS.get(variant, re.escape(variant))),
        "efs-throughput": _Query("AmazonEFS", throughput, "ProvisionedTP-MiBpsHrs"),
        "fsx": _Query("AmazonFSx", {**storage, **fsx, "storageType": third}),
        "fsx-throughput": _Query("AmazonFSx", throughput | fsx),
        "lustre": _Query(
            "AmazonFSx", {**storage, "fileSystemType": "Lustre", "storageType": first, **lustre}
        ),
        "notebook-storage": _Query("AmazonSageMaker", storage, r"Notebk:VolumeUsage\.gp2"),
        "snapshot": _Query("AmazonEC2", {"productFamily": "Storage Snapshot"}, "EBS:SnapshotUsage"),
        "volume": _Query("AmazonEC2", {**storage, "volumeApiName": variant}, "EBS:VolumeUsage.*"),
        "volume-iops": _Query("AmazonEC2", {"volumeApiName": first}, rf"EBS:VolumeP-IOPS\.{iops}"),
        "volume-throughput": _Query(
            "AmazonEC2", {"volumeApiName": variant}, "EBS:VolumeP-Throughput.*"
        ),
    }.get(name)
    return query and query._replace(hours=HOURS_IN_A_MONTH)


def _products(clients: Clients, query: _Query, region: str) -> Iterator[str]:
    terms = {**query.terms, "regionCode": region}
    wanted = [{"Type": "TERM_MATCH", "Field": k, "Value": v} for k, v in terms.items()]
    client = clients("pricing", _ENDPOINT_REGION, None)
    return every(client, "get_products", "PriceList", ServiceCode=query.service, Filters=wanted)


def _prices(product: Json, usage: re.Pattern[str]) -> list[float]:
    if not usage.fullmatch(product.get("product", {}).get("attributes", {}).get("usagetype", "")):
        return []
    prices = [
        float(dimension["pricePerUnit"]["USD"])
        for term in product["terms"].get("OnDemand", {}).values()
        for dimension in term["priceDimensions"].values()
    ]
    return [price for price in prices if 0 < price < 1e6]
