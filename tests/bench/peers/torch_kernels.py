"""PyTorch eager without autograd, with and without `out`."""

from functools import partial

import numpy as np
import torch

VERSION = str(torch.__version__)
torch.set_grad_enabled(False)


def to_torch(value):
    if isinstance(value, list):
        return list(map(to_torch, value))
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype == "bfloat16":
        return torch.from_numpy(value.view(np.int16)).view(torch.bfloat16).clone()
    return torch.from_numpy(value).clone()


def answer(result):
    results = result if isinstance(result, list | tuple) else [result]
    return [(one.float() if one.dtype == torch.bfloat16 else one).numpy() for one in results]


def function_of(case):
    if case.torch:
        return partial(case.torch, torch)
    return getattr(torch.nn.functional, case.op, None) or getattr(torch, case.op, None)


def ways(case, inputs, threads):
    torch.set_num_threads(threads)
    if not (function := function_of(case)):
        return
    call = partial(
        function, **{name: to_torch(value) for name, value in inputs.items()}, **case.params
    )
    try:
        into = partial(call, out=call())
    except NotImplementedError:  # it lacks this dtype
        return
    yield call
    try:
        into()
    except (TypeError, RuntimeError):  # it has no such form
        return
    yield into
