"""ExecuTorch's runtime, on programs lowered to XNNPACK where that takes the op."""

import logging
import warnings
from functools import partial
from importlib.metadata import version

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.extension.pybindings import portable_lib

from tests.bench.peers.torch_kernels import answer, function_of, to_torch  # noqa: F401

VERSION = version("executorch")
warnings.simplefilter("ignore")
logging.disable(logging.WARNING)


def ways(case, inputs, threads):
    if case.family not in ("gather", "index_select", "where", "max_pool1d"):
        return
    portable_lib._unsafe_reset_threadpool(threads)
    arguments = {name: to_torch(value) for name, value in inputs.items()}
    tensors = {name: value for name, value in arguments.items() if torch.is_tensor(value)}

    class OneOp(torch.nn.Module):
        def forward(self, *given):
            return function_of(case)(
                **arguments | dict(zip(tensors, given, strict=True)), **case.params
            )

    given = tuple(tensors.values())
    try:
        program = to_edge_transform_and_lower(
            torch.export.export(OneOp(), given),
            partitioner=[XnnpackPartitioner()],
            compile_config=EdgeCompileConfig(_check_ir_validity=False),
        ).to_executorch()
        module = portable_lib._load_for_executorch_from_buffer(program.buffer)
        call = partial(module.run_method, "forward", given, False)
        call()
    except RuntimeError:  # it lacks this dtype
        return
    yield call
