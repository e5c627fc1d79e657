"""What there is around an agent's work: the files it may index, its peers, recent reasons, and conventions."""

import posixpath
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from mcpcore.enforcement import Scope
from tovio.agent.overview import touches
from tovio.agent.permit import AgentPermit
from tovio.aliases import Json
from tovio.git.objects import Entry
from tovio.git.tree import differences
from tovio.lanes.changes import history
from tovio.lanes.rationale import rationale_for_agent
from tovio.trust.registry import live_chains

_RECENT_CHANGES = 100
_MAX_RATIONALES = 10


class Listing(NamedTuple):
    files: dict[str, str]  # path -> blob id, for the regular files that are readable and in clear
    left_out: Counter[str]  # the suffixes of those that are not

    def after(self, permit: AgentPermit, changes: Iterable[tuple[str, Entry | None, Entry | None]]) -> "Listing":
        files, left_out = self.files.copy(), self.left_out.copy()
        for path, old, new in changes:
            was_file, is_file = (bool(entry and entry.kind == "file") for entry in (old, new))
            if not permit.may_read(path) or not permit.is_clear(path):
                left_out[posixpath.splitext(path)[1]] += is_file - was_file
            elif new and is_file:
                files[path] = new.oid
            else:
                files.pop(path, None)
        return Listing(files, +left_out)


def clear_files(permit: AgentPermit) -> Listing:
    """The lane's files with the stage applied. It costs what has changed since the last call."""
    view, session, policies = permit.view, permit.session, (permit.trust.policies, permit.former)
    tree = permit.repo.tree_of(view.tip)

    def committed(last: tuple[object, str | None, Listing] | None) -> tuple[object, str | None, Listing]:
        _, old, listing = last if last and last[0] == policies else (None, None, Listing({}, Counter()))
        return policies, tree, listing.after(permit, differences(permit.repo, old, tree))

    def staged(_: object) -> Listing:
        _, _, listing = session.remember("committed files", (tree, policies), committed)
        return listing.after(permit, ((path, view.committed.file(path), edit.new) for path, edit in view.edits.items()))

    return session.remember("staged files", (view.key, policies), staged)


def peer_intents(permit: AgentPermit, paths: list[str] | None = None) -> list[Json]:
    """The other live agents whose scope overlaps this one's, and the places if any are given."""
    own = permit.chain[-1].scope
    return [
        {"agent": chain.leaf.agent, "lane": chain.leaf.lane, "task": chain.leaf.task, "expires_at": chain.expires_at}
        for chain in live_chains(permit.repo, permit.trust)
        if chain.leaf.lane != permit.tokens.leaf.lane
        and (scope := chain.grants[-1].scope).overlaps(own)
        and (not paths or any(map(scope.reaches, paths)))
    ]


def rationale(permit: AgentPermit, paths: list[str] | None = None) -> list[Json]:
    """The reasons that this agent can read, of recent changes to files in scope under the places."""

    def recall(_: object) -> list[Json]:
        recent = islice(history(permit.repo, permit.trust, permit.view.tip), _RECENT_CHANGES)
        found = (
            {"change_id": change.id, "agent": change.fields["signer"], "message": change.message, "rationale": text}
            for change in recent
            if (text := rationale_for_agent(change, permit.session.keys)) and touches(permit, change, paths or [""])
        )
        return list(islice(found, _MAX_RATIONALES))

    return permit.session.remember("rationale", (permit.view.tip, permit.trust, paths), recall)


def conventions(permit: AgentPermit) -> list[tuple[str, str]]:
    published = permit.trust.state.conventions.items()
    return [(glob, text) for glob, text in published if Scope(glob).overlaps(permit.chain[-1].readable)]
