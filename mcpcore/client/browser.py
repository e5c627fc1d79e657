"""Sends the user's browser to an authorization server, and receives its redirect on loopback (RFC 8252)."""

from __future__ import annotations

import sys
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from ..http.origins import is_loopback
from .errors import AuthorizationError
from .runtime import start_thread

SIGN_IN_SECONDS = 300


class Browser(ThreadingHTTPServer):
    """A context that listens at `redirect_uri`. Without a given URI it tries the earlier one, and then a free port."""

    timeout = 0.1
    redirect = ""

    def __init__(self, given: str | None, earlier: str | None, is_closed: Callable[[], bool]) -> None:
        self._is_closed = is_closed
        for uri in [given] if given else [*filter(None, [earlier]), "http://127.0.0.1:0/callback"]:
            parts = urlsplit(uri)
            if parts.scheme == "http" and is_loopback(host := parts.hostname or ""):
                with suppress(OSError):
                    super().__init__((host, 80 if parts.port is None else parts.port), _Handler)
                    self.redirect_uri = uri.replace(":0/", f":{self.server_port}/")
                    return
        raise AuthorizationError(f"Cannot listen at {uri}: a redirect_uri is a free port of loopback, over http.")

    def authorize(self, url: str) -> str:
        self.state = parse_qs(urlsplit(url).query)["state"][-1]
        print(f"Sign in with your browser: {url}", file=sys.stderr, flush=True)
        start_thread(webbrowser.open, url)  # a browser in the terminal does not return until it is closed
        deadline = time.monotonic() + SIGN_IN_SECONDS
        while not self.redirect:
            if time.monotonic() > deadline or self._is_closed():
                raise AuthorizationError(f"Nobody signed in within {SIGN_IN_SECONDS} seconds.")
            self.handle_request()
        return self.redirect


class _Handler(BaseHTTPRequestHandler):
    server: Browser
    timeout = 10

    def do_GET(self) -> None:
        if parse_qs(urlsplit(self.path).query).get("state") != [self.server.state]:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("content-type", "text/plain")
        self.end_headers()
        self.wfile.write(b"You can close this window and go back to the program.\n")
        self.server.redirect = self.path
        return None

    def log_message(self, format: str, *args: object) -> None:
        """Logs nothing, since the request line holds the authorization code."""
