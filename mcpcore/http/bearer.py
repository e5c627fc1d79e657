"""Bearer tokens: reading one, challenging for one, and saying where to get one (RFC 6750, RFC 9728)."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from .messages import Head, HTTPException, refusal

WELL_KNOWN = "/.well-known/oauth-protected-resource"


@dataclass(frozen=True)
class OAuth:
    """What a server tells OAuth clients about getting a token. The server's `authenticate` verifies the token.

    Args:
        resource: The endpoint's public URL, which your verifier must find in each token's audience.
        authorization_servers: The URLs of the issuers whose tokens you accept. There is at least one.
        scopes: The scopes that a client should ask for at first.
    """

    resource: str
    authorization_servers: Sequence[str]
    scopes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if isinstance(self.authorization_servers, str) or isinstance(self.scopes, str):
            raise TypeError("authorization_servers and scopes are lists")
        if not self.authorization_servers:
            raise ValueError("OAuth needs an authorization server, or clients cannot get a token")

    @property
    def metadata_path(self) -> str:
        """The path, from the root of the site, at which clients look for the metadata."""
        return WELL_KNOWN + urlsplit(self.resource).path.rstrip("/")

    def metadata(self) -> dict[str, object]:
        """The protected resource metadata of RFC 9728."""
        return {
            "resource": self.resource,
            "authorization_servers": list(self.authorization_servers),
            "bearer_methods_supported": ["header"],
            **({"scopes_supported": list(self.scopes)} if self.scopes else {}),
        }


@dataclass(frozen=True)
class Principal:
    """A caller whose token has scopes, for `authenticate` to return.

    Args:
        name: Who the caller is. It stays the same when they get a new token.
        scopes: The token's scopes, as a list or as OAuth's space-separated string.
    """

    name: str
    scopes: Collection[str] | str = ()

    def __str__(self) -> str:
        return self.name


def scopes_of(principal: object) -> set[str]:
    """A principal's `scopes` attribute or, if it is a mapping such as a token's claims, its `scopes` or `scope`."""
    if isinstance(principal, Mapping):
        scopes = principal.get("scopes") or principal.get("scope")
    else:
        scopes = getattr(principal, "scopes", None)
    return set(scopes.split() if isinstance(scopes, str) else scopes or ())


def token_of(head: Head) -> str | None:
    scheme, _, token = head.headers.get("authorization", "").partition(" ")
    token = token.strip()
    # Tokens are ASCII, and `hmac.compare_digest` raises on anything else.
    return token if scheme.lower() == "bearer" and token and token.isascii() else None


def unauthorized(oauth: OAuth | None, *, had_token: bool) -> HTTPException:
    reason = "The bearer token is not accepted" if had_token else "Send a token as `Authorization: Bearer ...`"
    return refusal(401, reason, _challenge(oauth, "invalid_token" if had_token else "", oauth.scopes if oauth else ()))


def insufficient_scope(oauth: OAuth | None, scopes: Collection[str]) -> HTTPException:
    """Names every scope that the call needs, so that one new token is enough."""
    reason = f"The call needs a token with the scopes: {' '.join(scopes)}"
    return refusal(403, reason, _challenge(oauth, "insufficient_scope", scopes))


def _challenge(oauth: OAuth | None, error: str, scopes: Collection[str]) -> dict[str, str]:
    metadata = oauth and urlsplit(oauth.resource)._replace(path=oauth.metadata_path, query="").geturl()
    fields = {"realm": "mcp", "error": error, "resource_metadata": metadata, "scope": " ".join(scopes)}
    return {"www-authenticate": "Bearer " + ", ".join(f'{name}="{value}"' for name, value in fields.items() if value)}
