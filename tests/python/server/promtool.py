"""Run by `make test-metrics`, apart from the rest because promtool is a large install."""

import subprocess

from tests.python.server.workload import FLAGS, run_clients


def test_promtool_accepts_the_metrics(start_server):
    server = start_server(*FLAGS, "--access-log")
    run_clients(server, 1, lambda client: client.counts.total() < 50)
    page = server.get("/metrics").body
    assert b'op="index_select"' in page
    subprocess.run(["promtool", "check", "metrics"], input=page, check=True)
