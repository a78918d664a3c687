"""Supervision: a driver that misbehaves costs one request."""

import concurrent.futures
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from tests.python.driving import GATHER, Moody, data, ok, refusal
from tests.python.serving import PATIENCE, PROGRAM, Server, environment, wait_until


@pytest.fixture
def moody(tmp_path):
    return Moody(tmp_path)


def gather(server, backend):
    return server.post(f"/ops/gather?backend={backend}", GATHER)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def is_gone(message):
    """Whether the driver that got the message has left nothing behind."""
    processes = [message["pid"], message["child"]]
    return not any(map(is_running, processes)) and not Path(message["folder"]).exists()


def run_program(*flags):
    return subprocess.run(
        [PROGRAM, *flags], capture_output=True, text=True, env=environment(), timeout=PATIENCE
    )


@pytest.mark.parametrize(
    ("fault", "detail"),
    [
        ("crash", "ended without a reply"),
        ("half", "ended without a reply"),
        ("garbage", 'wrote "Segmenta"'),
        ("junk", "unreadable reply"),
        ("wrong-shape", "returned int64 [1, 2, 2] in place of int64 [2, 2]"),
        ("wrong-dtype", "returned uint64 [2, 2] in place of int64 [2, 2]"),
        ("no-output", "left out output"),
        ("stale", "with id"),
    ],
)
def test_a_fault_costs_one_request_and_a_restart(start_server, moody, fault, detail):
    server = start_server("--driver", moody.spec)
    assert detail in refusal(gather(server, f"{fault},cpu"), 502, "driver_failed")["detail"]
    assert data(ok(gather(server, "plain"))) == {"output": [1, 1, 4, 3]}
    first, second = moody.messages("run")
    assert first["pid"] != second["pid"]
    wait_until(lambda: is_gone(first))


def test_a_reported_error_needs_no_restart(start_server, moody):
    server = start_server("--driver", moody.spec)
    assert "on fire" in refusal(gather(server, "error"), 502, "driver_failed")["detail"]
    ok(gather(server, "plain"))
    assert len(moody.messages("describe")) == 1


def test_a_hung_driver_is_killed_at_the_deadline(start_server, moody):
    server = start_server("--driver", moody.spec, "--timeout", 2)
    refusal(gather(server, "hang"), 504, "timeout")
    wait_until(lambda: gather(server, "plain").status == 200)
    wait_until(lambda: is_gone(moody.messages("describe")[0]))


def test_a_hung_driver_delays_nothing_on_cpu_or_on_other_drivers(start_server, moody):
    server = start_server("--driver", moody.spec, "--driver", "example", "--threads", 1)
    heavy = {"inputs": {"input": [[1.0] * 100_000]}, "params": {"kernel_size": 1000}}
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        hung = pool.submit(gather, server, "hang")
        [message] = wait_until(lambda: moody.messages("run"))
        queued = [pool.submit(gather, server, "plain") for _ in range(5)]
        for backend in ("cpu", "cpu&verify=true", "example"):
            ok(gather(server, backend))
            ok(server.post(f"/ops/max_pool1d?backend={backend}", heavy))
        assert not any(request.done() for request in [hung, *queued])
        os.kill(message["pid"], signal.SIGKILL)
        assert [request.result().status for request in [hung, *queued]] == [502] + [200] * 5


