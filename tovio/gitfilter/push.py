"""What the hook refuses to push: content whose key would stay behind, and a secret from before its policy."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.repository import Repository
from tovio.git.tree import Tree, printable
from tovio.gitfilter.clear_files import in_clear
from tovio.gitfilter.seen import Seen
from tovio.gitfilter.worktree import list_under
from tovio.trust.branch import BRANCH, Trust, synced_tips, trust_at
from tovio.trust.sealing import seal_of
from tovio.trust.tokens import LANE_PREFIX

MAX_COMMITS_BEFORE_A_PUSH = 1000  # more than these are looked through only when they are pushed
_EVERY_BRANCH = "HEAD", "--branches", "--tags"
_PATHS_SHOWN = 20


class Version(NamedTuple):
    """A file as one commit stores it."""

    commit: str
    path: str
    entry: Entry


def needs_checking(repo: Repository, trust: Trust) -> bool:
    """Whether this clone may hold something that a push must not send yet."""
    if _unsent_keys(repo, trust):
        return True
    commits = unpushed(repo, [], "--all", f"--max-count={MAX_COMMITS_BEFORE_A_PUSH + 1}") if trust.policies else []
    return len(commits) > MAX_COMMITS_BEFORE_A_PUSH or any(clear_versions(repo, trust, commits))


def push_refusal(repo: Repository, trust: Trust, updates: Collection[list[str]]) -> str | None:
    """Why a push may not go ahead. `updates` are the lines that git gives a pre-push hook, split into words."""
    tips = [oid for *_, oid, _, _ in updates if oid.strip("0")]
    theirs = [oid for *_, oid in updates if oid.strip("0")]
    # If another hook has read the lines first, any branch may be on its way.
    commits = unpushed(repo, [*tips, *(f"^{oid}" for oid in theirs)], *(() if updates else _EVERY_BRANCH))
    keys = _unsent_keys(repo, trust, [oid for *_, oid, ref, _ in updates if ref == f"refs/heads/{BRANCH}"])
    for _, path, entry in _versions(repo, trust.filtered, commits) if keys else ():
        with suppress(TovioError):
            if trust.is_filtered(path) and (seal := seal_of(repo.read(entry.oid))) and seal.key in keys:
                return (
                    f"`{printable(path)}` is sealed with a key of the policy `{seal.policy}` that only this clone has. "
                    "If the clone were lost, nobody could open it. Send the key, and push again:\n  tovio sync"
                )
    if versions := list(clear_versions(repo, trust, commits)):
        return _clear_refusal(repo, trust, versions, tips, theirs)
    return None


def unpushed(repo: Repository, revisions: Iterable[str], *options: str) -> list[str]:
    """The commits that no remote is known to have, newest first, apart from those of the trust branch."""
    request = "".join(f"{revision}\n" for revision in (*revisions, f"^refs/heads/{BRANCH}")).encode()
    command = "rev-list", "--ignore-missing", *options, "--stdin", "--not", "--remotes", "--"
    return repo.git.run(*command, stdin=request).splitlines()


def clear_versions(repo: Repository, trust: Trust, commits: list[str]) -> Iterator[Version]:
    """The protected files that these commits store in clear, and that nobody has unsealed."""
    seen = Seen(repo)
    for version in _versions(repo, trust.protected, commits):
        if in_clear(repo, trust, [(version.path, version.entry)]) and not seen.is_allowed_in_clear(version.entry.oid):
            yield version


def _unsent_keys(repo: Repository, trust: Trust, sending: Iterable[str] = ()) -> set[str]:
    """The policies' keys that no remote is known to have. `sending` are tips of the trust branch on their way."""
    keys = {key for key, policy in trust.state.keys.items() if policy}
    if keys:
        for tip in {*synced_tips(repo).values(), *sending, *repo.refs(f"refs/remotes/*/{BRANCH}").values()}:
            with suppress(TovioError):
                keys -= trust_at(repo, tip).state.keys.keys()
    return keys


