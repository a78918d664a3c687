"""Binary requests and replies, beside the safetensors package; compressed bodies."""

import gzip
import json
import zlib

import numpy as np
import pytest
import safetensors
from safetensors.numpy import load, save

from tests.support.examples import (
    DTYPES,
    MAX_BODY,
    assert_outputs,
    assert_same,
    examples,
    random_array,
)

pytest_plugins = ["tests.support.served"]

BINARY, JSON = "application/x-safetensors", "application/json"
X, INDEX = np.array([1.5, 2.5, 3.5], np.float32), np.array([2, 0])
REQUEST = {"inputs": {"input": X.tolist(), "index": INDEX.tolist()}}
ENTRIES = {
    "index": {"dtype": "I64", "shape": [2], "data_offsets": [0, 16]},
    "input": {"dtype": "F32", "shape": [3], "data_offsets": [16, 28]},
}
DATA = INDEX.tobytes() + X.tobytes()


def file_of(header, data=DATA):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def with_input(**fields):
    return file_of({**ENTRIES, "input": {**ENTRIES["input"], **fields}})


def header_of(file):
    return json.loads(file[8 : 8 + int.from_bytes(file[:8], "little")])


def select(served, body, content_type=BINARY, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return served.post("/ops/index_select?dim=0", body, {"Content-Type": content_type, **headers})


def test_every_example_gives_the_json_answer(served):
    for example in examples(served):
        rest = json.dumps({"inputs": example.scalars, "params": example.params})
        body = save(example.tensors, {"request": rest})
        answer = served.post(f"/ops/{example.op['name']}", body, {"Content-Type": BINARY})
        assert (answer.status, answer.headers["Content-Type"]) == (200, BINARY), answer.body
        assert_outputs(load(answer.body), example)
        response = json.loads(header_of(answer.body)["__metadata__"]["response"])
        assert response == {"op": example.op["name"], "backend": "cpu"}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(3,), (3, 0), (3, 5, 7), (3, 40000)])
def test_every_dtype_keeps_its_bits(served, dtype, shape):
    x = random_array(dtype, shape)
    [(_, output)] = safetensors.deserialize(select(served, save({"input": x, "index": INDEX})).body)
    assert output["dtype"] == header_of(save({"x": x}))["x"]["dtype"]
    assert (output["shape"], output["data"]) == ([2, *shape[1:]], x[INDEX].tobytes())


def test_outputs_keep_their_order_and_are_aligned(served):
    body = save({"input": np.array([[1, 5, 2]], np.int8)})
    query = "kernel_size=1&return_indices=true"
    reply = served.post(f"/ops/max_pool1d?{query}", body, {"Content-Type": BINARY}).body
    header = header_of(reply)
    assert list(header) == ["__metadata__", "output", "indices"]
    assert header["indices"]["data_offsets"] == [0, 24]
    assert (len(reply) - 27) % 64 == 0


@pytest.mark.parametrize("shift", range(8))
def test_unaligned_data(served, shift):
    answer = select(served, file_of(json.dumps(ENTRIES).encode() + b" " * shift))
    assert_same(load(answer.body)["output"], X[INDEX])


