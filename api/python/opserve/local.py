"""A server of one's own, for tests and scripts."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .client import Client
from .errors import Error
from .transport import Transport

# The caller's settings for some other server must not lock the client out of this one.
UNSET = ("OPSERVE_API_KEY_FILE", "OPSERVE_TLS_CERT", "OPSERVE_TLS_KEY")


def find_server() -> str | None:
    """The server program: `OPSERVE_BIN`, or else the `opserve` on PATH."""
    return os.environ.get("OPSERVE_BIN") or shutil.which("opserve")


@contextlib.contextmanager
def serve(*flags: str | os.PathLike[str], timeout: float = 60) -> Iterator[Client]:
    """Starts a server on a free loopback port, gives its client once it is ready, and stops it.

    with opserve.serve("--models", "models") as client: ...
    """
    program = find_server()
    if not program:
        raise FileNotFoundError("no opserve on PATH; set OPSERVE_BIN to the server program")
    command = [program, "--host", "127.0.0.1", "--port", "0", *flags]
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    with tempfile.TemporaryDirectory(prefix="opserve-") as folder:
        log = Path(folder, "log")  # a pipe would fill up and stall the server
        with log.open("wb") as output:
            server = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment
            )
        try:
            url = wait_until_ready(server, lambda: log.read_text(errors="replace"), timeout)
            with Client(url, timeout=timeout) as client:
                yield client
        finally:
            stop(server)


def wait_until_ready(
    server: subprocess.Popen[bytes], read_log: Callable[[], str], timeout: float
) -> str:
    deadline = time.monotonic() + timeout
    while server.poll() is None:
        if found := re.search(r"(http://127\.0\.0\.1:\d+)\D", read_log()):
            with contextlib.suppress(Error, ConnectionError):
                Transport(found[1], None, timeout, 0, None).get("/readyz")
                return found[1]
        if time.monotonic() > deadline:
            raise TimeoutError(f"the server was not ready after {timeout} s:\n{read_log()}")
        time.sleep(0.01)
    raise RuntimeError(f"the server ended with status {server.returncode}:\n{read_log()}")


def stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    try:
        server.wait(10)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()
