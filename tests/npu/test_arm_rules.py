"""The rules that answer `plan`, against the verdicts of Arm's own tools."""

import itertools
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.npu.cases import FLOATS, INTEGERS, MAKERS, package_program, pool, random_calls

ADAPTER = Path(__file__).parents[2] / "server/drivers/arm/tools/vela_adapter.py"
SYSTEMS = {"ethos-u55": "Ethos_U55_High_End_Embedded", "ethos-u85": "Ethos_U85_SYS_DRAM_Mid"}


@pytest.fixture(scope="module")
def vela(tools, tmp_path_factory):
    """Vela's verdict on a .tosa file, with none of the driver's rules in between."""
    folder = tmp_path_factory.mktemp("vela")
    command = [tools / "bin/python", "-I", ADAPTER]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as tool:

        def verdict(backend, tosa):
            (folder / "graph.tosa").write_bytes(tosa)
            print(f"{backend}-128", SYSTEMS[backend], "Shared_Sram", folder, file=tool.stdin)
            tool.stdin.flush()
            return tool.stdout.readline()

        yield verdict


def rows(*shape, dtype="int8"):
    return np.zeros(shape, dtype)


def pooling_sweep():
    for stride, padding, ceil_mode in itertools.product([1, 3, 4, 9], [0, 1], [False, True]):
        for length in 4, 21:
            yield pool(rows(2, 3, length), 4, stride, padding, ceil_mode=ceil_mode)
        yield pool(rows(3, 21), 3, stride, padding, ceil_mode=ceil_mode, dilation=2)
    for dtype, return_indices in itertools.product(["uint8", "int16", "int32"], [False, True]):
        yield pool(rows(3, 21, dtype=dtype), 3, 2, 1, return_indices=return_indices)
    for kernel in 256, 257, 8192:
        yield pool(rows(2, 8200), kernel, 3, kernel // 2)
    yield pool(rows(2**16, 4), 2)
    yield pool(rows(2, 2**16), 2, 1)
    for count, dilation in (1, 2**16), (1, 2**16 + 1), (300, 300):
        yield pool(rows(count, 2 * dilation), 2, 1, dilation=dilation)


def disagreements(arm, vela, calls):
    """Also gives what Vela said, so that a sweep cannot pass by covering one side only."""
    wrong, verdicts = [], set()
    for call in calls:
        plan = arm.plan(*call)["backends"]
        tosa = arm.compile(*call, backend="tosa-int")["artifact"]
        for backend in SYSTEMS:
            verdict = vela(backend, tosa)
            verdicts.add(verdict.split()[0])
            if plan[backend]["supported"] != verdict.startswith("compiled"):
                wrong.append(f"{call} on {backend}: {plan[backend]}, but Vela {verdict}")
    return wrong, verdicts


def test_pooling_rules_agree_with_vela(arm, vela):
    assert disagreements(arm, vela, pooling_sweep()) == ([], {"compiled", "refused"})


def test_rules_agree_with_vela_on_random_calls(arm, vela):
    calls = [call for maker in MAKERS for call in random_calls(maker, ["bool", *INTEGERS], 18, 7)]
    assert disagreements(arm, vela, calls) == ([], {"compiled", "refused"})


def test_the_u55_pools_batches(tools, vela, tmp_path):
    """The driver makes batches into channels, so this graph is written out here."""
    attribute = {"kernel": [1, 4], "stride": [1, 2], "pad": [0] * 4, "nan_mode": "PROPAGATE"}
    operator = {"op": "MAX_POOL2D", "attribute_type": "MaxPool2dAttribute", "attribute": attribute}
    ends = {"inputs": ["x"], "outputs": ["y"]}
    shapes = {"x": [4, 1, 50, 16], "y": [4, 1, 24, 16]}
    tensors = [{"name": name, "shape": shape, "type": "INT8"} for name, shape in shapes.items()]
    block = {"name": "main", "operators": [operator | ends], "tensors": tensors, **ends}
    version = {"_major": 1, "_minor": 0, "_patch": 0, "_draft": False}
    graph = {"version": version, "regions": [{"name": "main", "blocks": [block]}]}
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    flatc, schema = (package_program(tools, name) for name in ("flatc", "tosa.fbs"))
    subprocess.run([flatc, "--binary", schema, "graph.json"], cwd=tmp_path, check=True)
    assert vela("ethos-u55", (tmp_path / "graph.tosa").read_bytes()).startswith("compiled")


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize(
    ("backend", "target"),
    [
        ("tosa-fp", "profiles=pro_fp extensions=bf16"),
        ("tosa-int", "profiles=pro_int extensions=int16"),
    ],
)
def test_programs_keep_to_their_profile(arm, tools, tmp_path, backend, target, maker):
    """The reference model runs any mix of profiles, so it is the validator that shows this."""
    calls = random_calls(maker, ["bool", *INTEGERS, *FLOATS], 48, seed=8)
    taken = [call for call in calls if arm.plan(*call)["backends"][backend]["supported"]]
    assert len(taken) >= 12
    for call in taken:
        (tmp_path / "graph.tosa").write_bytes(arm.compile(*call, backend=backend)["artifact"])
        command = [
            package_program(tools, "tosa-opt"),
            "--tosa-deserialize=tosa-flatbuffer-filename=graph.tosa",
            f"--tosa-attach-target=specification_version=1.0 level=8k {target}",
            "--tosa-validate=strict-op-spec-alignment",
            "/dev/null",
        ]
        validator = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert validator.returncode == 0, f"{call}: {validator.stderr}"
