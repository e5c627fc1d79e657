"""Taking an unlanded change, and those after it, out of the repository for good, and nothing else with them."""

from __future__ import annotations

import json
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.process import encode
from tovio.git.repository import Repository
from tovio.git.tree import changed_by, printable
from tovio.human.human import Human
from tovio.human.lanes import move_lanes
from tovio.lanes.changes import Change, find_change, read_change
from tovio.lanes.lane import Lane
from tovio.trust.state import Tombstone
from tovio.trust.tokens import LANE_PREFIX, timestamp

_PLAN_FORMAT = "tovio-obliteration-v1"


class Plan(NamedTuple):
    """What one obliteration is to delete. It is stored first, so that one that was cut short can be finished."""

    change_id: str
    hash: str
    target: str
    commits: list[str]
    objects: list[str]


def obliterate(human: Human, name: str, confirmation: str | None) -> Json:
    """Delete a change and those after it. Without a confirmation, only say what would go."""
    repo, signer = human.repo, human.signer
    if confirmation not in (None, f"obliterate {name}"):
        raise TovioError("bad-arguments", problem=f'To go ahead, pass --confirm "obliterate {name}".')
    if repo.git.run("config", "--local", "--type=bool", "extensions.preciousObjects", no=(1,)) == "true":
        problem = "This repository sets `extensions.preciousObjects`, which forbids deleting any object from it."
        raise TovioError("storage", problem=problem)
    preview = {"obliterated": False, "note": f'To go ahead, add --confirm "obliterate {name}".'}
    examined: set[str] = set()
    with repo.db.transaction():  # no agent commits between the reckoning and the lanes' moves
        if plan := _earlier_plan(repo, name):
            result = {"change_id": plan.change_id, "commits": plan.commits, "lanes": [], "objects": len(plan.objects)}
            if confirmation is None:
                return result | preview
        else:
            change = find_change(repo, human.trust, name, "--all", "--reflog")
            target = change.commit.oid
            examined = _stored_commits(repo)
            copies = _copies(human, change, examined)
            for copy in sorted(copies):
                _refuse_other_refs(repo, copy)
            doomed = _descendants(repo, copies, examined)
            lanes = {lane: tip for lane, tip in repo.branches(LANE_PREFIX).items() if tip in doomed}
            objects = _reached(repo, doomed) - _needed(repo, examined - doomed, lanes)
            result = {"change_id": change.id, "commits": sorted(doomed), "lanes": list(lanes), "objects": len(objects)}
            if surviving := [path for path, _, new in changed_by(repo, target) if new and new.oid not in objects]:
                result["content_kept_elsewhere"] = list(map(printable, surviving))
            if confirmation is None:
                return result | preview
            plan = Plan(change.id, change.hash, target, sorted(doomed), sorted(objects))
            repo.db.set(f"{_PLAN_FORMAT} {target}", json.dumps(plan))
            _take_off_lanes(human, plan, lanes, signer.did)
    _erase(repo, plan, examined)
    return result | {"obliterated": True}


def _earlier_plan(repo: Repository, name: str) -> Plan | None:
    """The plan of an earlier run, unless the change has come back since.

    The change itself may be gone by now, so it is found by its names in the plan.
    """
    for (text,) in repo.db.execute("SELECT value FROM settings WHERE name LIKE ?", f"{_PLAN_FORMAT} %"):
        plan = Plan(*json.loads(text))
        names = plan.change_id, plan.hash, plan.target
        if len(name.rpartition(":")[2]) >= 6 and any(known.startswith(name) for known in names):
            return None if repo.resolve(plan.target) and repo.refs(f"--contains={plan.target}") else plan
    return None


