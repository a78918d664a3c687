"""POST /graph on cpu."""

import pytest

from tests.python.driving import data, graph, node, ok, refusal

TABLE = {"table": [[1.0, 5, 2, 3], [8, 6, 7, 9]], "ids": [1, 0]}
ROWS = node("index_select", "rows", {"dim": 0}, input="table", index="ids")
POOL = node("max_pool1d", "pooled", {"kernel_size": 2}, input="rows")


def test_nodes_read_inputs_and_earlier_outputs(server):
    answer = ok(server.post("/graph", graph(TABLE, ROWS, POOL)))
    assert answer == {
        "backend": "cpu",
        "placement": ["cpu", "cpu"],
        "outputs": {"pooled": {"dtype": "float32", "shape": [2, 2], "data": [8, 9, 5, 3]}},
    }


@pytest.mark.parametrize("query", ["", "?verify=true"])
def test_outputs_may_be_inputs_or_intermediates(server, query):
    request = graph(TABLE, ROWS, POOL, outputs=["pooled", "ids", "rows"])
    assert data(ok(server.post("/graph" + query, request))) == {
        "pooled": [8, 9, 5, 3],
        "ids": [1, 0],
        "rows": [8, 6, 7, 9, 1, 5, 2, 3],
    }


@pytest.mark.parametrize("query", ["", "?verify=true"])
def test_shapes_are_checked_before_any_node_runs(server, query):
    """Running node 0 would fail too, so the error shows which came first."""
    too_wide = node("max_pool1d", "pooled", {"kernel_size": 9}, input="rows")
    inputs = TABLE | {"ids": [7]}
    early = server.post("/graph" + query, graph(inputs, ROWS, too_wide))
    assert early.status == 422
    assert early.json()["pointer"].startswith("/nodes/1")
    late = refusal(
        server.post("/graph" + query, graph(inputs, ROWS, POOL)), 422, "index_out_of_range"
    )
    assert late["pointer"] == "/nodes/0/inputs/index"


def test_intermediate_buffers_are_reused(start_server):
    """The 4 MiB tensors of this chain come to over twice the budget."""
    server = start_server("--memory", "64M", "--max-body", "1M")
    inputs = {"column": [[True]] * 1024, "row": [float(i) for i in range(1024)], "zero": [0]}
    nodes = [node("where", "t0", condition="column", input="row", other=-1)]
    nodes += [
        node("where", f"t{i + 1}", condition="column", input=f"t{i}", other=-1) for i in range(40)
    ]
    nodes += [node("index_select", "first", {"dim": 0}, input="t40", index="zero")]
    assert data(ok(server.post("/graph", graph(inputs, *nodes)))) == {"first": inputs["row"]}
    everything = graph(inputs, *nodes, outputs=[f"t{i}" for i in range(41)])
    refusal(server.post("/graph", everything), 413, "too_large")


def test_a_buffer_is_kept_until_its_last_reader(server):
    steps = [node("add", f"t{i + 1}", input=f"t{i}", other=1) for i in range(6)]
    request = graph({"t0": [0, 10]}, *steps, node("mul", "product", input="t1", other="t6"))
    assert data(ok(server.post("/graph", request))) == {"product": [6, 176]}


@pytest.mark.parametrize(
    ("nodes", "pointer"),
    [
        ([POOL, ROWS], "/nodes/0/inputs/input"),
        ([ROWS, ROWS], "/nodes/1/outputs"),
        ([ROWS | {"op": "index_selct"}], "/nodes/0/op"),
    ],
)
def test_a_malformed_graph_is_refused_with_its_place(server, nodes, pointer):
    problem = refusal(server.post("/graph", graph(TABLE, *nodes)), 422, "invalid_graph")
    assert problem["pointer"] == pointer
