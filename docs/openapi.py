"""Writes openapi.json from the handlers' routes: .venv/bin/python docs/openapi.py"""

import json
from pathlib import Path
from typing import Any

from leaksweep.domain.basics.names import MAX_BODY
from leaksweep.handlers import api, operator

Json = dict[str, Any]

OUTPUT = Path(__file__).with_suffix(".json")

_SIGV4 = {
    "type": "apiKey",
    "in": "header",
    "name": "Authorization",
    "x-amazon-apigateway-authtype": "awsSigv4",
    "description": "AWS Signature Version 4, for the service `lambda` in the stack's region.",
}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {
                "code": {"type": "string", "description": "Stable, for programs."},
                "message": {"type": "string", "description": "One line, for people."},
                "intent": {"type": "string", "description": "The intent that a refusal is about."},
            },
        }
    },
}
_AWS_ERROR = {
    "type": "object",
    "description": "AWS answered, and the request may not have reached leaksweep.",
    "not": {"required": ["error"]},
    "properties": {"Message": {"type": ["string", "null"]}},
}
# Status -> its name, its meaning, and whether AWS may give it too.
_ERRORS = {
    "400": ("BadInput", "Malformed. Nothing was written.", False),
    "403": ("Forbidden", "Not signed, not allowed, or another owner's intent.", True),
    "404": ("NotFound", "There is no such intent or route.", False),
    "409": ("Refused", "The state forbids it. The code says how.", False),
    "413": ("TooLarge", f"Over {MAX_BODY // 1024} KiB, or too many instances.", True),
    "5XX": ("Unavailable", "It may or may not have landed. Send it again.", True),
}


def describe() -> Json:
    paths: Json = {}
    schemas: Json = {"Error": _ERROR, "AwsError": _AWS_ERROR}
    for name, output, app in (
        ("launcher", "ApiUrl", api.app),
        ("operator", "OperatorUrl", operator.app),
    ):
        generated = json.loads(app.get_openapi_json_schema(title=name))
        url = {"default": "http://127.0.0.1:8470", "description": f"The stack's output {output}."}
        for path, methods in generated["paths"].items():
            paths[path] = {method: _operation(name, each) for method, each in methods.items()}
            paths[path]["servers"] = [{"url": "{url}", "variables": {"url": url}}]
        # Powertools describes its own 422, which the handlers answer as a 400.
        found = generated["components"]["schemas"]
        schemas |= {key: value for key, value in found.items() if "ValidationError" not in key}
    return {
        "openapi": "3.1.0",
        "info": {"title": "leaksweep", "version": "1", "description": "See docs/api.md."},
        "security": [{"sigv4": []}],
        "paths": dict(sorted(paths.items())),
        "components": {
            "securitySchemes": {"sigv4": _SIGV4},
            "responses": {name: _response(text, aws) for name, text, aws in _ERRORS.values()},
            "schemas": dict(sorted(schemas.items())),
        },
    }


def _operation(api_name: str, generated: Json) -> Json:
    function = generated["operationId"].partition("_v1_")[0]
    errors = {status: {"$ref": f"#/components/responses/{e[0]}"} for status, e in _ERRORS.items()}
    return generated | {
        "operationId": function if api_name == "launcher" else f"{api_name}_{function}",
        "tags": [api_name],
        "responses": {"200": generated["responses"]["200"], **errors},
    }


def _response(description: str, also_aws: bool) -> Json:
    ours, theirs = ({"$ref": f"#/components/schemas/{name}"} for name in ("Error", "AwsError"))
    schema = {"oneOf": [ours, theirs]} if also_aws else ours
    return {"description": description, "content": {"application/json": {"schema": schema}}}


if __name__ == "__main__":
    OUTPUT.write_text(json.dumps(describe(), indent=1) + "\n")