def _take_off_lanes(human: Human, plan: Plan, lanes: dict[str, str], by: str) -> None:
    repo, doomed = human.repo, set(plan.commits)
    survivors = {oid: _survivor(repo, oid, doomed) for oid in doomed}
    move_lanes(human, [(Lane(repo, lane, lane), tip, new) for lane, tip in lanes.items() if (new := survivors[tip])])
    for lane in (lane for lane, tip in lanes.items() if not survivors[tip]):  # it began in an empty repository
        repo.git.run("branch", "--delete", "--force", lane)
    with human.editing_trust(f"Obliterate {plan.change_id}") as state:
        state.tombstones.setdefault(plan.target, Tombstone(plan.change_id, timestamp(time.time()), by))
        for revocation in state.revocations.values():  # what a revoked agent did before must still land
            revocation.tips[:] = [new for tip in revocation.tips if (new := survivors.get(tip, tip))]


def _erase(repo: Repository, plan: Plan, examined: set[str]) -> None:
    """Deletes what nothing has come to need meanwhile, and then asks git whether it is gone.

    The plan has made allowance for the `examined` commits already.
    """
    doomed, remedy = set(plan.commits), ""
    with repo.db.transaction():  # no agent comes to rely on a blob between the reckoning and the deletion
        _forget_in_reflogs(repo, doomed)
        objects = set(plan.objects) - _needed(repo, _stored_commits(repo) - examined - doomed, {})
        try:
            _delete(repo, objects)
        except OSError as error:
            remedy = f"Deleting failed ({error}). Mend that, and run the command again."
        shutil.rmtree(repo.cache_directory, ignore_errors=True)
    repo.db.scrub()
    if left := sorted(objects.intersection(_stored(repo, "%(objectname)").split())):
        rows = repo.git.run("count-objects", "-v").splitlines()
        if alternates := [row.removeprefix("alternate: ") for row in rows if row.startswith("alternate: ")]:
            remedy += f" This repository borrows objects from {', '.join(alternates)}: delete them there."
        raise TovioError("not-obliterated", objects=left, remedy=remedy.strip() or "Run the command again.")


def _stored(repo: Repository, line: str) -> str:
    """A line in this format for every object that git can read here, alternates included.

    Asking by id could fetch the object, in a partial clone.
    """
    return repo.git.run("cat-file", "--batch-all-objects", "--unordered", "--buffer", f"--batch-check={line}")


def _stored_commits(repo: Repository) -> set[str]:
    return set(re.findall(r"commit (\w+)", _stored(repo, "%(objecttype) %(objectname)")))


def _listed(repo: Repository, commits: set[str], *options: str) -> str:
    """What `git rev-list` says of these commits, and not of their ancestors."""
    return repo.git.run("rev-list", "--no-walk=unsorted", *options, "--stdin", stdin="\n".join(commits).encode())


def _needed(repo: Repository, commits: set[str], leaving: dict[str, str]) -> set[str]:
    """What these commits keep, and every ref but the lanes that are leaving, each index, and each stage."""
    roots = *(f"--exclude=refs/heads/{lane}" for lane in leaving), "--all", "--indexed-objects"
    return _reached(repo, commits, *roots) | _staged(repo)


def _refuse_other_refs(repo: Repository, target: str) -> None:
    refs = repo.refs(f"--contains={target}")
    others = [ref for ref in refs if not ref.startswith(f"refs/heads/{LANE_PREFIX}")]
    others += [
        f"HEAD in {t['worktree']}" for t in repo.work_trees() if "HEAD" in t and repo.is_ancestor(target, t["HEAD"])
    ]
    if repo.resolve("refs/stash"):
        stashes = repo.git.run("rev-list", "--walk-reflogs", "refs/stash", "--").split()
        others += [f"stash@{{{n}}}" for n, stash in enumerate(stashes) if n and repo.is_ancestor(target, stash)]
    if others:
        raise TovioError("still-reached", refs=others)


