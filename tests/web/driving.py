"""A real server on loopback, and the system's Chromium."""

import shutil
import threading

import httpx

from stream_app.web.context import Context
from stream_app.web.server import Server


class Site:
    """A server in a thread. Started again, it takes the same port."""

    def __init__(self, client, token=None, **limits):
        self.client, self._token, self._limits, self.url = client, token, limits, None
        self.start()
        self.http = httpx.Client(base_url=self.url + "api/", trust_env=False, timeout=60)

    def start(self):
        ready = threading.Event()

        def on_ready(url):
            self.url, self.port = url, httpx.URL(url).port
            ready.set()

        self.context = Context(self.client, **self._limits)
        port = self.port if self.url else 0
        self._server = Server(self.context, "127.0.0.1", port, self._token, on_ready)
        self._thread = threading.Thread(target=self._server.listen)
        self._thread.start()
        assert ready.wait(60)

    def stop(self):
        self._server.stop()
        self._thread.join()


def launch(playwright):
    programs = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    program = next(filter(None, programs), None)
    assert program, "Chromium is not on the PATH. Install it, or let scripts/test do so."
    return playwright.chromium.launch(executable_path=program)
