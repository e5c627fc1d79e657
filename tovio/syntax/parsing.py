"""Runs tree-sitter on one file, within a limit on time: some inputs cost it the square of their length."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from time import monotonic, thread_time

import tree_sitter
from tree_sitter import Node

from tovio.syntax import macros
from tovio.syntax.languages import Language

MAX_SECONDS = 5
MAX_SYNTAX_DEPTH = 250
MAX_MACRO_DEPTH = 3
_QUICK_BYTES = 2**15  # parsed well within the limit, whatever they hold

Captures = dict[str, list[Node]]


def query(source: bytes, language: Language) -> tuple[Node, list[tuple[int, Captures]]]:
    """The root of the syntax tree, and the matches of the language's queries. Raises `TimeoutError`."""
    is_late = _timer()
    calls: list[tuple[int, Captures]] = []  # of the macros that were unwrapped
    for _ in range(MAX_MACRO_DEPTH + 1):
        root = _parse(source, language, is_late)
        cursor = tree_sitter.QueryCursor(_patterns(language))
        cursor.set_max_start_depth(MAX_SYNTAX_DEPTH)
        matches = cursor.matches(root, progress_callback=is_late)
        if is_late():
            raise TimeoutError
        wrappers = [captures["items"][0] for _, captures in matches if "items" in captures]
        source, names = macros.unwrap(source, wrappers, lambda text: not _parse(text, language, is_late).has_error)
        if not names:
            break
        calls += [(-1, {"call": [name]}) for name in names]
    return root, matches + calls


def malformed_nodes(source: bytes, language: Language) -> list[Node]:
    """The innermost places at which the parser found an error or a missing token. Raises `TimeoutError`."""
    found, pending = [], [_parse(source, language, _timer())]
    while pending:
        if (node := pending.pop()).has_error:
            inner = [child for child in node.children if child.has_error]
            pending += reversed(inner)
            found += [] if inner else [node]
    return found


def _timer() -> Callable[..., bool]:
    """A function that tells whether the time for one file is up."""
    soonest, deadline = monotonic() + MAX_SECONDS, thread_time() + MAX_SECONDS
    # The limit is on CPU time, so that load changes no answer. The wall clock is much cheaper to read.
    return lambda *_: monotonic() > soonest and thread_time() > deadline


def _parse(source: bytes, language: Language, is_late: Callable[..., bool]) -> Node:
    parser = tree_sitter.Parser(_grammar(language))
    if len(source) <= _QUICK_BYTES:
        return parser.parse(source).root_node
    # Only a parse by callback can be stopped. The second parse reuses its tree, whose text is then quick to get.
    try:
        stoppable = parser.parse(lambda at, _: source[at : at + _QUICK_BYTES], progress_callback=is_late)
    except ValueError:  # how a stopped parse ends
        raise TimeoutError from None
    return parser.parse(source, stoppable).root_node


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    package, _, function = language.grammar.partition(":")
    return tree_sitter.Language(getattr(import_module(package), function)())


@cache
def _patterns(language: Language) -> tree_sitter.Query:
    return tree_sitter.Query(_grammar(language), language.query)
