"""The five ops that only pick values, against PyTorch and JAX on seeded random arguments.

Where the reference refuses a call we must too, and otherwise the bits must be the same.
"""

import random

import jax
import numpy as np
import opserve
import pytest
import torch
from jax import lax

jax.config.update("jax_enable_x64", True)

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
DTYPES = [torch.bool, *INTEGERS, *FLOATS]
SPECIAL = [0.0, -0.0, 1.0, float("inf"), -float("inf"), float("nan")]
ROUNDS = 400


@pytest.fixture(scope="module")
def client():
    with opserve.serve() as started:
        yield started


@pytest.fixture
def draw():
    torch.manual_seed(0)
    return random.Random(0)


def values(draw, shape, dtype):
    if dtype not in FLOATS:
        return torch.randint(0, 2 if dtype == torch.bool else 100, shape).to(dtype)
    special = torch.tensor(SPECIAL[: draw.randint(1, 6)])
    special = special[torch.randint(len(special), shape)]
    return torch.where(torch.rand(shape) < draw.random(), special, torch.randn(shape)).to(dtype)


def some_shape(draw, rank):
    return [draw.choice([0, *[1, 2, 3, 5, 17] * 4]) for _ in range(rank)]


def indices(draw, shape, size):
    stray = draw.random() < 0.1
    dtype = draw.choice([torch.int32, torch.int64])
    return torch.randint(-stray, max(size, 1) + stray, shape, dtype=dtype)


def assert_same(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=0, atol=0, equal_nan=True)
    assert torch.equal(got.signbit() | got.isnan(), wanted.signbit() | wanted.isnan())


def agree(ours, theirs, *arguments):
    """Whether both gave an answer."""
    try:
        wanted = theirs(*arguments)
    except (RuntimeError, IndexError):
        with pytest.raises(opserve.Error) as refusal:
            ours(*arguments)
        assert refusal.value.status == 422
        return False
    got = ours(*arguments)
    for pair in zip(got, wanted, strict=True) if isinstance(got, tuple) else [(got, wanted)]:
        assert_same(*pair)
    return True


def test_gather(client, draw):
    answered = 0
    for _ in range(ROUNDS):
        shape = some_shape(draw, draw.randint(0, 4))
        dim = draw.randint(-len(shape) - 1, len(shape))
        sizes = [draw.choice([size, size, size, size // 2, size + 1]) for size in shape]
        index = indices(draw, sizes, shape[dim % len(shape)] if shape else 1)
        input = values(draw, shape, draw.choice(DTYPES))
        answered += agree(client.ops.gather, torch.gather, input, dim, index)
    assert ROUNDS // 4 < answered < ROUNDS


def test_index_select(client, draw):
    answered = 0
    for _ in range(ROUNDS):
        shape = [size or 1 for size in some_shape(draw, draw.randint(0, 4))]
        dim = draw.randint(-len(shape) - 1, len(shape))
        size = shape[dim % len(shape)] if shape else 1
        index = indices(draw, some_shape(draw, draw.choice([0, 1, 1, 1, 2])), size)
        input = values(draw, shape, draw.choice(DTYPES))
        answered += agree(client.ops.index_select, torch.index_select, input, dim, index)
    assert ROUNDS // 4 < answered < ROUNDS


def test_where(client, draw):
    def operand(shape, dtype):
        kept = shape[draw.randint(0, len(shape)) :]
        return values(draw, [draw.choice([size] * 12 + [1] * 6 + [4]) for size in kept], dtype)

    def operand_or_number(shape):
        if draw.random() < 0.25:
            return draw.choice([True, 7, 0.1, -0.0, float("-inf")])
        return operand(shape, draw.choice(DTYPES))

    answered = 0
    for _ in range(3 * ROUNDS):
        shape = some_shape(draw, draw.randint(0, 4))
        arguments = operand(shape, torch.bool), operand_or_number(shape), operand_or_number(shape)
        answered += agree(client.ops.where, torch.where, *arguments)
    assert 2 * ROUNDS < answered < 3 * ROUNDS


def test_max_pool1d(client, draw):
    answered = 0
    for _ in range(3 * ROUNDS):
        wants_indices = draw.random() < 0.5
        shape = [*some_shape(draw, draw.randint(1, 2)), draw.choice([1, 2, 7, 30, 500])]
        input = values(draw, shape, draw.choice(FLOATS + INTEGERS * wants_indices))
        kernel = draw.randint(1, 9)
        geometry = (
            kernel,
            draw.randint(1, 5),
            draw.randint(0, (kernel + 1) // 2),
            draw.randint(1, 3),
        )
        arguments = input, *geometry, draw.random() < 0.5, wants_indices
        answered += agree(client.ops.max_pool1d, torch.nn.functional.max_pool1d, *arguments)
    assert ROUNDS < answered < 3 * ROUNDS


def test_stablehlo_gather(client, draw):
    for _ in range(60):
        shape = [draw.randint(1, 5) for _ in range(draw.randint(1, 4))]
        roles = [draw.choice(["offset", "offset", "collapsed", "batching"]) for _ in shape]
        dims = {role: [d for d, own in enumerate(roles) if own == role] for role in roles}
        batching = dims.get("batching", [])
        free = [d for d in range(len(shape)) if d not in batching]
        batch = draw.sample([*batching, None], len(batching) + 1)
        kept = len(dims.get("offset", []))
        lists = {
            "offset_dims": sorted(draw.sample(range(len(batch) + kept), kept)),
            "collapsed_slice_dims": dims.get("collapsed", []),
            "start_index_map": draw.sample(free, draw.randint(0, len(free))),
            "operand_batching_dims": batching,
            "start_indices_batching_dims": [batch.index(d) for d in batching],
        }
        sizes = [
            draw.randint(1, n) if r == "offset" else 1 for n, r in zip(shape, roles, strict=True)
        ]
        starts_shape = [
            *(3 if d is None else shape[d] for d in batch),
            len(lists["start_index_map"]),
        ]
        starts = (
            torch.randint(-2, 7, starts_shape).numpy().astype(draw.choice(["i1", "u1", "i4", "i8"]))
        )
        operand = values(draw, shape, torch.float32).numpy()

        numbers = lax.GatherDimensionNumbers(**{name: tuple(x) for name, x in lists.items()})
        wanted = np.array(lax.gather(operand, starts, numbers, sizes, mode="clip"))
        got = client.ops.stablehlo_gather(operand, starts, len(batch), sizes, **lists)
        assert_same(torch.from_numpy(got), torch.from_numpy(wanted))
