"""/openapi.json against a validator, its own examples, and schemathesis."""

import subprocess
import sys

import openapi_spec_validator
import pytest
from jsonschema import Draft202012Validator

pytest_plugins = ["tests.support.served"]

CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"


@pytest.fixture(scope="module")
def document(served):
    return served.get("/openapi.json").json()


def check(document, schema, value):
    Draft202012Validator({**schema, "components": document["components"]}).validate(value)


def json_part(document, part):
    if "$ref" in part:
        _, _, section, name = part["$ref"].split("/")
        part = document["components"][section][name]
    return part.get("content", {}).get("application/json")


def test_the_document_is_valid(document):
    openapi_spec_validator.validate(document, cls=openapi_spec_validator.OpenAPIV31SpecValidator)


def test_each_example_fits_its_schema_and_runs(served, document):
    ran = 0
    for template, item in document["paths"].items():
        path = template.format(op="gather", name="lookup", model="index_select")
        for method, operation in item.items():
            request = json_part(document, operation.get("requestBody", {}))
            reply = json_part(document, operation["responses"]["200"])
            body = request and request.get("example", {"inputs": {"ids": [2, 0]}})
            if not reply or path.endswith("/compile"):  # which needs a driver
                continue
            if request:
                check(document, request["schema"], body)
            answer = served.request(method.upper(), path, body)
            assert answer.status == 200, (path, answer.body)
            check(document, reply["schema"], answer.json())
            ran += 1
    assert ran > len(served.get("/ops").json()["ops"])


def test_schemathesis_finds_nothing(served, tmp_path):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{served.url}/openapi.json"]
    command += ["--checks", CHECKS, "--seed", "1"]
    command += ["--phases", "examples,fuzzing", "--max-examples", "3", "--no-shrink"]
    command += ["--suppress-health-check", "all", "--request-timeout", "120"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr


def test_a_list_that_may_be_a_word_is_still_a_list(document):
    schema = json_part(document, document["paths"]["/ops/conv2d"]["post"]["requestBody"])["schema"]
    for padding in ([1, 1], "same"):
        check(document, schema, {"params": {"padding": padding}})
