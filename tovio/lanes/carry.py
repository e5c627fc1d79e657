"""Carrying a lane's own changes onto its base, as `git rebase` would.

Only the agent could sign its commits again, so the human signs each carried commit, and it embeds its originals: the
commits whose changes it holds. The caller verifies those first.
"""

from __future__ import annotations

from collections.abc import Sequence

from tovio.aliases import Json
from tovio.git.objects import author_of
from tovio.git.tree import Tree, changed_by
from tovio.lanes.changes import FORMAT_1_1, Change
from tovio.lanes.human_commits import Committer
from tovio.lanes.merge import Merge, Merger
from tovio.lanes.verify import Verifier
from tovio.lanes.work import Work

Piece = tuple[list[Change], Merge]  # some commits, and what they come to on top of the pieces before


def carry(
    work: Work, verifier: Verifier, merger: Merger, committer: Committer, squash: bool = False, message: str = ""
) -> str | None:
    """The tip of a new line of commits on the base. Only the last can have open conflicts."""
    repo, tip = work.repo, work.base_tip
    pieces = _pieces(work, verifier, merger)
    if squash and pieces:
        pieces = [([change for changes, _ in pieces for change in changes], pieces[-1][1])]
    for changes, merged in pieces:
        if merged.conflicts or merged.tree != repo.tree_of(tip):
            originals = [original for change in changes for original in _originals(work, change)]
            fields: Json = {"format": FORMAT_1_1, "conflicts": merged.conflicts, "originals": originals}
            fields |= {"change_id": changes[0].id} if len(changes) == 1 else {}
            author = author_of(max(reversed(changes), key=lambda each: _standing(work, each)).commit)
            text = message or _message(changes)
            tip = committer.commit(repo.batch(), merged.tree, [tip] if tip else [], text, fields, author)
    return tip


def _standing(work: Work, change: Change) -> int:
    """Who is the author of several changes: the lane's own agent before a sub-agent, and either before a human."""
    return 1 + (change.chain[-1].lane == work.lane) if change.chain else 0


def _pieces(work: Work, verifier: Verifier, merger: Merger) -> list[Piece]:
    """A piece for each commit, as far as they apply cleanly one by one, and then one for all the rest."""
    repo, own = work.repo, [work.change(oid) for oid in work.remaining]
    changes = [
        each for each in own if len(each.commit.parents) < 2 or (each.commit.oid in work.accepted and not each.fields)
    ]
    is_line = len(changes) == len(own) and all(len(each.commit.parents) < 2 for each in own)
    pieces: list[Piece] = []
    onto = repo.tree_of(work.base_tip)
    for number, change in enumerate(changes):
        repo.activity = f"carrying commit {number + 1} of {len(changes)}"
        if change.commit.oid in work.copied:
            continue
        before = repo.tree_of(repo.first_parent(change.commit.oid))
        merged = merger.trees([before], change.commit.tree, onto, verifier.scope_of([change]))
        if merged.conflicts or _is_partial(change):
            if is_line and pieces:
                return [*pieces, _rest(work, verifier, merger, changes[number:], before, onto)]
            return [_rest(work, verifier, merger, changes, fork_tree(work, merger), repo.tree_of(work.base_tip))]
        repo.write(merged.batch)
        pieces.append(([change], merged))
        onto = merged.tree
    return pieces


def _is_partial(change: Change) -> bool:
    """Whether its difference from its parent holds edits of the base's, or their undoing, besides the lane's own."""
    leaves_open = change.originals and "conflicts" in change.fields
    return bool(leaves_open or "resolves" in change.fields or len(change.commit.parents) > 1)


def _rest(
    work: Work, verifier: Verifier, merger: Merger, changes: list[Change], since: str | None, onto: str | None
) -> Piece:
    """All that the lane has changed since a tree, in one piece."""
    repo, batch, base = work.repo, work.repo.batch(), Tree(work.repo, since)
    tip = work.change(work.own[-1])
    # Where a conflict is open, the lane's file is still an edit of the version from before it.
    for conflict in tip.conflicts_on(work.lane).values():
        base.put(conflict.path, conflict.base)
    since = base.save(batch)
    repo.write(batch)
    merged = merger.trees([since], tip.commit.tree, onto, verifier.scope_of(changes))
    repo.write(merged.batch)
    return changes, merged


def fork_tree(work: Work, merger: Merger) -> str | None:
    """The files as the lane would have them without its own work."""
    repo, tree = work.repo, work.repo.tree_of(next(iter(work.forks), None))
    for other in work.forks[1:]:
        bases = [repo.tree_of(base) for base in repo.merge_bases(work.forks[0], other)]
        merged = merger.trees(bases, tree, repo.tree_of(other))
        repo.write(merged.batch)
        tree = merged.tree
    return tree


def _originals(work: Work, change: Change) -> list[Json]:
    """What a carried commit says of a commit that it stands for. Carrying again keeps the first originals."""
    oid, revocations = change.commit.oid, work.trust.state.revocations
    if change.originals:
        stored = zip(change.fields["originals"], change.originals, strict=True)
        found = [(entry | {"carried_as": [*entry.get("carried_as", ()), oid]}, each.chain) for entry, each in stored]
    elif change.chain:
        found = [({"id": oid, "trailers": change.fields}, change.chain)]
    else:
        found = [({"id": oid, "paths": [path for path, _, _ in changed_by(work.repo, oid)]}, ())]
    # A revocation spares the ancestors of some commits, which no clone can tell once the originals are gone.
    for entry, chain in found:
        if revoked := [token.signing_key for token in chain if token.signing_key in revocations]:
            entry["before_revocation"] = revoked
    return [entry for entry, _ in found]


def _message(changes: Sequence[Change]) -> str:
    """The first message, and then each later one as an item of a list."""
    first, *later = (change.message for change in changes)
    return "\n\n".join([first, *("* " + text.replace("\n", "\n  ").replace("\n  \n", "\n\n") for text in later)])
