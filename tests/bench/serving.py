"""Times opserve and the peer servers over HTTP, checks that they agree, and prints the ratios."""

import argparse
import json
import os
import re
import secrets
import shutil
import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from tests.bench import callers, model_cases, servers
from tests.bench.kernel_cases import picking
from tests.bench.wire_forms import FORMS, first_output

SMALL = picking.gather((2, 5), 1)
PEER_PACKAGES = ["fastapi", "uvloop", "orjson", "torch", "onnxruntime", "nvidia-pytriton"]


def grid(rng):
    """Each case with its forms and, for some, the ratio that we aim for."""
    binary = ["safetensors", "v2"]
    yield SMALL, {"json": 5}
    yield picking.gather((64, 64), 1), dict.fromkeys(FORMS, 4) | dict.fromkeys(binary, 8)
    yield (
        picking.gather((1024, 1024), 1),
        {"json": 6, "json, 17 digits": 6} | dict.fromkeys(binary, 2),
    )

    def drawn():
        return tuple(int(size) for size in rng.integers(20, 300, 2))

    table, square, rows = drawn(), drawn(), drawn()
    for case in (
        picking.index_select(table, 0, table[0]),
        picking.where(square, square, square),
        picking.max_pool1d((1, *drawn()), 3, 2),
        picking.stablehlo_gather(rows, rows[0], (1, rows[1])),
    ):
        yield case, dict.fromkeys(["json", str(rng.choice(list(FORMS)[1:4])), *binary])


def checked_rate(server, path, form, call, wanted, tolerance=0):
    """Checks the server's answer, and returns a function that measures its rate."""
    message = FORMS[form](*call)
    server.wait_for(path, message)
    got = first_output(form, server.post(path, message.body, message.headers))
    np.testing.assert_allclose(got, wanted, 0, tolerance, err_msg=server.url + path)
    return partial(servers.request_rate, server, path, message)


