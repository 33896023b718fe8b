"""Who may ask, and how the server starts and stops."""

import signal
import socket
import subprocess
import sys

import httpx
import pytest

from stream_app import BadInput
from stream_app.web import serve

CREATE = {"type": "create_space", "space": "s", "decision": [1], "beta": 0}
HALF_SENT = b"POST /api/tables/preview HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\na"
PROGRAM = """
import sys, stream_app, stream_app.web
stream_app.web.serve(stream_app.connect(data=sys.argv[1]), "localhost", 0, None, print)
print("returned")
"""


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "localhost.other.example:80"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_other_sites_can_neither_read_nor_write(site, headers):
    assert site.http.get("spaces", headers=headers).status_code == 403
    assert site.http.post("commands", json=CREATE, headers=headers).status_code == 403
    assert site.client.spaces() == []


def test_the_page_itself_and_a_tunnel_may_ask(site):
    for host in ("localhost:9", "[::1]:9", f"127.0.0.1:{site.port}"):
        headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert site.http.get("spaces", headers=headers).status_code == 200
    linked = site.http.get(site.url, headers={"Sec-Fetch-Site": "cross-site"})
    assert linked.status_code == 200
    assert "default-src 'none'" in linked.headers["Content-Security-Policy"]
    assert "unsafe" not in linked.headers["Content-Security-Policy"]


def test_every_route_needs_the_token(start_site):
    site, right = start_site(token="right"), {"Authorization": "Bearer right"}
    paths = site.http.get("openapi.json", headers=right).json()["paths"]
    for path, methods in paths.items():
        for method in methods:
            url = site.url + path[1:].replace("{space}", "s")
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "right"}):
                assert site.http.request(method, url, headers=headers).status_code == 401
    assert site.http.get(site.url + "%61pi/spaces").status_code == 404
    assert site.http.get("spaces", headers=right | {"Host": "box.example"}).status_code == 200
    assert site.http.get("spaces", headers=right | {"Origin": "http://a.example"}).is_error
    assert site.http.get(site.url).status_code == 200


@pytest.mark.parametrize(
    ("host", "port", "token", "words"),
    [
        ("0.0.0.0", 0, None, "needs a token"),
        ("::", 0, None, "needs a token"),
        ("127.0.0.1", 0, "", "not empty"),
        ("127.0.0.1", 0, "two words", "ASCII letters"),
        ("127.0.0.1", 65536, None, "from 0 to 65535"),
        ("a..b", 0, None, "Cannot listen on 'a..b'"),
    ],
)
def test_unsafe_or_wrong_settings_are_refused(embedded, host, port, token, words):
    with pytest.raises(BadInput, match=words):
        serve(embedded, host, port, token, pytest.fail)


def test_a_busy_port_is_named(embedded):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(BadInput, match=f"port {port}: Address already in use.$"):
            serve(embedded, "127.0.0.1", port, None, pytest.fail)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_quietly_with_a_subscriber_and_a_stalled_upload(tmp_path, stop):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command = [sys.executable, "-uc", PROGRAM, tmp_path]
    with subprocess.Popen(command, **pipes) as server, socket.socket() as stalled:
        try:
            url = server.stdout.readline().strip() + "api/spaces/s/events"
            stalled.connect(("127.0.0.1", httpx.URL(url).port))
            stalled.sendall(HALF_SENT)
            with httpx.stream("GET", url, trust_env=False, timeout=30) as response:
                lines = response.iter_lines()
                assert next(lines) == "event: current"
                server.send_signal(stop)
                assert list(lines) == ["data: null", ""]
            assert server.communicate(timeout=30)[0] == "returned\n"
            assert server.returncode == 0
        finally:
            server.kill()
