"""Keeping this clone's trust branch and a remote's in step."""

from __future__ import annotations

from itertools import pairwise

from tovio.core import hooks
from tovio.core.governance import overlapping
from tovio.core.human import Human, share_keys
from tovio.core.paging import Json
from tovio.core.repository import Repository
from tovio.core.trust import BRANCH, SECTIONS, State, Trust, check_line, fingerprint, line_of, state_at, write_state
from tovio.core.worktree import open_work_tree, tracked_in_clear
from tovio.errors import TovioError

_GOVERNING = "humans", "policies", "rationale"


def sync(human: Human, remote: str | None, drop_clashes: bool) -> Json:
    repo = human.repo
    if not repo.tip(BRANCH):
        raise TovioError("not-initialised")
    remotes = repo.remotes()
    remote = remote or next(iter(remotes), "origin")
    if remote not in remotes:
        raise TovioError("not-found", what="remote", name=remote)
    theirs = fetch_trust(repo, remote)
    taken = _take_in(human, remote, theirs, drop_clashes)
    tip = human.trust.tip
    if tip != theirs:
        repo.git.run("push", "--quiet", "--", remote, f"{tip}:refs/heads/{BRANCH}")
    remember_synced(repo, remote, tip)
    result = {"remote": remote, **taken, "sent": len(line_of(repo, tip, theirs)), "opened": len(open_work_tree(human))}
    if paths := tracked_in_clear(human):
        result |= {"in_clear": paths, "warning": "Unless a pull seals these, repeat their `tovio policy add`."}
    return result | (hooks.install(repo) if human.trust.policies else {})


def catch_up(human: Human) -> None:
    """Take in what plain git has fetched from a remote that this clone syncs with: new keys, and new policies."""
    repo = human.repo
    for ref, tip in repo.refs(f"--no-merged={human.trust.tip}", f"refs/remotes/*/{BRANCH}").items():
        remote = ref.removeprefix("refs/remotes/").removesuffix(f"/{BRANCH}")
        if repo.db.setting(f"synced {remote}"):
            _take_in(human, remote, tip, drop_clashes=False)


def _take_in(human: Human, remote: str, theirs: str | None, drop_clashes: bool) -> Json:
    repo, dropped = human.repo, list[str]()
    with repo.db.transaction():
        ours = line_of(repo, human.trust.tip)
        line = line_of(repo, theirs) if theirs else []
        shared = sum(a == b for a, b in zip(ours, line, strict=False))
        received, local, tip = line[shared:], ours[shared:], ours[-1]
        if received:
            if repo.db.setting(f"synced {remote}") in local:
                problem = f"on `{remote}` does not descend from what this clone has had from there"
                raise TovioError("trust-forged", commit=received[-1], problem=problem)
            fork = ours[shared - 1] if shared else None
            check_line(repo, received[-1], fork)
            if fork:
                tip, dropped = _replay(human, fork, local, received[-1], drop_clashes)
            else:
                _check_abandonable(human, remote, received[-1], drop_clashes)
                tip, dropped = received[-1], local
            remember_synced(repo, remote, theirs)
        human.adopt(tip)
    result: Json = {"received": len(received)}
    if dropped:
        note = "Make these again. Until then, what a dropped policy covered is stored in clear when it changes."
        result |= {"dropped": [_subject(repo, oid) for oid in dropped], "note": note}
    return result


def _check_abandonable(human: Human, remote: str, theirs: str, drop_clashes: bool) -> None:
    """Two people ran `tovio init` before either had synced. Ours can give way if nothing would be lost with it."""
    repo, state = human.repo, human.trust.state
    is_shared = any(repo.db.setting(f"synced {other}") for other in repo.remotes())
    if is_shared or any(state["keys"].values()) or state["revocations"] or state["tombstones"]:
        problem = (
            f"on `{remote}` is of another trust branch than this clone's, which holds what must not be lost. "
            "To use the remote's, keep this clone for its keys and make a new one"
        )
        raise TovioError("trust-forged", commit=theirs, problem=problem)
    if not drop_clashes:
        what = f"who is trusted, each with its own `tovio init` (the remote's fingerprint: {fingerprint(repo, theirs)})"
        raise TovioError("trust-clash", what=what)


def fetch_trust(repo: Repository, remote: str) -> str | None:
    ref, copy = f"refs/heads/{BRANCH}", f"refs/remotes/{remote}/{BRANCH}"
    if ref not in repo.git.run("ls-remote", "--", remote, ref).split():
        return None
    flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--refmap="]
    if repo.git.run("rev-parse", "--is-shallow-repository") == "true":
        flags.append("--depth=1000000")  # all of this one branch; --unshallow would fetch all of every branch
    repo.git.run("fetch", *flags, "--", remote, f"+{ref}:{copy}")
    return repo.resolve(copy)


def remember_synced(repo: Repository, remote: str, tip: str | None) -> None:
    if tip:
        repo.db.set(f"synced {remote}", tip)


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
        for section in SECTIONS:
            for name in _changed(before, after, section) if not (clash and section in _GOVERNING) else ():
                if name in after[section]:
                    state[section][name] = after[section][name]
                else:
                    state[section].pop(name, None)
        if clash and any(before[section] != after[section] for section in _GOVERNING):
            dropped.append(oid)
            for name in _changed(before, after, "policies") & after["policies"].keys():
                # Its files must stay readable.
                state["retired"] |= dict.fromkeys(after["policies"][name]["globs"], name)
        share_keys(human.signer, state)
        tip = write_state(repo, human.signer, tip, state, _subject(repo, oid))
    return tip, dropped


def _subject(repo: Repository, oid: str) -> str:
    return repo.commit(oid).message.partition("\n")[0]


def _clash(ours: list[State], theirs: State) -> str | None:
    """`ours` begins at the fork. Each of its steps is replayed, so even one that a later step undid can clash."""
    (our_humans, their_humans), (our_policies, their_policies) = (
        ({name for step in pairwise(ours) for name in _changed(*step, section)}, _changed(ours[0], theirs, section))
        for section in ("humans", "policies")
    )
    # A new key is wrapped to the humans of its day, so a change of humans clashes with any change of keys.
    if (our_humans and (their_humans or their_policies)) or (their_humans and our_policies):
        return "its humans or policies"
    if same := our_policies & their_policies:
        return f"the policy `{min(same)}`"
    added = {"policies": {name: terms for name, terms in theirs["policies"].items() if name in their_policies}}
    if any(overlapping(terms["globs"], added) for name, terms in ours[-1]["policies"].items() if name in our_policies):
        return "the policies for some paths"
    return None


def _changed(before: State, after: State, section: str) -> set[str]:
    return {
        name for name in {*before[section], *after[section]} if before[section].get(name) != after[section].get(name)
    }
