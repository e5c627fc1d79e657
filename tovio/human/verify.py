"""`tovio verify`: checking lanes without keys, in any clone."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.git.tree import Tree, changed_by
from tovio.gitfilter.clear_files import in_clear
from tovio.gitfilter.overrides import override
from tovio.human.human import Human
from tovio.human.lanes import commit_named, find_work, hints, no_base, refuse_conflicts
from tovio.lanes.changes import read_change
from tovio.lanes.verify import base_in_history, count_landed, judge
from tovio.lanes.work import Work
from tovio.trust.registry import all_chains
from tovio.trust.tokens import LANE_PREFIX

_SEARCH_DEPTH = 1000


def verify(human: Human, name: str | None, base: str | None, accept: Sequence[str]) -> Json:
    """A lane or a commit, or else every lane that this clone or its remotes have."""
    try:
        result = _verify(human, name, base, accept)
    except TovioError as error:
        is_cut_off = error.reason in ("unverified", "git") and human.repo.is_shallow()
        may_lack_refs = is_cut_off or error.reason in ("not-found", "not-initialised")
        if not (fetch := may_lack_refs and _fetch_to_run(human.repo)):
            raise
        problems = error.context.get("problems", [] if error.reason == "not-initialised" else [str(error)])
        assert isinstance(problems, list)
        advice = f"This clone lacks branches or history that verifying needs. Run `{fetch}`, and verify again."
        raise TovioError("unverified", problems=[advice, *problems]) from None
    if not name and (fetch := _fetch_to_run(human.repo)):
        result["warning"] = f"Only the lanes that this clone has were verified. `{fetch}` fetches all of them."
    return result


def _verify(human: Human, name: str | None, base: str | None, accept: Sequence[str]) -> Json:
    trust = human.trust
    refs = human.repo.refs(f"refs/heads/{LANE_PREFIX}*", f"refs/remotes/*/{LANE_PREFIX}*")
    lanes = sorted({LANE_PREFIX + ref.rpartition("/")[2] for ref in refs})
    works = [_work(human, each, lanes, base, accept) for each in ([name] if name else lanes)]
    problems = [problem for work in works for problem in _problems(work)]
    problems += _leaks(human, {work.base for work in works} | {*filter(None, [base])}) if trust.policies else ()
    if problems:
        raise TovioError("unverified", problems=problems)
    for work in works:  # to merge a lane with open conflicts would undo the base's side of them
        refuse_conflicts(work, work.lane, work.tip)
    reports = [{"lane": w.lane, "commits": len(w.own), "landed": count_landed(w), "base": w.base} for w in works]
    return {"verified": True, "trust": trust.tip, "lanes": reports}


def _leaks(human: Human, bases: set[str]) -> Iterator[str]:
    """Protected files in clear, at HEAD, at the bases' tips and between them, and a line at HEAD that lets more in."""
    repo, trust, head = human.repo, human.trust, human.repo.resolve("HEAD")
    tips = {tip: base for base in bases if (tip := repo.tip_anywhere(base))}
    found: dict[str, str] = {}
    for tip, name in (tips | ({head: "HEAD"} if head else {})).items():
        files = dict(Tree(repo, repo.tree_of(tip)).walk())
        found |= dict.fromkeys(in_clear(repo, trust, files.items()), name)
        if tip == head and (problem := override(trust.protected, files, repo.read)):
            yield problem
    for oid in repo.git.lines("rev-list", "--no-merges", head, "--not", *tips, "--") if head and tips else ():
        for path in in_clear(repo, trust, ((path, new) for path, _, new in changed_by(repo, oid))):
            found.setdefault(path, f"commit {oid[:12]}")
    for path, place in found.items():
        yield f"{place} has the protected file `{path}` in clear: seal it with `tovio init`, and change the secret"


def _problems(work: Work) -> list[str]:
    _, problems = judge(work)
    problems += hints(work) if problems else []
    if work.dropped and (local := work.repo.tip(work.base)) and work.repo.is_ancestor(work.dropped[-1], local):
        problems.append(f"{work.lane}: commit {work.dropped[-1][:12]} is on `{work.base}` only in this clone: push it")
    elif work.dropped:
        problems.append(
            f"{work.lane}: commit {work.dropped[-1][:12]} was dropped from `{work.base}`, and a merge would bring it "
            f"back: run `tovio update {work.lane}`"
        )
    return problems


