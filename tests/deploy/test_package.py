"""The Debian package, which is `make install` with a unit, unpacked outside the checkout."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.python import serving

ROOT = Path(__file__).parents[2]


def run(*command, **variables):
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def package():
    return max(Path(serving.PROGRAM).parent.glob("opserve_*.deb"), key=os.path.getmtime)


@pytest.fixture(scope="module")
def root(package, tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    run("dpkg-deb", "--extract", package, folder)
    return folder


def test_it_depends_on_what_it_loads(package):
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ["libmicrohttpd", "libcjson", "libdnnl", "libgomp"])


def test_the_server_finds_its_drivers_and_matrix_library(root, monkeypatch):
    monkeypatch.setattr(serving, "PROGRAM", root / "usr/bin/opserve")
    monkeypatch.chdir("/")
    with serving.Server("--driver", "example") as server:
        ones = [[1.0] * 100] * 100  # too large for the plain loop
        product = server.post("/ops/mm", {"inputs": {"input": ones, "mat2": ones}})
        forwarded = server.post("/ops/abs?backend=example", {"inputs": {"input": [-1]}})
    assert product.json()["outputs"]["output"]["data"] == [100.0] * 10_000
    assert forwarded.json()["backend"] == "example"


def test_a_program_builds_with_pkg_config(root, tmp_path):
    flags = run(
        "pkg-config", "--define-prefix", "--cflags", "--libs", root / "usr/lib/pkgconfig/opserve.pc"
    )
    run("cc", ROOT / "examples/gather.c", *flags.split(), "-o", tmp_path / "gather")
    assert run(tmp_path / "gather", LD_LIBRARY_PATH=str(root / "usr/lib")) == "1 1 4 3\n"


def test_the_manual_has_every_flag(root):
    page = run("groff", "-man", "-Tascii", "-P-cbou", root / "usr/share/man/man1/opserve.1")
    flags = set(re.findall(r"--[a-z-]+", run(serving.PROGRAM, "--help")))
    assert len(flags) > 15
    assert flags <= set(re.findall(r"--[a-z-]+", page))


def test_the_unit_is_valid_and_hardened(root, tmp_path):
    text = (root / "usr/lib/systemd/system/opserve.service").read_text()
    unit = tmp_path / "opserve.service"
    unit.write_text(text.replace("/usr/bin/opserve", str(root / "usr/bin/opserve")))
    run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit)
    run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)
