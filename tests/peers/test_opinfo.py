"""Every op that the server lists, against PyTorch's own OpInfo samples and error inputs.

One op: pytest 'tests/peers/test_opinfo.py::test_op[softmax]'. With OPINFO_THOROUGH=1 every dtype
gets the reference inputs too, at any size.
"""

import opserve
import pytest
import torch

from tests.peers.opinfo.adapters import checks_for
from tests.peers.opinfo.compare import faults_of

MOST_FAULTS_SHOWN = 12


def served_ops():
    with opserve.serve() as client:
        return dir(client.ops)


@pytest.fixture(scope="module")
def client():
    torch.set_num_threads(1)
    with opserve.serve() as client:
        yield client


@pytest.mark.parametrize("name", served_ops())
def test_op(client, name):
    op = getattr(client.ops, name)
    faults = [fault for check in checks_for(name) for fault in faults_of(check, op)]
    if faults:
        spread = faults[:: -(-len(faults) // MOST_FAULTS_SHOWN)]
        pytest.fail("\n".join([f"{len(faults)} mismatches, such as:", *spread]), pytrace=False)
