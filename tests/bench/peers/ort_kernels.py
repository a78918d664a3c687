"""ONNX Runtime, with inputs and outputs bound once."""

from functools import partial

import numpy as np
import onnxruntime as ort
from onnx import helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors

VERSION = ort.__version__


def node_of(case, names):
    params = case.params
    if case.op in ("gather", "index_select"):
        kind = "GatherElements" if case.op == "gather" else "Gather"
        return helper.make_node(kind, names, ["output"], axis=params["dim"])
    if case.op == "where":
        return helper.make_node("Where", names, ["output"])
    return helper.make_node(
        "MaxPool",
        names,
        ["output", "indices"] if "return_indices" in params else ["output"],
        kernel_shape=[params["kernel_size"]],
        strides=[params["stride"]],
        pads=[params.get("padding", 0)] * 2,
        dilations=[params.get("dilation", 1)],
    )


def session_of(case, arrays, threads):
    node = node_of(case, list(arrays))
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in arrays.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
    graph = helper.make_graph([node], "case", inputs, outputs)
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    return ort.InferenceSession(model.SerializeToString(), options)


def answer(result):
    return result[:1]  # its pooling indices count through the whole tensor


def ways(case, inputs, threads):
    if case.family not in ("gather", "index_select", "where", "max_pool1d"):
        return
    dtype = inputs["input"].dtype
    arrays = {
        name: x if isinstance(x, np.ndarray) else np.array(x, dtype) for name, x in inputs.items()
    }
    try:
        session = session_of(case, arrays, threads)
    except (errors.InvalidGraph, errors.NotImplemented):  # it lacks this dtype
        return
    results = session.run(None, arrays)
    binding = session.io_binding()
    for name, array in arrays.items():
        binding.bind_cpu_input(name, array)
    for output, array in zip(session.get_outputs(), results, strict=True):
        binding.bind_ortvalue_output(output.name, ort.OrtValue.ortvalue_from_numpy(array))
    run = partial(session.run_with_iobinding, binding)
    yield lambda: run() or results
