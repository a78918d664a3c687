"""One call after another from Python, arrays in and arrays out."""

import http.client
import json
import time

import opserve
import safetensors.numpy


def with_our_client(server, case):
    client, inputs = opserve.Client(server.url), case.make_inputs()
    return lambda: client.run(case.op, inputs, case.params).outputs["output"]


def with_the_standard_library(server, case):
    """FastAPI has no client of its own; this is quicker than requests or httpx."""
    connection, inputs = http.client.HTTPConnection(server.url.split("/")[2]), case.make_inputs()
    headers = {"Content-Type": "application/x-safetensors"}

    def call():
        body = safetensors.numpy.save(inputs, {"request": json.dumps({"params": case.params})})
        connection.request("POST", f"/ops/{case.op}", body, headers)
        return safetensors.numpy.load(connection.getresponse().read())["output"]

    return call


def call_rate(call, seconds=0.5):
    start, count = time.perf_counter(), 0
    while time.perf_counter() < start + seconds:
        call()
        count += 1
    return count / (time.perf_counter() - start)
