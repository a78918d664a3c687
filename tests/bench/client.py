"""Times the Python client against a server on loopback: `make bench-client`."""

import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import opserve

SMALL_LIMIT = 200e-6  # seconds a call
LARGE_FLOOR = 1e9  # bytes a second, both ways together


def median_seconds(call: Callable[[], object], count: int) -> float:
    times = []
    for _ in range(count):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_small(client: opserve.Client, rows: int, columns: int) -> float:
    random = np.random.default_rng(0)
    x = random.random((rows, columns), np.float32)
    index = random.integers(0, columns, x.shape)
    assert np.array_equal(client.ops.gather(x, 1, index), np.take_along_axis(x, index, 1))
    seconds = median_seconds(lambda: client.ops.gather(x, 1, index), 5000)
    print(f"gather {rows}x{columns}: {seconds * 1e6:.0f} microseconds a call")
    return seconds


def time_large(client: opserve.Client, rows: int) -> float:
    random = np.random.default_rng(0)
    x, index = random.random((rows, 1024), np.float32), random.permutation(rows)
    assert np.array_equal(client.ops.index_select(x, 0, index), x[index])
    seconds = median_seconds(lambda: client.ops.index_select(x, 0, index), 21)
    rate = (2 * x.nbytes + index.nbytes) / seconds
    print(f"index_select {x.nbytes >> 20} MiB each way: {rate / 1e9:.2f} GB/s")
    return rate


def main() -> None:
    with opserve.serve() as client:
        small = time_small(client, 2, 5)
        time_small(client, 64, 64)
        large = min(time_large(client, rows) for rows in (256, 1024, 4096, 16384))
    if small > SMALL_LIMIT or large < LARGE_FLOOR:
        sys.exit("missed: a small call within 200 microseconds, and large ones at 1 GB/s")


if __name__ == "__main__":
    main()
