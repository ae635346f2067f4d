"""The tagger's table of calls, against botocore's models and the table of kinds."""

import botocore.session
import jmespath
import pytest
from botocore.utils import ArgumentGenerator
from botocore.validate import validate_parameters

from leaksweep.domain.basics import kinds, names
from leaksweep.tagger import tags
from leaksweep.tagger.operations import CREATIONS

SESSION = botocore.session.get_session()


def model_of(call):
    service, operation = call.split(".")
    return SESSION.get_service_model(service).operation_model(operation)


def test_every_kind_has_a_call_in_its_own_group():
    expected = {
        (kind.name, None if kind.phase is kinds.REPORTED else kind.group) for kind in kinds.KINDS
    }
    assert {(row.kind, row.group) for row in CREATIONS.values()} == expected
    assert tags.INTENT_TAG == names.INTENT_TAG


@pytest.mark.parametrize("call", [call for call, row in CREATIONS.items() if row.group])
def test_each_call_takes_its_tag_as_botocore_describes(call):
    row, model = CREATIONS[call], model_of(call)
    shape, added = model.input_shape, row.add_tag({}, row.types({}), "id")
    assert tags.intents_named(added) == {"id"}
    if config := added.get("SpotFleetRequestConfig"):
        shape, added = shape.members["SpotFleetRequestConfig"], config
    ((name, value),) = added.items()
    validate_parameters(value, shape.members[name])
    if call.startswith("ec2."):
        assert set(row.types({})) <= set(model.service_model.shape_for("ResourceType").enum)


@pytest.mark.parametrize("call", CREATIONS)
def test_what_each_call_creates_can_be_named(call):
    model, fill = model_of(call), ArgumentGenerator(use_member_names=True).generate_skeleton
    request, reply = fill(model.input_shape), model.output_shape and fill(model.output_shape)
    request["ChangeSetType"] = "CREATE"

    found = jmespath.search(f"[{CREATIONS[call].ids}][]", request | (reply or {}))

    assert {type(each) for each in found} == {str}


@pytest.mark.parametrize(
    ("type_", "types"),
    [(None, ["fleet"]), ("instant", ["fleet", "instance", "volume", "network-interface"])],
)
def test_only_an_instant_fleet_tags_what_it_launches(type_, types):
    assert CREATIONS["ec2.CreateFleet"].types({"Type": type_}) == types
