"""Checks a request against botocore's own model of the service."""

from functools import cache

import botocore.session
from botocore import xform_name
from botocore.validate import ParamValidator

from tests.fakes.errors import Misuse


def validate(service, operation, params):
    model, names = _model(service)
    if operation not in names:
        raise Misuse(f"{service} has no operation {operation}")
    shape = model.operation_model(names[operation]).input_shape
    report = ParamValidator().validate(params, shape)
    if report.has_errors():
        raise Misuse(f"{service} {operation}: {report.generate_report()}")


@cache
def _model(service):
    model = botocore.session.get_session().get_service_model(service)
    return model, {xform_name(name): name for name in model.operation_names}
