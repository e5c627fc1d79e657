"""Storing a new token, and starting its lane."""

from __future__ import annotations

from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.lanes.lane import Lane
from tovio.trust.branch import Trust
from tovio.trust.registry import all_chains, store
from tovio.trust.tokens import Token


def register_token(repo: Repository, trust: Trust, token: Token, start: str | None) -> None:
    """Store a new token, and start its lane at a commit, unless there is unlanded work on it to carry on."""
    with repo.db.transaction():
        for chain in all_chains(repo, trust, token.lane):
            # Two lanes whose names differ only in case would be one file on macOS and Windows.
            if chain.state == "live" or chain.leaf.lane != token.lane:
                raise TovioError("exists", what="token for the agent", name=chain.leaf.name)
        store(repo, token)
        repo.db.set(start_setting(token), start or "")
        if start:
            Lane(repo, token.lane, token.base).begin(trust, start)


def start_setting(token: Token) -> str:
    """The name of the setting that holds the commit from which a token's work began."""
    return f"start {token.signing_key}"
