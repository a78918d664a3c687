"""Our kernels, through ops_run into buffers that are kept."""

import ctypes
import os

import numpy as np
from opserve import tensors, wire

VERSION = "this build"
harness = ctypes.CDLL(os.environ["OPSERVE_HARNESS"])
harness.bench_load.restype = ctypes.c_char_p
harness.bench_run.restype = ctypes.c_bool
harness.bench_reply.restype = ctypes.c_size_t
harness.bench_multiply_add.restype = ctypes.c_double
multiply_add = harness.bench_multiply_add
kept = []


def answer(done):
    assert done
    reply = np.empty(harness.bench_reply(None), np.uint8)
    harness.bench_reply(reply.ctypes.data_as(ctypes.c_void_p))
    return list(wire.decode(reply, tensors.to_numpy)[0].values())


def ways(case, inputs, threads):
    arrays, plain = wire.sort_inputs(inputs)
    body = b"".join(wire.encode(arrays, {"inputs": plain, "params": case.params}))
    # NumPy's memory, like the server's, is in huge pages.
    room = np.zeros(len(body) + 128, np.uint8)
    kept[:] = [room[-room.ctypes.data % 64 :]]
    kept[0][: len(body)] = np.frombuffer(body, np.uint8)
    refusal = harness.bench_load(
        case.op.encode(), kept[0].ctypes, ctypes.c_size_t(len(body)), threads
    )
    assert not refusal, refusal
    yield harness.bench_run
