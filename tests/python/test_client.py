"""The Python client with NumPy. tests/peers has it with torch."""

import inspect
import multiprocessing
import pickle
import pydoc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import opserve
import pytest
from opserve.signatures import bind

from tests.support.examples import (
    DTYPES,
    MAX_BODY,
    TABLE,
    assert_outputs,
    assert_same,
    examples,
    random_array,
    write_model,
)

pytest_plugins = ["tests.support.served"]

X, INDEX = np.array([[1, 2], [3, 4]], np.float32), np.array([[0, 0], [1, 0]])
GATHERED = np.array([[1, 1], [4, 3]], np.float32)


def arguments_of(example):
    given = {**example.tensors, **example.scalars, **example.params}
    for name in [name for name in given if "." in name]:
        list_name, index = name.split(".")
        members = given.setdefault(list_name, [])
        members += [None] * (int(index) + 1 - len(members))
        members[int(index)] = given.pop(name)
    return given


def test_every_example_by_name_by_position_and_as_json(client, served):
    for example in examples(served):
        function, named = getattr(client.ops, example.op["name"]), arguments_of(example)
        in_order = [named.get(name) for name in inspect.signature(function).parameters]
        for result in (function(**named), function(*in_order)):
            outputs = result if isinstance(result, tuple) else (result,)
            assert_outputs(dict(zip(example.outputs, outputs, strict=True)), example)
        inputs = example.op["example"].get("inputs", {})
        assert_outputs(client.run(example.op["name"], inputs, example.params).outputs, example)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_and_layout(client, dtype):
    whole = random_array(dtype, (6, 5, 4))
    layouts = [
        whole,
        whole.T,
        whole[::-2, 1:, 2],
        whole[:, :0],
        whole[1, 2, 3, ...],
        whole[1, 2, 3],
    ]
    layouts += [whole[::2, 0, 0], np.broadcast_to(whole[0, 0], (3, 4)), whole[0, 0, 0:1]]
    for x in layouts:
        result = client.ops.where(np.array(True), x, x)
        assert_same(result, np.asarray(x))
        assert result.flags.writeable and result.flags.aligned


def test_big_endian_arrays(client):
    assert_same(client.ops.gather(X.astype(">f4"), 1, INDEX.astype(">i8")), GATHERED)


def test_large_arrays(client):
    x = random_array("int32", (1000, 3000))
    assert_same(client.ops.index_select(x, 0, np.arange(1000)[::-1]), x[::-1])


def test_python_numbers_promote_as_scalars(client):
    half = np.array([1, 2], np.float16)
    assert_same(client.ops.where([True, False], half, -np.inf), np.array([1, -np.inf], np.float16))
    assert client.ops.where(True, 2**63 - 1, 0).item() == 2**63 - 1


def test_lists_of_numpy_numbers_keep_their_dtype(client):
    result = client.ops.index_select([np.float64(0.1)], np.int64(0), [0])
    assert_same(result, np.array([0.1]))


@pytest.mark.parametrize(
    "x", [np.zeros(2, complex), np.array(["a"]), np.ma.array([1, 2], mask=[0, 1]), {1, 2}]
)
def test_what_is_no_tensor_is_refused(client, x):
    with pytest.raises(TypeError):
        client.ops.index_select(x, 0, [0])


def test_several_outputs_are_a_named_tuple(client):
    result = client.ops.max_pool1d(X, 2, return_indices=True)
    assert (result[0].tolist(), result.indices.tolist()) == ([[2], [4]], [[1], [1]])


def test_completion_and_help(client, served):
    assert set(dir(client.ops)) == {op["name"] for op in served.get("/ops").json()["ops"]}
    text = pydoc.plain(pydoc.render_doc(client.ops.gather))
    assert "gather(input, dim, index, sparse_grad=False)" in text
    assert "index: tensor (int32, int64)" in text
    with pytest.raises(AttributeError, match='did you mean "gather"'):
        client.ops.gathr  # noqa: B018


@pytest.mark.parametrize(
    ("args", "kwargs", "words"),
    [
        ((X, 1), {}, "missing the argument 'index'"),
        ((X, 1, INDEX, False, 0), {}, "takes 4"),
        ((X, 1, INDEX), {"dim": 1}, "multiple values"),
        ((X,), {"axis": 1}, "no argument 'axis'"),
    ],
)
def test_wrong_arguments(client, args, kwargs, words):
    with pytest.raises(TypeError, match=words):
        client.ops.gather(*args, **kwargs)


