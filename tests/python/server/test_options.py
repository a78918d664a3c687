"""The command line, as a user meets it."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.python.server.calls import SMALL, check_small, padded
from tests.python.serving import PATIENCE, PROGRAM, environment


def run(*flags, **variables):
    return subprocess.run(
        [PROGRAM, *map(str, flags)],
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


def test_version():
    assert re.fullmatch(r"opserve \d+\.\d+\.\d+\n", run("--version").stdout)


def test_the_manual_lists_every_flag():
    flags = re.findall(r"^  (--[a-z-]+)", run("--help").stdout, re.M)
    manual = (Path(__file__).parents[3] / "docs/operations.md").read_text()
    assert len(flags) > 15
    assert [flag for flag in flags if f"`{flag}" not in manual] == []


@pytest.mark.parametrize(
    ("flags", "variables", "words"),
    [
        (["--prot", 1], {}, 'did you mean "--port"'),
        (["--port"], {}, "--port needs a value"),
        (["--port", 70000], {}, "from 0 to 65535"),
        (["--threads", 0], {}, '--threads is "0"'),
        (["--max-body", "lots"], {}, '"lots"'),
        (["--max-connections", 10_000_000], {}, "open files"),
        (["--tls-cert", "cert.pem"], {}, "together"),
        (["--allow-origin", "app.example"], {}, "scheme and host"),
        ([], {"OPSERVE_TIMEOUT": "soon"}, 'OPSERVE_TIMEOUT is "soon"'),
        ([], {"OPSERVE_ISA": "avx9"}, 'OPSERVE_ISA is "avx9"'),
    ],
)
def test_a_wrong_option_is_named(flags, variables, words):
    result = run(*flags, **variables)
    assert result.returncode == 2 and words in result.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--api-key-file", "/no/such/file"], "No such file"),
        (["--api-key-file", os.devnull], "empty"),
        (["--tls-cert", __file__, "--tls-key", __file__], "not a PEM certificate"),
        (["--models", "/no/such/folder"], "No such file"),
    ],
)
def test_an_unusable_file_stops_the_start(flags, words):
    result = run("--port", 0, *flags)
    assert result.returncode == 1 and words in result.stderr and not result.stdout


def test_it_listens_on_loopback_and_will_not_share_a_port(start_server):
    first = start_server()
    assert first.host == "127.0.0.1"
    second = run("--port", first.port)
    assert second.returncode == 1 and "already in use" in second.stderr


def test_variables_apply_and_flags_win(start_server):
    variables = {"OPSERVE_MAX_BODY": "1K", "OPSERVE_MEMORY": "32M"}
    server = start_server("--memory=64M", env=variables)
    check_small(server.post("/ops/gather", padded(1024)))
    assert server.post("/ops/gather", padded(1025)).status == 413
    assert server.metric("opserve_memory_limit_bytes") == 64 << 20


def test_it_raises_the_open_file_limit(start_server):
    server = start_server(prefix=["prlimit", "--nofile=64:2048"])
    limits = Path(f"/proc/{server.process.pid}/limits").read_text()
    assert re.search(r"Max open files\s+2048\s+2048", limits)
    check_small(server.post("/ops/gather", SMALL))


def test_health_check(start_server):
    server = start_server()
    assert run("--health-check", OPSERVE_PORT=str(server.port)).returncode == 0
    server.stop()
    result = run("--health-check", "--port", server.port)
    assert result.returncode == 1 and "refused" in result.stderr


@pytest.mark.parametrize(
    ("given", "spins"),
    [({}, "10000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "passive"}, "0")],
)
def test_idle_threads_spin_briefly_unless_told_otherwise(start_server, monkeypatch, given, spins):
    for name in ("GOMP_SPINCOUNT", "OMP_WAIT_POLICY"):
        monkeypatch.delenv(name, raising=False)
    server = start_server("--threads", 2, env=given | {"OMP_DISPLAY_ENV": "verbose"})
    assert re.findall(r"GOMP_SPINCOUNT = '(\d+)'", server.stderr())[-1] == spins
    assert Path(f"/proc/{server.process.pid}/comm").read_text().startswith("opserve")
