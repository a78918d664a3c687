"""XLA through jax.jit, on arrays that are already on its device."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

VERSION = jax.__version__
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)


def gather(input, index, dim):
    return jnp.take_along_axis(input, index, dim, mode="promise_in_bounds")


def index_select(input, index, dim):
    return jnp.take(input, index, dim, mode="clip")


def max_pool1d(input, kernel_size, stride, padding=0, dilation=1):
    lowest = -np.inf if jnp.issubdtype(input.dtype, jnp.floating) else np.iinfo(input.dtype).min
    pads = ((0, 0), (0, 0), (padding, padding))
    window, strides, dilations = ((1, 1, size) for size in (kernel_size, stride, dilation))
    start = np.array(lowest, input.dtype)
    return lax.reduce_window(input, start, lax.max, window, strides, pads, None, dilations)


def stablehlo_gather(operand, start_indices, slice_sizes, index_vector_dim, **lists):
    dims = lax.GatherDimensionNumbers(**{name: tuple(value) for name, value in lists.items()})
    return lax.gather(operand, start_indices, dims, slice_sizes, mode="clip")


FUNCTIONS = {
    one.__name__: one for one in (gather, index_select, jnp.where, max_pool1d, stablehlo_gather)
}


def answer(result):
    return [np.asarray(result)]


def ways(case, inputs, threads):
    if case.family not in FUNCTIONS or "return_indices" in case.params:
        return
    arrays = [jax.device_put(value) for value in inputs.values()]
    function = jax.jit(lambda *given: FUNCTIONS[case.op](*given, **case.params))
    yield lambda: function(*arrays).block_until_ready()
