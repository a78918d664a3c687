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


def answer(done):
    assert done
    reply = np.empty(harness.bench_reply(None), np.uint8)
    harness.bench_reply(reply.ctypes.data_as(ctypes.c_void_p))
    return [tensors.to_numpy(stored) for stored in wire.decode(reply)[0].values()]


def ways(case, inputs, threads):
    arrays, plain = wire.sort_inputs(inputs)
    body = b"".join(wire.encode(arrays, {"inputs": plain, "params": case.params}))
    refusal = harness.bench_load(case.op.encode(), body, ctypes.c_size_t(len(body)), threads)
    assert not refusal, refusal
    yield harness.bench_run