def _copies(human: Human, change: Change, commits: set[str]) -> set[str]:
    """The stored commits that hold a change: itself, the originals that it was carried from, and what carries those."""
    firsts = {change.commit.oid, *(original.ids[0] for original in change.originals)}
    carried = _listed(human.repo, commits, "--fixed-strings", "--grep=Tovio-Originals: ").split()
    originals = {oid: read_change(human.repo, human.trust, oid).originals for oid in carried}
    return firsts & commits | {oid for oid in originals if any(each.ids[0] in firsts for each in originals[oid])}


def _descendants(repo: Repository, targets: set[str], commits: set[str]) -> set[str]:
    """The targets, and those of the commits that descend from them."""
    children: dict[str, list[str]] = {}
    for commit, *parents in map(str.split, _listed(repo, commits, "--parents").splitlines()):
        for parent in parents:
            children.setdefault(parent, []).append(commit)
    doomed, pending = set(), list(targets)
    while pending:
        doomed.add(pending[-1])
        pending += children.pop(pending.pop(), ())
    return doomed


def _reached(repo: Repository, commits: set[str], *roots: str) -> set[str]:
    """The commits themselves, and their trees and blobs."""
    return set(_listed(repo, commits, "--objects", "--no-object-names", "--missing=allow-any", *roots).split())


def _staged(repo: Repository) -> set[str]:
    """The blobs whose bytes a stage holds or names."""
    return {new.split()[1] for (new,) in repo.db.execute("SELECT new FROM edits WHERE new NOTNULL")}


def _survivor(repo: Repository, oid: str | None, doomed: set[str]) -> str | None:
    while oid and oid in doomed:
        oid = repo.first_parent(oid)
    return oid


def _forget_in_reflogs(repo: Repository, doomed: set[str]) -> None:
    heads = [f"worktrees/{path.parent.name}/HEAD" for path in Path(repo.common_directory).glob("worktrees/*/HEAD")]
    refs = [ref for ref in ("main-worktree/HEAD", *heads) if repo.resolve(ref)] + list(repo.refs())
    flags = "--walk-reflogs", "--no-show-signature", "--format=%gD %H", "--stdin"
    entries = repo.git.run("log", *flags, "--", stdin=encode("".join(f"{ref}\n" for ref in refs)))
    # From the oldest, so that the numbers of those still to go do not change.
    for entry, _, oid in (line.rpartition(" ") for line in reversed(entries.split("\n"))):
        if oid in doomed:
            repo.git.run("reflog", "delete", "--rewrite", entry)


def _delete(repo: Repository, objects: set[str]) -> None:
    """`git gc` would also take unrelated unreachable objects, so each pack that has one of these is rewritten."""
    store = Path(repo.common_directory, "objects")
    stale = [store / oid[:2] / oid[2:] for oid in objects]
    for index in list(store.glob("pack/*.idx")):
        held = {line.split()[1] for line in repo.git.run("show-index", stdin=index.read_bytes()).splitlines()}
        if not objects.isdisjoint(held):
            rest = "".join(f"{oid}\n" for oid in held - objects).encode()
            name = rest and repo.git.run("pack-objects", "--quiet", str(store / "pack" / "pack"), stdin=rest)
            for mark in (".keep", ".promisor") if name else ():
                if index.with_suffix(mark).exists():
                    shutil.copy(index.with_suffix(mark), store / "pack" / f"pack-{name}{mark}")
            # The indexes of several packs go first, so that at no moment does one name a pack that has gone.
            stale += [
                *store.glob("pack/multi-pack-index.d/*"),
                *store.glob("pack/multi-pack-index*"),
                index,
                *store.glob(f"pack/{index.stem}.*"),
            ]
    repo.release_objects()
    for path in [*stale, *store.glob("info/commit-graph"), *store.glob("info/commit-graphs/*")]:
        with suppress(FileNotFoundError):
            if path.is_dir():
                path.rmdir()
                continue
            if os.name == "nt":
                path.chmod(0o600)  # git makes them read-only
            path.unlink()
