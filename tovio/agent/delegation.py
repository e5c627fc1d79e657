"""An agent issuing a narrower token to a sub-agent."""

from __future__ import annotations

from collections.abc import Sequence

from tovio.agent.permit import AgentPermit
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.lanes.register import register_token
from tovio.trust.operations import USUAL
from tovio.trust.registry import TokenSpec, expiry_after, grant_keys, live_chains, load_chain, mint
from tovio.trust.tokens import as_leaf

MAX_SUB_TOKENS = 256  # live ones under one root; every server checks them all as it starts


def issue_sub_token(
    permit: AgentPermit,
    name: str,
    scope: list[str],
    ops: Sequence[str] | None,
    ttl_seconds: int | None,
    task: str | None,
    model: str | None,
    grants: list[str],
    secret_clearance: bool,
    can_delegate: bool,
    read_scope: list[str],
) -> Json:
    repo, session, parent = permit.repo, permit.session, permit.tokens.leaf
    inherited = [op for op in USUAL if op in permit.operations]
    expires_at = expiry_after(ttl_seconds) if ttl_seconds else permit.tokens.expires_at
    spec = TokenSpec(
        name,
        scope,
        inherited if ops is None else ops,
        (),
        expires_at,
        can_delegate,
        grants,
        secret_clearance,
        model,
        task,
        read_scope,
    )
    secret, token = mint(spec, session.keys, human=parent.authorized_by, base=parent.lane, parent=parent)
    if wider := sorted({respect for grant in permit.chain for respect in token.as_grant().exceeds(grant)}):
        raise TovioError("not-narrower", wider=wider)
    with repo.db.transaction():
        trust = AgentPermit(session).trust  # again, now that no revocation or rotation can come between
        root = permit.tokens.tokens[0]
        if sum(chain.tokens[0].id == root.id for chain in live_chains(repo, trust)) > MAX_SUB_TOKENS:
            raise TovioError("too-large", what="The number of live sub-tokens", limit=MAX_SUB_TOKENS)
        register_token(repo, trust, token, permit.view.tip)
        grant_keys(repo, trust, session.keyring, load_chain(repo, trust, token.signing_key))
        session.record("delegated", to=token.lane, grants=token.grants)
    return {
        "token": as_leaf(secret, token),
        "short_token": secret,
        "agent": token.agent,
        "lane": token.lane,
        "expires_at": token.expires_at,
    }
