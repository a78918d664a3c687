"""The Open Inference Protocol on the wire. tests/clients has Triton's own clients."""

import json

import numpy as np
import pytest

from tests.support.examples import TABLE

pytest_plugins = ["tests.support.served"]

LENGTH = "Inference-Header-Content-Length"
X = {"name": "input", "datatype": "FP32", "shape": [3], "data": [1.5, 2.5, 3.5]}
INDEX = {"name": "index", "datatype": "INT64", "shape": [2], "data": [2, 0]}
RAW_INDEX = {**INDEX, "data": None, "parameters": {"binary_data_size": 16}}
RAW = np.array([2, 0]).tobytes()


def infer(served, raw=None, model="index_select", padding=0, **members):
    request = {"inputs": [X, INDEX], "parameters": {"dim": 0}, **members}
    text = json.dumps(request).encode() + b" " * padding
    headers = {} if raw is None else {LENGTH: str(len(text))}
    return served.post(f"/v2/models/{model}/infer", text + (raw or b""), headers)


def test_a_json_reply(served):
    assert infer(served, id='a"\n').json() == {
        "model_name": "index_select",
        "model_version": "1",
        "id": 'a"\n',
        "parameters": {"backend": "cpu"},
        "outputs": [{"name": "output", "datatype": "FP32", "shape": [2], "data": [3.5, 1.5]}],
    }


@pytest.mark.parametrize("padding", range(8))
def test_binary_data_at_any_alignment(served, padding):
    parameters = {"dim": 0, "binary_data_output": True}
    answer = infer(served, RAW, padding=padding, inputs=[X, RAW_INDEX], parameters=parameters)
    length = int(answer.headers[LENGTH])
    assert json.loads(answer.body[:length])["outputs"][0]["parameters"] == {"binary_data_size": 8}
    assert np.frombuffer(answer.body[length:], np.float32).tolist() == [3.5, 1.5]


def test_options_travel_as_parameters(served):
    parameters = infer(served, parameters={"dim": 0, "backend": "cpu", "verify": True, "atol": 0.5})
    assert json.loads(parameters.json()["parameters"]["verify"])["match"] is True


def test_a_bare_body_is_a_models_one_input(served):
    answer = served.post("/v2/models/lookup/infer", RAW, {LENGTH: "0"})
    rows = TABLE[[2, 0]]
    assert answer.body[int(answer.headers[LENGTH]) :] == rows.tobytes() + rows[:, 1::2].tobytes()
    assert served.post("/v2/models/lookup/infer", RAW[:-1], {LENGTH: "0"}).status == 400
    assert served.post("/v2/models/gather/infer", RAW, {LENGTH: "0"}).status == 400


def test_every_listed_model_has_metadata(served):
    names = [row["name"] for row in served.post("/v2/repository/index", b"").json()]
    assert names == ["lookup", *(op["name"] for op in served.get("/ops").json()["ops"])]
    for name in names:
        metadata = served.get(f"/v2/models/{name}").json()
        assert metadata.get("outputs"), (name, metadata)
        config = served.get(f"/v2/models/{name}/config").json()
        assert [each["dims"] for each in config["input"]] == [
            each["shape"] for each in metadata["inputs"]
        ]


@pytest.mark.parametrize(("name", "datatype"), [("gather", "FP32"), ("gather:int8", "INT8")])
def test_a_name_may_give_the_datatype(served, name, datatype):
    metadata = served.get(f"/v2/models/{name}").json()
    tensors = metadata["inputs"] + metadata["outputs"]
    assert [tensor["datatype"] for tensor in tensors] == [datatype, "INT64", datatype]
    assert infer(served, model=name).json()["model_name"] == name


def test_a_name_may_give_params(served):
    assert infer(served, model="index_select:dim=0:fp32", parameters={}).status == 200
    assert infer(served, model="index_select:dim=0").status == 422
    for flag, outputs in (("", ["output"]), (":return_indices=true", ["output", "indices"])):
        metadata = served.get(f"/v2/models/max_pool1d:kernel_size=1000{flag}").json()
        assert [output["name"] for output in metadata["outputs"]] == outputs


def with_x(**members):
    return {"inputs": [{**X, **members}, INDEX]}


REFUSALS = {
    "unknown model": ({"model": "lokup"}, 404, 'did you mean "lookup"'),
    "unknown type suffix": ({"model": "gather:fp33"}, 404, "fp33"),
    "unknown key": ({"params": {}}, 422, "params"),
    "inputs by name": ({"inputs": {"input": [1]}}, 422, "array"),
    "input not an object": ({"inputs": [[1]]}, 422, "object"),
    "no name": (with_x(name=None), 422, "name"),
    "no datatype": (with_x(datatype=None), 422, "input: dtype"),
    "no shape": (with_x(shape=None), 422, "shape"),
    "no data": (with_x(data=None), 422, "binary_data_size"),
    "BYTES": (with_x(datatype="BYTES"), 422, "BYTES"),
    "free size": (with_x(shape=[-1]), 422, "-1"),
    "too little data": (with_x(shape=[4]), 422, "4"),
    "value does not fit": (with_x(datatype="INT32"), 422, "1.5"),
    "input twice": ({"inputs": [X, INDEX, X]}, 422, "twice"),
    "shared memory": (with_x(parameters={"shared_memory_region": "a"}), 422, "shared_memory"),
    "data both ways": (with_x(parameters={"binary_data_size": 12}), 422, "either"),
    "binary data missing": ({"inputs": [X, RAW_INDEX]}, 400, "0 are left"),
    "binary data left over": ({"raw": b"1234"}, 400, "4 bytes"),
    "binary size differs": ({"inputs": [X, {**RAW_INDEX, "shape": [3]}], "raw": RAW}, 400, "24"),
    "shape overflows": ({"inputs": [X, {**RAW_INDEX, "shape": [2**62, 4]}]}, 413, "index"),
    "misspelt param": ({"parameters": {"dimm": 0}}, 422, '"dim"'),
    "param of a model": ({"model": "lookup"}, 422, "dim"),
    "parameters not an object": ({"parameters": [0]}, 422, "object"),
    "flag not a flag": ({"parameters": {"dim": 0, "binary_data_output": 1}}, 422, "true or"),
    "id not text": ({"id": 7}, 422, "string"),
    "unknown output": ({"outputs": [{"name": "y"}]}, 422, "makes output"),
    "output twice": ({"outputs": [{"name": "output"}] * 2}, 422, "twice"),
    "classes": ({"outputs": [{"name": "output", "parameters": {"classification": 1}}]}, 422, "cl"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals(served, case):
    members, status, words = REFUSALS[case]
    answer = infer(served, **members)
    assert list(answer.json()) == ["error"]
    assert (answer.status, words in answer.json()["error"]) == (status, True), answer.body


@pytest.mark.parametrize("length", ["3", "-1", "1e0", "9" * 30])
def test_a_bad_json_length_is_refused(served, length):
    answer = served.post("/v2/models/gather/infer", b"{}", {LENGTH: length})
    assert (answer.status, LENGTH in answer.json()["error"]) == (400, True)
