"""The tokens that were issued in this clone, and the issuing of one more."""

import json
import math
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from mcpcore.enforcement import Grant, InvalidGlob, Scope
from tovio.core import tokens
from tovio.core.keys import KeyPair, canonical, digest
from tovio.core.lane import Lane
from tovio.core.operations import DELEGATE
from tovio.core.repository import Repository
from tovio.core.tokens import Token, invalid
from tovio.core.trust import Trust
from tovio.errors import TovioError

MAX_TTL_SECONDS = 10 * 365 * 24 * 3600
MAX_SCOPE_LENGTH = 16_000  # a scope is in each commit, and in a sub-token, which must fit in an environment variable


class Terms(NamedTuple):
    """What a new token is to allow."""

    name: str
    scope: Sequence[str]
    allow: Sequence[str]
    deny: Sequence[str]
    expires_at: str
    can_delegate: bool
    grants: Sequence[str]
    secret_clearance: bool
    model: str | None
    task: str | None


class Chain(NamedTuple):
    """A sound chain, from its root to its leaf."""

    tokens: tuple[Token, ...]
    grants: tuple[Grant, ...]

    @property
    def leaf(self) -> Token:
        return self.tokens[-1]

    @property
    def expires_at(self) -> str:
        return min(token.expires_at for token in self.tokens)

    @property
    def state(self) -> str:
        if any(grant.revoked for grant in self.grants):
            return "revoked"
        return "live" if time.time() < tokens.seconds_of(self.expires_at) else "expired"


def load_chain(repo: Repository, trust: Trust, signing_key: str) -> Chain:
    """The chain that ends in this key, as it is stored now."""
    rows: list[str] = []
    key: str | None = signing_key
    while key:
        row = repo.db.value("SELECT token FROM tokens WHERE key = ?", key)
        if row is None or row in rows or _parse(row).signing_key != key:
            raise invalid("is not known in this repository")
        rows.insert(0, row)
        key = _parse(row).parent
    return _check(tuple(rows), trust)


@lru_cache(maxsize=1024)
def _parse(row: str) -> Token:
    try:
        return tokens.parse_token(json.loads(row))
    except ValueError:
        raise invalid("is malformed") from None


@lru_cache(maxsize=1024)
def _check(rows: tuple[str, ...], trust: Trust) -> Chain:
    chain = tuple(map(_parse, rows))
    tokens.check_chain(chain, trust)
    # Removing a human withdraws every token that they issued.
    orphaned, revocations = not trust.is_human(chain[0].authorized_by), trust.state["revocations"]
    return Chain(chain, tuple(t.as_grant(revoked=orphaned or t.signing_key in revocations) for t in chain))


def all_chains(repo: Repository, trust: Trust, lane: str | None = None, expiring_after: str = "") -> list[Chain]:
    """Every sound chain, or those for one lane, oldest first."""
    chains = []
    wanted = "lane = coalesce(?, lane) COLLATE NOCASE AND expires_at > ?"
    for (key,) in repo.db.execute(f"SELECT key FROM tokens WHERE {wanted} ORDER BY rowid", lane, expiring_after):
        try:
            chains.append(load_chain(repo, trust, key))
        except TovioError as error:
            if error.reason != "invalid-token":
                raise
    return chains


def live_chains(repo: Repository, trust: Trust) -> list[Chain]:
    unexpired = all_chains(repo, trust, expiring_after=tokens.timestamp(time.time()))
    return [chain for chain in unexpired if chain.state == "live"]


def expiry_after(seconds: float) -> str:
    if seconds > MAX_TTL_SECONDS:
        raise TovioError("too-large", what="The token's lifetime", limit="ten years")
    return tokens.timestamp(math.ceil(time.time() + seconds))


def mint(terms: Terms, issuer: KeyPair, *, human: str, base: str, parent: Token | None = None) -> tuple[str, Token]:
    """A new secret and its signed token, not yet stored."""
    lane = (f"{parent.lane}+" if parent else tokens.LANE_PREFIX) + terms.name
    _check_terms(terms, lane)
    secret = tokens.new_secret()
    keys = KeyPair(secret.encode())
    token = Token(
        version=tokens.FORMAT,
        id="tok_" + digest(keys.signing_key.encode())[-16:],
        agent=tokens.agent_did(lane),
        signing_key=keys.signing_key,
        exchange_key=keys.exchange_key,
        authorized_by=human,
        parent=parent.signing_key if parent else None,
        scope=list(terms.scope),
        lane=lane,
        base=base,
        allowed_ops=list(dict.fromkeys([*terms.allow, *[DELEGATE] * terms.can_delegate])),
        denied_ops=list(terms.deny),
        can_issue_sub_tokens=terms.can_delegate,
        secret_clearance=terms.secret_clearance,
        grants=sorted(set(terms.grants)),
        model=terms.model or None,
        task=terms.task or None,
        issued_at=tokens.timestamp(time.time()),
        expires_at=terms.expires_at,
        signature="",
    )
    return secret, token.signed_by(issuer)


def _check_terms(terms: Terms, lane: str) -> None:
    check_name(terms.name)
    if len(lane) > tokens.MAX_LANE_LENGTH:
        raise TovioError("too-large", what="The lane's name", limit=f"{tokens.MAX_LANE_LENGTH} characters")
    if max(len(terms.model or ""), len(terms.task or "")) > tokens.MAX_TEXT_LENGTH:
        raise TovioError("too-large", what="The task or model", limit=f"{tokens.MAX_TEXT_LENGTH} characters")
    if sum(map(len, terms.scope)) > MAX_SCOPE_LENGTH:
        raise TovioError("too-large", what="The scope", limit=f"{MAX_SCOPE_LENGTH} characters")
    check_globs(terms.scope)


def check_name(name: str) -> None:
    if not tokens.NAME.fullmatch(name):
        problem = "A name is 1 to 64 ASCII letters and digits, with `.`, `_` or `-` between them."
        raise TovioError("bad-arguments", problem=problem)


def check_globs(globs: Sequence[str]) -> None:
    try:
        Scope(globs)
    except InvalidGlob as error:
        raise TovioError("bad-arguments", problem=str(error)) from None
    if not globs:
        raise TovioError("bad-arguments", problem="At least one glob is needed.")


def enrol(repo: Repository, trust: Trust, token: Token, start: str | None) -> None:
    """Store a new token, and start its lane at a commit, unless there is unlanded work on it to carry on."""
    with repo.db.transaction():
        for chain in all_chains(repo, trust, token.lane):
            # Two lanes whose names differ only in case would be one file on macOS and Windows.
            if chain.state == "live" or chain.leaf.lane != token.lane:
                raise TovioError("exists", what="token for the agent", name=chain.leaf.name)
        store(repo, token)
        if start:
            Lane(repo, token.lane, token.base).begin(trust, start)


def store(repo: Repository, token: Token) -> None:
    row = token.signing_key, token.lane, token.expires_at, canonical(token._asdict())
    repo.db.execute("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?)", *row)
