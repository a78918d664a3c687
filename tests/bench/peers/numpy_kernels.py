"""NumPy, which has no threads for these and no pooling."""

from functools import partial

import numpy as np

VERSION = np.__version__


def answer(result):
    return [result]


def ways(case, inputs, threads):
    arrays = list(inputs.values())
    if case.op == "gather":
        yield partial(np.take_along_axis, *arrays, case.params["dim"])
    elif case.op == "index_select":
        yield partial(arrays[0].take, arrays[1], case.params["dim"])
    elif case.op == "where":
        yield partial(np.where, *arrays)
