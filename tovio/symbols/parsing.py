"""Runs tree-sitter on one file, within a limit on time: some inputs cost it the square of their length."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from time import monotonic, thread_time

import tree_sitter
from tree_sitter import Node

from tovio.symbols.languages import Language

MAX_SECONDS = 5
MAX_SYNTAX_DEPTH = 250
_QUICK_BYTES = 2**15  # parsed well within the limit, whatever they hold

Captures = dict[str, list[Node]]


def query(source: bytes, language: Language) -> tuple[Node, list[tuple[int, Captures]]]:
    """The root of the syntax tree, and the matches of the language's queries. Raises `TimeoutError`."""
    grammar, patterns = _compile(language)
    soonest, deadline = monotonic() + MAX_SECONDS, thread_time() + MAX_SECONDS

    def is_late(*_: object) -> bool:
        # The limit is on CPU time, so that load changes no answer. The wall clock is much cheaper to read.
        return monotonic() > soonest and thread_time() > deadline

    parser = tree_sitter.Parser(grammar)
    if len(source) <= _QUICK_BYTES:
        tree = parser.parse(source)
    else:
        # Only a parse by callback can be stopped. The second parse reuses its tree, whose text is then quick to get.
        try:
            stoppable = parser.parse(lambda at, _: source[at : at + _QUICK_BYTES], progress_callback=is_late)
        except ValueError:  # how a stopped parse ends
            raise TimeoutError from None
        tree = parser.parse(source, stoppable)
    cursor = tree_sitter.QueryCursor(patterns)
    cursor.set_max_start_depth(MAX_SYNTAX_DEPTH)
    matches = cursor.matches(tree.root_node, progress_callback=is_late)
    if is_late():
        raise TimeoutError
    return tree.root_node, matches


@cache
def _compile(language: Language) -> tuple[tree_sitter.Language, tree_sitter.Query]:
    package, _, function = language.grammar.partition(":")
    grammar = tree_sitter.Language(getattr(import_module(package), function)())
    return grammar, tree_sitter.Query(grammar, language.query)
