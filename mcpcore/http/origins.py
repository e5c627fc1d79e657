"""Who may reach a server. A local one is kept from proxies, and from web pages, whether they come by DNS rebinding
(`Host`) or by a plain cross-site request (`Origin`).
"""

from __future__ import annotations

import re
from functools import lru_cache
from ipaddress import ip_address

from .messages import Head, refusal
from .settings import Settings

_AUTHORITY = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::[0-9]+)?")
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=64)
def _host_in(authority: str) -> str:
    parts = _AUTHORITY.fullmatch(authority)
    return parts["address"] or parts["name"] if parts else ""


def _is_proxied(head: Head) -> bool:
    """Whether a request seems to come through a proxy, which may connect over loopback on behalf of anyone.

    A bare `proxy_pass` in nginx rewrites `Host` and adds no header of a proxy's. It does speak HTTP/1.0, and says
    `Connection: close`, which a client of that version has no need to.
    """
    is_nginx = head.is_http10 and head.headers.get("connection") == "close"
    return is_nginx or not head.headers.keys().isdisjoint(_PROXY_HEADERS)


def check_caller(head: Head, settings: Settings) -> None:
    """Raises `HTTPException` for a request that comes from where it should not."""
    authority = head.headers.get("host")
    if authority is None or "," in authority:
        raise refusal(400, "A request has exactly one Host header")
    host = _host_in(authority := authority.lower())
    local_name = is_loopback(host)
    # A server on a network has names that we cannot know, and there a token does this check's work.
    any_name = not head.on_loopback and not settings.allowed_hosts
    if not (local_name or any_name or any(name.lower() in (host, authority) for name in settings.allowed_hosts)):
        raise refusal(421, "This Host is not among the server's allowed_hosts")
    if settings.local_only and (not head.on_loopback or not local_name or _is_proxied(head)):
        advice = "give it `authenticate`, or `public=True` to serve anyone"
        raise refusal(403, f"This server has no authentication, so it serves only its own machine: {advice}")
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
