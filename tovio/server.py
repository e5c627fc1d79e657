"""The MCP server for one agent's session, on stdio or HTTP."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from mcpcore import InvalidArguments, Server, ToolError, __version__
from tovio.agent.overview import effective_scope
from tovio.agent.permit import AgentPermit
from tovio.agent.project_context import peer_intents
from tovio.agent.session import FINAL, Session
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.tools import PROTOCOL, TOOLS
from tovio.trust.crypto import random_id
from tovio.trust.tokens import seconds_of

INSTRUCTIONS = (
    "You work on your own lane of a git repository, within the paths that `effective_scope` gives. Edits are staged "
    "until `commit`; a human reviews and lands your commits. An error is JSON with a `code` and a `cause`."
)


def build_server(session: Session) -> Server:
    @contextmanager
    def around() -> Iterator[None]:
        try:
            with session.call():
                yield
        except InvalidArguments as error:
            raise ToolError(TovioError("bad-arguments", problem=str(error)).envelope) from None
        except TovioError as error:
            raise ToolError(error.envelope, close=error.reason in FINAL) from None

    def meta(method: str) -> Json | None:
        if method == "tools/call":
            return _expiry_warning(session)
        if method in ("initialize", "server/discover"):
            with suppress(TovioError), session.call():  # if the token has failed since, the first call says so
                return {"tovio/session": _handshake(session)}
        return None

    return Server(
        "tovio",
        version=__version__,
        instructions=INSTRUCTIONS,
        tools=TOOLS,
        guard=lambda _: AgentPermit(session),
        resolve_paths=False,  # the agent's paths are in git's trees, not on disk
        around=around,
        lifespan=lambda: closing(session),
        meta=meta,
    )


def _handshake(session: Session) -> Json:
    permit = AgentPermit(session)
    prompt = {"prompt_hash": session.prompt_hash} if session.prompt_hash else {}
    overlapping = {"overlapping_agents": peer_intents(permit)}
    return {"protocol": PROTOCOL, "session_id": session.id, **effective_scope(permit), **overlapping, **prompt}


def _expiry_warning(session: Session) -> Json | None:
    expires = seconds_of(session.tokens.expires_at)
    left = expires - time.time()
    is_last_tenth = 0 < left <= (expires - seconds_of(session.tokens.leaf.issued_at)) / 10
    return {"tovio/expires_in": int(left)} if is_last_tenth else None


def serve(repo: Repository, token: str, prompt: bytes | None, address: tuple[str, int] | None) -> int:
    """Serve on stdio, or on HTTP if there is an address. Returns the exit code."""
    bearer = os.environ.get("TOVIO_MCP_BEARER", "").strip()
    if address and not bearer and not _is_loopback(address[0]):
        raise TovioError("no-bearer", bind=address[0])
    session = Session(repo, token, prompt)
    server, leaf = build_server(session), session.tokens.leaf
    clearance = str(leaf.secret_clearance).lower()
    ready = f"ready — agent {leaf.agent}, {len(leaf.scope)} scope glob(s), secret_clearance={clearance}"
    if address:
        _serve_http(server, address, bearer, ready)
    else:
        _say(ready)
        server.serve_stdio()
    return TovioError(session.ended).exit_code if session.ended else 0


def _serve_http(server: Server, address: tuple[str, int], bearer: str, ready: str) -> None:
    from hmac import compare_digest

    secret = bearer or random_id(32)

    def authenticate(presented: str) -> bool | None:
        return compare_digest(presented.encode(errors="replace"), secret.encode(errors="replace")) or None

    host, port = address
    try:
        listener = server.listen(port, host, authenticate=authenticate)
    except (OSError, OverflowError) as error:
        raise TovioError("bad-arguments", problem=f"Cannot listen on {host}, port {port}: {error}") from None
    with listener:
        if not bearer:
            _say(f"bearer for this run: {secret}")
        _say(f"listening on {listener.url}")
        _say(ready)
        listener.wait()


def _is_loopback(host: str) -> bool:
    from ipaddress import ip_address

    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _say(line: str) -> None:
    print(f"tovio-mcp-server: {line}", file=sys.stderr, flush=True)
