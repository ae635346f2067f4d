"""CloudWatch's two reads, answered from `Metrics`."""

import re
from datetime import UTC, datetime

from tests.fakes.errors import Misuse, aws_error
from tests.fakes.metrics import PERIOD
from tests.fakes.services.service import Service

_LISTED_A_PAGE = 500
_QUERIES = 500
_POINTS_A_PAGE = 100_800


class CloudWatch(Service):
    def __init__(self, metrics):
        super().__init__(metrics.region)
        self._metrics = metrics

    def list_metrics(self, Namespace=None, MetricName=None, Dimensions=(), **request):
        def read():
            return [
                {"Namespace": namespace, "MetricName": metric, "Dimensions": _pairs(has)}
                for instance in self.region.resources.values()
                if instance.kind == "instance"
                for namespace, metric, has in self._metrics.series(instance)
                if Namespace in (None, namespace) and MetricName in (None, metric)
                if all(_matches(each, has) for each in Dimensions)
            ]

        rows, rest = self.region.pages.page({**request, "MaxResults": _LISTED_A_PAGE}, read)
        return {"Metrics": rows, **rest}

    def get_metric_data(self, MetricDataQueries, StartTime, EndTime, **request):
        """`Faults.page_size` counts points here, so that one series can span pages."""
        ids = [query["Id"] for query in MetricDataQueries]
        if not 0 < len(ids) <= _QUERIES:
            raise aws_error("ValidationError", f"a call takes 1 to {_QUERIES} queries")
        if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[a-z]\w*", each) for each in ids):
            raise aws_error("ValidationError", "ids must be unique, and begin in lower case")

        def read():
            self._metrics.asked += len(ids)
            span = StartTime.timestamp() // 60 * 60, EndTime.timestamp()
            return [row for query in MetricDataQueries for row in self._rows(query, *span)]

        rows, rest = self.region.pages.page({**request, "MaxResults": _POINTS_A_PAGE}, read)
        results = {}
        for name, status, point in rows:
            result = results.setdefault(name, {"Id": name, "Timestamps": [], "Values": []})
            result["StatusCode"] = status
            if point:
                result["Timestamps"].append(datetime.fromtimestamp(point[0], UTC))
                result["Values"].append(float(point[1]))
        return {"MetricDataResults": list(results.values()), "Messages": [], **rest}

    def _rows(self, query, start, end):
        """Return (id, the status of a page that ends here, a point or None), newest first."""
        faults, name = self.region.faults, query["Id"]
        points = self._points(query["MetricStat"], start, end)[::-1]
        status = "Complete"
        if faults.strikes(faults.metric_errors):
            status = faults.rng.choice(("InternalError", "Forbidden", "PartialData"))
            points = points[: len(points) // 2] if status == "PartialData" else []
        *earlier, last = points or [None]
        return [*((name, "PartialData", point) for point in earlier), (name, status, last)]

    def _points(self, stat, start, end):
        metric = stat["Metric"]
        name = metric["MetricName"]
        modelled = "Maximum" if "utilization" in name.lower() else "Sum"
        if (stat["Period"], stat["Stat"]) != (PERIOD, modelled):
            raise Misuse(f"the fakes model only the {modelled} of {name}, over {PERIOD} seconds")
        has = {each["Name"]: each["Value"] for each in metric.get("Dimensions", ())}
        instance = self.region.resources.get(has.get("InstanceId"))
        if not instance or (metric["Namespace"], name, has) not in self._metrics.series(instance):
            return []
        return self._metrics.points(instance, name, has.get("index"), start, end)


def _pairs(dimensions):
    return [{"Name": name, "Value": value} for name, value in dimensions.items()]


def _matches(wanted, dimensions):
    value = dimensions.get(wanted["Name"])
    return value is not None and wanted.get("Value", value) == value
