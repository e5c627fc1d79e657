"""Uncovers the Rust items inside a macro such as `cfg_if!`, which the grammar leaves as bare tokens."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tree_sitter import Node

_ITEM_KEYWORDS = frozenset({"fn", "struct", "enum", "trait", "impl", "mod", "type", "const", "static", "use"})
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def unwrap(source: bytes, invocations: list[Node], is_valid: Callable[[bytes], bool]) -> tuple[bytes, list[Node]]:
    """The source with each wrapper of valid items blanked out, so that no offset changes; and those macros' names."""
    result, names = bytearray(source), []
    for invocation in invocations:
        start, end = invocation.byte_range
        bare = bytearray(source[start:end].translate(_BLANKS))
        blocks = list(_blocks(invocation.children[-1]))
        for block in blocks:
            bare[block.start_byte + 1 - start : block.end_byte - 1 - start] = (block.text or b"")[1:-1]
        tokens = (token for block in blocks for token in block.children)
        if any(token.type in _ITEM_KEYWORDS or token.type == "!" for token in tokens) and is_valid(bytes(bare)):
            result[start:end] = bare
            names.append(invocation.children[0])
    return bytes(result), names


def _blocks(arguments: Node) -> Iterator[Node]:
    """The arguments as a whole, or each branch of `if #[cfg(..)] { .. } else { .. }`."""
    tokens = arguments.children
    if len(tokens) > 1 and tokens[1].text == b"if":
        yield from (token for token in tokens if token.child_count and token.children[0].type == "{")
    elif tokens:
        yield arguments
