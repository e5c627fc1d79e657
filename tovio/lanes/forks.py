"""Where a lane left its base. The base's history cannot say, since it may have been rewritten.

So this clone notes each commit that a lane takes from its base or lands on it, and also asks git's reflogs.
"""

from __future__ import annotations

from tovio.git.repository import Repository

CONFLICT_BASES = "refs/tovio/conflict-bases/"  # and a lane: a tree of the blobs that its open conflicts need


def remember_base(repo: Repository, lane: str, commit: str) -> None:
    """Note a commit of the base that the lane has begun on or taken in."""
    repo.db.set(f"fork {lane}", commit)


def remember_landing(repo: Repository, lane: str, base: str, tip: str) -> None:
    """Note that the lane's commits up to this one are now the base's, to keep or to drop."""
    repo.db.set(f"fork {lane} {base}", tip)


def forget_forks(repo: Repository, lane: str) -> None:
    repo.db.execute("DELETE FROM settings WHERE name = ? OR name GLOB ?", f"fork {lane}", f"fork {lane} *")


def release_conflict_bases(repo: Repository, lane: str) -> None:
    if repo.resolve(CONFLICT_BASES + lane):
        repo.git.run("update-ref", "-d", CONFLICT_BASES + lane)


def noted_forks(repo: Repository, lane: str, base: str) -> list[str]:
    rows = repo.db.execute("SELECT value FROM settings WHERE name IN (?, ?)", f"fork {lane}", f"fork {lane} {base}")
    return [commit for (commit,) in rows]


def added_by_others(repo: Repository, lane: str, base: str, copy: str, *tips: str | None) -> list[str]:
    """The plain commits of a remote's copy of the lane that neither the lane nor its base has ever had here."""
    known = {*filter(None, tips), *former_tips(repo, base), *repo.refs(f"refs/remotes/*/{base}").values()}
    known.update(former_tips(repo, lane) if repo.tip(lane) else ())
    search = "rev-list", "--no-merges", "--invert-grep", "--grep=^Tovio-Signature: ", "--stdin"
    return repo.git.run(*search, stdin="\n^".join([copy, *known]).encode()).split()


def former_tips(repo: Repository, base: str) -> list[str]:
    """What the base has pointed at, as far as its reflog goes. A clone that has not made it goes by its remotes'."""
    refs = [f"refs/heads/{base}"] if repo.tip(base) else list(repo.refs(f"refs/remotes/*/{base}"))
    return repo.git.run("rev-list", "--walk-reflogs", *refs, "--").split() if refs else []
