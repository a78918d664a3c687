"""A driver that passes messages on to the example driver, logs them, and misbehaves on request.

Each backend is named for what it does. Usage: moody_driver.py LOG EXAMPLE_DRIVER [ONLY_BACKEND]
"""

import json
import os
import struct
import subprocess
import sys
import time
from pathlib import Path

FAULTS = ["crash", "garbage", "junk", "wrong-shape", "wrong-dtype", "no-output", "stale", "half"]
OTHERS = ["plain", "hang", "error", "off-by-one", "no-pool", "lone", "late", "chatty", "compiler"]
BACKENDS = [
    *({"name": name, "device": "a test"} for name in FAULTS + OTHERS),
    {"name": "silicon", "device": "a claim", "emulated": False},
    {"name": "absent", "device": "none", "available": False, "reason": "install the widget"},
    {"name": "sized", "device": "a test", "variants": ["128", "256"], "memory_modes": ["Sram"]},
]


def read(stream):
    """A message's header and data, or exits at the end of the stream."""
    prefix = stream.read(8)
    if not prefix:
        sys.exit()
    body = stream.read(struct.unpack("<Q", prefix)[0])
    end = 8 + struct.unpack("<Q", body[:8])[0]
    return json.loads(body[8:end]), body[end:]


def frame(header, data):
    text = json.dumps(header).encode()
    return struct.pack("<QQ", 8 + len(text) + len(data), len(text)) + text + data


def write(stream, message):
    stream.write(message)
    stream.flush()


def forward(example, header, data, program):
    header["__metadata__"]["program"] = json.dumps(program | {"backend": "example"})
    write(example.stdin, frame(header, data))
    tensors, data = read(example.stdout)
    return json.loads(tensors.pop("__metadata__")["response"]), tensors, data


def answer_alone(verb, program):
    """The response, tensors and data; or None to leave the message to the example driver."""
    mood, ops = program["backend"], [node["op"] for node in program["nodes"]]
    verdicts = [{"supported": op != "max_pool1d", "reason": "no pools here"} for op in ops]
    if mood == "no-pool" and "max_pool1d" in ops:
        return {"nodes": verdicts, "supported": verb == "supports"}, {}, b""
    if verb == "run" and {"lone": len(ops) > 1, "late": "where" in ops}.get(mood):
        return {"supported": False, "reason": "the compiler said no"}, {}, b""
    if verb == "run" and mood == "error":
        return {"error": "the device is on fire"}, {}, b""
    if verb == "compile" and mood == "compiler":
        data = bytes(range(256 - len(ops), 256))
        artifact = {"dtype": "U8", "shape": [len(data)], "data_offsets": [0, len(data)]}
        response = {"format": "bytes", "tools": {"cc": "1"}, "estimate": {"cycles": 2**60 + 1}}
        return response, {"artifact": artifact}, data
    return None


def spoil(mood, response, tensors, data):
    first = next(iter(tensors.values()))
    if mood in ("crash", "hang"):
        Path(os.environ["TMPDIR"], "litter").mkdir()
        time.sleep(1000 if mood == "hang" else 0)
        os.kill(os.getpid(), 9)
    elif mood == "wrong-shape":
        first["shape"] = [1, *first["shape"]]
    elif mood == "wrong-dtype":
        first["dtype"] = "U64"
    elif mood == "no-output":
        tensors, data = {}, b""
    elif mood == "stale":
        response["id"] -= 1
    elif mood == "off-by-one" and data:
        data = bytes([data[0] ^ 1]) + data[1:]
    elif mood == "chatty":
        response["padding"] = "x" * 900_000
    message = frame({"__metadata__": {"response": json.dumps(response)}} | tensors, data)
    if mood == "half":
        write(sys.stdout.buffer, message[:-3])
        sys.exit()
    return {"garbage": b"Segmentation fault\n", "junk": message[:16] + message[:15:-1]}.get(
        mood, message
    )


def main(log, example_path, only=None):
    example = subprocess.Popen([example_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    while True:
        header, data = read(sys.stdin.buffer)
        request = json.loads(header["__metadata__"]["request"])
        program = json.loads(header["__metadata__"].get("program", "{}"))
        with Path(log).open("a") as file:
            about = {"pid": os.getpid(), "child": example.pid, "folder": os.environ["TMPDIR"]}
            print(json.dumps(request | program | about), file=file)
        if request["verb"] == "describe":
            backends = [backend for backend in BACKENDS if only in (None, backend["name"])]
            answer = {"protocol": 1, "backends": backends}, {}, b""
        else:
            answer = answer_alone(request["verb"], program)
        response, tensors, data = answer or forward(example, header, data, program)
        response = response | {"id": request["id"]}
        if request["verb"] == "run" and tensors:
            write(sys.stdout.buffer, spoil(program["backend"], response, tensors, data))
        else:
            head = {"__metadata__": {"response": json.dumps(response)}}
            write(sys.stdout.buffer, frame(head | tensors, data))


if __name__ == "__main__":
    main(*sys.argv[1:])
