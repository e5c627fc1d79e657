"""Keeping this clone's trust branch and a remote's in step."""

from __future__ import annotations

import time
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.gitfilter import gitattributes, hooks
from tovio.gitfilter.worktree import open_work_tree, tracked_in_clear
from tovio.human.human import Human
from tovio.human.policies import overlapping
from tovio.human.remote import Remote
from tovio.trust.branch import (
    BRANCH,
    Trust,
    check_commits,
    commits_of,
    fingerprint,
    remember_synced,
    state_at,
    synced_tips,
    write_state,
)
from tovio.trust.policy_keys import share_keys
from tovio.trust.state import State

SYNC_SECONDS = 10  # for the sync that follows a command
_GOVERNING = "humans", "policies", "rationale"


def sync(human: Human, remote: str | None, drop_clashes: bool) -> Json:
    repo = human.repo
    if not repo.tip(BRANCH):
        raise TovioError("not-initialised")
    remotes = repo.remotes()
    remote = remote or next(iter(remotes), "origin")
    if remote not in remotes:
        raise TovioError("not-found", what="remote", name=remote)
    source = Remote(repo, remote)
    result = _exchange(human, source, source.fetch(), drop_clashes)
    if paths := tracked_in_clear(repo, human.trust):
        result |= {"in_clear": paths, "warning": "Unless a pull seals these, run `tovio init` and change the secrets."}
    elif repo.has_work_tree and not gitattributes.declares(repo, human.trust.protected):
        result["warning"] = "`.gitattributes` lacks a policy's lines. Unless a pull brings them, run `tovio init`."
    return result | (hooks.install(repo) if human.trust.policies else {})


def send_change(human: Human, is_local: bool) -> Json:
    """Follows a command that changed the trust branch: syncs with each remote that has it, asking nothing of anyone.

    The change has taken effect here already, so a failure is only reported.
    """
    repo, remotes, synced, problems = human.repo, human.repo.remotes(), [], []
    deadline = time.monotonic() + SYNC_SECONDS
    names = [name for name in remotes if name == remotes[0] or name in synced_tips(repo)]
    for name in () if is_local else names:
        try:
            remote = Remote(repo, name, deadline)
            if theirs := remote.fetch():
                _exchange(human, remote, theirs, drop_clashes=False)
                synced.append(name)
        except (TovioError, OSError) as error:
            problems.append(f"The change could not be sent to `{name}`: {str(error).rstrip('.')}.")
    result: Json = {"synced": synced} if synced else {}
    if problems or (remotes and not synced):
        result["next"] = " ".join([*problems, "Run `tovio sync`: until then, other clones do not know of this change."])
    return result


def _exchange(human: Human, remote: Remote, theirs: str | None, drop_clashes: bool) -> Json:
    repo = human.repo
    taken = receive(human, remote.name, theirs, drop_clashes)
    tip = human.trust.tip
    if tip != theirs:
        remote.push(tip)
    remember_synced(repo, remote.name, tip)
    human.guard_pushes()
    opened = open_work_tree(repo, human.trust, human.keyring)
    return {"remote": remote.name, **taken, "sent": len(commits_of(repo, tip, theirs)), "opened": len(opened)}


def receive(human: Human, remote: str, theirs: str | None, drop_clashes: bool) -> Json:
    """Takes in a remote's tip, with this clone's own changes replayed on top."""
    repo, dropped = human.repo, list[str]()
    with repo.db.transaction():
        ours = commits_of(repo, human.trust.tip)
        line = commits_of(repo, theirs) if theirs else []
        shared = sum(a == b for a, b in zip(ours, line, strict=False))
        received, local, tip = line[shared:], ours[shared:], ours[-1]
        if received:
            if synced_tips(repo).get(remote) in local:
                problem = f"on `{remote}` does not descend from what this clone has had from there"
                raise TovioError("trust-forged", commit=received[-1], problem=problem)
            fork = ours[shared - 1] if shared else None
            check_commits(repo, received[-1], fork)
            if fork:
                tip, dropped = _replay(human, fork, local, received[-1], drop_clashes)
            else:
                _check_abandonable(human, remote, received[-1], drop_clashes)
                tip, dropped = received[-1], local
            remember_synced(repo, remote, theirs)
        human.adopt(tip)
    result: Json = {"received": len(received)}
    if dropped:
        note = "Make these again. Until then, nothing can be stored at the paths of a dropped policy."
        result |= {"dropped": [_subject(repo, oid) for oid in dropped], "note": note}
    return result


