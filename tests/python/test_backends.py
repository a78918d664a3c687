"""Placement, plan, compile and verify."""

import base64
import json

import numpy as np
import pytest
import safetensors.numpy

from tests.python.driving import GATHER, Moody, data, graph, node, ok, refusal
from tests.python.serving import Server

INPUTS = {"table": [[1.0, 5, 2, 3], [8, 6, 7, 9]], "ids": [1, 0], "keep": [True, False]}
ROWS = node("index_select", "rows", {"dim": 0}, input="table", index="ids")
TWICE = node("index_select", "twice", {"dim": 0}, input="rows", index="ids")
POOL = node("max_pool1d", "pooled", {"kernel_size": 2}, input="twice")
MASK = node("where", "masked", condition="keep", input="pooled", other=0.5)
CHAIN = graph(INPUTS, ROWS, TWICE, POOL, MASK)
CHAIN_RESULT = {"masked": [5, 0.5, 8, 0.5]}
BY_DATA = graph(
    {"values": [10, 20, 30], "flags": [True, False, True]},
    node("where", "kept", condition="flags", input="values", other=0),
    node("nonzero", "places", input="kept"),
    node("reshape", "ids", {"shape": [-1]}, input="places"),
    node("index_select", "found", {"dim": 0}, input="values", index="ids"),
    node("add", "more", input="found", other=1),
)


def save_model(path, weights):
    description = graph({"ids": {"dtype": "int64", "shape": ["n"]}}, ROWS) | {
        "version": 1,
        "dims": {"n": {"min": 1, "max": 8}},
    }
    description["nodes"].append(node("max_pool1d", "pooled", {"kernel_size": 2}, input="rows"))
    description["outputs"] = ["pooled"]
    table = np.array(weights, "float32")
    safetensors.numpy.save_file({"table": table}, path, {"opserve.graph": json.dumps(description)})


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backends")
    save_model(folder / "up.safetensors", INPUTS["table"])
    save_model(folder / "down.safetensors", -np.array(INPUTS["table"]))
    moody = Moody(folder)
    with Server("--driver", "example", "--driver", moody.spec, "--models", folder) as server:
        yield server, moody


@pytest.fixture
def post(running):
    return running[0].post


@pytest.fixture
def moody(running):
    running[1].log.write_text("")
    return running[1]


def test_backends_are_listed(running):
    listed = {b["name"]: b for b in ok(running[0].get("/backends"))["backends"]}
    assert [listed[name]["emulated"] for name in ("cpu", "example", "silicon", "plain")] == [
        False,
        True,
        False,
        True,
    ]
    assert (listed["example"]["available"], listed["example"]["reason"]) == (True, None)
    assert (listed["absent"]["available"], listed["absent"]["reason"]) == (
        False,
        "install the widget",
    )


def test_a_reply_names_what_ran(post):
    answer = ok(post("/ops/gather?backend=example", GATHER))
    assert data(answer) == {"output": [1, 1, 4, 3]}
    assert (answer["backend"], answer["emulated"], answer["skipped"]) == ("example", True, [])
    assert answer["device"] == "libopserve on the CPU"
    assert ok(post("/ops/gather?backend=example", GATHER))["timing"]["cached"]
    assert ok(post("/ops/gather?backend=silicon", GATHER))["emulated"] is False
    assert "device" not in ok(post("/ops/gather?backend=cpu,example", GATHER))


def test_every_op_survives_the_protocol(running, post):
    for op in ok(running[0].get("/ops"))["ops"]:
        example = ok(running[0].get(f"/ops/{op['name']}"))["example"]
        answer = ok(post(f"/ops/{op['name']}?backend=example,cpu&verify=true", example))
        assert answer["verify"]["match"], op["name"]
        assert answer["outputs"] == ok(post(f"/ops/{op['name']}", example))["outputs"]


def test_a_list_is_strict_and_gives_every_reason(post):
    pool = {
        "inputs": {"input": {"dtype": "float64", "data": [[1, 2]]}},
        "params": {"kernel_size": 2},
    }
    names = "no-pool, Absent,example"
    problem = refusal(
        post(f"/ops/max_pool1d?backend={names.replace(' ', '%20')}", pool), 422, "unsupported"
    )
    for reason in ("no-pool: no pools here", "absent: the device has no float64", "example: the"):
        assert reason in problem["detail"]

    answer = ok(post("/ops/gather?backend=absent,cpu", GATHER))
    assert answer["backend"] == "cpu"
    assert answer["skipped"] == [{"backend": "absent", "reason": "install the widget"}]


def test_a_gap_in_a_driver_is_not_blamed_on_the_device(post):
    deep = {"inputs": {"input": [[[[[1]]]]]}}
    detail = refusal(post("/ops/neg?backend=example", deep), 422, "unsupported")["detail"]
    assert "not lowered yet" in detail


