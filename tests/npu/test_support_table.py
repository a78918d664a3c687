"""The op-by-backend table of docs/npu.md is what `plan` answers. As a program, this rewrites it."""

import re
from pathlib import Path

import opserve

PAGE = Path(__file__).parents[2] / "docs/npu.md"
TABLE = re.compile(r"(?<=<!-- make docs-npu -->\n)(\|.*\n)*")
BACKENDS = ["tosa-fp", "tosa-int", "ethos-u55", "ethos-u85", "vgf", "ort-cpu"]
GROUPS = {
    "bool": ["bool"],
    "integers": ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"],
    "floats": ["float16", "bfloat16", "float32", "float64"],
}


def calls(dtype):
    def tensor(*shape, dtype=dtype):
        return {"dtype": dtype, "shape": shape}

    def pool(note, **params):
        return "max_pool1d", note, {"input": tensor(2, 4, 32)}, {"kernel_size": 4, **params}

    x, ids, pairs = tensor(4, 8), tensor(3, dtype="int64"), tensor(3, 2, dtype="int64")
    slices = {"slice_sizes": [2, 2], "offset_dims": [1, 2], "start_index_map": [0, 1]}
    yield "gather", "", {"input": x, "index": pairs}, {"dim": 0}
    yield "index_select", "", {"input": x, "index": ids}, {"dim": 1}
    slices["index_vector_dim"] = 1
    yield "stablehlo_gather", "", {"operand": x, "start_indices": pairs}, slices
    yield "where", "", {"condition": tensor(8, dtype="bool"), "input": x, "other": x}, {}
    yield pool("", stride=2, padding=1)
    yield pool(", stride 4", stride=4)
    yield pool(", stride 4 with padding", stride=4, padding=1)
    yield pool(", dilation 2", stride=2, dilation=2)
    yield pool(", with indices", stride=2, return_indices=True)


def takers(client, op, inputs, params, **options):
    try:
        verdicts = client.plan(op, inputs, params, backend=BACKENDS, **options)["backends"]
    except opserve.Error as error:
        assert error.code == "invalid_dtype"  # the op itself has no such dtype
        return []
    return [name for name in BACKENDS if verdicts[name]["supported"]]


def describe(taken):
    words = []
    for group, dtypes in GROUPS.items():
        present = [dtype for dtype in dtypes if dtype in taken]
        words += [group] if present == dtypes else present
    words += ["quantized"] * ("quantized" in taken)
    return ", ".join(words).replace("float16, bfloat16, float32", "floats to 32 bits") or "no"


def table():
    rows = {}
    columns = [(dtype, dtype, None) for dtypes in GROUPS.values() for dtype in dtypes]
    with opserve.serve("--driver", "arm", "--driver", "ort", timeout=300) as client:
        for label, dtype, quantize in [*columns, ("quantized", "float32", "int8")]:
            for op, note, inputs, params in calls(dtype):
                row = rows.setdefault(f"`{op}`{note}", {name: [] for name in BACKENDS})
                for name in takers(client, op, inputs, params, quantize=quantize):
                    row[name].append(label)
    lines = [["Op", *(f"`{name}`" for name in BACKENDS)], ["---"] * (1 + len(BACKENDS))]
    lines += [[title, *map(describe, row.values())] for title, row in rows.items()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def test_the_table_is_up_to_date():
    assert TABLE.search(PAGE.read_text())[0] == table(), "run `make docs-npu`"


if __name__ == "__main__":
    PAGE.write_text(TABLE.sub(table(), PAGE.read_text()))
