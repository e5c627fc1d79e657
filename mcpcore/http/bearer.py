"""Bearer tokens: reading one, challenging for one, and saying where to get one (RFC 6750, RFC 9728)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from .messages import Head, HTTPException, refusal

WELL_KNOWN = "/.well-known/oauth-protected-resource"


@dataclass(frozen=True)
class OAuth:
    """`resource` is the endpoint's public URL, which your verifier must find in each token's audience."""

    resource: str
    authorization_servers: Sequence[str]
    scopes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if isinstance(self.authorization_servers, str) or isinstance(self.scopes, str):
            raise TypeError("authorization_servers and scopes are lists")

    @property
    def metadata_path(self) -> str:
        return WELL_KNOWN + urlsplit(self.resource).path.rstrip("/")

    def metadata(self) -> dict[str, object]:
        return {
            "resource": self.resource,
            "authorization_servers": list(self.authorization_servers),
            "bearer_methods_supported": ["header"],
            **({"scopes_supported": list(self.scopes)} if self.scopes else {}),
        }


def token_of(head: Head) -> str | None:
    scheme, _, token = head.headers.get("authorization", "").partition(" ")
    token = token.strip()
    # Tokens are ASCII, and `hmac.compare_digest` raises on anything else.
    return token if scheme.lower() == "bearer" and token and token.isascii() else None


def challenge(oauth: OAuth | None, *, had_token: bool) -> HTTPException:
    fields = {"realm": "mcp"}
    if had_token:
        fields["error"] = "invalid_token"
    if oauth:
        fields["resource_metadata"] = urlsplit(oauth.resource)._replace(path=oauth.metadata_path, query="").geturl()
        if oauth.scopes:
            fields["scope"] = " ".join(oauth.scopes)
    header = "Bearer " + ", ".join(f'{name}="{value}"' for name, value in fields.items())
    reason = "The bearer token is not accepted" if had_token else "Send a token as `Authorization: Bearer ...`"
    return refusal(401, reason, {"www-authenticate": header})