@pytest.mark.parametrize(
    ("query", "code", "hint"),
    [
        ("backend=exampel", "unknown_backend", 'did you mean "example"'),
        ("backend=cpu,nope", "unknown_backend", '"nope"'),
        ("backend=example,", "unknown_backend", '""'),
        ("backend=exec:touch%20x", "unknown_backend", "exec:touch"),
        ("backend=sized-512", "unknown_backend", "128, 256"),
        ("backend=sized&memory_mode=Dram", "invalid_request", '["Sram"]'),
        ("memory_mode=Sram", "invalid_request", "no listed backend has memory modes"),
    ],
)
def test_wrong_options_are_explained(post, query, code, hint):
    assert hint in refusal(post(f"/ops/gather?{query}", GATHER), 422, code)["detail"]


def test_variants_and_memory_modes_reach_the_driver(post, moody):
    answer = ok(post("/ops/gather?backend=SIZED-256,cpu&memory_mode=sram", GATHER))
    assert answer["backend"] == "sized-256"
    [sent] = moody.messages("run")
    assert (sent["backend"], sent["variant"], sent["memory_mode"]) == ("sized", "256", "Sram")


def test_neighbouring_nodes_go_together(post, moody):
    answer = ok(post("/graph?backend=no-pool,cpu", CHAIN))
    assert data(answer) == CHAIN_RESULT
    assert answer["placement"] == ["no-pool", "no-pool", "cpu", "no-pool"]
    assert answer["backend"] == "no-pool,cpu"
    assert answer["skipped"] == [{"backend": "no-pool", "reason": "no pools here", "node": 2}]
    assert moody.groups() == [["index_select", "index_select"], ["where"]]
    assert [len(message["outputs"]) for message in moody.messages("run")] == [1, 1]
    assert "table" not in moody.log.read_text()


def test_nothing_runs_unless_every_node_has_a_place(post, moody):
    assert (
        refusal(post("/graph?backend=no-pool", CHAIN), 422, "unsupported")["pointer"] == "/nodes/2"
    )
    assert moody.groups() == []


def test_a_refused_group_is_offered_node_by_node(post):
    assert ok(post("/graph?backend=lone", CHAIN))["placement"] == ["lone"] * 4
    answer = ok(post("/graph?backend=late,example", CHAIN))
    assert (answer["placement"], data(answer)) == (["late"] * 3 + ["example"], CHAIN_RESULT)
    assert (
        "the compiler said no"
        in refusal(post("/graph?backend=late", CHAIN), 422, "unsupported")["detail"]
    )


def test_indices_are_checked_before_they_are_forwarded(post, moody):
    wrong = GATHER | {"inputs": GATHER["inputs"] | {"index": [[0, 0], [7, 0]]}}
    assert post("/ops/gather?backend=plain", wrong).json() == post("/ops/gather", wrong).json()
    assert moody.groups() == []

    shift = node("add", "shifted", input="ids", other=1)
    lookup = node("index_select", "rows", {"dim": 0}, input="table", index="shifted")
    problem = refusal(
        post("/graph?backend=plain", graph(INPUTS, shift, lookup)), 422, "index_out_of_range"
    )
    assert problem["pointer"] == "/nodes/1/inputs/index"
    assert moody.groups() == [["add"]]


def test_every_op_can_be_checked_with_its_values_still_on_the_device(running, post):
    """Each input of each op in turn comes from an earlier node."""
    for op in ok(running[0].get("/ops"))["ops"]:
        example = ok(running[0].get(f"/ops/{op['name']}"))["example"]
        direct = ok(post(f"/ops/{op['name']}", example))["outputs"]
        inputs = example.get("inputs", {})
        for name in (name for name, value in inputs.items() if isinstance(value, list | dict)):
            named = {
                key: key if isinstance(value, list | dict) else value
                for key, value in inputs.items()
            }
            last = {
                "op": op["name"],
                "inputs": named | {name: "copy"},
                "params": example.get("params"),
            }
            last["outputs"] = {output: f"to.{output}" for output in direct}
            request = graph(
                inputs, node("clone", "copy", input=name), last, outputs=[*last["outputs"].values()]
            )
            forwarded, plain = post("/graph?backend=example,cpu", request), post("/graph", request)
            assert forwarded.status == plain.status, forwarded.body
            assert forwarded.json().get("outputs") == plain.json().get("outputs"), request


def test_shapes_that_depend_on_data_are_placed_once_known(post, moody):
    answer = ok(post("/graph?backend=plain,cpu&verify=true", BY_DATA))
    assert (data(answer), answer["verify"]["match"]) == ({"more": [11, 31]}, True)
    assert answer["placement"] == ["plain", "cpu", "plain", "plain", "plain"]
    assert moody.groups() == [["where"], ["reshape"], ["index_select", "add"]]


def test_scalars_keep_their_meaning(post):
    half = {"dtype": "float16", "data": [1, 2]}
    for op, inputs in [
        ("where", {"condition": [True, False], "input": half, "other": 0.1}),
        ("where", {"condition": [True, False], "input": True, "other": "-Infinity"}),
        ("mul", {"input": half, "other": 3.0}),
        ("add", {"input": [1], "other": 2**62 + 1}),
        ("add", {"input": [1.0], "other": "NaN"}),
        ("add", {"input": [False], "other": True}),
    ]:
        forwarded = ok(post(f"/ops/{op}?backend=example", {"inputs": inputs}))
        assert forwarded["outputs"] == ok(post(f"/ops/{op}", {"inputs": inputs}))["outputs"]


