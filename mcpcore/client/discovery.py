"""Finds the authorization server of an MCP server (RFC 9728 and RFC 8414), and checks what both publish."""

from __future__ import annotations

import re
import socket
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from ..http.origins import is_loopback
from .errors import AuthorizationError, HTTPError
from .fetch import Fetch, Sockets, origin_of, read_body
from .untrusted import excerpt, is_sendable, read_json

if TYPE_CHECKING:
    from .untrusted import Json

FETCH_SECONDS = 30
_RESOURCE = "/.well-known/oauth-protected-resource"
_OAUTH, _OPENID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
# A scheme, or a parameter with its value.
_CHALLENGE_PART = re.compile(r'([^\s,="]++)(?:\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"|([^\s,]*+)))?')


class Discovery(NamedTuple):
    server: str
    resource: str  # what tokens are to be issued for
    scopes: list[str]
    issuer: str
    metadata: Json

    def listed(self, key: str) -> list[str]:
        return _strings(self.metadata, key)

    def endpoint(self, name: str) -> str:
        return checked_url(self.metadata.get(f"{name}_endpoint"), self.server)


def canonical(url: str) -> str:
    """Returns the URL with its scheme and host in lower case, and without a fragment or a bare slash."""
    parts = urlsplit(url)
    return parts._replace(
        netloc=parts.netloc.lower(), path="" if parts.path == "/" else parts.path, fragment=""
    ).geturl()


def parse_challenge(header: str) -> dict[str, str]:
    """Returns the parameters of the Bearer challenge in `WWW-Authenticate`."""
    scheme, parameters = "", {}
    for part in _CHALLENGE_PART.finditer(header):
        if part.lastindex == 1:
            scheme = part[1].lower()
        elif scheme == "bearer":
            parameters[part[1].lower()] = part[3] or re.sub(r"\\(.)", r"\1", part[2] or "")
    return parameters


def discover(server: str, metadata_url: str | None, sockets: Sockets, only_issuer: str | None) -> Discovery:
    root, path = _split(checked_url(server, server))
    urls = [metadata_url] if metadata_url else [f"{root}{_RESOURCE}{path}", f"{root}{_RESOURCE}"]
    # A server of revision 2025-03-26 has no such document, and is its own authorization server.
    document = _first_document(urls, server, sockets) or {"resource": server, "authorization_servers": [root]}
    resource = document.get("resource")
    if not (isinstance(resource, str) and _covers(resource, server)):
        raise AuthorizationError(f"The server's metadata is for {excerpt(resource)}, not for {server}.")
    named = _strings(document, "authorization_servers")
    if not (issuers := [issuer for issuer in named if only_issuer in (None, issuer)]):
        raise AuthorizationError(
            f"The server's authorization servers are {excerpt(named)}, not {only_issuer or 'any'}."
        )
    issuer = issuers[0]
    root, path = _split(checked_url(issuer, server))
    metadata = _first_document(
        [f"{root}{_OAUTH}{path}", f"{root}{_OPENID}{path}", f"{root}{path}{_OPENID}"], server, sockets
    )
    if not metadata:
        raise AuthorizationError(f"The server wants a token, but {excerpt(issuer)} publishes no OAuth metadata.")
    if metadata.get("issuer") != issuer:
        raise AuthorizationError(
            f"The metadata of {excerpt(issuer)} names the issuer {excerpt(metadata.get('issuer'))}."
        )
    return Discovery(server, resource, _strings(document, "scopes_supported"), issuer, metadata)


def fetch_json(sockets: Sockets, url: str, headers: dict[str, str], body: str | None = None) -> tuple[int, Json]:
    """Gets a URL, or posts to it. Returns the status, and the answer's JSON object or else an empty one."""
    with Fetch(sockets, FETCH_SECONDS) as fetch:
        method, data = ("GET", None) if body is None else ("POST", body.encode())
        try:
            response = fetch.request(
                method, url, {"accept": "application/json", "user-agent": "mcpcore", **headers}, data
            )
        except HTTPError as redirect:
            return redirect.status, {"error": str(redirect)}
        answer = read_json(read_body(response))
        return response.status, answer if isinstance(answer, dict) and is_sendable(answer) else {}


def _first_document(urls: list[str], server: str, sockets: Sockets) -> Json:
    answers = (fetch_json(sockets, checked_url(url, server), {}) for url in dict.fromkeys(urls))
    return next((document for status, document in answers if status == 200 and document), {})


def checked_url(url: object, server: str) -> str:
    """Credentials travel only under TLS, and only a server on this machine may name an address on it."""
    with suppress(ValueError):
        if isinstance(url, str) and url.isprintable() and "#" not in url:
            scheme, host, _ = origin_of(url)
            if is_loopback(origin_of(server)[1]) if _is_this_machine(host) else scheme == "https":
                return url
    raise AuthorizationError(f"OAuth needs an https URL, or loopback for a server on loopback, not {excerpt(url)}.")


def _is_this_machine(host: str) -> bool:
    """Knows the other spellings of loopback too, such as "127.1", "0" and "app.localhost."."""
    with suppress(OSError):
        host = socket.inet_ntoa(socket.inet_aton(host))
    return is_loopback(host) or host in ("0.0.0.0", "::") or f".{host.rstrip('.')}".endswith(".localhost")


def _covers(resource: str, server: str) -> bool:
    with suppress(ValueError):
        return origin_of(resource) == origin_of(server) and f"{_split(server)[1]}/".startswith(
            f"{_split(resource)[1]}/"
        )
    return False


def _split(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")


def _strings(document: Json, key: str) -> list[str]:
    values = document.get(key)
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []
