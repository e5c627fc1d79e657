"""Keeps web pages away from a local server: by DNS rebinding (`Host`), or by a plain cross-site request (`Origin`)."""

from __future__ import annotations

import re
from functools import lru_cache
from ipaddress import ip_address

from .messages import Head, refusal
from .settings import Settings

_AUTHORITY = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::[0-9]+)?")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def _host_in(authority: str) -> str:
    parts = _AUTHORITY.fullmatch(authority)
    return parts["address"] or parts["name"] if parts else ""


def check_host_and_origin(head: Head, settings: Settings) -> None:
    authority = head.headers.get("host", "").lower()
    host = _host_in(authority)
    # A server on a network has names that we cannot know, and there a token does this check's work.
    any_name = not head.on_loopback and not settings.allowed_hosts
    if not (any_name or is_loopback(host) or any(name.lower() in (host, authority) for name in settings.allowed_hosts)):
        raise refusal(421, "This Host is not among the server's allowed_hosts")
    origin = head.headers.get("origin")
    if origin is not None and origin not in settings.allowed_origins:
        scheme, _, authority = origin.lower().partition("://")
        if scheme not in ("http", "https") or not is_loopback(_host_in(authority)):
            raise refusal(403, "This Origin is not among the server's allowed_origins")


def cors_headers(head: Head, settings: Settings) -> dict[str, str]:
    origin = head.headers.get("origin")
    if origin is None or origin not in settings.allowed_origins:
        return {}
    return {
        "access-control-allow-origin": origin,
        "access-control-allow-methods": "GET, POST, DELETE",
        "access-control-allow-headers": "*, authorization",  # the wildcard does not cover that one
        "access-control-expose-headers": "mcp-session-id, www-authenticate",
        "vary": "origin",
    }
