"""The rule that no agent changes a protected path's attributes, which are what keeps plaintext out of a plain clone."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from mcpcore.enforcement import InvalidGlob, Prohibition, fold
from tovio.errors import TovioError
from tovio.git.attributes import (
    CONVERTING_ATTRIBUTES,
    ENCODING_ATTRIBUTE,
    FILE_NAME,
    Macros,
    Rule,
    assign,
    attributes_of,
    macros_of,
    parse_rules,
)
from tovio.git.objects import Entry
from tovio.git.process import decode, encode
from tovio.git.tree import Tree, printable
from tovio.lanes.former_paths import protected_files
from tovio.trust.branch import Trust

_ATTRIBUTE_FILES = Prohibition(f"**/{FILE_NAME}")


def require_same_attributes(
    trust: Trust, tree: Tree, path: str, old: Entry | None, new: Entry | None, read: Callable[[str], bytes]
) -> None:
    """Refuses a change from `old` to `new` if the path is a `.gitattributes` and the change bears on a protected path.

    No attribute may change for a protected file that the tree has, or that a policy or a line names. The two
    attributes that stop plaintext may not change for any file that could be protected.
    """
    if not trust.policies or old == new or not _ATTRIBUTE_FILES.matches(path):
        return

    text = partial(_text, read)
    directory = path[: path.rfind("/") + 1]
    root_macros = macros_of(parse_rules(text(tree.file(FILE_NAME)))) if directory else None
    texts = text(old), text(new)
    versions = [parse_rules(each, ignore_case=True) for each in texts]
    named = [decode(rule.pattern.text) for rules in versions for rule in rules]
    examples = [*example_paths(directory, named), *example_paths("", list(trust.protected))]
    files = [name for name in examples if trust.policy_for(name)] + [name for name, _ in protected_files(trust, tree)]
    files = [name for name in files if fold(name).startswith(fold(directory))]

    def effect(content: bytes, rules: list[Rule]) -> object:
        macros, stack = root_macros or macros_of(rules), [(encode(directory), rules)]
        return (
            [attributes_of(encode(name), stack, macros) for name in files],
            _guarding(trust, directory, rules, macros),
            macros,
            re.findall(rb"(?m)^# tovio protects [^\r\n]*", content),
        )

    if trust.policy_for(path) or effect(texts[0], versions[0]) != effect(texts[1], versions[1]):
        remedy = "Keep TOVIO's lines as they are, and put yours before them."
        raise TovioError("protected-attributes", path=printable(path), whose="a protected path", remedy=remedy)


def refuse_to_override_later_policies(
    tree: Tree, path: str, olds: list[Entry | None], new: Entry | None, read: Callable[[str], bytes]
) -> None:
    """Refuses a line that none of `olds` has, if it could beat those that a policy will add at the root's end.

    A file in a directory overrides the root's, and so does a macro that such a file uses.
    """
    if not new or not _ATTRIBUTE_FILES.matches(path):
        return
    is_nested = "/" in path
    root_macros = macros_of(parse_rules(_text(read, tree.file(FILE_NAME))))

    def overriding(entry: Entry | None) -> set[object]:
        rules = parse_rules(_text(read, entry))
        macros = root_macros if is_nested else macros_of(rules)
        found = [(rule, assign({}, rule.assignments, macros)) for rule in rules if is_nested or rule.macro]
        return {
            (rule.pattern.source, given[ENCODING_ATTRIBUTE]) for rule, given in found if ENCODING_ATTRIBUTE in given
        }

    if overriding(new).difference(*map(overriding, olds)):
        remedy = "Set `working-tree-encoding` only in the root's file, and not in a macro."
        raise TovioError("protected-attributes", path=printable(path), whose="a path protected later", remedy=remedy)


def _text(read: Callable[[str], bytes], entry: Entry | None) -> bytes:
    return read(entry.oid) if entry and entry.kind == "file" else b""


def example_paths(directory: str, globs: list[str]) -> Iterator[str]:
    """For each glob or pattern of the directory's, a path that it is likely to match, and one below that."""
    for glob in globs:
        name = directory + re.sub(r"\[(.)[^\]]*\]|[*?]+", lambda match: match[1] or "x", glob).strip("/")
        yield from (name, f"{name}/x")


def _guarding(trust: Trust, directory: str, rules: list[Rule], macros: Macros) -> list[object]:
    """The lines that could give one of the two attributes to a protected path, from the first of ours on."""
    first = next((n for n, rule in enumerate(rules) if (b"filter", b"tovio") in rule.assignments), 0)
    protected = Prohibition(list(trust.protected))

    def could_match(rule: Rule) -> bool:
        literal = re.split(r"[^/]*[*?\[\\]", decode(rule.pattern.text))[0] if rule.pattern.is_anchored else ""
        try:
            return protected.overlaps(Prohibition(f"{directory}{literal}/**"))
        except InvalidGlob:
            return True

    return [
        (rule.pattern.source, rule.assignments)
        for rule in rules[0 if directory else first :]
        if not assign({}, rule.assignments, macros).keys().isdisjoint(CONVERTING_ATTRIBUTES) and could_match(rule)
    ]
