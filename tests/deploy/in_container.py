"""What each image promises. tests/deploy/images runs this against its container."""

import os

import pytest

IMAGE = os.environ["IMAGE"]
GATHER = {"inputs": {"input": [[1.5, 2.5]], "index": [[1, 0]]}, "params": {"dim": 1}}


def test_every_example_runs_or_names_the_missing_library(server):
    refused = {}
    for op in server.get("/ops").json()["ops"]:
        example = server.get(f"/ops/{op['name']}").json()["example"]
        if (reply := server.post(f"/ops/{op['name']}", example)).status != 200:
            refused[op["name"]] = reply.code
    assert set(refused.values()) == ({"unavailable"} if IMAGE == "slim" else set())
    assert ("linear" in refused) == (IMAGE == "slim")


def test_the_models_folder_is_served(server):
    assert server.get("/models").json() == {"models": []}


NPU_BACKENDS = ["tosa-fp", "tosa-int&quantize=int8", "ethos-u85&quantize=int8", "vgf", "ort-cpu"]


@pytest.mark.parametrize("backend", NPU_BACKENDS if IMAGE == "npu" else ["cpu"])
def test_backends_answer(server, backend):
    reply = server.post(f"/ops/gather?verify=true&backend={backend}", GATHER)
    assert reply.status == 200, reply.body
    assert reply.json()["verify"]["match"]
