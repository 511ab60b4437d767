"""Talks to a page's server as its script does, and checks what a browser shows."""

import http.client
import json
from urllib.parse import urlsplit

from tests.rigs.waiting import wait_until

NASTY = '<img src=x onerror=alert(1)> "*/ #+& 咖啡'


class Client:
    def __init__(self, link):
        self.link, parts = link, urlsplit(link)
        self.address, self.key = parts.netloc, parts.fragment.removeprefix("key=")

    def request(self, method, path, body=None, **headers):
        """The status, and the JSON or else the bytes. A header of None is left out."""
        headers = {"X-Enose-Key": self.key} | {name.replace("_", "-"): value for name, value in headers.items()}
        connection = http.client.HTTPConnection(self.address, timeout=120)
        try:
            content = body if body is None or isinstance(body, bytes) else json.dumps(body)
            connection.request(method, path, content, {k: v for k, v in headers.items() if v is not None})
            response = connection.getresponse()
            is_json = response.getheader("Content-Type") == "application/json"
            return response.status, json.load(response) if is_json else response.read()
        finally:
            connection.close()

    def get(self, path):
        status, answer = self.request("GET", path)
        assert status == 200, answer
        return answer

    def post(self, name, **form):
        status, answer = self.request("POST", f"/api/{name}", form)
        assert status == 200, answer

    def refusal(self, name, **form):
        """The field at fault, and the message."""
        status, answer = self.request("POST", f"/api/{name}", form)
        assert status == 400, answer
        return answer["field"], answer["error"]

    def wait_for(self, condition):
        """The first state that meets the condition."""
        return wait_until(lambda: condition(state := self.get("/state.json")) and state, 180)


def assert_fits_a_phone(page):
    """Fails if anything sticks out sideways, or a word of ordinary length is broken over two lines."""
    fault = page.evaluate("""() => {
      const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) {
        for (const word of walker.currentNode.data.matchAll(/(?<!\\S)[A-Za-z]{2,14}(?=[.,]?(\\s|$))/g)) {
          const range = new Range();
          range.setStart(walker.currentNode, word.index);
          range.setEnd(walker.currentNode, word.index + word[0].length);
          if (range.getClientRects().length > 1) return `${word[0]} is broken`;
        }
      }
      return document.documentElement.scrollWidth > innerWidth && 'the page is too wide';
    }""")
    assert not fault, fault