class Bench:
    def __init__(self, options):
        self.options, self.rows = options, []

    def wants(self, name):
        return re.search(self.options.only, name)

    def add(self, name, unit, ours, peers, target, floor=None):
        rate = unit == "req/s"
        best = (max if rate else min)(peers, key=peers.get)
        ratio = ours / peers[best] if rate else peers[best] / ours
        row = {"case": name, "unit": unit, "ours": ours, "peers": peers, "fastest": best}
        self.rows.append(row | {"ratio": ratio, "target": target, "floor": floor})
        print(f"{ratio:6.1f} {name}", file=sys.stderr)

    def medians(self, *measures):
        """They take turns, so that a slow spell of the machine falls on all alike."""
        runs = [[measure() for measure in measures] for _ in range(self.options.runs)]
        return np.median(runs, axis=0).tolist()

    def time_op(self, case, forms, ours, python, echo):
        call, path = (case.make_inputs(), case.params), f"/ops/{case.op}"
        for form, target in forms.items():
            if not self.wants(name := f"{case.name[:48]}; {form}"):
                continue
            message = FORMS[form](*call)
            own_path = f"/v2/models/{case.op}/infer" if form == "v2" else path
            reply = ours.post(own_path, message.body, message.headers)
            wanted = first_output(form, reply)
            # FastAPI has no v2, so its own binary form stands in; the faster peer counts.
            python_form = "safetensors" if form == "v2" else form
            own, peer, floor = self.medians(
                checked_rate(ours, own_path, form, call, wanted),
                checked_rate(python, path, python_form, call, wanted),
                partial(servers.request_rate, echo, f"/{len(reply.body)}", message),
            )
            peers = {"fastapi": peer}
            if form == "v2":
                with (
                    tempfile.TemporaryDirectory() as folder,
                    servers.triton(folder, case) as triton,
                ):
                    [peers["triton"]] = self.medians(
                        checked_rate(triton, own_path, form, call, wanted)
                    )
            self.add(name, "req/s", own, peers, target, floor)

    def time_client(self, case, ours, python):
        if not self.wants(name := f"{case.name[:48]}; Python client"):
            return
        own = callers.with_our_client(ours, case)
        peer = callers.with_the_standard_library(python, case)
        np.testing.assert_array_equal(own(), peer())
        rate, peer_rate = self.medians(*(partial(callers.call_rate, call) for call in (own, peer)))
        self.add(name, "req/s", rate, {"fastapi": peer_rate}, None)

    def time_ops(self):
        small, path = FORMS["json"](SMALL.make_inputs(), SMALL.params), "/ops/gather"
        echo_command = [self.options.build / "echo", "{port}"]
        with (
            servers.opserve() as ours,
            servers.fastapi() as python,
            servers.Running(echo_command) as echo,
        ):
            for server in (ours, python, echo):
                server.wait_for(path, small)
            for case, forms in grid(np.random.default_rng(self.options.seed)):
                self.time_op(case, forms, ours, python, echo)
                self.time_client(case, ours, python)
            if self.wants(name := "p99 of small requests at half the peer's rate"):
                [top] = self.medians(partial(servers.request_rate, python, path, small))
                own, peer = self.medians(
                    partial(servers.p99_seconds, ours, path, small, top / 2),
                    partial(servers.p99_seconds, python, path, small, top / 2),
                )
                self.add(name, "us", own * 1e6, {"fastapi": peer * 1e6}, 3)

    def time_models(self):
        cases = [case for case in model_cases.CASES if self.wants(case[0])]
        if not cases:
            return
        folder = self.options.build / "bench-models"
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as unfinished:
                model_cases.write_models(unfinished)
                shutil.copytree(unfinished, folder, copy_function=os.link)
        with (
            servers.opserve("--models", folder) as ours,
            servers.fastapi(BENCH_MODELS=str(folder)) as python,
        ):
            for name, model, inputs, target in cases:
                path, form, call = f"/models/{model}", "safetensors", (inputs, {})
                message = FORMS[form](*call)
                python.wait_for(f"/ort{path}", message)  # or its start would share our core
                ours.wait_for(path, message)
                wanted = first_output(form, ours.post(path, message.body, message.headers))
                aims = {"torch": target, "ort": target if model == "table" else 1}
                own, *rates = self.medians(
                    checked_rate(ours, path, form, call, wanted),
                    *(
                        checked_rate(python, f"/{peer}{path}", form, call, wanted, 1e-4)
                        for peer in aims
                    ),
                )
                floor = model_cases.peak_rate(model, inputs)
                for (peer, aim), rate in zip(aims.items(), rates, strict=True):
                    self.add(
                        f"{name}; {peer}", "req/s", own, {f"fastapi + {peer}": rate}, aim, floor
                    )

    def time_start(self):
        def start(make_server, form="json", path="/ops/gather"):
            message = FORMS[form](SMALL.make_inputs(), SMALL.params)
            with make_server() as server:
                return server.wait_for(path, message) * 1e3, server.resident_bytes() / 1e6

        def start_triton():
            with tempfile.TemporaryDirectory() as folder:
                return start(
                    partial(servers.triton, folder, SMALL), "v2", "/v2/models/gather/infer"
                )

        if not self.wants("cold start; idle memory"):
            return
        ours, python, triton = self.medians(
            partial(start, servers.opserve), partial(start, servers.fastapi), start_triton
        )
        peers = {"fastapi": python, "triton": triton}
        for at, (name, unit) in enumerate(
            [("cold start to first answer", "ms"), ("idle memory", "MB")]
        ):
            self.add(name, unit, ours[at], {peer: found[at] for peer, found in peers.items()}, 50)

    def report(self):
        print(f"{'ratio':>6} {'aim':>4} {'ours':>9} {'peer':>9} {'floor':>9} {'unit':<6}peer, case")
        for row in sorted(self.rows, key=lambda row: row["ratio"] / (row["target"] or 2)):
            floor = f"{row['floor']:9.1f}" if row["floor"] else ""
            print(
                f"{row['ratio']:6.2f} {row['target'] or '':>4} {row['ours']:9.1f} "
                f"{row['peers'][row['fastest']]:9.1f} {floor:>9} {row['unit']:<6}"
                f"{row['fastest']}, {row['case']}"
            )
        versions = {name: version(name) for name in PEER_PACKAGES}
        print(f"\nseed {self.options.seed};", ", ".join(f"{k} {v}" for k, v in versions.items()))
        saved = {"seed": self.options.seed, "versions": versions, "rows": self.rows}
        (self.options.build / "http.json").write_text(json.dumps(saved))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--only", default="", help="a pattern for the case")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    bench = Bench(parser.parse_args())
    os.sched_setaffinity(0, [servers.LOAD_CORE])
    bench.time_start()
    bench.time_ops()
    bench.time_models()
    bench.report()


if __name__ == "__main__":
    main()
