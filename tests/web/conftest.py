import shutil

import pytest

import enose
from tests.support import program

NOSE = {"sensors": 4, "gases": 3}


@pytest.fixture(scope="module")
def browser():
    api, chromium = pytest.importorskip("playwright.sync_api"), program("chromium")
    api.expect.set_options(timeout=120_000)
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a link on a phone. No page may raise an error, break its security policy or ask another server."""
    context = browser.new_context(viewport={"width": 360, "height": 740})
    context.set_default_timeout(120_000)
    complaints = []

    def open_page(link):
        page, server = context.new_page(), link.partition("#")[0]
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: "Security Policy" in message.text and complaints.append(message.text))
        page.on("request", lambda request: request.url.startswith(server) or complaints.append(request.url))
        page.goto(link)
        return page

    yield open_page
    context.close()
    assert not complaints


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Simulated recordings of three gases on three days."""
    return enose.record_dataset(enose.VirtualNose(**NOSE), tmp_path_factory.mktemp("web") / "recorded", 27, 3)


@pytest.fixture(scope="session")
def model(recorded):
    return enose.train(recorded, sensors=["S1", "S2", "S3"])


@pytest.fixture
def folder(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "bench")
