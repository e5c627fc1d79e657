"""What one file says, in a form that depends on nothing but its bytes and its language.

An *expression* is a chain of steps with dots between: `self.client.().send` is `self.client().send`. A step is a
name or one of the marks below. `module|steps` starts from an imported module.
"""

from __future__ import annotations

from typing import NamedTuple

CALL = "()"  # the result of calling it
INSTANCE = "!"  # a value of this type
SEQUENCE = "*"  # a sequence of such values
ELEMENT = "[]"  # an element of it
OPAQUE = "?"  # in first place: something that is not followed
LITERAL = "'"  # in first place: a value of one of the language's own types
NULL = "0"  # in first place: the absence of a value, which says nothing about what a name holds later
OBJECT = "{}"  # alone: the object literal that the function returns. Before a name: that member of it
ITSELF = "<itself>"  # alone: the definition in whose scope it is read

# Bound in a scope like names:
RESULT = "<result>"
SUPERTYPES = "<supertypes>"
WILDCARDS = "<wildcards>"  # what it imports every name of
OWNER = "<owner>"  # the type that an extension extends

# The kinds of reference.
CALLS, EXTENDS, FIXTURE, REFERENCES = "calls", "extends", "fixture", "references"
IMPLICIT = "implicit"  # a call that the language makes, as `with` calls `__exit__`
# These two are no edges.
ALIAS = "alias"  # its expression is a new name for what the reference means
EXPORTED = "exported"  # it is put in an object literal, and so can be reached as a member

# The kinds of scope that are not symbols.
ANONYMOUS = "anonymous"
EXTENSION = "extension"  # adds members to a type declared elsewhere: `impl T`, `func (t T)`, `T.prototype`
EXTENDED = "\t"  # before the name of such a type, among a file's defined names
UNPARSED = "<unparsed>"  # the one name that a file mentions when it was too large or too slow to parse

TYPES = frozenset({"class", "struct", "interface", "enum", "type"})
MEMBER_HOLDERS = TYPES | {EXTENSION}
FUNCTIONS = frozenset({"function", "method", "constructor", "property", "test", "suite", ANONYMOUS})

# A definition's rank: the lower, the likelier that a search for its name is a search for it.
TOP_LEVEL, MEMBER, VARIABLE, LOCAL, PERIPHERAL = range(5)


class Scope(NamedTuple):
    """A definition, or another stretch of code that has names of its own. Scope 0 is the file."""

    name: str
    qualified: str
    kind: str
    line: int
    end_line: int
    parent: int
    signature_lines: int = 1  # counted from `line`
    is_stub: bool = False  # it declares an overload, and has no body of its own


Name = tuple[int, str]  # a name, after the scope that binds it
Binding = tuple[int, str]  # an expression, after the scope in which it is read
Reference = tuple[int, str, str, int]  # scope, kind, expression, first line


class Facts(NamedTuple):
    scopes: list[Scope]
    bindings: dict[Name, tuple[Binding, ...]]
    references: dict[str, tuple[Reference, ...]]  # by the last name of the expression

    def summary(self) -> Summary:
        defined: dict[str, int] = {}
        within = [TOP_LEVEL]  # the rank of what each scope holds
        for name, _, kind, _, _, parent, *_ in self.scopes[1:]:
            rank = within[parent]
            within.append(LOCAL if kind in FUNCTIONS else rank if kind == "module" else rank or MEMBER)
            if kind == EXTENSION:
                name = EXTENDED + name
            elif kind == "variable":
                rank = max(rank, VARIABLE)
            elif kind in ("test", "suite"):
                rank = PERIPHERAL
            if name and rank <= defined.get(name, PERIPHERAL):
                defined[name] = rank
        return Summary(defined, list(self.references))


class Summary(NamedTuple):
    """Enough to tell whether a file's facts are worth loading."""

    defined: dict[str, int]  # each name's best rank
    mentioned: list[str]
