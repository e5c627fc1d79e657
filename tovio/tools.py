"""The tools: what each takes, says and needs. The engine checks what it needs, and `tovio.agent` does the work.

Each tool imports its module when it is first called, so that a server starts without them.
There is no tool to obliterate, change a policy, manage keys, sync, amend, or issue a token that is not narrower.
"""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Literal, NotRequired, TypedDict

from mcpcore import Context, Result, Text, Tool
from mcpcore.enforcement import Access
from tovio.agent.permit import AgentPermit
from tovio.aliases import Json
from tovio.trust.crypto import canonical, digest
from tovio.trust.operations import Operation

PROTOCOL = "tovio-mcp-v1.3"
MANIFEST = "tovio-tool-manifest-v3"

Cursor = Annotated[str | None, "The last page's `next_cursor`."]
Path = Annotated[str, "A file, relative to the repository's root."]
Place = Annotated[str, "A file or directory to stay within."]
Positive = Annotated[int, {"minimum": 1}]
OptionalPositive = Annotated[int | None, {"minimum": 1}]
NotEmpty = Annotated[str, {"minLength": 1}]
Glob = Annotated[str | None, "`*.{ts,tsx}` matches names at any depth; `src/**/*.py` matches paths."]


class Edit(TypedDict):
    old_text: NotEmpty
    new_text: str
    path: NotRequired[Annotated[str, "One file, in which `old_text` must occur once, unless `replace_all` is set."]]
    glob: NotRequired[Annotated[str, "Instead of `path`: replace every occurrence in the matching files."]]
    replace_all: NotRequired[bool]
    whole_word: NotRequired[bool]


def effective_scope(permit: AgentPermit) -> Json:
    """Show which paths, lane, operations and clearance this session has, and when it expires."""
    from tovio.agent import overview

    return overview.effective_scope(permit)


def status(permit: AgentPermit, cursor: Cursor = None) -> Json:
    """Show the lane, its latest change, the staged paths (`modified`), conflicts, and whether the base has moved."""
    from tovio.agent import overview

    return overview.status(permit, cursor)


def log(permit: AgentPermit, limit: Positive = 20, path: Place = "", cursor: Cursor = None) -> Json:
    """List the lane's changes, newest first: id, author, message, time and provenance."""
    from tovio.agent import overview

    return overview.log(permit, limit, path, cursor)


def diff(
    permit: AgentPermit, change: str | None = None, lane: str | None = None, path: Place = "", cursor: Cursor = None
) -> Json:
    """Show the staged edits as patches, or the lane's latest change if nothing is staged.

    Args:
        change: A change id or commit from `log`, to show instead.
        lane: Your lane or a sub-agent's, to show all that it has changed since it left its base.
    """
    from tovio.agent import diff

    return diff.diff(permit, change, lane, path, cursor)


def read_file(
    permit: AgentPermit,
    path: Path,
    staged: bool = True,
    start_line: OptionalPositive = None,
    end_line: OptionalPositive = None,
    cursor: Cursor = None,
) -> Result:
    """Read a file with your staged edits: text, or base64 if it is not UTF-8. A second block may have notes.

    Args:
        staged: False gives the committed version.
        start_line: The first line to read, counted from 1.
        end_line: The last line to read.
    """
    from tovio.agent import read

    text, is_base64, notes = read.read_file(permit, path, staged, start_line, end_line, cursor)
    meta = {"tovio/encoding": "base64"} if is_base64 else None
    return Result(Text(text, meta=meta), *([notes] if notes else []), meta=meta)


def list_files(permit: AgentPermit, path: Place = "", glob: Glob = None, cursor: Cursor = None) -> Json:
    """List the files that you may read, staged ones included."""
    from tovio.agent import read

    return read.list_files(permit, path, glob, cursor)


def search_text(
    permit: AgentPermit,
    query: NotEmpty,
    regex: bool = False,
    path: Place = "",
    glob: Glob = None,
    context: Annotated[int, {"minimum": 0, "maximum": 20}] = 0,
    limit: OptionalPositive = None,
    cursor: Cursor = None,
) -> Json:
    """Find the lines that hold some text, in staged files too. Protected files are never searched.

    Args:
        query: Exact text, with its case.
        regex: Take `query` as a Python regular expression; `(?i)` ignores case.
        context: How many lines to show before and after each match.
    """
    from tovio.agent import search

    return search.search_text(permit, query, regex, path, glob, context, limit, cursor)