@pytest.mark.parametrize("at", [0, 31, 32, 99])
def test_any_nonzero_bool_byte_is_true(served, at):
    flags = np.zeros(100, np.uint8)
    flags[at] = 128
    answer = select(served, save({"input": flags.view(bool), "index": np.arange(100)}))
    assert load(answer.body)["output"].view(np.uint8).tolist() == (flags // 128).tolist()


@pytest.mark.parametrize(
    ("sent", "accept", "expected"),
    [
        (BINARY, "*/*", BINARY),
        (BINARY, JSON, JSON),
        (BINARY, f"{JSON}, {BINARY}", BINARY),
        (BINARY, f"{JSON};q=0", BINARY),
        ("Application/X-SafeTensors; v=1", "text/html", BINARY),
        (JSON, "*/*", JSON),
        (JSON, BINARY.upper(), BINARY),
        (JSON, f"{JSON}; q=0.5 , {BINARY};q=0.9", BINARY),
        (JSON, f"{BINARY}-not", JSON),
    ],
)
def test_the_reply_has_the_format_asked_for(served, sent, accept, expected):
    answer = select(served, REQUEST if sent == JSON else file_of(ENTRIES), sent, Accept=accept)
    assert answer.headers["Content-Type"] == expected
    if expected == JSON:
        assert answer.json()["outputs"]["output"]["data"] == [3.5, 1.5]
    else:
        assert_same(load(answer.body)["output"], X[INDEX])


@pytest.mark.parametrize("metadata", [None, {}, {"format": "pt", "note": 'é\n"'}])
def test_other_metadata_is_passed_over(served, metadata):
    assert select(served, file_of({**ENTRIES, "__metadata__": metadata})).status == 200


def with_metadata(**metadata):
    return file_of({**ENTRIES, "__metadata__": metadata})


REFUSALS = {
    "empty": (b"", 400, "0 bytes"),
    "JSON": (json.dumps(REQUEST).encode(), 400, "looks like JSON"),
    "length past the end": (b"\xff" * 8 + b"{}", 400, "18446744073709551615"),
    "header cut short": (file_of(b'{"input":'), 400, "header"),
    "header not an object": (file_of(b"[]", b""), 400, "must be an object"),
    "header not UTF-8": (file_of(b'{"\xff":1}'), 400, "UTF-8"),
    "repeated name": (file_of(b'{"a":{},"a":{}}'), 400, '"a"'),
    "entry not an object": (file_of({"input": 3}), 400, "dtype"),
    "unknown dtype": (with_input(dtype="F8_E4M3"), 400, "F8_E4M3"),
    "negative size": (with_input(shape=[-3]), 400, "negative"),
    "fractional size": (with_input(shape=[1.5, 2]), 400, "whole"),
    "rank 17": (with_input(shape=[3] + [1] * 16), 400, "16"),
    "size overflows": (with_input(shape=[2**62, 4]), 400, "input"),
    "size differs": (with_input(shape=[4]), 400, "takes 16 bytes"),
    "backward offsets": (with_input(data_offsets=[28, 16]), 400, "[28, 16]"),
    "one offset": (with_input(data_offsets=[16]), 400, "two whole numbers"),
    "overlap": (with_input(data_offsets=[12, 24]), 400, "overlap"),
    "gap": (with_input(data_offsets=[2**63 - 13, 2**63 - 1]), 400, "gap"),
    "data cut short": (file_of(ENTRIES, DATA[:-1]), 400, "27 follow"),
    "trailing data": (file_of(ENTRIES, DATA + b"\n"), 400, "29 follow"),
    "metadata not text": (with_metadata(request={}), 400, "must be a string"),
    "request not JSON": (with_metadata(request="{'params': {}}"), 400, "request"),
    "misspelt request": (with_metadata(requests="{}"), 422, "requests"),
    "param as metadata": (with_metadata(dim="0"), 422, "dim"),
    "input twice": (with_metadata(request='{"inputs": {"index": [0]}}'), 422, "index"),
    "header past the limit": (with_metadata(note="x" * (2 << 20)), 413, "limit"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_bad_file_gets_a_clear_refusal(served, case):
    body, status, words = REFUSALS[case]
    answer = select(served, body)
    assert (answer.status, words in answer.json()["detail"]) == (status, True), answer.body


@pytest.mark.parametrize(
    ("body", "header"),
    [(file_of(ENTRIES), BINARY), (gzip.compress(b"{}", mtime=0), "Content-Encoding: gzip")],
    ids=["safetensors", "gzip"],
)
def test_a_missing_header_is_named(served, body, header):
    answer = select(served, body, JSON)
    assert (answer.status, header in answer.json()["detail"]) == (400, True)


CODINGS = {
    "gzip": ("gzip", gzip.compress),
    "joined gzip": ("X-GZip", lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:])),
    "deflate": ("deflate", zlib.compress),
    "raw deflate": ("deflate", lambda data: zlib.compress(data)[2:-4]),
    "identity": ("identity", bytes),
}


@pytest.mark.parametrize("case", CODINGS)
def test_compressed_bodies(served, case):
    coding, compress = CODINGS[case]
    x = np.tile(X, 500_000)
    body = compress(save({"input": x, "index": np.array([len(x) - 1, 0])}))
    assert_same(load(select(served, body, Content_Encoding=coding).body)["output"], X[INDEX])
    answer = select(served, compress(json.dumps(REQUEST).encode()), JSON, Content_Encoding=coding)
    assert answer.json()["outputs"]["output"]["data"] == [3.5, 1.5]


@pytest.mark.parametrize(("excess", "status"), [(0, 200), (1, 413)])
def test_the_limit_is_on_the_inflated_size(served, excess, status):
    body = gzip.compress(json.dumps(REQUEST).encode().ljust(MAX_BODY + excess), 1)
    assert select(served, body, JSON, Content_Encoding="gzip").status == status


BAD_STREAMS = {
    "unknown": ("br", b"{}", "gzip or deflate"),
    "empty": ("gzip", b"", "cut short"),
    "plain": ("gzip", b"{}", "header"),
    "cut short": ("gzip", gzip.compress(b"{}")[:-3], "cut short"),
    "bad checksum": ("deflate", zlib.compress(b"{}")[:-4] + bytes(4), "check"),
    "trailing": ("deflate", zlib.compress(b"{}") + b"x", "follow"),
}


@pytest.mark.parametrize("case", BAD_STREAMS)
def test_a_bad_stream_is_refused(served, case):
    coding, body, words = BAD_STREAMS[case]
    answer = select(served, body, JSON, Content_Encoding=coding)
    assert (answer.status, words in answer.json()["detail"]) == (400, True), answer.body