def test_only_requests_for_a_driver_wait_for_its_start(start_server, moody, tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    slow = f"exec:read _ < {gate}; {moody.spec.removeprefix('exec:')}"
    server = start_server("--driver", slow, ready=False)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = pool.submit(gather, server, "plain")
        ok(gather(server, "cpu"))
        assert (server.get("/readyz").status, waiting.done()) == (503, False)
        gate.write_text("go\n")
        ok(waiting.result())
    assert server.get("/readyz").status == 200


def test_a_driver_that_dies_while_idle_costs_nothing(start_server, moody):
    server = start_server("--driver", moody.spec)
    os.kill(moody.messages("describe")[0]["pid"], signal.SIGKILL)
    wait_until(lambda: len(moody.messages("describe")) == 2)
    ok(gather(server, "plain"))


def pauses(server):
    return re.findall(r"restarting it in (\S+) s", server.stderr())


@pytest.mark.parametrize("command", ["exit 3", "cat", "yes"])
def test_a_driver_that_cannot_start_is_retried_with_back_off(start_server, command):
    server = start_server("--driver", f"exec:{command}", ready=False)
    wait_until(lambda: len(pauses(server)) >= 4)
    assert pauses(server)[:4] == ["0", "0.1", "0.2", "0.4"]
    assert server.get("/readyz").status == 503
    ok(gather(server, "cpu"))
    refusal(gather(server, "anything"), 502, "driver_failed")
    listed = ok(server.get("/backends"))["backends"][1]
    assert (listed["name"], listed["available"]) == ("exec-1", False)


def test_a_driver_that_stays_down_is_passed_over(start_server, moody, tmp_path):
    once = f"exec:mkdir {tmp_path}/started && {moody.spec.removeprefix('exec:')}"
    server = start_server("--driver", once)
    refusal(gather(server, "crash"), 502, "driver_failed")
    answer = ok(gather(server, "plain,cpu"))
    assert answer["backend"] == "cpu"
    assert "exited with status 1" in answer["skipped"][0]["reason"]
    refusal(gather(server, "plain"), 502, "driver_failed")


def test_a_sound_reply_ends_the_back_off(start_server, moody):
    server = start_server("--driver", moody.spec)
    for backend in ["crash", "crash", "plain", "crash", "plain"]:
        gather(server, backend)
    assert pauses(server) == ["0", "0.1", "0"]


def test_stopping_leaves_nothing_behind(moody):
    with Server("--driver", moody.spec) as server:
        ok(gather(server, "plain"))
    wait_until(lambda: is_gone(moody.messages("run")[0]))


def test_results_count_against_the_memory_budget(start_server, moody):
    server = start_server("--driver", moody.spec, "--memory", "32M", "--max-body", "1M")
    inputs = {"condition": [[True]] * 4096, "input": [1.0] * 4096, "other": 0}
    refusal(server.post("/ops/where?backend=plain", {"inputs": inputs}), 413, "too_large")
    assert moody.groups() == []
    ok(gather(server, "chatty"))


def test_large_tensors_pass_both_ways(start_server):
    values = list(range(400_000))
    reply = start_server("--driver", "example").post(
        "/ops/abs?backend=example", {"inputs": {"input": values}}
    )
    assert data(ok(reply)) == {"output": values}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--driver", "armm"], "give arm, ort or exec:COMMAND"),
        (["--driver", "../opserve"], "give arm, ort or exec:COMMAND"),
        (["--driver", "exec:"], "needs a command"),
        (["--backend", "tosa-fp"], 'no backend "tosa-fp"'),
    ],
)
def test_wrong_flags_stop_the_start(flags, message):
    done = run_program("--port", "0", *flags)
    assert done.returncode != 0
    assert message in done.stderr


def test_a_missing_tool_is_named(start_server, tmp_path):
    server = start_server("--driver", "ort", env={"OPSERVE_NPU_DIR": str(tmp_path)})
    assert "make npu-tools" in refusal(gather(server, "ort-cpu"), 422, "unsupported")["detail"]
    assert ok(server.post("/ops/gather/plan", GATHER))["backends"]["ort-cpu"]["supported"]


def test_check_driver_passes_a_sound_driver():
    done = run_program("--check-driver", "example")
    assert done.returncode == 0, done.stdout
    assert re.search(r"example +gather +28 matched +3 refused +0 failed", done.stdout)


def test_check_driver_fails_a_wrong_or_dead_one(moody):
    done = run_program("--check-driver", f"{moody.spec} off-by-one")
    assert done.returncode == 1
    assert "FAILED gather on off-by-one: its result differs" in done.stdout
    assert run_program("--check-driver", "exec:true").returncode == 1
