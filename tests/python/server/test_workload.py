"""The soak's workload, briefly. `make test-tsan` runs it under ThreadSanitizer."""

import signal

from tests.python.server.workload import FLAGS, run_clients
from tests.python.serving import wait_until


def test_mixed_clients_get_right_answers_and_leave_nothing_behind(start_server):
    server = start_server(*FLAGS, "--access-log")
    server.process.send_signal(signal.SIGHUP)
    counts = run_clients(server, 6, lambda client: client.counts.total() < 80)
    assert counts["abort"] > 10 and counts["binary"] > 10
    wait_until(lambda: server.metric("opserve_connections") == 1)
    wait_until(lambda: server.metric("opserve_memory_bytes", use="requests") == 0)