def _versions(repo: Repository, globs: Collection[str], commits: list[str]) -> Iterator[Version]:
    """What each commit stores under the globs, and at a few other paths, that none of its parents has."""
    command = "diff-tree", "--stdin", "--root", "-r", "-c", "--raw", "--no-renames"
    request = "".join(f"{commit}\n" for commit in commits).encode()
    fields, commit = iter(list_under(repo.git, globs, *command, stdin=request) if commits else ()), ""
    for field in fields:
        if not (parents := field.count(":")):
            commit = field
            continue
        facts, path = field.split(), next(fields)  # the parents' modes and its own, their ids and its own, a status
        if (entry := Entry(facts[parents], facts[-2])).kind == "file" and entry.oid.strip("0"):
            yield Version(commit, path, entry)


def _clear_refusal(repo: Repository, trust: Trust, versions: list[Version], tips: list[str], theirs: list[str]) -> str:
    """The refusal for one of the refs that reach the clear versions. The next push tells of the next one."""
    commit, current = versions[0].commit, f"refs/heads/{repo.current_branch()}"
    holders = [ref for ref, tip in repo.refs(f"--contains={commit}").items() if not tips or tip in tips]
    ref = min(holders, key=lambda ref: (not _is_humans_branch(ref), ref != current), default=commit)
    name = ref.removeprefix("refs/heads/") if _is_humans_branch(ref) else ref
    rows = unpushed(repo, [ref, *(f"^{oid}" for oid in theirs)], "--topo-order", "--reverse", "--parents")
    parents = {oid: rest for oid, *rest in map(str.split, rows)}
    versions = [version for version in versions if version.commit in parents]
    paths = sorted({f"`{printable(version.path)}`" for version in versions})
    listing = ", ".join(paths[:_PATHS_SHOWN]) + f" and {len(paths) - _PATHS_SHOWN} more" * (len(paths) > _PATHS_SHOWN)
    if _is_humans_branch(ref):
        steps = [f"git switch {shlex.quote(name)}"] * (ref != current)
        # A branch from before the policy still has the files in clear, and `init` stages sealed ones.
        files = Tree(repo, repo.tree_of(repo.resolve(ref)))
        steps += ["tovio init"] * bool(in_clear(repo, trust, {(v.path, files.file(v.path)) for v in versions}))
        steps += _squashing(repo, parents, {version.commit for version in versions}, theirs)
        remedy = f"squash the commits from the first such one onwards, and push again:\n  {' && '.join(steps)}"
    else:
        remedy = f"leave `{ref}` out of the push."
        if ref.startswith(f"refs/heads/{LANE_PREFIX}"):
            lane = ref.removeprefix("refs/heads/")
            remedy += f" If its base no longer has those commits, `tovio update {lane}` takes them off the lane."
    return (
        f"Commits of `{name}` that no remote is known to have hold protected files in clear: {listing}. To keep them "
        f"from the host, {remedy}\nOr, if you have changed those secrets, say so, and push again:\n"
        f"  tovio unseal --history {shlex.quote(name)}"
    )


def _is_humans_branch(ref: str) -> bool:
    return ref.startswith("refs/heads/") and not ref.startswith(f"refs/heads/{LANE_PREFIX}")


def _squashing(repo: Repository, parents: dict[str, list[str]], clear: set[str], theirs: list[str]) -> list[str]:
    """The commands that make one commit of the `clear` ones and their descendants. `parents` has the oldest first."""
    squashed = set(clear)
    for oid in parents:
        if not squashed.isdisjoint(parents[oid]):
            squashed.add(oid)
    if not (kept := {parent for oid in squashed for parent in parents[oid]} - squashed):
        root = next(oid for oid in parents if oid in squashed)
        return [f"git reset --soft {root[:12]}", "git commit --amend"]
    bases = repo.git.run("merge-base", "--independent", *sorted(kept)).split()
    # After a merge there are several. From one that follows the remote's branch, the push need not be forced.
    following = (base for base in bases for other in theirs if repo.is_ancestor(other, base))
    return [f"git reset --soft {next(following, bases[0])[:12]}", "git commit"]
