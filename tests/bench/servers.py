"""Starts opserve and each peer server on one core, and sends them load from another."""

import contextlib
import importlib.util
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.wire_forms import V2_TYPES
from tests.python.serving import PROGRAM, Address, read_reply

LOAD_CORE, SERVER_CORE = sorted(os.sched_getaffinity(0))[-2:]
START_LIMIT = 300  # seconds


class Running(Address):
    """`command` has {port} where the port goes."""

    def __init__(self, command, env=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        super().__init__(f"http://127.0.0.1:{port}")
        words = [str(word).format(port=port) for word in command]
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            ["taskset", "-c", str(SERVER_CORE), *words],
            env=os.environ | (env or {}),
            stdout=subprocess.DEVNULL,
        )

    def wait_for(self, path, message):
        """Seconds from its start to its first good answer."""
        deadline = time.perf_counter() + START_LIMIT
        while time.perf_counter() < deadline and self.process.poll() is None:
            with contextlib.suppress(ConnectionError):
                if self.post(path, message.body, message.headers).status == 200:
                    return time.perf_counter() - self.started
            time.sleep(0.0002)
        raise RuntimeError(f"{self.process.args} did not answer {path}")

    def resident_bytes(self):
        """Its own and its children's."""
        listing = [
            "ps",
            "-o",
            "rss=",
            "--pid",
            str(self.process.pid),
            "--ppid",
            str(self.process.pid),
        ]
        return 1024 * sum(map(int, subprocess.check_output(listing).split()))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        self.process.wait()


def opserve(*flags):
    return Running([PROGRAM, "--port", "{port}", *flags])


def fastapi(**env):
    flags = "--loop uvloop --http httptools --no-access-log --log-level warning --port {port}"
    return Running(
        [sys.executable, "-m", "uvicorn", "tests.bench.peers.fastapi_app:app", *flags.split()], env
    )


def triton_config(case, inputs):
    def tensor(name, array):
        dims = [-1] * array.ndim
        return f'{{name: "{name}" data_type: TYPE_{V2_TYPES[array.dtype.name]} dims: {dims}}}'

    call = json.dumps(json.dumps([case.op, case.params]))
    values = next(x for x in inputs.values() if x.dtype.kind == "f")
    return f"""backend: "python"
        input [{", ".join(tensor(name, x) for name, x in inputs.items())}]
        output [{tensor("output", values)}]
        parameters {{key: "call" value {{string_value: {call}}}}}
        instance_group [{{kind: KIND_CPU}}]"""


def triton(folder, case):
    """Serves the case's op through the Python backend, the only one that the wheel carries."""
    home = Path(importlib.util.find_spec("pytriton").origin).with_name("tritonserver")
    model = Path(folder, case.op)
    (model / "1").mkdir(parents=True)
    (model / "config.pbtxt").write_text(triton_config(case, case.make_inputs()))
    shutil.copy(Path(__file__).with_name("peers") / "triton_model.py", model / "1/model.py")
    version = "{}.{}".format(*sys.version_info)
    stub = home / "python_backend_stubs" / version / "triton_python_backend_stub"
    shutil.copy(stub, home / "backends/python")
    env = {
        "LD_LIBRARY_PATH": f"{sys.base_prefix}/lib",
        "PYTHONHOME": sys.base_prefix,
        "BENCH_PATH": f"{sys.prefix}/numpy1:{os.environ['PYTHONPATH']}",
        "PYTHONWARNINGS": "ignore",
    }
    flags = "--http-address=127.0.0.1 --http-port={port} --allow-grpc=false --allow-metrics=false"
    quiet = "--log-info=false --log-warning=false --log-error=false"
    folders = [f"--model-repository={folder}", f"--backend-directory={home}/backends"]
    return Running([home / "bin/tritonserver", *folders, *flags.split(), *quiet.split()], env)


WRK_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("{body}", "rb"):read("*a")
{headers}
function done(summary)
  local errors = summary.errors
  print(summary.requests, summary.duration, errors.status + errors.read + errors.write)
end
"""


def request_rate(server, path, message):
    """Requests a second, in a run that is long enough for twenty."""
    start = time.perf_counter()
    server.post(path, message.body, message.headers)
    once = time.perf_counter() - start
    seconds, connections = min(int(20 * once) + 1, 15), 2 if once > 0.01 else 16
    with tempfile.TemporaryDirectory() as folder:
        body, script = Path(folder, "body"), Path(folder, "post.lua")
        body.write_bytes(message.body)
        headers = "\n".join(f'wrk.headers["{k}"] = "{v}"' for k, v in message.headers.items())
        script.write_text(WRK_SCRIPT.format(body=body, headers=headers))
        flags = f"-t1 -c{connections} -d{seconds}s --timeout 60s -s {script}".split()
        command = ["taskset", "-c", str(LOAD_CORE), "wrk", *flags, server.url + path]
        count, microseconds, errors = map(int, subprocess.check_output(command).split()[-3:])
    assert errors == 0, f"{errors} requests to {path} failed"
    server.post(path, message.body, message.headers)  # lets the requests cut off finish
    return count / microseconds * 1e6


def p99_seconds(server, path, message, rate, count=5000):
    """On a fixed schedule, counting from when each request was due."""
    headers = "".join(f"{key}: {value}\r\n" for key, value in message.headers.items())
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(message.body)}\r\n"
    request = f"{head}{headers}\r\n".encode() + message.body
    latencies = []
    with server.socket() as connection:
        connection.sendall(request)
        ending = read_reply(connection).body[-8:]
        start = time.perf_counter()
        for number in range(count):
            due = start + number / rate
            while time.perf_counter() < due:
                pass
            connection.sendall(request)
            while not connection.recv(65536).endswith(ending):
                pass
            latencies.append(time.perf_counter() - due)
    return statistics.quantiles(latencies, n=100)[98]
