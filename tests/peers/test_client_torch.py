"""The Python client with torch tensors."""

import subprocess
import sys

import pytest
import torch

from tests.support.examples import DTYPES, TABLE

pytest_plugins = ["tests.support.served"]


def assert_equal(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_and_layout(client, dtype):
    whole = torch.arange(120).reshape(6, 5, 4).to(getattr(torch, dtype))
    for x in (
        whole,
        whole.mT,
        whole[::2, 1:, 2],
        whole[:0],
        whole[1, 2, 3],
        whole[0].expand(2, 5, 4),
    ):
        assert_equal(client.ops.where(torch.tensor(True), x, x), x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_parameters_and_negated_views(client, dtype):
    x = torch.nn.Parameter(torch.tensor([[1.0, 2], [3, 4]], dtype=dtype))
    index = torch.tensor([[0, 0], [1, 0]])
    for view in (x, torch._neg_view(x)):
        assert_equal(client.ops.gather(view, torch.tensor(1), index), torch.gather(view, 1, index))


def test_signatures_are_pytorchs(client):
    x = torch.randn(2, 3, 20, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.max_pool1d(x, 3, 2, 1, 2, True, True)
    assert_equal(tuple(client.ops.max_pool1d(x, 3, 2, 1, 2, True, True)), expected)
    assert_equal(client.ops.where(x > 0, x, 0.5), torch.where(x > 0, x, 0.5))
    assert_equal(client.ops.cat([x, x], 1), torch.cat([x, x], 1))
    assert_equal(client.ops.arange(5, dtype=torch.int16), torch.arange(5, dtype=torch.int16))


def test_a_model(client):
    rows, _ = client.model("lookup")(torch.tensor([2, 0]))
    assert_equal(rows, torch.from_numpy(TABLE[[2, 0]]))


def test_a_dtype_that_opserve_lacks(client):
    with pytest.raises(TypeError, match="input has dtype complex64"):
        client.ops.index_select(torch.zeros(1, dtype=torch.complex64), 0, [0])


def test_importing_the_package_does_not_import_torch():
    check = "import opserve, sys; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
