"""Every case of tests/contract, over a real connection."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

CASES = [
    pytest.param(case, id=f"{file.stem}: {case['op']}: {case['name']}")
    for file in sorted(Path(__file__).parents[2].glob("contract/*.jsonl"))
    for case in map(json.loads, file.read_text(encoding="utf-8").splitlines())
]


def comparable(tensor):
    """Floats as their bits, with all NaNs alike; everything with its JSON type."""
    values = tensor["data"]
    if "float" in tensor["dtype"]:
        dtype = ml_dtypes.bfloat16 if tensor["dtype"] == "bfloat16" else tensor["dtype"]
        values = [v if v == "NaN" else np.array(float(v)).astype(dtype).tobytes() for v in values]
    return tensor["dtype"], tensor["shape"], values, [type(v) for v in tensor["data"]]


def test_there_are_cases():
    assert len(CASES) > 200


@pytest.mark.parametrize("case", CASES)
def test_case(server, case):
    reply = server.post(
        f"/ops/{case['op']}{case.get('query', '')}",
        case["body"] if "body" in case else case["request"],
        case.get("headers", {"Content-Type": "application/json"}),
    )
    assert reply.status in case.get("status", [200]), reply.body
    answer = json.loads(reply.body, parse_constant=pytest.fail)
    if "outputs" in case:
        assert (answer["op"], answer["backend"]) == (case["op"], "cpu")
        assert {name: comparable(tensor) for name, tensor in answer["outputs"].items()} == {
            name: comparable(tensor) for name, tensor in case["outputs"].items()
        }
    else:
        assert reply.headers["Content-Type"] == "application/problem+json"
        assert answer["status"] == reply.status and answer["code"] and answer["detail"]
        assert [word for word in case.get("words", []) if word not in answer["detail"]] == []
