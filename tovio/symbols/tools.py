"""The five tools, which put what the graph knows into pages of results."""

from __future__ import annotations

import json
from collections.abc import Container, Iterable, Iterator
from itertools import chain, filterfalse, groupby, islice
from operator import itemgetter
from posixpath import basename, dirname, split

from mcpcore.enforcement import Scope
from tovio.agent.paging import PAGE_SIZE, fill, position_of
from tovio.agent.permit import AgentPermit
from tovio.agent.places import files_under, missing, refuse_submodule
from tovio.agent.project_context import clear_files, conventions, peer_intents, rationale
from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.git.tree import lies_in
from tovio.symbols import impact, summaries
from tovio.symbols.callers import Callers
from tovio.symbols.graph import Edge, Graph, Symbol
from tovio.symbols.workspace import Workspace, with_workspace
from tovio.syntax.facts import EXTENDS
from tovio.syntax.languages import language_of

MAX_QUERY_LENGTH = 200
MAX_MONIKERS = 100
MAX_CONVENTION_LENGTH = 16_000
CONVENTION_FILES = ("AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md")
_MAX_LINE_BYTES = 240
_MAX_SIGNATURE_LINES = 60
_FIRST_PAGE_SIZE = 7000  # bytes: about 2,000 tokens
_SUMMARISED = 1000  # dependents and tests
_PAGE_LENGTH = 100  # entries, where each costs a search of the graph

Entry = tuple[str, Json]  # the list in which it goes, and the entry
Groups = Iterable[tuple[str, Iterable[Entry]]]  # in order of their keys, so that a cursor can skip whole groups


@with_workspace
def search_symbols(
    permit: AgentPermit, workspace: Workspace, query: str, limit: int = 20, cursor: str | None = None
) -> Json:
    if not query.strip() or len(query) > MAX_QUERY_LENGTH:
        raise TovioError("bad-arguments", problem=f"`query` must hold a name of at most {MAX_QUERY_LENGTH} characters.")
    entries = (("symbols", _describe(workspace.graph, symbol)) for symbol in workspace.search.find(query))
    return _page(workspace, ["symbols"], [("", entries)], cursor, limit)


@with_workspace
def symbol_context(
    permit: AgentPermit,
    workspace: Workspace,
    monikers: list[str] | None = None,
    paths: list[str] | None = None,
    cursor: str | None = None,
) -> Json:
    graph = workspace.graph
    named = list(dict.fromkeys(map(graph.implementation, _find(permit, graph, monikers or []))))
    files = _sources(permit, graph, paths) if paths or not monikers else []
    for path in paths or ():
        if path and not any(lies_in(file, path) for file in files):
            raise missing(permit.view.tree, path, "is no readable source file, nor a directory of any")
    members = [member for symbol in named for member in graph.members(symbol)]
    first = dict.fromkeys(named + members)
    groups = chain(
        [("", chain(_with_edges(graph, first), _incoming(workspace.callers, named, first)))],
        ((path, _with_edges(graph, filterfalse(first.__contains__, graph.symbols(path)))) for path in files),
    )
    return _page(workspace, ["symbols", "edges"], groups, cursor, 3 * _PAGE_LENGTH)


@with_workspace
def symbol_relations(
    permit: AgentPermit, workspace: Workspace, moniker: str, relation: str, cursor: str | None = None
) -> Json:
    graph = workspace.graph
    symbols = _find(permit, graph, [moniker])
    edges: Iterable[Edge]
    if relation == "tested_by":
        edges = impact.tests(workspace.callers, symbols)
    elif relation == "callers":
        edges = (edge for edge in workspace.callers.all(symbols) if edge.kind != EXTENDS)
    else:
        edges = graph.distinct(chain.from_iterable(map(graph.supertype_edges, symbols)))
    entries = (("symbols", _related(graph, edge)) for edge in edges)
    return _page(workspace, ["symbols"], [("", entries)], cursor)


@with_workspace
def change_impact(permit: AgentPermit, workspace: Workspace, monikers: list[str], cursor: str | None = None) -> Json:
    graph = workspace.graph
    found = impact.dependents(workspace.callers, _find(permit, graph, monikers))
    nearest = [] if cursor else list(islice(found, _SUMMARISED + 1))
    entries = (
        ("tests" if graph.is_test(edge.symbol) else "dependents", {**_related(graph, edge), "distance": distance})
        for edge, distance in chain(nearest, found)
    )
    summary = None if cursor else summaries.of_impact(graph, [edge for edge, _ in nearest], _SUMMARISED)
    return _page(workspace, ["dependents", "tests"], [("", entries)], cursor, _PAGE_LENGTH, summary)


@with_workspace
def project_context(
    permit: AgentPermit, workspace: Workspace, paths: list[str] | None = None, cursor: str | None = None
) -> Json:
    graph = workspace.graph
    lists = {
        "peer_intents": peer_intents(permit, paths),
        "conventions": list(_conventions(permit, paths or [""])),
        "rationale": rationale(permit, paths),
    }
    sources = _sources(permit, graph, paths)
    groups = chain(
        [("", ((name, entry) for name in lists for entry in lists[name]))],
        ((path, _top_level(graph, path)) for path in sources),
    )
    summary = None if cursor else summaries.of_project(graph, sources, lists)
    # That is no error, since the agent may be about to create them.
    if summary and (absent := [path for path in paths or () if not next(files_under(permit, path), None)]):
        summary["not_found"] = absent
    return _page(workspace, ["symbols", *lists], groups, cursor, summary=summary)


