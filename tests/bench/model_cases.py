"""The models that are timed over HTTP."""

import time
from pathlib import Path

import numpy as np
import opserve
import torch
from torch.utils.flop_counter import FlopCounterMode

from tests.bench.peers.opserve_kernels import multiply_add
from tests.bench.time_kernels import median_seconds
from tests.models import public

MODULES = {"minilm": public.MiniLM, "resnet18": public.resnet18, "table": public.embedding_table}

rng = np.random.default_rng(0)


def tokens(count):
    ids = rng.integers(1000, 30000, (1, count))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids)}


# A label, the model, its inputs, and the target ratio over PyTorch.
CASES = [
    ("MiniLM, 16 tokens", "minilm", tokens(16), 1.5),
    ("MiniLM, 128 tokens", "minilm", tokens(128), 1.5),
    ("ResNet-18", "resnet18", {"x": rng.standard_normal((1, 3, 224, 224), np.float32)}, 1.5),
    ("embedding lookup, 64 ids", "table", {"input": rng.integers(0, 1_000_000, (1, 64))}, 5),
]


def peak_rate(model, inputs):
    """The requests a second that a core's multiply-adds allow a transformer. Winograd's method does
    fewer than PyTorch counts, and a table does none, so the others have no such floor."""
    if model != "minilm":
        return None
    with FlopCounterMode(display=False) as counter:
        MODULES[model]()(*map(torch.from_numpy, inputs.values()))
    rounds = counter.get_total_flops() / 2 * np.float32().itemsize / multiply_add()
    return 1 / (rounds * median_seconds(multiply_add, time.thread_time))


class Gathered(torch.nn.Module):
    """The table as ONNX Runtime is quickest with it; an EmbeddingBag would become a loop."""

    def __init__(self, bag):
        super().__init__()
        self.weight = bag.weight

    def forward(self, input):
        return torch.nn.functional.embedding(input, self.weight).mean(1)


def write_models(folder):
    """NAME.safetensors and NAME.onnx for each model."""
    for name, build in MODULES.items():
        module = build()
        inputs = next(inputs for _, model, inputs, _ in CASES if model == name)
        example = tuple(map(torch.from_numpy, inputs.values()))
        opserve.export(module, example, Path(folder, f"{name}.safetensors"))
        lengths = [{1: torch.export.Dim.AUTO}] * len(example) if name == "minilm" else None
        torch.onnx.export(
            Gathered(module).eval() if name == "table" else module,
            example,
            Path(folder, f"{name}.onnx"),
            input_names=list(inputs),
            output_names=["output"],
            dynamic_shapes=lengths,
            verbose=False,
        )
