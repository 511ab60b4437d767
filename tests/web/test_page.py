import json
import urllib.error
import urllib.request

import numpy as np
import pytest

from calibration.data.channels import Channel
from enose.acquire.events import Samples
from enose.errors import InputError
from enose.web.board import MAX_DECISIONS, MAX_POINTS, Board
from enose.web.server import serve
from tests.support import program

NASTY = "<script>document.title='run'</script><img src=x> \"*/ #+ 咖啡"


def filled_board():
    board = Board("enose: test")
    for nose in ("kitchen", NASTY):
        time_s = np.arange(100.0)
        readings = np.column_stack([np.sin(time_s / 9), np.where(time_s % 9, np.nan, 40)])
        board.add_samples(Samples(nose, (Channel(name="MQ3"), Channel(name=f"{nose} RH")), time_s, readings, time_s))
        board.set_state(nose, "clean-air")
    board.set_link({"connected": True, "problem": None})
    return board


def fetch(url, **options):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            urllib.request.Request(url, **options)
        ) as r:
            return r.status, r.read()
    except urllib.error.HTTPError as error:
        return error.code, b""


def test_the_board_is_bounded():
    board = Board("")
    time_s = np.arange(5000.0)
    board.add_samples(Samples("", (Channel(name="a"),), time_s, np.ones((5000, 1)), time_s))
    for step in range(5000):
        board.set_state("", "detected", str(step))
    shown = board.snapshot()
    assert (len(shown["points"]), len(shown["decisions"])) == (MAX_POINTS, MAX_DECISIONS)
    assert shown["decisions"][0]["detail"] == "4999"


def test_the_server_is_local_and_read_only():
    with serve(filled_board(), "0") as url:
        assert url.startswith("http://127.0.0.1:")
        assert json.loads(fetch(url + "state.json")[1])["link"] == {"connected": "yes"}
        assert fetch(url + "state.json", method="POST")[0] == 405
        assert fetch(url + "server.py")[0] == 404
        assert fetch(url, headers={"Host": "example.test"})[0] == 403
        address = url.removeprefix("http://").rstrip("/")
        with pytest.raises(InputError, match="in use"), serve(Board(""), address):
            pass
    with serve(Board(""), address) as again:
        assert fetch(again)[0] == 200


@pytest.mark.parametrize("address", ["http", "localhost:", "70000"])
def test_a_bad_address_is_explained(address):
    with pytest.raises(InputError, match="HOST:PORT"), serve(Board(""), address):
        pass


def test_the_page_follows_the_board_on_a_phone():
    api, board = pytest.importorskip("playwright.sync_api"), filled_board()
    api.expect.set_options(timeout=60_000)
    with api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page(
            viewport={"width": 360, "height": 740}
        )
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        with serve(board, "0") as url:
            page.goto(url)
            api.expect(page.locator("figure b")).to_have_text(["MQ3", "kitchen RH"])
            assert page.locator("path").first.get_attribute("d").count("L") == 99
            board.set_state("kitchen", "detected", NASTY)
            api.expect(page.locator("#decisions")).to_contain_text(NASTY)
            page.locator("button").last.click()
            api.expect(page.locator("figure b").last).to_have_text(f"{NASTY} RH")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            assert (page.title(), page.locator("img").count()) == ("enose: test", 0)
        api.expect(page.locator("#stale")).to_be_visible()
    assert not errors and all(request.startswith(url) for request in requests)
