"""The page, in headless Chromium. A screenshot is left beside the server, as page.png."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.python.serving import Server
from tests.support.examples import write_model

KEY = "open-sesame-0123456789"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    write_model(folder)
    with Server("--models", folder, "--driver", "example") as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "these tests need Debian's chromium package"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Also checks that no script fails, and that nothing is loaded from another site."""
    with browser.new_context(viewport={"width": 1360, "height": 860}) as context:
        page, errors, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        yield page
        assert not errors
        assert {address.split("/")[2] for address in requests} == {page.url.split("/")[2]}


def settle(page, name):
    expect(page.locator("#name")).to_have_text(name)
    expect(page.locator("#workspace")).not_to_have_class("stale")


def run(page, request):
    page.fill("#request", request if isinstance(request, str) else json.dumps(request))
    page.press("#request", "Control+Enter")
    expect(page.locator("#workspace")).not_to_have_class("stale")


def open_op(page, served, name):
    page.goto(f"{served.url}/#ops/{name}")
    settle(page, name)


def test_pick_edit_and_run(page, served):
    page.goto(served.url)
    page.fill("#filter", "max_pool1")
    page.click("nav >> text='max_pool1d'")
    settle(page, "max_pool1d")
    page.fill("#filter", "")
    x = [[[0.5, -1.25, 3, 2, -4, 1], [6, 2.5, -3, -0.5, 1, 7.5]]]
    run(page, json.dumps({"inputs": {"input": x}, "params": {"kernel_size": 2}}))
    expect(page.locator("#inputs td")).to_have_count(12)
    expect(page.locator("#outputs td")).to_have_text(["0.5", "3.0", "1.0", "6.0", "-0.5", "7.5"])
    expect(page.locator("#facts")).to_contain_text("ms")
    colours = "cells => new Set(cells.map(cell => getComputedStyle(cell).backgroundColor)).size"
    assert page.locator("#outputs td").evaluate_all(colours) == 6
    page.screenshot(path=Path(os.environ["OPSERVE_BIN"]).with_name("page.png"))


WALK = """async (names) => {
  const seen = {};
  document.body.style.display = "none"; // painting each op would be most of this test's time
  for (const name of names) {
    location.hash = `ops/${name}`;
    while (document.getElementById("name").textContent !== name
           || document.querySelector(".stale")) await new Promise((go) => setTimeout(go, 2));
    document.getElementById("show-python").click();
    seen[name] = ["problem", "snippet"].map((id) => document.getElementById(id))
      .map((node) => (node.hidden ? "" : node.textContent));
  }
  return seen;
}"""


def test_every_op_runs_and_so_does_its_python(page, served):
    names = [op["name"] for op in served.get("/ops").json()["ops"]]
    open_op(page, served, "gather")
    for name, (problem, snippet) in page.evaluate(WALK, names).items():
        assert not problem, name
        exec(snippet, {})


def test_numbers_stay_exact_and_snippets_give_the_same_answer(page, served):
    open_op(page, served, "index_select")
    x = {"dtype": "int64", "data": [1, 2**53 + 1]}
    run(page, {"inputs": {"input": x, "index": [1]}, "params": {"dim": 0}})
    expect(page.locator("#outputs td")).to_have_text([str(2**53 + 1)])
    for button, program in (("#show-curl", "bash"), ("#show-python", sys.executable)):
        page.click(button)
        command = [program, "-c", page.inner_text("#snippet")]
        assert str(2**53 + 1) in subprocess.check_output(command, text=True, timeout=120)
    page.click("#copy")
    expect(page.locator("#copy")).to_have_text("Copied")


def test_errors_show_in_place_and_as_text(page, served):
    open_op(page, served, "gather")
    run(page, {"inputs": {"input": [1], "index": [7]}, "params": {"dim": 0}})
    expect(page.locator("#problem")).to_contain_text("index[0] is 7")
    expect(page.locator(".at-fault b")).to_have_text("index")
    expect(page.locator("#result")).to_be_hidden()
    run(page, '{"inputs": ')
    expect(page.locator("#problem")).to_contain_text("not valid JSON")
    name = "<i>it's $(false)</i>"
    run(page, {"inputs": {name: [1]}})
    expect(page.locator("#problem")).to_contain_text(name)
    expect(page.locator("main i")).to_have_count(0)
    assert name in subprocess.check_output(["bash", "-c", page.inner_text("#snippet")], text=True)


def test_backends_and_their_reasons(page, served):
    open_op(page, served, "index_select")
    x = {"dtype": "float64", "data": [1, 2]}  # which the example driver refuses
    request = {"inputs": {"input": x, "index": [1]}, "params": {"dim": 0}}
    verdicts = served.post("/ops/index_select/plan", request).json()["backends"]
    run(page, request)
    expect(page.locator("#verdicts th")).to_have_text(["✓ cpu", "✗ example"])
    expect(page.locator("#verdicts")).to_contain_text(verdicts["example"]["reason"])
    page.check("#verify")
    expect(page.locator("#facts")).to_contain_text("matches cpu")
    page.select_option("#backend", "example")
    expect(page.locator("#problem")).to_contain_text(verdicts["example"]["reason"])


def test_a_model(page, served):
    page.goto(served.url)
    page.click("nav >> text='lookup'")
    settle(page, "lookup")
    expect(page.locator("#problem")).to_be_hidden()
    run(page, {"inputs": {"ids": [2]}})
    expect(page.locator("#outputs [data-name=pooled] td")).to_have_text(["9.0", "11.0"])
    page.click("#show-python")
    exec(page.inner_text("#snippet"), {})


def test_the_api_key_is_asked_for_and_never_shown(page, tmp_path):
    (tmp_path / "key").write_text(KEY)
    with Server("--api-key-file", tmp_path / "key") as locked:
        page.goto(locked.url)
        page.fill("#key", "wrong")
        page.press("#key", "Enter")
        expect(page.locator("#login-note")).to_have_text("That is not the key.")
        page.fill("#key", KEY)
        page.press("#key", "Enter")
        settle(page, "gather")
        expect(page.locator("#outputs td").first).to_be_visible()
        expect(page.locator("#snippet")).to_contain_text("$OPSERVE_API_KEY")
        assert KEY not in page.content()
