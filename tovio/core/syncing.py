"""Starting a trust branch or adopting a remote's, and keeping the two in step."""

from __future__ import annotations

import re

from tovio.core import attributes
from tovio.core.filtering import open_work_tree
from tovio.core.governance import check_no_overlap, first_state, own_identity
from tovio.core.human import Human, share_keys
from tovio.core.paging import Json
from tovio.core.repository import Repository
from tovio.core.trust import BRANCH, SECTIONS, State, check_line, fingerprint, line_of, state_at, write_state
from tovio.errors import TovioError

OLDEST_GIT = 2, 36
_GOVERNING = "humans", "policies", "rationale"


def init(repo: Repository) -> Json:
    """Safe to run again. It touches neither HEAD nor the index, except to open files that were checked out sealed."""
    version = repo.git.run("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise TovioError("git", command="version", problem=f"this is {version}, and TOVIO needs 2.36 or later")
    identity, notes = own_identity(repo), {}
    is_new = not repo.tip(BRANCH)
    for remote in repo.remotes()[:1] if is_new else ():
        try:
            _remember(repo, remote, _fetch(repo, remote))
        except TovioError as error:
            notes["warning"] = f"`{remote}` could not be asked whether it has a trust branch. {error}"
    human = Human(repo)
    with repo.db.transaction():
        is_founder = not repo.tip_anywhere(BRANCH) and not repo.db.setting("trust")
        founding = is_founder and write_state(repo, identity, None, first_state(identity), "Start the trust branch")
        human.adopt(founding or human.trust.tip)
    attributes.configure(repo)
    open_work_tree(human)
    return {
        "trust": "created" if is_founder else "adopted" if is_new else "kept",
        "fingerprint": fingerprint(repo, human.trust.tip),
        "human": identity.did,
        "name": identity.name,
        "is_trusted": human.trust.is_human(identity.did),
        **notes,
    }


def sync(human: Human, remote: str | None, drop_clashes: bool) -> Json:
    repo = human.repo
    if not repo.tip(BRANCH):
        raise TovioError("not-initialised")
    remotes = repo.remotes()
    remote = remote or next(iter(remotes), "origin")
    if remote not in remotes:
        raise TovioError("not-found", what="remote", name=remote)
    theirs = _fetch(repo, remote)
    with repo.db.transaction():
        ours = line_of(repo, human.trust.tip)
        line = line_of(repo, theirs) if theirs else []
        shared = sum(a == b for a, b in zip(ours, line, strict=False))
        received, local = line[shared:], ours[shared:]
        tip = ours[-1]
        if received:
            if not shared or repo.db.setting(f"synced {remote}") in local:
                problem = f"on `{remote}` does not descend from what this clone has had from there"
                raise TovioError("trust-forged", commit=received[-1], problem=problem)
            check_line(repo, received[-1], ours[shared - 1])
            tip = _replay(human, ours[shared - 1], local, received[-1], drop_clashes)
        human.adopt(tip)
        _remember(repo, remote, theirs if received else None)
    if tip != theirs:
        repo.git.run("push", "--quiet", "--", remote, f"{tip}:refs/heads/{BRANCH}")
    _remember(repo, remote, tip)
    opened = open_work_tree(human)
    return {"remote": remote, "received": len(received), "sent": len(line_of(repo, tip, theirs)), "opened": len(opened)}


def _fetch(repo: Repository, remote: str) -> str | None:
    ref, copy = f"refs/heads/{BRANCH}", f"refs/remotes/{remote}/{BRANCH}"
    if ref not in repo.git.run("ls-remote", "--", remote, ref).split():
        return None
    flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--refmap="]
    if repo.git.run("rev-parse", "--is-shallow-repository") == "true":
        flags.append("--depth=1000000")  # all of this one branch; --unshallow would fetch all of every branch
    repo.git.run("fetch", *flags, "--", remote, f"+{ref}:{copy}")
    return repo.resolve(copy)


def _remember(repo: Repository, remote: str, tip: str | None) -> None:
    if tip:
        repo.db.set(f"synced {remote}", tip)


def _replay(human: Human, fork: str, local: list[str], tip: str, drop_clashes: bool) -> str:
    """Make each local commit's changes again on top of the remote's tip."""
    repo = human.repo
    before, state = state_at(repo, fork), state_at(repo, tip)
    clash = _clash(before, state_at(repo, local[-1]), state) if local else None
    if clash and not drop_clashes:
        raise TovioError("trust-clash", what=clash)
    for oid in local:
        after = state_at(repo, oid)
        for section in SECTIONS:
            for name in _changed(before, after, section) if not (clash and section in _GOVERNING) else ():
                if name in after[section]:
                    state[section][name] = after[section][name]
                else:
                    state[section].pop(name, None)
        for name, policy in after["policies"].items() if clash else ():
            state["retired"] |= dict.fromkeys(policy["globs"], name)  # what it sealed must stay readable
        if state["humans"][human.signer.did]["removed"]:
            raise TovioError("not-a-human")
        share_keys(human.signer, state)
        tip = write_state(repo, human.signer, tip, state, repo.commit(oid).message.partition("\n")[0])
        before = after
    return tip


def _clash(fork: State, ours: State, theirs: State) -> str | None:
    """A new key is wrapped to the humans of its day, so a change of humans clashes with any change of keys."""
    humans, policies = (
        [_changed(fork, side, section) for side in (ours, theirs)] for section in ("humans", "policies")
    )
    if any(humans) and all(one or other for one, other in zip(humans, policies, strict=True)):
        return "its humans or policies"
    if same := policies[0] & policies[1]:
        return f"the policy `{min(same)}`"
    try:
        check_no_overlap(
            {"policies": theirs["policies"] | {n: p for n, p in ours["policies"].items() if n in policies[0]}}
        )
    except TovioError:
        return "the policies for some paths"
    return None


def _changed(before: State, after: State, section: str) -> set[str]:
    return {
        name for name in {*before[section], *after[section]} if before[section].get(name) != after[section].get(name)
    }
