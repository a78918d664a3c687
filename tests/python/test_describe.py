"""GET /ops, and what /openapi.json and the page must hold without a browser or a validator."""

import json
import re

import pytest

pytest_plugins = ["tests.support.served"]


def strict(answer):
    return json.loads(answer.body, parse_constant=pytest.fail)


def test_each_op_alone_is_its_entry_in_the_list(served):
    for op in strict(served.get("/ops"))["ops"]:
        assert strict(served.get(f"/ops/{op['name']}")) == op
        assert op["summary"].endswith(".") and op["outputs"]


def test_a_signature(served):
    args = served.get("/ops/gather").json()["args"]
    assert [arg["name"] for arg in args] == ["input", "dim", "index", "sparse_grad"]
    assert args[2]["dtypes"] == ["int32", "int64"]
    assert args[3] == {
        "name": "sparse_grad",
        "in": "params",
        "kind": "bool",
        "optional": True,
        "default": False,
    }


def test_giving_the_stated_defaults_changes_nothing(served):
    for op in served.get("/ops").json()["ops"]:
        path, example = f"/ops/{op['name']}", op["example"]
        defaults = {arg["name"]: arg["default"] for arg in op["args"] if "default" in arg}
        explicit = {**example, "params": {**defaults, **example.get("params", {})}}
        assert served.post(path, explicit).body == served.post(path, example).body


def test_an_unknown_op_gets_a_hint(served):
    answer = served.get("/ops/gathr")
    assert (answer.status, answer.json()["code"]) == (404, "unknown_op")
    assert 'did you mean "gather"' in answer.json()["detail"]


def test_openapi_has_each_op_with_its_example(served):
    paths = strict(served.get("/openapi.json"))["paths"]
    for op in served.get("/ops").json()["ops"]:
        media = paths[f"/ops/{op['name']}"]["post"]["requestBody"]["content"]["application/json"]
        assert media["example"] == op["example"]


def test_the_page_names_no_other_site(served):
    answer = served.get("/")
    assert answer.headers["Content-Type"] == "text/html; charset=utf-8"
    assert not re.search(rb"https?://", answer.body)
