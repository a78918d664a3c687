"""The files for Kubernetes and Compose are validated, not run."""

import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

DEPLOY = Path(__file__).parents[2] / "deploy"
KUBERNETES = "1.32"


def documents(name):
    return list(yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text()))


def containers():
    deployment, _ = documents("opserve.yaml")
    (runtime,) = documents("kserve-runtime.yaml")
    return deployment["spec"]["template"]["spec"]["containers"] + runtime["spec"]["containers"]


def test_the_deployment_and_service_fit_the_schema():
    for document in documents("opserve.yaml"):
        kubernetes_validate.validate(document, KUBERNETES, strict=True)


@pytest.mark.parametrize("container", containers(), ids=lambda container: container["name"])
def test_a_container_is_valid_and_its_probes_answer(container, start_server):
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "a"},
        "spec": {"containers": [container]},
    }
    kubernetes_validate.validate(pod, KUBERNETES, strict=True)
    server = start_server()
    probes = [value["httpGet"]["path"] for key, value in container.items() if key.endswith("Probe")]
    assert {server.get(path).status for path in probes} == {200}


def test_the_compose_file_is_valid():
    command = ["docker-compose", "--file", DEPLOY / "compose.yaml", "config", "--services"]
    assert sorted(subprocess.check_output(command, text=True).split()) == [
        "first",
        "proxy",
        "second",
    ]
