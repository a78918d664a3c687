"""Mixed good, bad and aborted requests on loopback: every answer must be right, and memory flat.

The run has ten rounds. After each the server rests, and what it still holds is compared with what
it held after the second, by when its code is paged in.
"""

import argparse
import collections
import sys
import time
from pathlib import Path

from tests.python.server.workload import FLAGS, run_clients
from tests.python.serving import Server, wait_until

ROUNDS = 10
ALLOWED_GROWTH = 1_000_000


def run_round(server: Server, seconds: float, seed: int, pause: float) -> collections.Counter[str]:
    end = time.monotonic() + seconds
    counts: collections.Counter[str]
    counts = run_clients(server, 6, lambda _: time.monotonic() < end, pause, seed)
    wait_until(lambda: server.metric("opserve_connections") == 1)
    wait_until(lambda: server.metric("opserve_memory_bytes", use="requests") == 0)
    time.sleep(2.5)  # for the cache to expire
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--pause", type=float, default=0.02, help="seconds between requests")
    options = parser.parse_args()

    totals: collections.Counter[str] = collections.Counter()
    resident = []
    with Server(*FLAGS) as server:
        for number in range(ROUNDS):
            totals += run_round(server, options.minutes * 60 / ROUNDS, number * 100, options.pause)
            resident.append(server.memory())
            files = len(list(Path(f"/proc/{server.process.pid}/fd").iterdir()))
            print(
                f"round {number + 1}: {totals.total()} requests; at rest {resident[-1] / 1e6:.1f} "
                f"MB and {files} open files; peak {server.memory('VmHWM') / 1e6:.1f} MB",
                flush=True,
            )
    growth = resident[-1] - resident[1]
    print(", ".join(f"{count} {action}" for action, count in totals.most_common()))
    print(f"no wrong answer; memory grew by {growth / 1e6:.2f} MB")
    return 0 if growth <= ALLOWED_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
