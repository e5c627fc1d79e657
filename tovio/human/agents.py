"""A human issuing, renewing and revoking agents' tokens."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mcpcore.enforcement import Denied, Scope, normalize
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.tree import Tree, printable
from tovio.human.human import Human
from tovio.lanes.changes import read_change
from tovio.lanes.lane import Lane, View
from tovio.lanes.register import register_token, restore_stage
from tovio.trust.branch import BRANCH
from tovio.trust.registry import (
    Chain,
    TokenSpec,
    all_chains,
    check_scope,
    grant_keys,
    load_chain,
    mint,
    store,
    withheld,
)
from tovio.trust.state import Revocation
from tovio.trust.tokens import LANE_PREFIX, Token, is_within, lane_named, timestamp


def new_agent(human: Human, spec: TokenSpec, base: str | None, keep_stage: bool = False) -> Json:
    repo = human.repo
    spec = spec._replace(scope=_from_root(spec.scope, repo.roots), read_scope=_from_root(spec.read_scope, repo.roots))
    with repo.db.transaction():
        signer, trust = human.signer, human.trust
        if base and base not in repo.branches(""):
            raise TovioError("not-found", what="branch", name=base)
        base = base or repo.current_branch()
        if base and base.startswith(LANE_PREFIX):
            problem = (
                f"A lane cannot be a base, and `{base}` is one. Land it first, or start the agent from a branch that "
                f"you make with `git branch NAME {base}`."
            )
            raise TovioError("bad-arguments", problem=problem)
        if not base or base == BRANCH:
            raise TovioError(
                "bad-arguments", problem="Switch to the branch that the agent is to work from, or pass --base."
            )
        if unknown := set(spec.grants) - trust.policies.keys():
            raise TovioError("not-found", what="policy", name=min(unknown))
        secret, token = mint(spec, signer, human=signer.did, base=base)
        notice = register_token(repo, trust, token, repo.tip(base), keep_stage)
        grant_keys(repo, trust, human.keyring, load_chain(repo, trust, token.signing_key))
    result = {"token": secret, "agent": token.agent, "lane": token.lane, "expires_at": token.expires_at}
    warning = "\n".join(filter(None, [*_warnings(human, token), notice]))
    return result | {"repository": repo.root} | ({"warning": warning} if warning else {})


def _from_root(globs: Sequence[str], roots: tuple[str, ...]) -> list[str]:
    """Makes an absolute glob inside the repository relative. Any other leading slash stands for the root."""

    def relative(glob: str) -> str:
        with suppress(Denied):
            return (normalize(glob, *roots) or "**") if os.path.isabs(glob) else glob
        return glob

    return list(map(relative, globs))


def _warnings(human: Human, token: Token) -> Iterator[str]:
    """What is allowed about a new token, but may well not have been meant."""
    repo, trust = human.repo, human.trust
    if gated := [name for name in token.grants if withheld(trust.policies[name], token.as_grant().privileges)]:
        yield f"Without --secret-clearance it has no key for: {', '.join(gated)}."
    lane = Lane(repo, token.lane, token.base)
    view = lane.view(trust)
    yield from _idle_globs([*token.scope, *token.read_scope], view)
    inherited = {"unlanded commits": view.tip != lane.base_tip(), "staged edits": view.edits}
    if any(inherited.values()):
        yield f"It carries on the {' and '.join(filter(inherited.get, inherited))} that `{token.lane}` already has."


def _idle_globs(globs: Sequence[str], view: View) -> Iterator[str]:
    if view.tip and (idle := [f"`{glob}`" for glob in globs if not _covers_any(Scope(glob), view.committed)]):
        yield f"No committed file matches {', '.join(idle)}. Globs start at the root, and only `*` and `?` are special."


def _covers_any(scope: Scope, tree: Tree) -> bool:
    return any(scope.matches(path) for path, _ in tree.walk(scope.reaches))


def show_agent(human: Human, name: str) -> Json:
    chain = chains_of(human, name)[-1]
    claims = {k: v for k, v in chain.leaf._asdict().items() if k not in ("signature", "exchange_key", "parent")}
    view = Lane(human.repo, chain.leaf.lane, chain.leaf.base).view(human.trust)
    work = {"tip": view.tip, "staged": sorted(view.edits), "conflicts": list(view.conflicts)}
    return {"name": chain.leaf.name, "state": chain.state, **claims, "expires_at": chain.expires_at, **work}


def renew_agent(human: Human, name: str, expires_at: str) -> Json:
    """The same secret with a new expiry, so no client's configuration changes."""
    with human.repo.db.transaction():
        token = _own_token(human, name)._replace(issued_at=timestamp(time.time()), expires_at=expires_at)
        _sign_again(human, token)
    return {"agent": token.agent, "lane": token.lane, "expires_at": token.expires_at}


