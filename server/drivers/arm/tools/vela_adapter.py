"""Keeps Vela loaded, since importing it takes far longer than compiling a small graph.

Each line read is an accelerator, a system config, a memory mode and a folder that holds graph.tosa.
The line written back is "compiled CYCLES SECONDS SRAM_BYTES", with the command stream left in the
folder, or "refused REASON", or "failed REASON".
"""

import csv
import os
import sys
from pathlib import Path

import numpy as np
from ethosu.vela import vela


def compile_graph(accelerator: str, system_config: str, memory_mode: str, folder: str) -> str:
    os.chdir(folder)
    options = {
        "accelerator-config": accelerator,
        "config": "Arm/vela.ini",
        "system-config": system_config,
        "memory-mode": memory_mode,
        "output-format": "raw",
        "output-dir": ".",
    }
    try:
        vela.main(["graph.tosa", *(f"--{name}={value}" for name, value in options.items())])
    except RuntimeError as verdict:
        return f"refused {verdict}"
    Path("commands").write_bytes(np.load("graph_vela.npz")["cmd_data"].tobytes())
    [summary] = csv.DictReader(Path(f"graph_summary_{system_config}.csv").read_text().splitlines())
    sram_bytes = round(float(summary["sram_memory_used"]) * 1024)
    return f"compiled {summary['cycles_total']} {summary['inference_time']} {sram_bytes}"


def main() -> None:
    replies = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Vela prints a report

    def reply(text: str) -> None:
        os.write(replies, " ".join(text.split())[:600].encode("ascii", "replace") + b"\n")

    for line in sys.stdin:
        # In a child, a crash or a leak in Vela's native code ends with its job.
        if os.fork() == 0:
            try:
                reply(compile_graph(*line.rstrip("\n").split(" ", 3)))
            except BaseException as error:
                reply(f"failed {error!r}")
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status:
            reply(f"failed it crashed with status {status}")


if __name__ == "__main__":
    main()
