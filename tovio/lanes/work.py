"""Which of a lane's commits are its own work.

A commit that the base once had is the base's, even if the agent made it. If the base has dropped it since, by an
amend, a rebase or a rewind, it must not come back by way of the lane.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cached_property

from tovio.git.repository import Repository
from tovio.lanes.changes import Change, read_change
from tovio.lanes.forks import former_tips, noted_forks
from tovio.lanes.squashes import last_squashed
from tovio.trust.branch import Trust
from tovio.trust.tokens import is_within

_CHANGE_ID = re.compile(r"(?m)^[ \t*]*Tovio-Change-Id: (chg:\w+)")


class Work:
    """The commits that a lane has and its base lacks, oldest first.

    `accepted` commits are the lane's own, with all that follow them, and `forks` are more commits that the base had.
    """

    def __init__(
        self,
        repo: Repository,
        trust: Trust,
        lane: str,
        base: str,
        tip: str | None,
        base_tip: str | None,
        accepted: Collection[str] = (),
        forks: Collection[str] = (),
    ) -> None:
        self.repo, self.trust, self.lane, self.base = repo, trust, lane, base
        self.tip, self.base_tip, self.accepted = tip, base_tip, accepted
        listing = ["rev-list", "--topo-order", "--reverse", "--parents", str(tip), *[f"^{base_tip}"] * bool(base_tip)]
        rows = repo.git.lines(*listing, "--") if tip and tip != base_tip else ()
        self.parents = {oid: parents for oid, *parents in map(str.split, rows)}
        was_in_base = {*forks, *noted_forks(repo, lane, base), *former_tips(repo, base)} if self.parents else set()
        for oid in reversed(self.parents):
            if oid in was_in_base:
                was_in_base.update(self.parents[oid])
        own: dict[str, None] = {}
        for oid, parents in self.parents.items():
            if oid not in was_in_base or oid in accepted or any(parent in own for parent in parents):
                own[oid] = None
        self.own = list(own)
        self.dropped = [oid for oid in self.parents if oid not in own]

    def change(self, oid: str) -> Change:
        return read_change(self.repo, self.trust, oid)

    @cached_property
    def forks(self) -> list[str]:
        """What the remaining work rests on: the latest commits that the base has, once had, or has copies of."""
        if not self.remaining:
            return [self.tip] if self.tip else []
        below = {parent for oid in self.remaining for parent in self.parents[oid]}.difference(self.remaining)
        return self.repo.git.run("merge-base", "--independent", *below).split() if len(below) > 1 else list(below)

    @cached_property
    def copied(self) -> set[str]:
        """Its own commits that the base has under other ids: carried, picked, or rebased or squashed by a host."""
        copied, own = self._copied(self.own), {oid: self.parents[oid] for oid in self.own}
        if self.base_tip and own.keys() - copied and (last := last_squashed(self.repo, self.trust, own, self.base_tip)):
            squashed = {last}
            for oid in reversed(own):
                squashed.update(own[oid] if oid in squashed else ())
            copied |= squashed & own.keys()
        return copied

    @cached_property
    def remaining(self) -> list[str]:
        """Its own commits, without those at the start that are copied, and the merges among those."""
        left: dict[str, None] = {}
        for oid in self.own:
            parents = self.parents[oid]
            only_merges = len(parents) > 1 and self.copied and oid not in self.accepted
            if not (oid in self.copied or only_merges) or any(parent in left for parent in parents):
                left[oid] = None
        return list(left)

    @property
    def undone(self) -> list[str]:
        """The commits of this lane's agents that landed, and of which the base no longer has even a copy."""
        agents = (change for change in map(self.change, self.dropped) if change.chain)
        landed = [change.commit.oid for change in agents if is_within(change.fields["lane"], self.lane)]
        copied = self._copied(landed)
        return [oid for oid in landed if oid not in copied]

    def _copied(self, commits: list[str]) -> set[str]:
        if not commits or not self.base_tip:
            return set()
        search = "rev-list", "--fixed-strings", "--grep=Tovio-Change-Id: ", self.base_tip, f"^{self.tip}", "--"
        in_base = set[str]()
        for change in map(self.change, self.repo.git.run(*search).split()):
            # In a signed commit, a line that looks like a trailer is only its author's text.
            in_base.update(_first_ids(change) if change.fields else _CHANGE_ID.findall(change.commit.message))
        signed = (change for change in map(self.change, commits) if change.chain)
        return {each.commit.oid for each in signed if each.id in in_base or _first_ids(each) <= in_base}

    @property
    def needs_carrying(self) -> bool:
        """Whether a merge would bring a dropped commit back, or a commit twice."""
        return bool(self.dropped or self.copied)


def _first_ids(change: Change) -> set[str]:
    """The commits in which its changes were first made."""
    return {original.ids[0] for original in change.originals} or {change.commit.oid}