def widen_agent(human: Human, name: str, scope: Sequence[str], read_scope: Sequence[str]) -> Json:
    """The same secret with more globs. A running server has them from its next call."""
    repo = human.repo
    if not scope and not read_scope:
        raise TovioError("bad-arguments", problem="Name the globs to add with --scope or --read.")
    scope, read_scope = _from_root(scope, repo.roots), _from_root(read_scope, repo.roots)
    with repo.db.transaction():
        token = _own_token(human, name)
        token = token._replace(
            scope=list(dict.fromkeys([*token.scope, *scope])),
            read_scope=list(dict.fromkeys([*token.read_scope, *read_scope])),
        )
        check_scope(token.scope, token.read_scope)
        _sign_again(human, token)
    result = {"agent": token.agent, "lane": token.lane, "scope": token.scope, "read_scope": token.read_scope}
    view = Lane(repo, token.lane, token.base).view(human.trust)
    return result | ({"warning": warning} if (warning := "".join(_idle_globs([*scope, *read_scope], view))) else {})


def _own_token(human: Human, name: str) -> Token:
    """The agent's latest token, if this human may sign it again."""
    chain = chains_of(human, name)[-1]
    if chain.state == "revoked":
        raise TovioError("revoked")
    if chain.leaf.parent or chain.leaf.authorized_by != human.signer.did:
        raise TovioError(
            "bad-arguments", problem="Only its issuer renews or widens a token. A sub-token is issued anew."
        )
    return chain.leaf


def _sign_again(human: Human, token: Token) -> None:
    store(human.repo, token.signed_by(human.signer))
    grant_keys(human.repo, human.trust, human.keyring, load_chain(human.repo, human.trust, token.signing_key))


def revoke_agent(human: Human, name: str) -> Json:
    """Revoke every token that the name has had. What is on its lanes now can still land; nothing later can."""
    repo, lane = human.repo, lane_named(name)
    with human.editing_trust(f"Revoke {lane}") as state:
        chains = chains_of(human, name)
        revocation = Revocation(lane, timestamp(time.time()), sorted(_commits_so_far(human, lane, chains)))
        for chain in chains:
            state.revocations.setdefault(chain.leaf.signing_key, revocation)
    fallen = [chain for chain in all_chains(repo, human.trust) if is_within(chain.leaf.lane, lane)]
    with repo.db.transaction():
        for chain in fallen:
            repo.db.execute("DELETE FROM wraps WHERE holder = ?", chain.leaf.signing_key)
    return {"revoked": sorted({chain.leaf.name for chain in fallen})}


def _commits_so_far(human: Human, lane: str, chains: list[Chain]) -> set[str]:
    """Commits that reach all that the agent has made until now."""
    repo, lanes = human.repo, human.repo.branches(LANE_PREFIX)
    # Its sub-agents' lanes count, and so do those of its ancestors, on which its own commits may have landed.
    tips = {tip for other, tip in lanes.items() if is_within(other, lane) or is_within(lane, other)}
    bases = filter(None, {repo.tip(chain.tokens[0].base) for chain in chains})
    search = "rev-list", "--ignore-missing", "--fixed-strings", f"--grep=Tovio-Lane: {lane.partition('+')[0]}"
    unlanded = repo.git.run(*search, *tips, "--not", *bases, "--").split() if tips else []
    # Each unlanded commit is named too, since a clone that gets it carried has only its id to go by.
    originals = (original for oid in unlanded for original in read_change(repo, human.trust, oid).originals)
    return {*tips, *unlanded, *(original.ids[0] for original in originals)}


def restore_agent(human: Human, name: str) -> Json:
    leaf = chains_of(human, name)[-1].leaf
    staged = restore_stage(human.repo, human.trust, Lane(human.repo, leaf.lane, leaf.base))
    return {"lane": leaf.lane, "staged": list(map(printable, staged))}


def chains_of(human: Human, name: str) -> list[Chain]:
    """Each token that the agent has had, oldest first."""
    lane = lane_named(name)
    if chains := [chain for chain in all_chains(human.repo, human.trust, lane) if chain.leaf.lane == lane]:
        return chains
    raise TovioError("not-found", what="agent", name=name)
