"""An op as a model of Triton's Python backend. Its params are in the model's configuration."""

import json
import os
import sys

# The backend ignores PYTHONPATH.
sys.path[:0] = os.environ["BENCH_PATH"].split(":")

import torch  # noqa: E402
import triton_python_backend_utils as triton  # noqa: E402

from tests.bench.peers.torch_ops import OPS  # noqa: E402


class TritonPythonModel:
    def initialize(self, arguments):
        call = json.loads(arguments["model_config"])["parameters"]["call"]["string_value"]
        name, self.params = json.loads(call)
        self.op = OPS[name]

    def answer(self, request):
        inputs = {one.name(): torch.from_numpy(one.as_numpy()) for one in request.inputs()}
        output = self.op(**inputs, **self.params).numpy()
        return triton.InferenceResponse([triton.Tensor("output", output)])

    def execute(self, requests):
        return list(map(self.answer, requests))
