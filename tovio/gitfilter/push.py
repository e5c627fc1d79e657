"""What the hook refuses to push: content whose key would stay behind, and a secret from before its policy."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from tovio.errors import TovioError
from tovio.git.objects import Entry
from tovio.git.repository import Repository
from tovio.git.tree import printable
from tovio.gitfilter.clear_files import in_clear
from tovio.gitfilter.seen import Seen
from tovio.gitfilter.worktree import list_under
from tovio.trust.branch import BRANCH, Trust, synced_tips, trust_at
from tovio.trust.sealing import seal_of

MAX_COMMITS_BEFORE_A_PUSH = 1000  # more than these are looked through only when they are pushed
EVERY_BRANCH = "HEAD", "--branches", "--tags"


class Version(NamedTuple):
    """A file as one commit stores it."""

    commit: str
    path: str
    entry: Entry


def needs_checking(repo: Repository, trust: Trust) -> bool:
    """Whether this clone may hold something that a push must not send yet."""
    if _unsent_keys(repo, trust):
        return True
    commits = unpushed(repo, EVERY_BRANCH, f"--max-count={MAX_COMMITS_BEFORE_A_PUSH + 1}") if trust.policies else []
    return len(commits) > MAX_COMMITS_BEFORE_A_PUSH or any(clear_versions(repo, trust, commits))


def push_refusal(repo: Repository, trust: Trust, updates: Collection[list[str]]) -> str | None:
    """Why a push may not go ahead. `updates` are the lines that git gives a pre-push hook, split into words."""
    # If another hook has read the lines first, any branch may be on its way.
    tips = [oid for *_, oid, _, _ in updates if oid.strip("0")] if updates else EVERY_BRANCH
    commits = unpushed(repo, [*tips, *(f"^{theirs}" for *_, theirs in updates if theirs.strip("0"))])
    keys = _unsent_keys(repo, trust, [oid for *_, oid, ref, _ in updates if ref == f"refs/heads/{BRANCH}"])
    for _, path, entry in _versions(repo, trust.filtered, commits) if keys else ():
        with suppress(TovioError):
            if trust.is_filtered(path) and (seal := seal_of(repo.read(entry.oid))) and seal.key in keys:
                return (
                    f"`{printable(path)}` is sealed with a key of the policy `{seal.policy}` that only this clone has. "
                    "If the clone were lost, nobody could open it. Send the key, and push again:\n  tovio sync"
                )
    for commit, path, _ in clear_versions(repo, trust, commits):
        return (
            f"The protected file `{printable(path)}` is in clear in commit {commit[:12]}, which no remote has yet. To "
            f"keep it from the host, go to that commit's branch, and make its unpushed commits one:\n"
            f"  {_squashing(repo, commit, tips)} && git commit\n"
            "Or, if you have changed the secret, say so, and push again:\n  tovio unseal --history"
        )
    return None


def unpushed(repo: Repository, revisions: Iterable[str], *options: str) -> list[str]:
    """The commits that no remote is known to have, apart from those of the trust branch."""
    sent = "--not", "--remotes", f"refs/heads/{BRANCH}"
    return repo.git.run("rev-list", "--ignore-missing", *options, *revisions, *sent, "--").split()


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


def _squashing(repo: Repository, commit: str, tips: Iterable[str]) -> str:
    """The command that takes a branch back to what is pushed of it, and leaves its files staged."""
    tip = next((tip for tip in tips if repo.is_ancestor(commit, tip)), commit)
    pushed = set(repo.refs("refs/remotes").values())
    base = repo.git.run("merge-base", tip, *pushed, no=(1,)) if pushed else ""
    return f"git reset --soft {base[:12]}" if base else "git update-ref -d HEAD"
