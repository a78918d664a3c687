"""docs/errors.md lists every code that the server can give."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_docs_list_every_code_with_its_status():
    source = (ROOT / "api/problems.def").read_text()
    defined = re.findall(r'^PROBLEM\(\w+,\s*"(\w+)",\s*(\d+),', source, re.MULTILINE)
    page = (ROOT / "docs/errors.md").read_text()
    listed = re.findall(r"^\| (\d+) \| `(\w+)` \|", page, re.MULTILINE)
    assert len(defined) == source.count("\nPROBLEM(")
    assert [(code, status) for status, code in listed] == defined
