"""Reduces syntax to expressions: a value from its nodes; a type, an import or a macro's arguments from their text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from tovio.syntax.facts import CALL, ELEMENT, INSTANCE, LITERAL, NULL, OPAQUE, SEQUENCE

MAX_STEPS = 12
MAX_PATH_STEPS = 32
MAX_TYPE_LENGTH = 300

# The grammars agree closely enough on the names of nodes for one table to serve them all.
_SHAPES = {
    node_type: shape
    for shape, node_types in {
        "name": "identifier type_identifier package_identifier shorthand_property_identifier this self super crate",
        "member": "attribute member_expression selector_expression field_expression field_access method_reference"
        " scoped_identifier scoped_type_identifier nested_type_identifier qualified_type",
        "call": "call call_expression struct_expression",
        "method call": "method_invocation",
        "construction": "new_expression object_creation_expression composite_literal",
        "cast": "as_expression cast_expression type_assertion_expression",
        "element": "subscript subscript_expression index_expression array_access",
        "first": "generic_type generic_type_with_turbofish generic_function non_null_expression satisfies_expression"
        " try_expression boolean_operator conditional_expression",
        "last": "await await_expression parenthesized_expression reference_expression unary_expression",
        "literal": "string concatenated_string template_string string_literal interpreted_string_literal regex number"
        " integer float true false list dictionary set tuple array list_comprehension set_comprehension"
        " dictionary_comprehension",
        "null": "none null undefined",
    }.items()
    for node_type in node_types.split()
}
# Methods that hand back what they were called on, as far as names go.
_TRANSPARENT_CALLS = re.compile(r"\.(?:unwrap|expect|clone|as_ref|as_mut|borrow|borrow_mut|iter|iter_mut)\.\(\)(?=\.)")

_WRAPPERS = "Optional Union Annotated Final ClassVar Type type Awaitable Promise Readonly Partial Box Rc Arc RefCell"
_SEQUENCES = "list List set Set frozenset Sequence Iterable Iterator Collection deque Array ReadonlyArray ArrayList Vec"
_GENERICS = dict.fromkeys([*_WRAPPERS.split(), "Option", "Result"], "") | dict.fromkeys(
    _SEQUENCES.split(), "." + SEQUENCE
)
_TYPE_NOISE = re.compile(r"&\s*'\w+|'\w+\s*,|\b(?:mut|dyn|impl|readonly|typeof)\s|^:|[\s&*'\"]")
_TYPE = re.compile(r"(\[\w*\]|\[)?((?:[\w$]+\.)*[\w$]+)(?:[\[<](.+)[\]>])??(\[\])?\]?")
_NO_TYPE = frozenset({"None", "null", "undefined"})
_ANY_TYPE = frozenset({"Any", "any", "unknown", "object", "Object"})

_AROUND_A_CALLBACKS_PARAMETER = frozenset(
    {"required_parameter", "formal_parameters", "arrow_function", "function_expression", "arguments", "call_expression"}
)
_IMPORTERS = frozenset({b"import", b"require", b"import_module", b"importlib.import_module"})
_MACRO_TOKEN = re.compile(r'"(?:\\.|[^"\\])*+"?|//.*|(\.\s*)?\b(\w++(?:(?:::|\.)\w++)*+)(\s*\()?')


def text_of(node: Node, limit: int | None = MAX_TYPE_LENGTH + 1) -> str:
    """It is cut short, since one long string can be part of thousands of facts."""
    return (node.text or b"").decode("utf-8", "replace")[:limit]


def value_of(node: Node) -> str:
    """The expression for a node that stands for a value."""
    steps: list[str] = []
    head = OPAQUE
    inner: Node | None = node
    while inner is not None and len(steps) < MAX_STEPS:
        node, inner = inner, None
        match _SHAPES.get(node.type):
            case "name":
                head = text_of(node)
            case "literal":
                head = LITERAL
            case "null":
                head = NULL
            case "call" if module := _imported_by(node):
                head = module + "|"
            case "member":
                parts = node.children
                steps.append(text_of(parts[-1]))
                inner = parts[0]
            case "call":
                steps.append(CALL)
                inner = node.child(0)
            case "method call":
                name = text_of(node.child_by_field_name("name") or node)
                steps.append(CALL)
                if inner := node.child_by_field_name("object"):
                    steps.append(name)
                else:
                    head = name
            case "construction" | "cast":
                kind = node.child_by_field_name("constructor") or node.child_by_field_name("type") or node.children[-1]
                head = types_of(text_of(kind))[0]
            case "element":
                steps.append(ELEMENT)
                inner = node.child(0)
            case "first":
                inner = node.child(0)
            case "last" if node.named_child_count:
                inner = node.named_children[-1]
    steps.append(head)
    expression = ".".join(reversed(steps))
    return _TRANSPARENT_CALLS.sub("", expression) if "()." in expression else expression


def _imported_by(call: Node) -> str | None:
    """The module that a call such as `import("./a")` loads."""
    function, arguments = call.child(0), call.child_by_field_name("arguments")
    if function and arguments and function.end_byte - function.start_byte < 30 and function.text in _IMPORTERS:
        first = arguments.named_child(0) if arguments.named_child_count else None
        if first and first.type == "string":
            return text_of(first).strip("'\"")
    return None


def destructured(name: Node) -> str:
    """The expression for a name in an object pattern: `a.b.c` for the `x` of `const {b: {c: x}} = a`."""
    steps = [] if name.type == "identifier" else [text_of(name)]
    node = name
    while (parent := node.parent) and parent.type.endswith("_pattern") and len(steps) < MAX_STEPS:
        if parent.type in ("array_pattern", "rest_pattern"):
            return ".".join([OPAQUE, *reversed(steps)])
        if parent.type == "pair_pattern":
            steps.append(text_of(parent.children[0]).strip("'\""))
        node = parent
    if parent and parent.type == "variable_declarator" and (value := parent.child_by_field_name("value")):
        head = value_of(value)
    elif parent and (annotation := parent.child_by_field_name("type")):
        head = types_of(text_of(annotation))[0]
    else:
        head = module_passed_to(node) or OPAQUE
    return ".".join([head, *reversed(steps)])


def module_passed_to(parameter: Node) -> str | None:
    """The expression for the parameter of a callback of `import("./a").then`."""
    node: Node | None = parameter
    while node and node.type != "call_expression":
        node = node.parent
        if node and node.type not in _AROUND_A_CALLBACKS_PARAMETER:
            return None
    function = value_of(node.children[0]) if node else ""
    return function.removesuffix(".then") if function.endswith("|.then") else None


@lru_cache(maxsize=4096)
def types_of(text: str) -> tuple[str, ...]:
    """The expressions for a value of a declared type: one for each side of a union, and never none."""
    if len(text) > MAX_TYPE_LENGTH:
        return (OPAQUE,)
    return tuple(_instances(_TYPE_NOISE.sub("", text).replace("::", "."))) or (LITERAL,)


def type_name(text: str) -> str:
    """The dotted name of a type, without pointers or arguments."""
    found = re.search(r"[\w$]+(?:\.[\w$]+)*", _TYPE_NOISE.sub("", text).replace("::", "."))
    return found.group() if found else OPAQUE


def _instances(text: str) -> Iterator[str]:
    for side in _split(text, "|"):
        found = _TYPE.fullmatch(side)
        if not found:
            yield OPAQUE
            continue
        slice_of, name, arguments, array_of = found.groups()
        many = "." + SEQUENCE if slice_of or array_of else ""
        last = name.rpartition(".")[2]
        if arguments and last in _GENERICS:
            inner = _split(arguments, ",")
            for expression in _instances("|".join(inner) if last == "Union" else inner[0]):
                yield expression + _GENERICS[last] + many
        elif last not in _NO_TYPE:
            yield OPAQUE if last in _ANY_TYPE else f"{name}.{INSTANCE}{many}"


def _split(text: str, separator: str) -> list[str]:
    """The parts between those separators that are outside all brackets."""
    parts: list[str] = []
    depth = 0
    for part in text.split(separator):
        if depth > 0:
            parts[-1] += separator + part
        else:
            parts.append(part)
        depth += sum(map(part.count, "[<({")) - sum(map(part.count, "]>)}"))
    return parts


def imported_paths(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each name that a Rust `use` or a Java `import` binds ("*" for all), with the path that it stands for."""
    path: list[str] = []
    prefixes = [0]
    alias = ""
    for token, new_name in re.findall(r"//.*|/\*.*?\*/|(\bas\s+(\w+)|\w+|[{},*])", text + "\n,"):
        if new_name:
            alias = new_name
        elif token == "{":
            prefixes.append(len(path))
        elif token in (",", "}"):
            if len(path) > prefixes[-1] and (names := [name for name in path if name not in ("self", "*")]):
                yield "*" if path[-1] == "*" else alias or names[-1], names
            if token == "}" and len(prefixes) > 1:
                prefixes.pop()
            del path[prefixes[-1] :]
            alias = ""
        elif token not in ("", "import", "static") and len(path) < MAX_PATH_STEPS:
            path.append(token[:MAX_TYPE_LENGTH])


def macro_calls(text: str) -> Iterator[str]:
    """What is called in a Rust macro's arguments, which the grammar leaves as bare tokens."""
    for on_a_value, name, is_called in _MACRO_TOKEN.findall(text):
        if is_called:
            yield (OPAQUE + "." if on_a_value else "") + name.replace("::", ".")