def write_file(
    permit: AgentPermit,
    path: Path,
    content: str,
    encoding: Literal["utf-8", "base64"] = "utf-8",
    executable: bool | None = None,
) -> Json:
    """Stage a file's whole content, creating the file if need be. If someone else has changed it, read it first."""
    from tovio.agent.writing import files

    return files.write_file(permit, path, content, encoding, executable)


def edit_file(
    permit: AgentPermit,
    path: Path,
    old_text: NotEmpty,
    new_text: str,
    replace_all: bool = False,
    whole_word: bool = False,
) -> Json:
    """Stage the replacement of some text in a file, keeping its line ends and every other byte.

    Args:
        old_text: Must occur exactly once, unless `replace_all` is set.
    """
    from tovio.agent.writing import replace

    return replace.edit_file(permit, replace.Replacement(old_text, new_text, path, None, replace_all, whole_word))


def edit_files(permit: AgentPermit, edits: Annotated[list[Edit], {"minItems": 1}]) -> Json:
    """Stage several replacements in order, all or none. With `glob` and `whole_word`, an edit renames a name."""
    from tovio.agent.writing import replace

    return replace.edit_files(permit, [replace.Replacement(**edit) for edit in edits])


def set_executable(permit: AgentPermit, path: Path, executable: bool = True) -> Json:
    """Stage a change to a file's executable bit."""
    from tovio.agent.writing import files

    return files.set_executable(permit, path, executable)


def delete_file(permit: AgentPermit, path: str) -> Json:
    """Stage the deletion of a file, or of a directory with all that is in it."""
    from tovio.agent.writing import files

    return files.delete_file(permit, path)


def move_file(permit: AgentPermit, source: str, destination: str) -> Json:
    """Stage the move of a file or a directory. It never overwrites, and a protected file stays under its policy."""
    from tovio.agent.writing import files

    return files.move_file(permit, source, destination)


def discard_changes(permit: AgentPermit, paths: list[str] | None = None) -> Json:
    """Throw away staged edits.

    Args:
        paths: Files or directories. Without it, everything staged is thrown away.
    """
    from tovio.agent.writing import files

    return files.discard_changes(permit, paths)


def commit(
    permit: AgentPermit, message: str, reasoning_summary: str | None = None, seal_rationale: bool | None = None
) -> Json:
    """Commit what is staged to your lane, signed and with its provenance. A human lands it.

    Args:
        message: Everyone can read it, so put no secret in it.
        reasoning_summary: Why the change was made.
        seal_rationale: Let only you and the humans read the summary. The default if you hold a key.
    """
    from tovio.agent.writing import commit

    return commit.commit(permit, message, reasoning_summary, seal_rationale, manifest_hash())


def run_check(permit: AgentPermit, context: Context, name: str, arguments: list[str] | None = None) -> Json:
    """Run a check that `effective_scope` names, such as the tests, on your lane with its staged edits.

    Args:
        arguments: Added to the end of its command, such as a test file's path.
    """
    from tovio.agent import checks

    return checks.run_check(permit, name, arguments or [], context.progress, lambda: context.cancelled)


def list_conflicts(permit: AgentPermit, cursor: Cursor = None) -> Json:
    """List the conflicts left by merging the base into your lane, with each unresolved region's sides."""
    from tovio.agent.writing import conflicts

    return conflicts.list_conflicts(permit, cursor)


def resolve_conflict(
    permit: AgentPermit,
    path: Path,
    keep: Literal["ours", "theirs", "both"],
    region: Annotated[int | None, {"minimum": 0}] = None,
) -> Json:
    """Decide a conflict's regions, keeping both sides' other edits; then `commit`. Or list, then write it.

    Args:
        keep: `ours` is your lane, `theirs` its base, and `both` is ours followed by theirs.
        region: A region's number from `list_conflicts`. Without it, every open region is decided.
    """
    from tovio.agent.writing import conflicts

    return conflicts.resolve_conflict(permit, path, keep, region)


def issue_sub_token(
    permit: AgentPermit,
    name: str,
    scope: list[str],
    ops: list[Operation] | None = None,
    ttl_seconds: OptionalPositive = None,
    task: str | None = None,
    model: str | None = None,
    grants: list[str] | None = None,
    secret_clearance: bool = False,
    can_delegate: bool = False,
    read_scope: list[str] | None = None,
) -> Json:
    """Issue a token, no wider than yours, for a sub-agent's TOVIO_TOKEN. Its lane starts from your last commit.

    Args:
        scope: Globs, each inside one of your `scope`.
        read_scope: More globs that it may only read. By default none.
        ops: By default yours, without the right to delegate.
        ttl_seconds: By default it expires with yours.
        grants: Names of policies whose keys to pass on.
    """
    from tovio.agent import delegation

    spec = name, scope, ops, ttl_seconds, task, model, grants or [], secret_clearance, can_delegate
    return delegation.issue_sub_token(permit, *spec, read_scope or [])


