"""What each image promises. tests/deploy/images runs this against its container."""

import os
import time

import pytest

IMAGE = os.environ["IMAGE"]
GATHER = {"inputs": {"input": [[1.5, 2.5]], "index": [[1, 0]]}, "params": {"dim": 1}}


def test_every_example_runs(server):
    for op in server.get("/ops").json()["ops"]:
        example = server.get(f"/ops/{op['name']}").json()["example"]
        assert server.post(f"/ops/{op['name']}", example).status == 200, op["name"]


def test_only_slim_lacks_the_convolution_library(server):
    ones = [[1.0] * 100] * 100
    product = server.post("/ops/mm", {"inputs": {"input": ones, "mat2": ones}})
    assert product.json()["outputs"]["output"]["data"] == [100.0] * 10_000
    filters = [[[1.0]] * 100] * 100
    reply = server.post("/ops/conv1d", {"inputs": {"input": [ones] * 2, "weight": filters}})
    if IMAGE == "slim":
        assert (reply.status, reply.code) == (501, "unavailable")
    else:
        assert reply.json()["outputs"]["output"]["data"] == [100.0] * 20_000


def test_it_outlives_a_worker_that_ran_in_parallel(server):
    """The worker ends after 10 idle seconds, and OpenMP's threads with it."""
    ones = [[1.0] * 500] * 500
    assert server.post("/ops/mm", {"inputs": {"input": ones, "mat2": ones}}).status == 200
    time.sleep(12)
    assert server.get("/healthz").status == 200


def test_the_models_folder_is_served(server):
    assert server.get("/models").json() == {"models": []}


NPU_BACKENDS = ["tosa-fp", "tosa-int&quantize=int8", "ethos-u85&quantize=int8", "vgf", "ort-cpu"]


@pytest.mark.parametrize("backend", NPU_BACKENDS if IMAGE == "npu" else ["cpu"])
def test_backends_answer(server, backend):
    reply = server.post(f"/ops/gather?verify=true&backend={backend}", GATHER)
    assert reply.status == 200, reply.body
    assert reply.json()["verify"]["match"]
