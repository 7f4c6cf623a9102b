"""The web server behind the live page. It runs in threads of its own, and the monitor never waits for it.

A web framework would replace only the dispatch of four routes. The access checks, the connection limit and the timeout
would stay, so this uses the standard library.
"""

import hmac
import ipaddress
import json
import secrets
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl

from pulsegate.core.errors import PulsegateError
from pulsegate.live.page_state import PageState
from pulsegate.web.templates import read_asset, render_template

DEFAULT_PORT = 8765

_STATIC_DIRECTORY = Path(__file__).parent / "static"
_ASSET_TYPES = {
    **dict.fromkeys(["theme.css", "live.css"], "text/css"),
    **dict.fromkeys(["page.js", "charts.js", "readings.js", "live.js"], "text/javascript"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_MAX_CONNECTIONS = 32  # each is a thread, and the board has little memory


def needs_token(address: str) -> bool:
    return not ipaddress.ip_address(address).is_loopback


class _RequestHandler(BaseHTTPRequestHandler):
    server: "PageServer"
    timeout = 10  # seconds that a stalled browser may hold its thread

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        route = self._authorize_request(path)
        if route == "":
            html = render_template(_STATIC_DIRECTORY, "index.html", config=self.server.page_state.config)
            self._send_text(HTTPStatus.OK, html, "text/html")
        elif route in _ASSET_TYPES:
            self._send_text(HTTPStatus.OK, read_asset(_STATIC_DIRECTORY, route), _ASSET_TYPES[route])
        elif route == "view":
            self._send_update(dict(parse_qsl(query)).get("after", "0"))
        elif route is not None:
            self._send_text(HTTPStatus.NOT_FOUND, "Not found.\n")

    def do_POST(self) -> None:
        rest = self.server.page_state.monitor.rest
        actions = {"rest/begin": rest.begin_rest, "rest/finish": rest.finish_rest}
        route = self._authorize_request(self.path)
        if route in actions:
            self._send_text(HTTPStatus.ACCEPTED if actions[route]() else HTTPStatus.CONFLICT, "")
        elif route is not None:
            self._send_text(HTTPStatus.NOT_FOUND, "Not found.\n")

    def _authorize_request(self, path: str) -> str | None:
        """Return `path` without its token. If the request is not allowed, send 403 and return None."""
        root, host = self.server.root, self.headers.get("Host", "")
        has_token = hmac.compare_digest(path[: len(root)].encode(), root.encode())
        # DNS rebinding: another site can resolve its own name to loopback, and so become the same origin.
        is_allowed_host = root != "/" or host.split(":")[0] in ("localhost", "127.0.0.1", self.server.server_address[0])
        # Browsers send Origin with every POST and every cross-site fetch.
        is_same_origin = self.headers.get("Origin") in (None, f"http://{host}")
        if has_token and is_allowed_host and is_same_origin:
            return path[len(root) :]
        self._send_text(HTTPStatus.FORBIDDEN, "Forbidden. Open the link that `pulsegate live` printed.\n")
        return None

    def _send_update(self, after: str) -> None:
        try:
            after_s = int(after)
        except ValueError:
            self._send_text(HTTPStatus.BAD_REQUEST, "`after` must be a whole number of seconds.\n")
            return
        update = self.server.page_state.get_update(after_s)
        self._send_text(HTTPStatus.OK, json.dumps(update, separators=(",", ":")), "application/json")

    def _send_text(self, status: HTTPStatus, text: str, media_type: str = "text/plain") -> None:
        body = text.encode()
        headers = {**_HEADERS, "Content-Type": f"{media_type}; charset=utf-8", "Content-Length": len(body)}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Standard error is for alerts and warnings, and a log of requests would hold the token."""


class PageServer(ThreadingTCPServer):
    """With a token, every route is under `/TOKEN/`. HTTPServer would look up its name in DNS, which can stall."""

    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = _MAX_CONNECTIONS

    def __init__(self, page_state: PageState, address: str, port: int) -> None:
        self.page_state = page_state
        self.root = f"/{secrets.token_urlsafe(16)}/" if needs_token(address) else "/"
        self._connection_slots = threading.Semaphore(_MAX_CONNECTIONS)
        super().__init__((address, port), _RequestHandler)

    @property
    def link(self) -> str:
        address, port = self.socket.getsockname()
        return f"http://{socket.gethostname() if address == '0.0.0.0' else address}:{port}{self.root}"

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._connection_slots.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        finally:
            self._connection_slots.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):  # a browser may be closed at any moment
            super().handle_error(request, client_address)


def _create_server(page_state: PageState, host: str, port: int | None) -> PageServer:
    try:
        return PageServer(page_state, socket.gethostbyname(host), DEFAULT_PORT if port is None else port)
    except (OSError, UnicodeError) as error:
        if port is None:
            return _create_server(page_state, host, 0)
        raise PulsegateError(f"cannot serve the page on {host}:{port}: {error}") from error


@contextmanager
def serve_page(page_state: PageState, host: str, port: int | None) -> Iterator[str]:
    """Serve the page and yield its link. If `port` is None, use DEFAULT_PORT or, if that is in use, a free one."""
    with _create_server(page_state, host, port) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield server.link
            page_state.wait_for_last_poll()
        finally:
            server.shutdown()
