"""The tokens that were issued in this clone, and the issuing of one more."""

import json
import math
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from mcpcore.enforcement import Grant, InvalidGlob, Scope
from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.trust import tokens
from tovio.trust.branch import Trust
from tovio.trust.crypto import KeyPair, canonical, digest
from tovio.trust.operations import DELEGATE
from tovio.trust.sealing import Keyring, wrap_key
from tovio.trust.state import Policy
from tovio.trust.tokens import Token, invalid

MAX_TTL_SECONDS = 10 * 365 * 24 * 3600
MAX_SCOPE_LENGTH = 16_000  # a scope is in each commit, and in a sub-token, which must fit in an environment variable


class TokenSpec(NamedTuple):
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
    read_scope: Sequence[str] = ()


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
    orphaned, revocations = not trust.is_human(chain[0].authorized_by), trust.state.revocations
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


def mint(spec: TokenSpec, issuer: KeyPair, *, human: str, base: str, parent: Token | None = None) -> tuple[str, Token]:
    """A new secret and its signed token, not yet stored."""
    lane = (f"{parent.lane}+" if parent else tokens.LANE_PREFIX) + spec.name
    _check_spec(spec, lane)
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
        scope=list(spec.scope),
        lane=lane,
        base=base,
        allowed_ops=list(dict.fromkeys([*spec.allow, *[DELEGATE] * spec.can_delegate])),
        denied_ops=list(spec.deny),
        can_issue_sub_tokens=spec.can_delegate,
        secret_clearance=spec.secret_clearance,
        grants=sorted(set(spec.grants)),
        model=spec.model or None,
        task=spec.task or None,
        issued_at=tokens.timestamp(time.time()),
        expires_at=spec.expires_at,
        signature="",
        read_scope=list(spec.read_scope),
    )
    return secret, token.signed_by(issuer)


def _check_spec(spec: TokenSpec, lane: str) -> None:
    check_name(spec.name)
    if len(lane) > tokens.MAX_LANE_LENGTH:
        raise TovioError("too-large", what="The lane's name", limit=f"{tokens.MAX_LANE_LENGTH} characters")
    if max(len(spec.model or ""), len(spec.task or "")) > tokens.MAX_TEXT_LENGTH:
        raise TovioError("too-large", what="The task or model", limit=f"{tokens.MAX_TEXT_LENGTH} characters")
    check_scope(spec.scope, spec.read_scope)


def check_scope(scope: Sequence[str], read_scope: Sequence[str]) -> None:
    if sum(map(len, [*scope, *read_scope])) > MAX_SCOPE_LENGTH:
        raise TovioError("too-large", what="The scope", limit=f"{MAX_SCOPE_LENGTH} characters")
    check_globs(scope)
    check_globs([*scope, *read_scope])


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


def store(repo: Repository, token: Token) -> None:
    row = token.signing_key, token.lane, token.expires_at, canonical(token.as_json())
    repo.db.execute("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?)", *row)


def agent_keyring(repo: Repository, keys: KeyPair) -> Keyring:
    query = "SELECT wrap FROM wraps WHERE holder = ? AND key_id = ?"
    return Keyring(keys, lambda key_id: repo.db.value(query, keys.signing_key, key_id))


def withheld(policy: Policy, privileges: frozenset[str]) -> str | None:
    """What a token lacks for the policy's keys, if anything."""
    if policy.clearance and "clearance" not in privileges:
        return "clearance"
    return None if f"key:{policy.name}" in privileges else "grant"


def grant_keys(repo: Repository, trust: Trust, keyring: Keyring, chain: Chain) -> None:
    """Wrap to a token each key, old or current, that its whole chain is entitled to."""
    privileges = frozenset.intersection(*(grant.privileges for grant in chain.grants))
    for key_id, name in trust.state.keys.items():
        if name in trust.policies and not withheld(trust.policies[name], privileges) and keyring.has(key_id):
            wrapped = wrap_key(chain.leaf.exchange_key, key_id, keyring.key(key_id, name))
            repo.db.execute("INSERT OR IGNORE INTO wraps VALUES (?, ?, ?)", chain.leaf.signing_key, key_id, wrapped)
