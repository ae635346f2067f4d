"""The artifact's copy of botocore's data."""

import json
import shutil
from pathlib import Path

import botocore

from infra.models import trim
from leaksweep.cloud import metrics


def test_cloudwatch_keeps_the_reads_that_the_template_names_by_their_iam_prefix(tmp_path):
    published = Path(botocore.__file__).with_name("data")
    shutil.copytree(published / "cloudwatch", tmp_path / "cloudwatch")
    shutil.copy(published / "endpoints.json", tmp_path)
    trim(tmp_path, " ".join(each.action for each in metrics.READS))
    [model] = tmp_path.glob("cloudwatch/*/service-2.json")
    assert set(json.loads(model.read_text())["operations"]) == {"GetMetricData", "ListMetrics"}
