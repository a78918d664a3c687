import pytest

from tests.peers.ops_reference import PAGE, coverage, fetch_ops, render


@pytest.fixture(scope="module")
def ops():
    return fetch_ops()


def test_the_page_is_current(ops):
    assert PAGE.read_text() == render(ops), "run: make docs-ops"


def test_most_of_core_aten_is_served(ops):
    assert len(ops) >= 130
    assert len([op for op in coverage(ops).values() if op]) >= 125