def _check_abandonable(human: Human, remote: str, theirs: str, drop_clashes: bool) -> None:
    """Two people ran `tovio init` before either had synced. Ours can give way if nothing would be lost with it."""
    repo, state = human.repo, human.trust.state
    is_shared = not synced_tips(repo).keys().isdisjoint(repo.remotes())
    if is_shared or any(state.keys.values()) or state.revocations or state.tombstones:
        problem = (
            f"on `{remote}` is of another trust branch than this clone's, which holds what must not be lost. "
            "To use the remote's, keep this clone for its keys and make a new one"
        )
        raise TovioError("trust-forged", commit=theirs, problem=problem)
    if not drop_clashes:
        what = f"who is trusted, each with its own `tovio init` (the remote's fingerprint: {fingerprint(repo, theirs)})"
        raise TovioError("trust-clash", what=what)


def _replay(human: Human, fork: str, local: list[str], tip: str, drop_clashes: bool) -> tuple[str, list[str]]:
    """Make each local commit's changes again on top of the remote's tip. Gives the new tip, and what was given up."""
    repo, dropped = human.repo, []
    states, state = [state_at(repo, oid) for oid in (fork, *local)], state_at(repo, tip)
    clash = _clash(states, state)
    if clash and not drop_clashes:
        raise TovioError("trust-clash", what=clash)
    if local and not Trust(tip, state).is_human(human.signer.did):
        raise TovioError("not-a-human")
    for oid, (before, after) in zip(local, pairwise(states), strict=True):
        for section, old, new, merged in zip(State._fields, before, after, state, strict=True):
            if not (clash and section in _GOVERNING):
                _apply(old, new, merged)
        if clash and any(getattr(before, section) != getattr(after, section) for section in _GOVERNING):
            dropped.append(oid)
            for name in _changed(before.policies, after.policies) & after.policies.keys():
                state.retired.update(dict.fromkeys(after.policies[name].globs, name))  # its files must stay readable
        share_keys(human.signer, state)
        tip = write_state(repo, human.signer, tip, state, _subject(repo, oid))
    return tip, dropped


def _subject(repo: Repository, oid: str) -> str:
    return repo.commit(oid).message.partition("\n")[0]


def _clash(ours: list[State], theirs: State) -> str | None:
    """`ours` begins at the fork. Each of its steps is replayed, so even one that a later step undid can clash."""
    our_humans = {did for old, new in pairwise(ours) for did in _changed(old.humans, new.humans)}
    our_policies = {name for old, new in pairwise(ours) for name in _changed(old.policies, new.policies)}
    their_humans, their_policies = _changed(ours[0].humans, theirs.humans), _changed(ours[0].policies, theirs.policies)
    # A new key is wrapped to the humans of its day, so a change of humans clashes with any change of keys.
    if (our_humans and (their_humans or their_policies)) or (their_humans and our_policies):
        return "its humans or policies"
    if same := our_policies & their_policies:
        return f"the policy `{min(same)}`"
    added = [policy for policy in theirs.policies.values() if policy.name in their_policies]
    if any(overlapping(policy.globs, added) for policy in ours[-1].policies.values() if policy.name in our_policies):
        return "the policies for some paths"
    return None


def _changed(before: Mapping[str, object], after: Mapping[str, object]) -> set[str]:
    return {name for name in {*before, *after} if before.get(name) != after.get(name)}


def _apply(before: Any, after: Any, section: Any) -> None:
    """Makes in one section of the state the change between two versions of it."""
    for name in _changed(before, after):
        if name in after:
            section[name] = after[name]
        else:
            section.pop(name, None)
