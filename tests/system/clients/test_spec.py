import jsonschema
import openapi_spec_validator
import pytest

from support.server import SPECS


def objects(value):
    """Each JSON object in `value`, however deep."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from objects(item)


@pytest.fixture(scope="module", params=SPECS)
def spec(request, server):
    spec = server.ok("GET", SPECS[request.param])
    assert spec["openapi"].startswith(request.param)
    return spec


def test_the_spec_is_valid(spec):
    openapi_spec_validator.validate(spec)


def test_each_json_body_has_an_example(spec):
    def has_example(value):
        return any(
            inner.keys() & {"example", "examples"}
            or ("$ref" in inner and has_example(spec["components"]["schemas"][inner["$ref"].split("/")[-1]]))
            for inner in objects(value)
        )

    bodies = {
        operation["operationId"]: operation["requestBody"]["content"].get("application/json")
        for path in spec["paths"].values()
        for operation in path.values()
        if "requestBody" in operation
    }
    assert bodies["forecast"]
    assert [name for name, body in bodies.items() if body and not has_example(body)] == []


def test_each_example_fits_its_schema(server):
    spec = server.ok("GET", SPECS["3.1"])
    validator = jsonschema.Draft202012Validator(spec)
    errors = {
        str(example): [error.message for error in validator.descend(example, inner.get("schema", inner))]
        for inner in objects(spec)
        for example in ([inner["example"]] if "example" in inner else inner.get("examples", []))
    }
    assert errors
    assert {example: messages for example, messages in errors.items() if messages} == {}
