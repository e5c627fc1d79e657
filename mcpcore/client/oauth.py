"""OAuth 2.1 for a client: it gets a token when the server asks for one, refreshes it, and widens its scope."""

from __future__ import annotations

import os
import re
import secrets
import time
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterable, MutableMapping
from contextlib import ExitStack, suppress
from hashlib import sha256
from threading import Lock
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote_plus, urlencode, urlsplit

from jsonrpc_stdio import encode

from .discovery import Discovery, parse_challenge, reason
from .errors import AuthorizationError
from .fetch import Sockets, basic_authorization
from .runtime import Clock
from .token_file import TokenFile
from .untrusted import excerpt, field, is_sendable

if TYPE_CHECKING:
    from .untrusted import Json

EXPIRY_MARGIN_SECONDS = 30
_AUTH_METHODS = ("none", "client_secret_basic", "client_secret_post")
_BEARER_TOKEN = re.compile(r"[!-~]+")
# What a stored entry and its client hold.
_ENTRY_TYPES: dict[str, Any] = {"scopes": list, "expires_at": int | float} | dict.fromkeys(
    ("issuer", "resource", "token_endpoint", "access_token", "client_id", "auth_method", "redirect_uri"), str
)


class OAuth:
    """Signs a user in with the authorization code flow and PKCE. Pass it to a client as `auth`.

    Args:
        client_id: An id that was registered beforehand. Without one, the client registers itself.
        client_secret: The secret of that id.
        issuer: The only authorization server to use. A `client_secret` needs it, and is sent nowhere else. So does an
            authorization server on a private network, if the MCP server is public.
        client_metadata_url: The https URL of the client's metadata document, for servers that take one as the id.
        scopes: The scopes to ask for, besides those that the server's challenge names.
        store: Where to keep tokens: the path of a file, or a mapping of your own. By default they stay in memory.
        redirect_uri: Where the user's browser is sent back to. By default it is a free port on 127.0.0.1.
        authorize: Takes the URL that the user must visit, and returns the URL that the browser was sent back to.
            By default the browser is opened, and the redirect is awaited on `redirect_uri`.
        client_name: The name that the user sees when asked for consent.
    """

    def __init__(
        self,
        client_id: str | None = None,
        client_secret: str | None = None,
        *,
        issuer: str | None = None,
        client_metadata_url: str | None = None,
        scopes: Iterable[str] = (),
        store: str | os.PathLike[str] | MutableMapping[str, Json] | None = None,
        redirect_uri: str | None = None,
        authorize: Callable[[str], str] | None = None,
        client_name: str = "mcpcore",
    ) -> None:
        if client_secret and not (client_id and issuer):
            raise ValueError("a client_secret needs its client_id, and the issuer that it may be sent to")
        if authorize and not redirect_uri:
            raise ValueError("authorize needs the redirect_uri that it listens at")
        self._client_id = client_id
        self._client_secret = client_secret
        self._issuer = issuer
        self._metadata_url = client_metadata_url
        self._scopes = scopes.split() if isinstance(scopes, str) else list(scopes)
        self._store = TokenFile(store) if isinstance(store, str | os.PathLike) else {} if store is None else store
        self._redirect_uri = redirect_uri
        self._authorize = authorize
        self._name = client_name
        self._lock = Lock()  # one sign-in or refresh at a time, whose token then serves all who waited
        self._entries: dict[str, Json] = {}  # by server: its client, token endpoint, tokens and scopes

    def _discovery(self, url: str, sockets: Sockets) -> Discovery:
        return Discovery(url, sockets, self._issuer)

    def _token(self, found: Discovery) -> str | None:
        """Returns the token for this server, refreshed if it is about to expire."""
        with self._lock:
            entry = self._entries.get(found.server) or self._load(found.server)
            if entry.get("expires_at", float("inf")) < time.time():
                self._refresh(found)
            return self._entries[found.server].get("access_token")

    def _answer_challenge(self, found: Discovery, clock: Clock, header: str, refused: str | None, attempt: int) -> None:
        """Replaces a token that the server refused."""
        challenge = parse_challenge(header)
        with self._lock:
            entry = self._load(found.server)
            if entry.get("access_token") not in (refused, None):  # another thread or process was first
                return
            found.discover(challenge.get("resource_metadata"))
            if entry.get("issuer") != found.issuer:
                entry = {}
            elif not attempt and challenge.get("error") != "insufficient_scope" and self._refresh(found):
                return
            asked = challenge.get("scope", "").split() or ([] if self._scopes else found.scopes)
            scopes = list(dict.fromkeys([*entry.get("scopes", ()), *self._scopes, *asked]))
            client, grant = self._grant(found, scopes, entry.get("client", {}), clock)
            entry = {"issuer": found.issuer, "resource": found.resource, "client": client, "scopes": scopes}
            self._request_token(found, entry | {"token_endpoint": found.endpoint("token")}, grant)

    def _load(self, server: str) -> Json:
        """Reads the server's entry afresh. One that is damaged, or for another client or issuer, counts as none."""
        entry = self._store.get(server) or {}
        client = field(entry, "client", dict)
        registered_itself = "redirect_uri" in client and not self._client_id
        is_ours = registered_itself or client.get("client_id") == (self._client_id or self._metadata_url)
        fits = (
            is_ours
            and _is_whole({"expires_at": 0, "redirect_uri": "", **client, **entry})
            and self._issuer in (None, entry["issuer"])
        )
        entry = self._entries[server] = entry if fits else {}
        return entry

    def _refresh(self, found: Discovery) -> bool:
        # Another process may have used up the refresh token that we hold. If this fails, the access token stays until
        # the server refuses it, which then starts a new grant.
        entry = self._entries[found.server] = dict(self._load(found.server))
        entry.pop("expires_at", None)
        if token := entry.get("refresh_token"):
            with suppress(AuthorizationError):
                self._request_token(found, entry, {"grant_type": "refresh_token", "refresh_token": token})
                return True
        return False

    def _grant(self, found: Discovery, scopes: list[str], known: Json, clock: Clock) -> tuple[Json, Json]:
        """Has the user consent, and returns the client that was used and the parameters of the token request."""
        if "S256" not in found.listed("code_challenge_methods_supported"):
            raise AuthorizationError(f"The authorization server {found.issuer} does not offer PKCE with S256.")
        if scopes and "offline_access" in found.listed("scopes_supported") and "offline_access" not in scopes:
            scopes = [*scopes, "offline_access"]
        with ExitStack() as stack:
            redirect_uri, authorize = self._redirect_uri or "", self._authorize
            if authorize is None:
                from .browser import Browser

                browser = Browser(self._redirect_uri, known.get("redirect_uri"), lambda: found.sockets.closed)
                redirect_uri, authorize = browser.redirect_uri, stack.enter_context(browser).authorize
            reusable = known.get("redirect_uri") == redirect_uri and not self._client_id
            client = known if reusable else self._client(found, redirect_uri)
            verifier, state = secrets.token_urlsafe(64), secrets.token_urlsafe(32)
            query = {
                "response_type": "code",
                "client_id": client["client_id"],
                "redirect_uri": redirect_uri,
                "code_challenge": urlsafe_b64encode(sha256(verifier.encode()).digest()).decode().rstrip("="),
                "code_challenge_method": "S256",
                "state": state,
                "resource": found.resource,
                **_scope(scopes),
            }
            endpoint = found.endpoint("authorization")
            with clock.stopped():
                redirect = authorize(f"{endpoint}{'&' if '?' in endpoint else '?'}{urlencode(query)}")
        grant = {"grant_type": "authorization_code", "code_verifier": verifier, "redirect_uri": redirect_uri}
        return client, grant | {"code": _code_from(redirect, state, found)}

    def _client(self, found: Discovery, redirect_uri: str) -> Json:
        offered = found.listed("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
        if self._client_id:
            only_post = "client_secret_post" in offered and "client_secret_basic" not in offered
            method = "client_secret_post" if only_post else "client_secret_basic"
            return {"client_id": self._client_id, "auth_method": method if self._client_secret else "none"}
        if self._metadata_url and found.metadata.get("client_id_metadata_document_supported") is True:
            return {"client_id": self._metadata_url, "auth_method": "none"}
        if "registration_endpoint" not in found.metadata:
            raise AuthorizationError(f"The authorization server {found.issuer} registers no clients: give a client_id.")
        method = next((method for method in _AUTH_METHODS if method in offered), "none")
        registration = {
            "client_name": self._name,
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
            "application_type": "web" if urlsplit(redirect_uri).scheme == "https" else "native",
        }
        headers = {"content-type": "application/json"}
        answer = found.post(found.endpoint("registration"), headers, encode(registration), "client_id")
        method = answer.get("token_endpoint_auth_method", method) if answer.get("client_secret") else "none"
        client = {"client_id": answer["client_id"], "client_secret": answer.get("client_secret"), "auth_method": method}
        return client | {"redirect_uri": redirect_uri}

    def _request_token(self, found: Discovery, entry: Json, grant: Json) -> None:
        client = entry["client"]
        client_id, secret = client["client_id"], str(client.get("client_secret") or self._client_secret)
        form = grant | {"resource": entry["resource"]}
        headers = {"content-type": "application/x-www-form-urlencoded"}
        if client["auth_method"] == "client_secret_basic":
            headers["authorization"] = basic_authorization(quote_plus(client_id), quote_plus(secret))
        else:
            form["client_id"] = client_id
        if client["auth_method"] == "client_secret_post":
            form["client_secret"] = secret
        try:
            answer = found.post(entry["token_endpoint"], headers, urlencode(form), "access_token")
        except AuthorizationError as error:
            if "invalid_client" in str(error):  # the registration is gone, so the next attempt makes a new one
                self._store[found.server] = self._entries[found.server] = {}
            raise
        is_bearer = str(answer.get("token_type", "bearer")).lower() == "bearer"
        if not (is_bearer and _BEARER_TOKEN.fullmatch(answer["access_token"])):
            raise AuthorizationError("The authorization server gave a token that is no bearer token.")
        entry = entry | {key: answer[key] for key in ("access_token", "refresh_token") if answer.get(key)}
        if isinstance(lifetime := answer.get("expires_in"), int | float) and 0 <= lifetime < 10**10:
            entry["expires_at"] = time.time() + max(lifetime - EXPIRY_MARGIN_SECONDS, lifetime / 2)
        self._store[found.server] = self._entries[found.server] = entry


class ClientCredentials(OAuth):
    """Gets tokens for a program that acts for no user. The secret is sent only to `issuer`, and is never stored."""

    def __init__(
        self,
        client_id: str,
        client_secret: str,
        *,
        issuer: str,
        scopes: Iterable[str] = (),
        store: str | os.PathLike[str] | MutableMapping[str, Json] | None = None,
    ) -> None:
        if not (client_id and client_secret):
            raise ValueError("client credentials are a client_id and a client_secret, and neither may be empty")
        super().__init__(client_id, client_secret, issuer=issuer, scopes=scopes, store=store)

    def _grant(self, found: Discovery, scopes: list[str], known: Json, clock: Clock) -> tuple[Json, Json]:
        return self._client(found, ""), {"grant_type": "client_credentials", **_scope(scopes)}


def _is_whole(values: Json) -> bool:
    return (
        all(isinstance(values.get(key), kind) for key, kind in _ENTRY_TYPES.items())
        and all(isinstance(scope, str) for scope in values["scopes"])
        and bool(_BEARER_TOKEN.fullmatch(values["access_token"]))
        and is_sendable(values)
    )


def _scope(scopes: list[str]) -> dict[str, str]:
    return {"scope": " ".join(scopes)} if scopes else {}


def _code_from(redirect: str, state: str, found: Discovery) -> str:
    answer = dict(parse_qsl(urlsplit(redirect).query, keep_blank_values=True))
    if answer.get("state") != state:
        raise AuthorizationError("The redirect does not carry the state of this sign-in.")
    promised = found.metadata.get("authorization_response_iss_parameter_supported") is True
    if ("iss" in answer or promised) and answer.get("iss") != found.issuer:
        raise AuthorizationError(f"The redirect names the issuer {excerpt(answer.get('iss'))}, not {found.issuer}.")
    if "code" not in answer:
        raise AuthorizationError(f"The sign-in was refused{reason(answer)}.")
    return answer["code"]
