"""The derivation graph of a change or a file: human, token, agent, change, rationale."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from mcpcore.enforcement import Access
from tovio.agent.overview import changes_to, touches
from tovio.agent.paging import fill, position_of
from tovio.agent.permit import AgentPermit
from tovio.agent.places import require_place
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.lanes.changes import Change, find_change
from tovio.lanes.rationale import rationale_for_agent

_CHANGES_A_PAGE = 20


def provenance_graph(permit: AgentPermit, target: str, cursor: str | None) -> Json:
    changes = islice(enumerate(_changes(permit, target)), position_of(cursor)[0], None)
    result = fill("graphs", (((index, ""), _graph(permit, change)) for index, change in changes), _CHANGES_A_PAGE)
    graphs = result.pop("graphs")
    nodes = {node["id"]: node for nodes, _ in graphs for node in nodes}
    edges = dict.fromkeys(edge for _, edges in graphs for edge in edges)
    return {
        "nodes": list(nodes.values()),
        "edges": [{"from": a, "to": b, "kind": kind} for a, kind, b in edges],
        **result,
    }


def _changes(permit: AgentPermit, target: str) -> Iterator[Change]:
    tips = [permit.view.tip] if permit.view.tip else []
    if target.startswith(("chg:", "blake3:")):
        permit.require("read")
        return iter([find_change(permit.repo, permit.trust, target, *tips)])
    if re.fullmatch("[0-9a-f]{7,64}", target):
        permit.require("read")
        with suppress(TovioError):  # or else it is a file with such a name
            return iter([find_change(permit.repo, permit.trust, target, *tips)])
    place = permit.authorize(Access("read", under="path"), {"path": target})["path"]
    changes = changes_to(permit, place)
    if not (newest := list(islice(changes, 1))):
        require_place(permit, place)
    return chain(newest, changes)


def _graph(permit: AgentPermit, change: Change) -> tuple[list[Json], list[tuple[str, str, str]]]:
    humans = permit.trust.state.humans
    nodes: list[Json] = [{"id": change.id, "kind": "change", **change.summary, "signed": not change.problem}]
    edges = []
    source = change.chain[0].authorized_by if change.chain else change.fields.get("signer")
    if source:
        nodes.append({"id": source, "kind": "human", "name": humans[source].name})
        for token in change.chain:
            nodes.append({"id": token.id, "kind": "token", "task": token.task, "issued_at": token.issued_at})
            nodes.append({"id": token.agent, "kind": "agent", "model": token.model})
            edges += [(source, "issued", token.id), (token.id, "authorizes", token.agent)]
            source = token.agent
        edges.append((source, "made", change.id))
    if "rationale" in change.fields or "sealed_rationale" in change.fields:
        text = rationale_for_agent(change, permit.session.keys) if touches(permit, change, [""]) else None
        node = {"id": f"{change.id}#rationale", "kind": "rationale", "sealed": "sealed_rationale" in change.fields}
        nodes.append(node | ({"text": text} if text else {"redacted": True}))
        edges.append((change.id, "explained_by", f"{change.id}#rationale"))
    return nodes, edges
