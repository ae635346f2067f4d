"""The AWS Price List API."""

import json

from leaksweep.cloud.calls import Clients, Json

_ENDPOINT_REGION = "us-east-1"
_LINUX_ON_DEMAND = {
    "operatingSystem": "Linux",
    "tenancy": "Shared",
    "preInstalledSw": "NA",
    "capacitystatus": "Used",
    "marketoption": "OnDemand",
    "licenseModel": "No License required",
}


def list_price(clients: Clients, key: str) -> float | None:
    """Return dollars per hour for a REGION/TYPE, or None unless the list has exactly one price."""
    region, _, instance_type = key.partition("/")
    terms = {"instanceType": instance_type, "regionCode": region, **_LINUX_ON_DEMAND}
    reply = clients("pricing", _ENDPOINT_REGION, None).get_products(
        ServiceCode="AmazonEC2",
        Filters=[{"Type": "TERM_MATCH", "Field": k, "Value": v} for k, v in terms.items()],
    )
    try:
        prices = {p for product in reply["PriceList"] for p in _prices(json.loads(product))}
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
    return prices.pop() if len(prices) == 1 else None


def _prices(product: Json) -> list[float]:
    prices = [
        float(dimension["pricePerUnit"]["USD"])
        for term in product["terms"]["OnDemand"].values()
        for dimension in term["priceDimensions"].values()
    ]
    return [price for price in prices if 0 < price < 1e6]
