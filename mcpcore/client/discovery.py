"""Finds the authorization server of an MCP server (RFC 9728 and RFC 8414), and checks what both publish."""

from __future__ import annotations

import re
import socket
from contextlib import suppress
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from .errors import AuthorizationError, HTTPError
from .fetch import Fetch, Sockets, origin_of
from .untrusted import excerpt, field, is_sendable, read_json

if TYPE_CHECKING:
    from .untrusted import Json

FETCH_SECONDS = 30
_RESOURCE = "/.well-known/oauth-protected-resource"
_OAUTH, _OPENID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
# A scheme, or a parameter with its value.
_CHALLENGE_PART = re.compile(r'([^\s,="]++)(?:\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"|([^\s,]*+)))?')
_LOOPBACK, _LINK_LOCAL, _PRIVATE, _PUBLIC = range(4)  # how far away an address is


class Discovery:
    """The way from one MCP server to its authorization server. `discover` learns it, and again when it changes."""

    def __init__(self, url: str, sockets: Sockets, only_issuer: str | None) -> None:
        parts = urlsplit(url)
        path = "" if parts.path == "/" else parts.path
        self.server = parts._replace(netloc=parts.netloc.lower(), path=path, fragment="").geturl()  # its canonical URL
        self.sockets = sockets
        self._only_issuer = only_issuer

    def discover(self, metadata_url: str | None) -> None:
        server, only_issuer = self.server, self._only_issuer
        self._addresses(server)
        root, path = _split(server)
        urls = [metadata_url] if metadata_url else [f"{root}{_RESOURCE}{path}", f"{root}{_RESOURCE}"]
        # A server of revision 2025-03-26 has no such document, and is its own authorization server.
        document = self._first_document(urls, None) or {"resource": server, "authorization_servers": [root]}
        self.resource, self.scopes = field(document, "resource", str), _strings(document, "scopes_supported")
        if not _covers(self.resource, server):
            raise AuthorizationError(f"The server's metadata is for {excerpt(self.resource)}, not for {server}.")
        named = _strings(document, "authorization_servers")
        if not (issuers := [issuer for issuer in named if only_issuer in (None, issuer)]):
            wanted = only_issuer or "any"
            raise AuthorizationError(f"The server's authorization servers are {excerpt(named)}, not {wanted}.")
        issuer = self.issuer = issuers[0]
        self._addresses(issuer, only_issuer)
        root, path = _split(issuer)
        urls = [f"{root}{_OAUTH}{path}", f"{root}{_OPENID}{path}", f"{root}{path}{_OPENID}"]
        self.metadata = self._first_document(urls, only_issuer)
        if not self.metadata:
            raise AuthorizationError(f"The server wants a token, but {excerpt(issuer)} publishes no OAuth metadata.")
        if (other := self.metadata.get("issuer")) != issuer:
            raise AuthorizationError(f"The metadata of {excerpt(issuer)} names the issuer {excerpt(other)}.")

    def listed(self, key: str) -> list[str]:
        return _strings(self.metadata, key)

    def endpoint(self, name: str) -> str:
        self._addresses(url := field(self.metadata, f"{name}_endpoint", str), self._only_issuer)
        return url

    def post(self, url: str, headers: dict[str, str], body: str, wanted: str) -> Json:
        """Returns the authorization server's answer, which has text under the key `wanted`."""
        status, answer = self._fetch(url, self._only_issuer, headers, body.encode())
        if status >= 300 or not isinstance(answer.get(wanted), str):
            raise AuthorizationError(f"{url} gave no {wanted}, but HTTP {status}{reason(answer)}.")
        return answer

    def _first_document(self, urls: list[str], trusted: str | None) -> Json:
        answers = (self._fetch(url, trusted, {}, b"") for url in dict.fromkeys(urls))
        return next((document for status, document in answers if status == 200 and document), {})

    def _fetch(self, url: str, trusted: str | None, headers: dict[str, str], body: bytes) -> tuple[int, Json]:
        """Returns the status, and the answer's JSON object or else an empty one."""
        headers = {"accept": "application/json", "user-agent": "mcpcore", **headers}
        with Fetch(self.sockets, FETCH_SECONDS, self._addresses(url, trusted)) as fetch:
            try:
                response = fetch.request("POST" if body else "GET", url, headers, body)
            except HTTPError as redirect:
                return redirect.status, {"error": str(redirect)}
            answer = read_json(response.read())
            return response.status, answer if isinstance(answer, dict) and is_sendable(answer) else {}

    def _addresses(self, url: str, trusted: str | None = None) -> list[str]:
        """Returns the addresses at which a URL may be reached, or raises.

        Credentials leave this machine only under TLS. And no server may lead the client into a network that is nearer
        than its own, or than that of the issuer that the caller has named as `trusted`.
        """
        with suppress(ValueError):
            if url.isprintable() and "#" not in url:
                scheme, host, _ = origin_of(url)
                nearest = min(self._distance_to(origin_of(each)[1]) for each in (self.server, trusted) if each)
                found = _look_up(host)
                if found and max(map(_distance, found)) < nearest:
                    advice = "If that is your authorization server, name it as the issuer"
                    raise AuthorizationError(f"The server may not name the internal address {excerpt(url)}. {advice}.")
                farthest = _PUBLIC if scheme == "https" else _LOOPBACK
                usable = [address for address in found if nearest <= _distance(address) <= farthest]
                if usable or scheme == "https":  # a proxy may know a name that this machine does not
                    return usable
        raise AuthorizationError(f"OAuth needs an https URL, or loopback for a server on loopback, not {excerpt(url)}.")

    def _distance_to(self, host: str) -> int:
        """Goes by where the host has answered, since its owner decides what the next look-up gives."""
        reached = [address for name, address in self.sockets.reached.copy() if name == host]
        distance = max(map(_distance, reached or _look_up(host)), default=_PUBLIC)
        return max(distance, _PRIVATE) if host in self.sockets.proxied else distance