def _page(
    workspace: Workspace,
    lists: list[str],
    groups: Groups,
    cursor: str | None,
    limit: int | None = None,
    summary: Json | None = None,
) -> Json:
    """One page of entries, sorted into their lists. A page that leads with a summary is kept short."""
    skipped, first = position_of(cursor)
    entries = (
        ((at, key), entry)
        for key, group in groups
        if key >= first
        for at, entry in islice(enumerate(group), skipped if key == first else 0, None)
    )
    page = fill("entries", entries, limit, _FIRST_PAGE_SIZE - len(json.dumps(summary)) if summary else PAGE_SIZE)
    taken = page.pop("entries")
    answer: Json = {"summary": summary} if summary else {}
    answer |= {name: [entry for place, entry in taken if place == name] for name in lists}
    reason = {"truncated_reason": f"Left out: {'; '.join(workspace.left_out)}."} if workspace.left_out else {}
    return {**answer, "truncated": bool(reason), **reason, **page}


def _find(permit: AgentPermit, graph: Graph, monikers: list[str]) -> list[Symbol]:
    """The definitions that monikers name: several for one that is overloaded."""
    if len(monikers) > MAX_MONIKERS:
        raise TovioError("too-large", what="The list of monikers", limit=MAX_MONIKERS)
    symbols = []
    for moniker in dict.fromkeys(monikers):
        # Both a path and a name can hold a "#".
        ends = (at for at, character in enumerate(moniker[:4096] + "#") if character == "#")
        end = next((at for at in ends if language_of(moniker[:at])), None)
        path = "" if end is None else permit.view.tree.spelling(permit.check(moniker[:end], "read"))
        in_file = graph.symbols(path) if path in graph.index.languages else ()
        if not (found := [symbol for symbol in in_file if graph.scope(symbol).qualified == moniker[end:][1:]]):
            refuse_submodule(permit.view.tree, path)
            raise TovioError("symbol-not-found", moniker=moniker)
        symbols += found
    return symbols


def _sources(permit: AgentPermit, graph: Graph, places: list[str] | None) -> list[str]:
    for place in places or ():
        refuse_submodule(permit.view.tree, place)
    languages, spelled = graph.index.languages, {permit.view.tree.spelling(place) for place in places or [""]}
    files = spelled & languages.keys()
    folders = tuple(f"{place}/".lstrip("/") for place in spelled - files)
    return sorted(files.union(path for path in languages if path.startswith(folders)) if folders else files)


def _describe(graph: Graph, symbol: Symbol) -> Json:
    path, scope = symbol[0], graph.scope(symbol)
    return {
        "moniker": graph.moniker(symbol),
        "name": scope.name or basename(path),
        "kind": scope.kind,
        "path": path,
        "line": scope.line,
        "end_line": scope.end_line,
    }


def _related(graph: Graph, edge: Edge) -> Json:
    return _describe(graph, graph.implementation(edge.symbol)) | {
        "edge": edge.kind,
        "at": edge.line,
        "guess": edge.guess,
    }


def _top_level(graph: Graph, path: str) -> Iterator[Entry]:
    for symbol in islice(graph.symbols(path), 1, None):
        if graph.enclosing(path, graph.scope(symbol).parent) == (path, 0) and graph.implementation(symbol) == symbol:
            yield "symbols", _describe(graph, symbol)


def _with_edges(graph: Graph, symbols: Iterable[Symbol]) -> Iterator[Entry]:
    """Each symbol with its signature, and the edges that leave it."""
    for path, in_file in groupby(symbols, key=itemgetter(0)):
        lines = graph.index.read(path).split(b"\n")
        for symbol in in_file:
            scope = graph.scope(symbol)
            shown = lines[scope.line - 1 : scope.line - 1 + min(scope.signature_lines, _MAX_SIGNATURE_LINES)]
            signature = "\n".join(line[:_MAX_LINE_BYTES].decode("utf-8-sig", "replace").strip() for line in shown)
            yield "symbols", _describe(graph, symbol) | ({"signature": signature} if symbol[1] else {})
            for edge in graph.outgoing(symbol):
                yield _link(graph, symbol, edge.symbol, edge)


def _incoming(callers: Callers, symbols: list[Symbol], shown: Container[Symbol]) -> Iterator[Entry]:
    graph = callers.graph
    for symbol in {graph.moniker(symbol): symbol for symbol in symbols}.values():
        for edge in callers.all([symbol]):
            if edge.guess or edge.symbol not in shown:
                yield _link(graph, edge.symbol, symbol, edge)


def _link(graph: Graph, source: Symbol, target: Symbol, edge: Edge) -> Entry:
    ends = {"from": graph.moniker(source), "to": graph.moniker(target)}
    return "edges", {**ends, "edge": edge.kind, "at": edge.line, "guess": edge.guess}


def _conventions(permit: AgentPermit, places: list[str]) -> Iterator[Json]:
    """Those published for the places, then the files of instructions that lie above or in them."""
    for glob, text in conventions(permit):
        if any(map(Scope(glob).reaches, places)):
            yield {"glob": glob, "text": text}
    files = clear_files(permit).files

    def find(_: object) -> list[str]:
        return sorted((p for p in files if p.endswith(CONVENTION_FILES) and basename(p) in CONVENTION_FILES), key=split)

    for path in permit.session.remember("convention files", (files,), find):
        if any(lies_in(dirname(path), place) or lies_in(place, dirname(path)) for place in places):
            text = permit.view.read(files[path]).decode("utf-8-sig", "replace")
            more = {"more": "Call read_file for the rest."} if len(text) > MAX_CONVENTION_LENGTH else {}
            yield {"path": path, "text": text[:MAX_CONVENTION_LENGTH], **more}
