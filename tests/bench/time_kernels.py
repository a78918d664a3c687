"""Times one library on the chosen cases, in a process of its own, and saves what it finds.

A module in peers/ yields from `ways` each call that computes a case, and the fastest counts.
"""

import importlib
import os
import pickle
import re
import statistics
import sys
import time
from pathlib import Path

import numpy as np

from tests.bench.case import Draw

BATCHES = 9
BATCH_SECONDS = 0.004
SAMPLES = 4096


def chosen_cases(seed, draws, only):
    for path in sorted(Path(__file__).with_name("kernel_cases").glob("*.py")):
        module = importlib.import_module(f"tests.bench.kernel_cases.{path.stem}")
        groups = [("fixed", module.fixed())]
        groups += [("drawn", module.drawn(Draw([seed, draw]))) for draw in range(draws)]
        for kind, cases in groups:
            for case in cases:
                if re.search(only, f"{path.stem} {kind} {case.family} {case.name}"):
                    yield case


def median_seconds(call, clock):
    def batch(count):
        start = clock()
        for _ in range(count):
            call()
        return (clock() - start) / count

    batch(1)
    count = int(BATCH_SECONDS / batch(2)) + 1
    return statistics.median(batch(count) for _ in range(BATCHES))


def sample(array):
    step = array.size // SAMPLES | 1
    return array.shape, array.reshape(-1)[::step].astype(np.float64)


def copy_seconds(case, inputs, outputs, clock):
    """Of a copy that reads and writes as many bytes in all as the case must."""
    written = sum(output.nbytes for output in outputs)
    read = 0
    for name, value in inputs.items():
        size = sum(getattr(x, "nbytes", 0) for x in (value if isinstance(value, list) else [value]))
        read += min(size, written) if name == case.table else size
    source, target = (np.ones((read + written) // 2, np.uint8) for _ in range(2))
    return median_seconds(lambda: np.copyto(target, source), clock)


def floor_seconds(library, case, inputs, outputs, clock):
    """On one core."""
    floor = copy_seconds(case, inputs, outputs, clock)
    if case.multiply_adds:
        rounds = case.multiply_adds * outputs[0].itemsize / library.multiply_add()
        floor = max(floor, rounds * median_seconds(library.multiply_add, clock))
    return floor


def main(peer, threads, seed, draws, only, clock_name, path):
    # Libraries size their thread pools by this as they load.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-int(threads) :])
    library = importlib.import_module(f"tests.bench.peers.{peer}_kernels")
    clock = getattr(time, clock_name)
    found = {}
    for case in chosen_cases(int(seed), int(draws), only):
        inputs = case.make_inputs()
        calls = list(library.ways(case, inputs, int(threads)))
        if not calls:
            continue
        seconds = min(median_seconds(call, clock) for call in calls)
        outputs = library.answer(calls[-1]())
        found[case.name] = {"seconds": seconds, "answer": list(map(sample, outputs))}
        if peer == "opserve":
            floor = floor_seconds(library, case, inputs, outputs, clock)
            found[case.name]["floor"] = floor / int(threads)
    Path(path).write_bytes(pickle.dumps((library.VERSION, found)))


if __name__ == "__main__":
    main(*sys.argv[1:])