def _work(human: Human, name: str, lanes: list[str], base: str | None, accept: Sequence[str]) -> Work:
    """`name` is a lane, or else anything that git takes for a commit. `base` may be a remote's branch."""
    repo = human.repo
    remote, base = _apart(repo, base) if base and not repo.tip(base) else (None, base)
    tip: str
    lane: str | None = LANE_PREFIX + name.removeprefix(LANE_PREFIX)
    if lane in lanes or not (tip := commit_named(repo, name, what="")):
        work = find_work(human, name, base, accept)
        if not remote or not work.tip:
            return work
        tip = work.tip
    else:
        source, branch = _apart(repo, repo.current_branch() or "" if name == "HEAD" else name)
        lane = branch if branch.startswith(LANE_PREFIX) else _lane_in_history(human, tip, base)
        remote = remote or source  # a host merges its own copy of the base, which may be ahead of this clone's
    base = base or (lane and base_in_history(repo, human.trust, lane, tip)) or _default_base(human, lane, tip)
    if not (base_tip := (remote and repo.resolve(f"refs/remotes/{remote}/{base}")) or repo.tip_anywhere(base)):
        raise no_base(base)
    return Work(repo, human.trust, lane or name, base, tip, base_tip, {commit_named(repo, each) for each in accept})


def _apart(repo: Repository, name: str) -> tuple[str | None, str]:
    """The remote, if any, and the branch that a name such as `origin/main` stands for."""
    remote, _, branch = name.removeprefix("refs/remotes/").partition("/")
    return (remote, branch) if remote in repo.remotes() else (None, name.removeprefix("refs/heads/"))


def _lane_in_history(human: Human, tip: str, base: str | None) -> str | None:
    """The lane of the latest agent's commit that the tip reaches and that commit's base lacks."""
    repo = human.repo
    search = "rev-list", f"--max-count={_SEARCH_DEPTH}", "--fixed-strings", "--grep=Tovio-Signature: ", tip
    unlanded: dict[str, set[str]] = {}
    for oid in repo.git.lines(*search, "--"):
        if chain := read_change(repo, human.trust, oid).chain:
            token = next((each for each in chain if each.base == base), chain[0])
            if (branch := base or token.base) not in unlanded:
                base_tip = repo.tip_anywhere(branch)
                unlanded[branch] = set(repo.git.lines(*search, *[f"^{base_tip}"] * bool(base_tip), "--"))
            if oid in unlanded[branch]:
                return token.lane
    return None


def _default_base(human: Human, lane: str | None, tip: str) -> str:
    """The base of the lane's token here, or the remote's default branch, or else the current one.

    A commit is never held against a lane, or against the branch that it is the tip of, which would pass it unseen.
    """
    repo = human.repo
    for chain in all_chains(repo, human.trust, lane)[-1:] if lane else ():
        return chain.leaf.base
    for remote in repo.remotes()[:1]:
        head = repo.git.run("symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD", no=(1,))
        if head and not (branch := head.removeprefix(f"refs/remotes/{remote}/")).startswith(LANE_PREFIX):
            return branch
    if (current := repo.current_branch()) and not current.startswith(LANE_PREFIX) and repo.tip(current) != tip:
        return current
    raise TovioError("bad-arguments", problem="Name the branch that this is to be merged into with --base.")


def _fetch_to_run(repo: Repository) -> str | None:
    """In a shallow clone, or one that fetches a single branch, the command that fetches the rest."""
    for remote in repo.remotes()[:1]:
        refspecs = repo.git.run("config", "--get-all", f"remote.{remote}.fetch", no=(1,))
        if (is_cut_off := repo.is_shallow()) or (refspecs and "*" not in refspecs):
            everything = f"+refs/heads/*:refs/remotes/{remote}/*"
            return shlex.join(["git", "fetch", *["--unshallow"] * is_cut_off, remote, everything])
    return None