def provenance_graph(permit: AgentPermit, target: str, cursor: Cursor = None) -> Json:
    """Show where changes came from: human, token, agent, change, rationale.

    Args:
        target: A change id, a commit, or a path in scope.
    """
    from tovio.agent import provenance

    return provenance.provenance_graph(permit, target, cursor)


def search_symbols(
    permit: AgentPermit, context: Context, query: str, limit: Positive = 20, cursor: Cursor = None
) -> Json:
    """Find definitions by a name, even a half-remembered one. Gives the monikers that the other symbol tools take."""
    from tovio import symbols

    return symbols.search_symbols(permit, context.progress, query, limit, cursor)


def symbol_context(
    permit: AgentPermit,
    context: Context,
    monikers: list[str] | None = None,
    paths: list[str] | None = None,
    cursor: Cursor = None,
) -> Json:
    """Show a graph of symbols and how they refer to each other.

    Args:
        monikers: Such as `src/shop.py#Cart.total`.
        paths: Files or directories whose symbols to show.
    """
    from tovio import symbols

    return symbols.symbol_context(permit, context.progress, monikers, paths, cursor)


def symbol_relations(
    permit: AgentPermit,
    context: Context,
    moniker: str,
    relation: Literal["callers", "tested_by", "supertypes"],
    cursor: Cursor = None,
) -> Json:
    """List a symbol's direct callers, its tests, or its supertypes."""
    from tovio import symbols

    return symbols.symbol_relations(permit, context.progress, moniker, relation, cursor)


def change_impact(permit: AgentPermit, context: Context, monikers: list[str], cursor: Cursor = None) -> Json:
    """List all that depends on some symbols, directly or not, and the tests to run. Advisory."""
    from tovio import symbols

    return symbols.change_impact(permit, context.progress, monikers, cursor)


def project_context(
    permit: AgentPermit, context: Context, paths: list[str] | None = None, cursor: Cursor = None
) -> Json:
    """Get your bearings before you start: symbols, other agents' tasks, recent rationale, and conventions.

    Args:
        paths: Files or directories that you mean to work on.
    """
    from tovio import symbols

    return symbols.project_context(permit, context.progress, paths, cursor)


_READING: dict[Callable[..., object], Access] = {
    effective_scope: Access("read"),
    status: Access("read"),
    log: Access("read", under="path"),
    diff: Access("read", under="path"),
    read_file: Access("read", paths="path"),
    list_files: Access("read", under="path"),
    search_text: Access("read", under="path"),
    list_conflicts: Access("read"),
    search_symbols: Access("read"),
    symbol_context: Access("read", under="paths"),
    symbol_relations: Access("read"),
    change_impact: Access("read"),
    project_context: Access("read", under="paths"),
    run_check: Access("read", "check"),
    provenance_graph: Access(),  # its target may or may not be a path, so it asks the permit itself
}
_WRITING: dict[Callable[..., object], Access] = {
    write_file: Access("write", paths="path"),
    edit_file: Access("read", "write", paths="path"),
    edit_files: Access(),  # its paths lie inside its edits, so it asks the permit itself
    set_executable: Access("write", paths="path"),
    delete_file: Access("delete", paths="path"),
    move_file: Access("write", "delete", paths=("source", "destination")),
    discard_changes: Access("write", under="paths"),
    resolve_conflict: Access("conflict:resolve", paths="path"),
    commit: Access("commit"),
    issue_sub_token: Access("sub-token:issue"),
}
TOOLS = {
    function.__name__: Tool(function, needs=needs, read_only=function in _READING, open_world=False)
    for function, needs in (_READING | _WRITING).items()
}


def manifest() -> Json:
    tools = [{"name": name, "version": PROTOCOL, "input_schema": TOOLS[name].input_schema} for name in sorted(TOOLS)]
    return {"version": MANIFEST, "protocol": PROTOCOL, "tools": tools}


@cache
def manifest_hash() -> str:
    return digest(canonical(manifest()).encode())