def parse_challenge(header: str) -> dict[str, str]:
    """Returns the parameters of the Bearer challenge in `WWW-Authenticate`."""
    scheme, parameters = "", {}
    for part in _CHALLENGE_PART.finditer(header):
        if part.lastindex == 1:
            scheme = part[1].lower()
        elif scheme == "bearer":
            parameters[part[1].lower()] = part[3] or re.sub(r"\\(.)", r"\1", part[2] or "")
    return parameters


def reason(answer: Json) -> str:
    """Returns what an authorization server says of its refusal, as an addition to an error message."""
    said = ": ".join(str(answer[key]) for key in ("error", "error_description") if key in answer)
    return f": {excerpt(said)}" if said else ""


def _look_up(host: str) -> list[str]:
    """Knows what a browser resolves by itself too, such as "127.1" and "app.localhost."."""
    if host.endswith((".localhost", ".localhost.")) or host == "localhost.":
        return ["127.0.0.1"]
    with suppress(OSError):
        return [socket.inet_ntoa(socket.inet_aton(host.rstrip(".")))]
    with suppress(OSError):
        return [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    return []


def _distance(text: str) -> int:
    address = getattr(ip_address(text), "ipv4_mapped", None) or ip_address(text)
    if address.is_loopback or address.is_unspecified:
        return _LOOPBACK
    return _LINK_LOCAL if address.is_link_local else _PUBLIC if address.is_global else _PRIVATE


def _covers(resource: str, server: str) -> bool:
    with suppress(ValueError):
        is_above = f"{_split(server)[1]}/".startswith(f"{_split(resource)[1]}/")
        return is_above and origin_of(resource) == origin_of(server)
    return False


def _split(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")


def _strings(document: Json, key: str) -> list[str]:
    return [value for value in field(document, key, list) if isinstance(value, str)]
