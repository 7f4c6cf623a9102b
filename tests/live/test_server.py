"""Access control of the page. Every server here listens on loopback."""

import http.client
import json
import re
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from pulsegate import PulsegateError
from pulsegate.live import server
from pulsegate.live.page_state import PageState
from pulsegate.synthetic import synthetic_recording
from support.live import run_monitor, start_live_process, wait_until

RECORDING = synthetic_recording(300)[0]


def send_request(link, route="", method="GET", **headers):
    url = urlsplit(link)
    connection = http.client.HTTPConnection(url.netloc, timeout=60)
    try:
        connection.request(method, route if route.startswith("/") else url.path + route, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        return response
    finally:
        connection.close()


@pytest.fixture
def page_state(monkeypatch):
    monkeypatch.setattr(PageState, "wait_for_last_poll", lambda self: None)
    with run_monitor(RECORDING) as monitor:
        yield PageState(monitor, "siamese")


@pytest.fixture
def link(page_state):
    with server.serve_page(page_state, "127.0.0.1", 0) as link:
        yield link


@pytest.mark.slow
def test_the_command_serves_on_loopback_by_default():
    with start_live_process("demo", "--port", 0) as process:
        link = re.search(r"http\S+", process.stderr.readline().decode())[0]
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", link)
        assert b'id="backend">csim<' in send_request(link).body


def test_a_page_gets_only_the_rows_that_it_lacks(page_state, link):
    page_state.monitor.feed.play_until(60)

    def get_row_ends(query):
        return [row["end_s"] for row in json.loads(send_request(link, f"view?{query}").body)["rows"]]

    assert get_row_ends("after=45") == [60]
    assert get_row_ends("") == [30, 45, 60]
    assert send_request(link, "view?after=soon").status == 400


def test_only_the_listed_files_are_served(link):
    assert [send_request(link, route).status for route in ("", "live.js", "../server.py", "rest/begin")] == [
        200,
        200,
        404,
        404,
    ]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.example"},
    ],
)
def test_other_sites_are_rejected(page_state, link, headers):
    assert send_request(link, "view", **headers).status == 403
    assert send_request(link, "rest/begin", "POST", **headers).status == 403
    assert page_state.monitor.rest.status.pending is None


@pytest.mark.parametrize(("address", "needed"), [("127.0.0.1", False), ("0.0.0.0", True), ("192.0.2.7", True)])
def test_any_address_beyond_loopback_needs_a_token(address, needed):
    assert server.needs_token(address) == needed


@pytest.mark.filterwarnings("ignore:.*before the rest was complete")
def test_nothing_is_served_without_the_token(page_state, monkeypatch):
    monkeypatch.setattr(server, "needs_token", lambda address: True)
    with server.serve_page(page_state, "127.0.0.1", 0) as link, server.serve_page(page_state, "127.0.0.1", 0) as other:
        root = urlsplit(link).path
        assert len(root) > 20
        for wrong_root in ("/", root[:-2] + "/", urlsplit(other).path):
            assert send_request(link, wrong_root).status == send_request(link, wrong_root + "view").status == 403
            assert send_request(link, wrong_root + "rest/begin", "POST").status == 403
        assert page_state.monitor.rest.status.pending is None
        assert send_request(link, "view", Host="pynq:8765").status == 200
        assert send_request(link, "rest/begin", "POST").status == 202
        assert page_state.monitor.rest.status.pending == (30, 330)


def test_stalled_browsers_delay_no_row(page_state, link, capfd):
    with ExitStack() as stack:
        for request in [b"", b"GET /vi", b"GET /view HTTP/1.0\r\nHost: localhost\r\n\r\n"] * 8:
            stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(link).port))).sendall(request)
        with page_state._lock:  # as if a request were stuck in the middle of its work
            page_state.monitor.feed.play_until(300)
        assert page_state.monitor.rows[-1]["end_s"] == 300
    wait_until(lambda: send_request(link).status == 200)
    assert capfd.readouterr().err == ""


def test_a_port_in_use(page_state, link, monkeypatch):
    port = urlsplit(link).port
    with pytest.raises(PulsegateError, match="in use"), server.serve_page(page_state, "127.0.0.1", port):
        pass
    monkeypatch.setattr(server, "DEFAULT_PORT", port)
    with server.serve_page(page_state, "127.0.0.1", None) as second:
        assert urlsplit(second).port != port