def test_a_tensor_is_not_taken_for_a_list_of_its_rows(client):
    with pytest.raises(TypeError, match="list of tensors"):
        client.ops.cat(X)


def test_a_lone_argument_is_the_first_required_one():
    names, required = ["start", "end", "step"], ["end"]
    assert bind("arange", names, required, [5], {}) == {"end": 5}
    assert bind("arange", names, required, [1], {"end": 5}) == {"start": 1, "end": 5}
    assert bind("arange", names, required, [1, 5], {}) == {"start": 1, "end": 5}


def test_a_refusal_carries_the_servers_account(client):
    with pytest.raises(opserve.Error, match=r"index\[1,0\] is 7") as caught:
        client.ops.gather(X, 1, INDEX * 7)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.status, error.code, error.pointer) == (422, "index_out_of_range", "/inputs/index")


def test_a_refusal_that_comes_before_the_body_is_sent(client):
    with pytest.raises(opserve.Error) as caught:
        client.ops.index_select(np.zeros(2 * MAX_BODY, np.uint8), 0, [0])
    assert caught.value.status == 413
    assert_same(client.ops.gather(X, 1, INDEX), GATHERED)


def test_a_name_stays_in_its_place_in_the_url(client):
    with pytest.raises(opserve.Error) as caught:
        client.run("gather?dim=1 HTTP/1.1\r\n", {})
    assert caught.value.status == 404


def test_options_plan_and_backends(client):
    inputs = {"input": X, "index": INDEX}
    result = client.run("gather", inputs, {"dim": 1}, backend=["cpu"], verify=True)
    assert (result.backend, result.verify["match"]) == ("cpu", True)
    plan = client.plan("gather", inputs, {"dim": 1})
    assert plan["outputs"] == {"output": {"dtype": "float32", "shape": [2, 2]}}
    assert [backend["name"] for backend in client.backends()] == list(plan["backends"]) == ["cpu"]


def test_graphs_and_models(client, tmp_path):
    ids, description = np.array([2, 0]), write_model(tmp_path)
    graph = client.graph(description["nodes"], ["pooled"])
    assert_same(graph.run({"table": TABLE, "ids": ids}).outputs["pooled"], TABLE[ids, 1::2])
    model = client.model(client.models()[0]["name"])
    for rows, pooled in (model(ids), model(ids=[2, 0])):
        assert_same(rows, TABLE[ids])
        assert_same(pooled, TABLE[ids, 1::2])
    assert model.plan({"ids": ids})["outputs"]["rows"]["shape"] == [2, 4]


def check_calls(client, number):
    for call in range(100):
        x = np.array([number, call])
        assert client.ops.index_select(x, 0, [1, 0]).tolist() == [call, number]


def test_threads_share_a_client(client):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check_calls, [client] * 8, range(8)))


def test_a_forked_child_has_its_own_connections(client):
    check_calls(client, 0)
    child = multiprocessing.get_context("fork").Process(target=check_calls, args=(client, 1))
    child.start()
    check_calls(client, 2)
    child.join()
    assert child.exitcode == 0


def test_the_api_key(tmp_path):
    (tmp_path / "key").write_text("open-sesame-0123456789\n")
    with opserve.serve("--api-key-file", tmp_path / "key") as keyless:
        with pytest.raises(opserve.Error) as caught:
            keyless.backends()
        assert caught.value.status == 401
        assert opserve.Client(keyless.url, (tmp_path / "key").read_text()).backends()


def test_a_server_that_cannot_start_says_why():
    with pytest.raises(RuntimeError, match="--no-such-flag"), opserve.serve("--no-such-flag"):
        pass


def test_named_results_can_be_pickled(client):
    result = pickle.loads(pickle.dumps(client.ops.topk(X, 1)))
    assert (result.values.tolist(), result.indices.tolist()) == ([[2], [4]], [[1], [1]])


def test_a_list_past_the_limit_is_told_to_be_an_array(client):
    with pytest.raises(opserve.Error, match="arrays rather than lists"):
        client.ops.neg([0.123456789] * 200_000)
