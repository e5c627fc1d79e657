"""Finding a line of a `.gitattributes` that beats ours, so that a clone that is not set up would accept plaintext."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from posixpath import dirname

from mcpcore.enforcement import Prohibition
from tovio.git.attributes import ENCODING_ATTRIBUTE, FILE_NAME, assign, attributes_of, macros_of, parse_rules
from tovio.git.objects import Entry
from tovio.git.process import decode, encode
from tovio.git.repository import Repository
from tovio.git.tree import printable
from tovio.gitfilter.gitattributes import ENCODING, globs_in
from tovio.gitfilter.worktree import tracked
from tovio.lanes.protected_attributes import example_paths


def staged_override(repo: Repository, globs: Collection[str]) -> str | None:
    """As `override`, for the files in the index."""
    return override(globs, tracked(repo.git, [f"**/{FILE_NAME}"]), repo.read) if repo.has_work_tree else None


def override(globs: Collection[str], files: Mapping[str, Entry], read: Callable[[str], bytes]) -> str | None:
    """Which of these files gives paths under the globs another encoding, and what to do about it, if any does."""
    texts = {
        path.removesuffix(FILE_NAME): read(entry.oid)
        for path, entry in files.items()
        if f"/{path}".endswith(f"/{FILE_NAME}") and entry.kind == "file"
    }
    macros = macros_of(parse_rules(texts.get("", b"")))
    for directory, text in texts.items():
        # Lines that the root's file does not have yet will go at its end, where they win.
        at_risk = list(globs) if directory else [glob for glob in globs_in(text) if glob in globs]
        protected, rules = Prohibition(at_risk), parse_rules(text, ignore_case=True)
        rivals = [
            rule for rule in rules if assign({}, rule.assignments, macros).get(ENCODING_ATTRIBUTE, ENCODING) != ENCODING
        ]
        examples = _examples(directory, at_risk, [decode(rule.pattern.text) for rule in rivals]) if rivals else ()
        for path in examples:
            if path.startswith(directory) and path != FILE_NAME and protected.matches(path):
                given = attributes_of(encode(path), [(encode(directory), rules)], macros)
                if given.get(ENCODING_ATTRIBUTE, ENCODING) != ENCODING:
                    return _problem(directory, path)
    return None


def _examples(directory: str, globs: list[str], patterns: list[str]) -> Iterator[str]:
    """Paths that may be under one of the globs, and also match one of the patterns of the directory's file."""
    yield from example_paths(directory, patterns)
    for glob in globs:
        is_anywhere = glob.startswith("**/")
        path, _ = example_paths(directory if is_anywhere else "", [glob])
        yield path
        for folder in [dirname(path)] if is_anywhere else [dirname(path), path]:
            yield from example_paths(folder and f"{folder}/", patterns)


def _problem(directory: str, path: str) -> str:
    remedy = f"Move that line to the root's `{FILE_NAME}`, before TOVIO's lines, and stage both files."
    return (
        f"`{printable(directory)}{FILE_NAME}` sets `working-tree-encoding` for paths such as `{printable(path)}`, so a "
        "clone that is not set up would accept plaintext there. "
    ) + (remedy if directory else "Stage it and run `tovio init`, which moves TOVIO's lines after that one.")
