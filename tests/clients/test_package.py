"""The package as users install it, with its pytest fixture, outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import opserve
import pytest

pytest_plugins = ["tests.support.served"]

SOURCE = Path(opserve.__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
USERS_TEST = """
def test_gather(opserve_client):
    assert opserve_client.ops.gather([[1, 2], [3, 4]], 1, [[0], [1]]).tolist() == [[1], [4]]
"""


def wheel(folder):
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, SOURCE], check=True)
    return next(folder.glob("opserve-*-py3-none-any.whl"))


def git_url(folder):
    shutil.copytree(SOURCE, folder / "api/python", ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in ("init -q", "add api", "commit -q --no-gpg-sign -m package"):
        subprocess.run([*git, *command.split()], check=True)
    return f"git+file://{folder}#subdirectory=api/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_install_and_use_the_fixture(source, served, tmp_path):
    site, project = tmp_path / "site", tmp_path / "project"
    requirement = source(tmp_path / "source")
    subprocess.run([*PIP, "install", "--no-deps", "--target", site, requirement], check=True)
    assert (site / "opserve/py.typed").exists()
    project.mkdir()
    (project / "test_mine.py").write_text(USERS_TEST)

    environment = {name: value for name, value in os.environ.items() if "OPSERVE" not in name}
    program = Path(os.environ["OPSERVE_BIN"])
    on_path = {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
    for server in (
        {"OPSERVE_URL": served.url},
        on_path if source is wheel else {"OPSERVE_BIN": program},
    ):
        settings = {**environment, **server, "PYTHONPATH": site}
        command = [sys.executable, "-m", "pytest", "-p", "no:schemathesis"]
        subprocess.run(command, cwd=project, env=settings, check=True)


def test_the_version_is_the_servers(served):
    assert opserve.__version__ == served.get("/v2").json()["version"]
