"""Artifacts, estimates, and what the tools leave behind."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import numpy as np
import opserve
import pytest

from tests.npu.cases import check, pool
from tests.python.serving import Server, wait_until

POOL = pool(np.zeros([4, 64, 50], "int8"), 4, 2)


@pytest.mark.parametrize(
    ("backend", "form", "magic", "package"),
    [
        ("tosa-int", "tosa", b"TOSA", "tosa-tools"),
        ("ethos-u55", "ethos-u-command-stream", b"COP1", "ethos-u-vela"),
        ("ethos-u85", "ethos-u-command-stream", b"COP1", "ethos-u-vela"),
        ("vgf", "vgf", b"VGF1", "ai-ml-sdk-model-converter"),
    ],
)
def test_compile_gives_the_tools_own_file(arm, tools, backend, form, magic, package):
    program = arm.compile(*POOL, backend=backend)
    assert program["format"] == form
    assert magic in program["artifact"][:8]
    folders = [str(folder) for folder in tools.glob("lib/python3*/site-packages")]
    [installed] = metadata.distributions(name=package, path=folders)
    assert program["tools"][package] == installed.version


def estimate(arm, backend, **options):
    return arm.compile(*POOL, backend=backend, **options)["estimate"]


@pytest.mark.parametrize(("backend", "hertz"), [("ethos-u55", 5e8), ("ethos-u85", 1e9)])
def test_estimates_hold_together(arm, backend, hertz):
    figures = estimate(arm, backend)
    assert figures == estimate(arm, f"{backend}-128")
    assert figures["seconds"] == pytest.approx(figures["cycles"] / hertz)
    assert figures["sram_bytes"] >= POOL.inputs["input"].nbytes


@pytest.mark.parametrize(
    ("backend", "macs"),
    [("ethos-u55", [32, 64, 128, 256]), ("ethos-u85", [128, 256, 512, 1024, 2048])],
)
def test_the_mac_count_reaches_vela(arm, backend, macs):
    programs = [arm.compile(*POOL, backend=f"{backend}-{count}") for count in macs]
    assert len({program["artifact"] for program in programs}) == len(macs)
    assert programs[-1]["estimate"]["cycles"] < programs[0]["estimate"]["cycles"]


def test_every_memory_mode_compiles(arm):
    for mode in "Shared_Sram", "Sram_Only":
        assert estimate(arm, "ethos-u55", memory_mode=mode)["cycles"] > 0
    shared = estimate(arm, "ethos-u85", memory_mode="Shared_Sram")
    for size in "", "_256KB", "_384KB", "_512KB":
        dedicated = estimate(arm, "ethos-u85", memory_mode=f"Dedicated_Sram{size}")
        assert dedicated["sram_bytes"] < shared["sram_bytes"]  # the input lies in DRAM


def test_an_ethos_run_says_where_its_values_come_from(arm):
    device = check(arm, POOL, "ethos-u85").report["device"]
    assert "not executed" in device
    assert "reference model" in device


def test_names_in_a_request_reach_no_tool(arm):
    name = "a b'\"$(exit 1)/../x"
    params = {"kernel_size": 2}
    nodes = [
        {
            "op": "max_pool1d",
            "inputs": {"input": name},
            "params": params,
            "outputs": {"output": "y"},
        }
    ]
    graph = arm.graph(nodes, ["y"])
    assert (
        name.encode()
        not in graph.compile({name: np.int8([[1, 2]])}, backend="tosa-int")["artifact"]
    )
    assert graph.run({name: np.int8([[1, 2]])}, backend="tosa-int").outputs["y"] == 2


def children(process):
    lists = Path(f"/proc/{process}/task").glob("*/children")
    return [int(child) for listed in lists for child in listed.read_text().split()]


def has_ended(process):
    try:
        return ") Z " in Path(f"/proc/{process}/stat").read_text()
    except OSError:
        return True


@pytest.fixture
def own(tools, tmp_path):
    """A server whose temporary files go to `tmp_path`, with its client and its driver's id."""
    variables = {"TMPDIR": str(tmp_path), "OPSERVE_NPU_DIR": str(tools)}
    with Server("--driver", "arm", env=variables) as server, opserve.Client(server.url) as client:
        [driver] = children(server.process.pid)
        yield client, driver
    assert not list(tmp_path.iterdir())


def test_no_file_outlives_its_request(own, tmp_path):
    client, _ = own
    for backend in "tosa-int", "ethos-u55", "vgf":
        check(client, POOL, backend)
    assert not list(tmp_path.glob("*/*"))


def test_vela_is_kept_and_comes_back_after_a_crash(own):
    client, driver = own
    client.compile(*POOL, backend="ethos-u55")
    [adapter] = children(driver)
    client.compile(*POOL, backend="ethos-u85")
    assert children(driver) == [adapter]

    os.kill(adapter, signal.SIGKILL)
    wait_until(lambda: has_ended(adapter))
    assert client.compile(*POOL, backend="ethos-u85-256")["estimate"]["cycles"] > 0


def test_a_killed_driver_leaves_no_file_or_process(own, tmp_path):
    client, driver = own
    client.compile(*POOL, backend="ethos-u55")
    [adapter] = children(driver)
    os.kill(adapter, signal.SIGSTOP)  # holds the next compile while its files exist

    with ThreadPoolExecutor() as background:
        request = background.submit(client.compile, *POOL, backend="ethos-u85")
        wait_until(lambda: list(tmp_path.rglob("graph.tosa")))
        os.kill(driver, signal.SIGKILL)
        assert request.exception().status == 502
    wait_until(lambda: has_ended(adapter) and not any(tmp_path.glob("*/*")))
