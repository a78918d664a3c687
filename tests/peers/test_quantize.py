"""quantize=int8 against PyTorch's own observer and quantized kernels."""

import opserve
import pytest
import torch
from torch.ao.quantization.observer import MinMaxObserver

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def client():
    with opserve.serve() as running:
        yield running


def samples(count):
    """Tensors of many magnitudes, some of one sign, some with many ties between two codes."""
    generator = torch.Generator().manual_seed(0)
    for i in range(count):
        x = torch.randn(2, 3, 171, generator=generator) * 10.0 ** (i % 9 - 3)
        halves = torch.randint(-100, 411, x.shape, generator=generator) / 2
        halves[0, 0, :2] = torch.tensor([-50, 205])
        yield [x, x.abs() + x.std(), -x.abs(), halves][i % 4]


def quantize(result, *tensors):
    """The tensors as PyTorch quantizes them together, with the scale that the reply must have."""
    observer = MinMaxObserver(dtype=torch.qint8, qscheme=torch.per_tensor_affine)
    for tensor in tensors:
        observer(tensor)
    scale, zero_point = (value.item() for value in observer.calculate_qparams())
    assert result.report["quantization"] == {"scale": scale, "zero_point": zero_point}
    return [torch.quantize_per_tensor(tensor, scale, zero_point, torch.qint8) for tensor in tensors]


def test_index_select(client):
    index = torch.tensor([2, 0, 1])
    for x in samples(72):
        result = client.run(
            "index_select", {"input": x, "index": index}, {"dim": 1}, quantize="int8"
        )
        [codes] = quantize(result, x)
        assert torch.equal(result.outputs["output"], codes.index_select(1, index).dequantize())


def test_max_pool1d(client):
    for x in samples(36):
        params = {"kernel_size": 3, "stride": 2, "padding": 1}
        result = client.run("max_pool1d", {"input": x}, params, quantize="int8", verify=True)
        [codes] = quantize(result, x)
        expected = torch.quantized_max_pool1d(codes, 3, 2, 1).dequantize()
        assert torch.equal(result.outputs["output"], expected)
        loss = (expected.double() - torch.max_pool1d(x, 3, 2, 1).double()).abs().max().item()
        assert result.verify["quantization_error"] == loss


def test_where(client):
    for x in samples(36):
        inputs = {"condition": x > x.median(), "input": x, "other": -0.3 * x[0]}
        result = client.run("where", inputs, quantize="int8")
        a, b = (codes.dequantize() for codes in quantize(result, x, inputs["other"]))
        assert torch.equal(result.outputs["output"], torch.where(inputs["condition"], a, b))
