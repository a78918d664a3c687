"""A server of one's own, for tests and scripts."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .client import Client
from .targets import Json

START_LIMIT = 120  # seconds
# The caller's settings for some other server must not lock the client out of this one.
UNSET = ("OPSERVE_API_KEY_FILE", "OPSERVE_TLS_CERT", "OPSERVE_TLS_KEY")


def find_server() -> str | None:
    """The server program: `OPSERVE_BIN`, or else the `opserve` on PATH."""
    return os.environ.get("OPSERVE_BIN") or shutil.which("opserve")


@contextlib.contextmanager
def serve(*flags: str | os.PathLike[str], **settings: Any) -> Iterator[Client]:
    """Starts a server on a free loopback port, gives its client once it is ready, and stops it.

    `flags` are the server's, such as `"--models", "models"`; `settings` are the client's.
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
            with wait_until_ready(server, log, settings) as client:
                yield client
        finally:
            stop(server)


def wait_until_ready(server: subprocess.Popen[bytes], log: Path, settings: Json) -> Client:
    deadline = time.monotonic() + START_LIMIT
    while server.poll() is None and time.monotonic() < deadline:
        if found := re.search(rb"(https?://127\.0\.0\.1:\d+)\D", log.read_bytes()):
            client = Client(found[1].decode(), **settings)
            if client.is_ready():
                return client
        time.sleep(0.01)
    raise RuntimeError(f"the server did not start:\n{log.read_text(errors='replace')}")


def stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    try:
        server.wait(10)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()
