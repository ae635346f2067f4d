"""The Price List API, for on-demand instances."""

import json


class Pricing:
    def __init__(self):
        self.hourly = {"t3.micro": 0.0104, "m5.large": 0.096}

    def get_products(self, ServiceCode, Filters=(), **paging):
        terms = {term["Field"]: term["Value"] for term in Filters}
        price = self.hourly.get(terms.get("instanceType"))
        if ServiceCode != "AmazonEC2" or price is None:
            return {"PriceList": []}
        dimension = {"unit": "Hrs", "pricePerUnit": {"USD": f"{price:.10f}"}}
        product = {
            "product": {"attributes": terms},
            "terms": {"OnDemand": {"SKU.TERM": {"priceDimensions": {"SKU.TERM.RATE": dimension}}}},
        }
        return {"PriceList": [json.dumps(product)]}
