"""Times our kernels and each peer's in process, checks that they agree, and prints the ratios."""

import argparse
import json
import pickle
import secrets
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from tests.bench.families import PICKING, is_at_floor
from tests.bench.time_kernels import chosen_cases

PEERS = "torch,ort,jax,numpy,executorch"


def measure(library, threads, options):
    python = sys.executable if library == "opserve" else options.peers_python
    clock = "process_time" if options.cpu_time else "perf_counter"
    with tempfile.NamedTemporaryFile() as file:
        chosen = (options.seed, options.draws, options.only)
        arguments = map(str, (library, threads, *chosen, clock, file.name))
        print(f"timing {library} on {threads} thread(s)", file=sys.stderr)
        subprocess.run([python, "-m", "tests.bench.time_kernels", *arguments], check=True)
        return pickle.load(file)


def check_agreement(case, ours, theirs, peer):
    for (shape, got), (wanted_shape, wanted) in zip(ours, theirs, strict=False):
        assert shape == wanted_shape, f"{case.name}: {peer} gives shape {wanted_shape}"
        limit = case.tolerance
        np.testing.assert_allclose(got, wanted, limit, limit, err_msg=f"{case.name}: {peer}")


def best_of_runs(libraries, threads, options, versions):
    """Libraries take turns. A busy host only ever adds time, so each one's best run counts."""
    best = defaultdict(dict)
    for library in libraries * options.runs:
        versions[library], found = measure(library, threads, options)
        for name, now in found.items():
            kept = best[library].setdefault(name, now)
            for figure in now.keys() - {"answer"}:
                kept[figure] = min(kept[figure], now[figure])
    return best


def compare(threads, options, versions):
    peers = best_of_runs(["opserve", *options.peers.split(",")], threads, options, versions)
    ours = peers.pop("opserve")
    for case in chosen_cases(options.seed, options.draws, options.only):
        own = ours[case.name]
        theirs = {peer: found[case.name] for peer, found in peers.items() if case.name in found}
        for peer, found in theirs.items():
            check_agreement(case, own["answer"], found["answer"], peer)
        if theirs:
            seconds = {peer: found["seconds"] for peer, found in theirs.items()}
            fastest = min(seconds, key=seconds.get)
            yield {
                "family": case.family,
                "case": case.name,
                "threads": threads,
                "seconds": own["seconds"],
                "floor": own["floor"],
                "peers": seconds,
                "fastest": fastest,
                "ratio": seconds[fastest] / own["seconds"],
            }


def summary(rows):
    ratios = [row["ratio"] for row in rows]
    if not ratios:
        return f"{0:5}"
    return f"{len(ratios):5} {statistics.geometric_mean(ratios):6.2f} {min(ratios):6.2f}"


def report(rows):
    print(f"{'ratio':>6} {'ours, us':>10} {'peer, us':>10} {'peer':<10} {'floor, us':>9}  thr case")
    families = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["ratio"]):
        families[row["family"], row["threads"]].append(row)
        if row["family"] in PICKING:
            families["the five together", row["threads"]].append(row)
        print(
            f"{row['ratio']:6.2f} {row['seconds'] * 1e6:10.1f} "
            f"{row['peers'][row['fastest']] * 1e6:10.1f} {row['fastest']:<10} "
            f"{row['floor'] * 1e6:9.1f}{'*' if is_at_floor(row) else ' '} "
            f"{row['threads']:3} {row['case'][:110]}"
        )
    print("\n* within 20% of the floor. Means are geometric.")
    print(f"\n{'family':<20} threads cases   mean  worst | without *: cases   mean  worst")
    for (family, threads), own in sorted(families.items()):
        others = [row for row in own if not is_at_floor(row)]
        print(f"{family:<20} {threads:7} {summary(own)} | {'':10} {summary(others)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers-python", required=True)
    parser.add_argument("--peers", default=PEERS)
    parser.add_argument("--only", default="", help="a pattern for the file, family or case")
    parser.add_argument("--threads", default="1,2")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--draws", type=int, default=2, help="how many rounds of drawn cases")
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    parser.add_argument("--save", type=Path)
    options = parser.parse_args()

    versions = {}
    counts = map(int, options.threads.split(","))
    rows = [row for threads in counts for row in compare(threads, options, versions)]
    report(rows)
    print(f"\nseed {options.seed};", ", ".join(f"{k} {v}" for k, v in versions.items()))
    if options.save:
        options.save.write_text(
            json.dumps({"seed": options.seed, "versions": versions, "rows": rows})
        )


if __name__ == "__main__":
    main()
