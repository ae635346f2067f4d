"""Checks a request against botocore's own model of the service."""

from functools import cache

import botocore.session
from botocore import xform_name
from botocore.validate import ParamValidator

from tests.fakes.errors import Misuse


def validate(service, operation, params):
    shape, is_plainly_valid = _input(service, operation)
    if is_plainly_valid(params):
        return
    report = ParamValidator().validate(params, shape)
    if report.has_errors():
        raise Misuse(f"{service} {operation}: {report.generate_report()}")


@cache
def _input(service, operation):
    model, names = _model(service)
    if operation not in names:
        raise Misuse(f"{service} has no operation {operation}")
    shape = model.operation_model(names[operation]).input_shape
    return shape, _quick_check(shape)


@cache
def _model(service):
    model = botocore.session.get_session().get_service_model(service)
    return model, {xform_name(name): name for name in model.operation_names}


def _quick_check(shape):
    """Return a test that passes only what botocore would, and is much quicker.

    Whatever it is unsure of fails it, and is left to botocore.
    """
    kind = shape.type_name
    least = shape.metadata.get("min", 1 if shape.serialization.get("hostLabel") else 0)
    if kind == "string":
        return lambda value: type(value) is str and len(value) >= least
    if kind in ("integer", "long"):
        return lambda value: type(value) is int and value >= least
    if kind == "boolean":
        return lambda value: type(value) is bool
    if kind == "list":
        member = _quick_check(shape.member)
        return lambda value: type(value) is list and len(value) >= least and all(map(member, value))
    if kind == "map":
        key, entry = _quick_check(shape.key), _quick_check(shape.value)
        return lambda value: (
            type(value) is dict and all(map(key, value)) and all(map(entry, value.values()))
        )
    if kind == "structure" and not (shape.is_tagged_union or shape.is_document_type):
        return _quick_structure(shape)
    return lambda value: False


def _quick_structure(shape):
    required = frozenset(shape.required_members)

    @cache  # Each is made when it is first needed, since a shape may contain itself.
    def member(name):
        return _quick_check(shape.members[name]) if name in shape.members else lambda value: False

    def check(value):
        if type(value) is not dict or not required.issubset(value):
            return False
        for name, each in value.items():  # noqa: SIM110 (a generator is slower)
            if not member(name)(each):
                return False
        return True

    return check
