"""Runs the examples in README.md and docs/, each page in an empty folder with its own server.

| Block | What happens |
|---|---|
| console | each `$ ` command is run by bash, and must print the lines below it |
| pycon | run as a doctest |
| python | executed |

Spacing is not compared, and `...` matches anything. `<!-- server: FLAGS -->` gives the page's
server flags, and `<!-- not run: REASON -->` on the line above a block leaves that block out.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import opserve
import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^( *<!-- not run: .*-->\n)?( *)```(\w*)\n((?:.*\n)*?)\2```$", re.MULTILINE)


def blocks_of(text):
    return [
        (language, textwrap.dedent(body))
        for left_out, _, language, body in BLOCK.findall(text)
        if language in ("console", "pycon", "python") and not left_out
    ]


def matches(expected, actual):
    pattern = ".*".join(map(re.escape, "".join(expected.split()).split("...")))
    return re.fullmatch(pattern, "".join(actual.split())) is not None


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        return matches(want, got)


def is_complete(command):
    parsed = subprocess.run(["bash", "-n"], input=command, text=True, capture_output=True)
    return not (command.endswith("\\\n") or parsed.stderr)


def run_console(block):
    for session in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        lines = session.splitlines(keepends=True)
        command = lines.pop(0)
        while lines and not is_complete(command):
            command += lines.pop(0)
        done = subprocess.run(["bash", "-c", command], text=True, capture_output=True, timeout=120)
        assert done.returncode == 0, f"$ {command}{done.stderr}"
        assert matches("".join(lines), done.stdout), f"$ {command}{done.stdout}"


def run_page(text, url):
    names = {}
    address = url.removeprefix("http://")
    for language, block in blocks_of(re.sub(r"(localhost|127\.0\.0\.1):8080", address, text)):
        if language == "console":
            run_console(block)
        elif language == "python":
            exec(block, names)
        else:
            test = doctest.DocTestParser().get_doctest(block, names, "example", None, None)
            failed, _ = doctest.DocTestRunner(Checker()).run(test, clear_globs=False)
            assert not failed
            names = test.globs


PAGES = sorted(
    page
    for page in [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")]
    if blocks_of(page.read_text())
)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_give_what_the_page_shows(page, tmp_path, monkeypatch):
    text = page.read_text()
    flags = shlex.split(" ".join(re.findall(r"<!-- server: (.*?) -->", text)))
    programs = (Path(sys.executable).parent, Path(os.environ["OPSERVE_BIN"]).parent)
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, programs)), prepend=os.pathsep)
    with opserve.serve(*flags) as client:
        monkeypatch.chdir(tmp_path)
        run_page(text, client.url)


@pytest.mark.parametrize(
    "block",
    ["console\n$ echo '1\n2'\n1 3", "console\n$ false", "pycon\n>>> 1\n2", "python\nassert 0"],
)
def test_a_wrong_example_fails(block):
    with pytest.raises(AssertionError):
        run_page(f"```{block}\n```\n", "")