def test_models_that_differ_only_in_weights_do_not_share_a_program(post, moody):
    request = {"inputs": {"ids": [1]}}
    for name, expected in [("up", [8, 9]), ("down", [-6, -7]), ("up", [8, 9])]:
        answer = ok(post(f"/models/{name}?backend=plain", request))
        assert (data(answer), answer["placement"]) == ({"pooled": expected}, ["plain"] * 2)
    assert answer["timing"]["cached"]
    assert len(moody.messages("run")[0]["constants"]) == 1


def test_the_cache_of_programs_is_bounded(post):
    def is_cached(size):
        return ok(post("/ops/neg?backend=example", {"inputs": {"input": [1] * size}}))["timing"][
            "cached"
        ]

    assert not any(is_cached(size) for size in range(100, 165))
    assert [is_cached(size) for size in (101, 100, 101, 102)] == [True, False, True, False]


def test_plan_needs_no_data_and_runs_nothing(post, moody):
    request = {
        "inputs": {"input": {"dtype": "int8", "shape": [3, 10**9]}},
        "params": {"kernel_size": 2},
    }
    answer = ok(post("/ops/max_pool1d/plan", request))
    assert answer["outputs"] == {"output": {"dtype": "int8", "shape": [3, 5 * 10**8]}}
    backends = answer["backends"]
    assert backends["cpu"] == {"supported": True, "reason": None, "available": True}
    assert backends["absent"] == {"supported": True, "reason": None, "available": False}
    assert backends["no-pool"] == {"supported": False, "reason": "no pools here", "available": True}
    assert list(ok(post("/ops/max_pool1d/plan?backend=sized-256", request))["backends"]) == [
        "sized-256"
    ]
    assert moody.groups() == []


def test_plan_of_a_graph_or_model_judges_each_node(post):
    verdict = ok(post("/graph/plan", CHAIN))["backends"]["no-pool"]
    assert [n["supported"] for n in verdict["nodes"]] == [True, True, False, True]
    assert verdict["reason"] == "node 2 (max_pool1d): no pools here"

    answer = ok(post("/graph/plan", BY_DATA | {"outputs": ["places", "more"]}))
    assert [output["shape"] for output in answer["outputs"].values()] == [[None, 1], None]
    assert [n["supported"] for n in answer["backends"]["plain"]["nodes"]] == [True] + [False] * 4
    assert answer["backends"]["cpu"]["supported"]

    answer = ok(post("/models/up/plan", {"inputs": {"ids": {"shape": [5]}}}))
    assert answer["outputs"]["pooled"]["shape"] == [5, 2]
    assert [n["supported"] for n in answer["backends"]["no-pool"]["nodes"]] == [True, False]


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_compile_hands_on_the_artifact(post, count):
    answer = ok(
        post("/graph/compile?backend=absent,compiler", graph(INPUTS, *CHAIN["nodes"][:count]))
    )
    assert answer["artifact"] == base64.b64encode(bytes(range(256 - count, 256))).decode()
    assert (answer["backend"], answer["format"], answer["tools"]) == (
        "compiler",
        "bytes",
        {"cc": "1"},
    )
    assert answer["estimate"] == {"cycles": 2**60 + 1}
    assert answer["inputs"][0] == {"name": "table", "dtype": "float32", "shape": [2, 4]}


def test_compile_needs_no_data(post):
    shapes = {"table": {"dtype": "float32", "shape": [2, 4]}, "ids": {"shape": [2]}}
    answer = ok(post("/graph/compile?backend=compiler", graph(shapes, ROWS)))
    assert answer["inputs"][1] == {"name": "ids", "dtype": "int64", "shape": [2]}


def test_compile_says_why_it_has_no_artifact(post):
    detail = refusal(
        post("/ops/gather/compile?backend=cpu,example,absent", GATHER), 422, "unsupported"
    )["detail"]
    for reason in ("compiles nothing", "no artifact", "install the widget"):
        assert reason in detail


def test_verify_reports_a_difference_and_keeps_the_drivers_values(post):
    large = {"inputs": {"input": [2**62, 5]}}
    answer = ok(post("/ops/abs?backend=off-by-one&verify=true", large))
    assert data(answer) == {"output": [2**62 + 1, 5]}
    assert answer["verify"] == {"match": False, "mismatches": 1, "max_abs_error": 1.0}
    for tolerance, matches in [("atol=1", True), ("atol=0.5", False), ("rtol=1e-9", True)]:
        answer = ok(post(f"/ops/abs?backend=off-by-one&verify=true&{tolerance}", large))
        assert answer["verify"]["match"] == matches


def test_the_default_backend_is_a_flag(start_server):
    server = start_server("--driver", "example", "--backend", "example,cpu")
    assert ok(server.post("/ops/gather", GATHER))["backend"] == "example"
    assert ok(server.post("/ops/gather?backend=cpu", GATHER))["backend"] == "cpu"
