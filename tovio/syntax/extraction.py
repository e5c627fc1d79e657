"""Turns the matches of a language's queries into a file's facts. Captures mean the same in every language:

name, definition.KIND         a definition; a later pattern on the same name refines it, and `import` undoes it
name, extent                  where that definition starts, decorators included
name, stub                    that definition only declares an overload
owner                         the type to which this definition, or this `extension`, adds members
scope                         an anonymous function
supertype                     what the enclosing type derives from
bind, rebind, field, result   a name of this scope, of the scope that declared it, or of the enclosing type; or what
                              the function returns...
module, type, value, element  ...and what that holds, or an element of which. A declared type beats a value
default                       stands for the default export, as the `member` or the name to `bind`
module, wildcard or package   an import of every name, or under the package's own name
paths, tokens                 text that holds imports, or calls
items                         a macro that may hold definitions
part                          a name in an object pattern, which stands for a member of what is destructured
callback                      the parameter of a callback, which may be given an imported module
exported, returned            a name that is put in an object literal, or in one that the function returns
call, use                     a reference
implicit.METHOD               a value whose special method the language calls
fixtures                      parameters, each of which asks for the fixture of its name
"""

from __future__ import annotations

import re
from collections import defaultdict
from operator import itemgetter

from tree_sitter import Node

from tovio.syntax.expressions import (
    destructured,
    imported_paths,
    macro_calls,
    module_passed_to,
    text_of,
    type_name,
    types_of,
    value_of,
)
from tovio.syntax.facts import (
    ALIAS,
    CALL,
    CALLS,
    ELEMENT,
    EXPORTED,
    EXTENDS,
    EXTENSION,
    FIXTURE,
    FUNCTIONS,
    IMPLICIT,
    ITSELF,
    LITERAL,
    MEMBER_HOLDERS,
    OBJECT,
    OPAQUE,
    OWNER,
    REFERENCES,
    RESULT,
    SUPERTYPES,
    WILDCARDS,
    Binding,
    Facts,
    Name,
    Reference,
)
from tovio.syntax.languages import Language
from tovio.syntax.outline import MAX_NAME_LENGTH, Outline
from tovio.syntax.parsing import Captures, query

# A pattern's role is the first of these that it captures.
_ROLES = (
    *("name", "extension", "scope", "supertype"),
    *("paths", "module", "type", "rebind", "value", "element", "bind"),
    *("part", "callback", "exported", "returned"),
    *("call", "use", "tokens", "fixtures"),
)
_DOTTED = re.compile(r"[\w$.]+", re.ASCII).fullmatch
_PACKAGE_NAME = re.compile(r"\w+(?=(?:[./]v\d+|[.-]go)?$)")


def extract(source: bytes, language: Language) -> Facts:
    """The facts of one file. Where it has syntax errors, those of what could be parsed. Raises `TimeoutError`."""
    root, found = query(source, language)
    by_pattern: defaultdict[int, list[Captures]] = defaultdict(list)
    for pattern, captures in found:
        by_pattern[pattern].append(captures)
    matches: dict[str, list[Captures]] = defaultdict(list)
    for _, group in sorted(by_pattern.items()):
        matches[next((role for role in _ROLES if role in group[0]), "other")] += group

    outline = Outline(root, matches["name"] + matches["extension"] + matches["scope"], language)
    reader = _FactBuilder(source, language, outline)
    reader.read_definitions(matches["supertype"])
    reader.read_imports(matches["module"], matches["paths"])
    reader.read_types(matches["type"])
    reader.read_values(matches["value"] + matches["element"])
    reader.read_parts(matches["part"], matches["callback"])
    reader.read_bare_names(matches["bind"])
    reader.read_values(matches["rebind"])
    reader.read_references(matches["call"], matches["use"])
    reader.read_hidden_references(matches["tokens"], matches["fixtures"])
    reader.read_objects(matches["exported"], matches["returned"])
    reader.read_implicit_calls(matches["other"])
    bindings = {key: tuple(found) for key, found in reader.bindings.items()}
    return Facts(outline.scopes, bindings, {name: tuple(found) for name, found in reader.references.items()})


class _FactBuilder:
    def __init__(self, source: bytes, language: Language, outline: Outline) -> None:
        self.bindings: defaultdict[Name, list[Binding]] = defaultdict(list)
        self.references: defaultdict[str, list[Reference]] = defaultdict(list)
        self._text = source.decode("latin-1")  # a character for each byte; what is not ASCII is read from its node
        self._language = language
        self._outline = outline
        self._scopes = outline.scopes
        self._declared: set[Name] = set()  # names with a declared type or an import, to which a value adds nothing
        self._locals: set[Name] = set()  # names of variables that are no symbols
        self._parts: dict[Name, str] = {}  # names from object patterns, with the member that each stands for

    def read_definitions(self, supertypes: list[Captures]) -> None:
        for index, (name, _, kind, _, _, parent, *_) in enumerate(self._scopes):
            if kind == EXTENSION:
                self.bindings[index, OWNER].append((parent, self._outline.owners[index]))
            elif name and index not in self._outline.titled:
                outer = self._scopes[parent]
                of_anonymous_object = kind in ("method", "property") and (outer.kind in FUNCTIONS or not parent)
                if not of_anonymous_object and not (kind == "constructor" and name == outer.name):
                    self.bindings[parent, name].append((index, ITSELF))
        for captures in supertypes:
            node = captures["supertype"][0]
            index = self._outline.scope_at(node.start_byte)
            expression = type_name(text_of(node, MAX_NAME_LENGTH))
            self.bindings[index, SUPERTYPES].append((max(self._scopes[index].parent, 0), expression))
            self._refer(index, EXTENDS, expression, node)

    def read_imports(self, modules: list[Captures], paths: list[Captures]) -> None:
        for captures in modules:
            node = captures["module"][0]
            module = text_of(node).strip("'\"`")
            member = "default" if "default" in captures else ""
            if "member" in captures:
                member = text_of(captures["member"][0])
            if "bind" in captures:
                self._import(text_of(captures["bind"][0]), f"{module}|{member}", member, node)
            elif "wildcard" in captures:
                self._import(WILDCARDS, f"{module}|", "", node)
            elif package := _PACKAGE_NAME.search(module[-MAX_NAME_LENGTH:]):
                self._import(package.group(), f"{module}|", "", node)
        for captures in paths:
            node = captures["paths"][0]
            for name, path in imported_paths(text_of(node, None)):
                expression = ".".join(path)
                if not self._language.paths_start_at_modules:
                    # In `com.shop.Cart.Item`, the first capital tells where the package's name ends.
                    split = next((at for at, step in enumerate(path) if step[0].isupper()), len(path))
                    expression = ".".join(path[:split]) + "|" + ".".join(path[split:])
                self._import(WILDCARDS if name == "*" else name, expression, path[-1], node)

    def read_types(self, matches: list[Captures]) -> None:
        for captures in matches:
            node = captures["type"][0]
            if key := self._name(captures, scope := self._outline.scope_at(node.start_byte)):
                self._declared.add(key)
                self.bindings[key] += [(scope, expression) for expression in types_of(text_of(node))]

    def read_values(self, matches: list[Captures]) -> None:
        for captures in matches:
            node = (captures.get("value") or captures["element"])[0]
            key = self._name(captures, scope := self._outline.scope_at(node.start_byte))
            if key and key not in self._declared:
                expression = value_of(node)
                if "element" in captures:
                    expression += "." + ELEMENT
                elif key not in self._locals and "result" not in captures:
                    self._alias(key, expression.rpartition(".")[2], node)
                self.bindings[key].append((scope, expression))

    def read_parts(self, parts: list[Captures], callbacks: list[Captures]) -> None:
        for capture, expression_of, matches in ("part", destructured, parts), ("callback", module_passed_to, callbacks):
            for captures in matches:
                node = captures[capture][0]
                key = self._name({"bind": [node]}, scope := self._outline.scope_at(node.start_byte))
                if key and key not in self._declared and (expression := expression_of(node)):
                    self.bindings[key].append((scope, expression))
                    if capture == "part":
                        self._parts[key] = expression

    def read_bare_names(self, matches: list[Captures]) -> None:
        for captures in matches:
            key = self._name(captures, scope := self._outline.scope_at(captures["bind"][0].start_byte))
            if key and key not in self.bindings:
                self.bindings[key].append((scope, OPAQUE))

    def read_references(self, calls: list[Captures], uses: list[Captures]) -> None:
        """This sees nearly every name in the file, so it drops locals and repeats before it does any work."""
        source, scope_at, named_at = self._text, self._outline.scope_at, self._outline.named_at
        redefined = map(itemgetter(1), self.bindings.keys() - self._locals)
        ignored = self._language.builtins.difference(redefined) | self._language.receivers
        seen = self._locals - self._parts.keys()
        part_names = {name for _, name in self._parts}
        for capture, kind, matches in ("call", CALLS, calls), ("use", REFERENCES, uses):
            for captures in matches:
                node = captures[capture][0]
                start, end = node.byte_range
                # The links of a long chain are not each copied whole.
                text = source[start:end] if end - start < MAX_NAME_LENGTH else f"@{start}:{end}"
                if text in ignored or (place := (scope_at(start), text)) in seen or end in named_at:
                    continue
                seen.add(place)
                if text in part_names:
                    self._refer(place[0], kind, self._member_meant(*place), node)
                elif _DOTTED(text) or (text := value_of(node).removesuffix("." + CALL)) not in ignored:
                    if kind == REFERENCES and not place[0] and "|" in text:
                        continue  # `const f = require("./a").f` only imports
                    reference = (place[0], kind, text, node.start_point[0] + 1)
                    self.references[text.rpartition(".")[2]].append(reference)

    def read_hidden_references(self, macros: list[Captures], tests: list[Captures]) -> None:
        for captures in macros:
            node = captures["tokens"][0]
            for expression in dict.fromkeys(macro_calls(text_of(node, None))):
                self._refer(self._outline.scope_at(node.start_byte), CALLS, expression, node)
        for captures in tests:
            for node in captures["fixtures"][0].named_children:
                name = text_of(node).partition(":")[0].strip()
                if name.isidentifier() and name not in self._language.receivers:
                    self._refer(self._outline.scope_at(node.start_byte), FIXTURE, name, node)

    def read_objects(self, exported: list[Captures], returned: list[Captures]) -> None:
        for captures in exported:
            node = captures["exported"][0]
            if (key := (self._outline.scope_at(node.start_byte), text_of(node))) not in self._locals:
                self._refer(key[0], EXPORTED, key[1], node)
        for captures in returned:
            node = captures["returned"][0]
            scope, name = self._outline.scope_at(node.start_byte), text_of(node)
            self.bindings[scope, OBJECT + name].append((scope, name))
            if (scope, OBJECT) not in self.bindings[scope, RESULT]:
                self.bindings[scope, RESULT].append((scope, OBJECT))

    def read_implicit_calls(self, matches: list[Captures]) -> None:
        seen = set()
        for captures in matches:
            for capture, (node, *_) in captures.items():
                if capture.startswith("implicit."):
                    scope = self._outline.scope_at(node.start_byte)
                    expression = value_of(node) + capture.removeprefix("implicit")
                    if expression[0] not in (OPAQUE, LITERAL) and (scope, expression) not in seen:
                        seen.add((scope, expression))
                        self._refer(scope, IMPLICIT, expression, node)

    def _member_meant(self, scope: int, name: str) -> str:
        """The member that a name stands for if it comes from an object pattern, or else the name."""
        while scope > 0 and (scope, name) not in self.bindings:
            scope = self._scopes[scope].parent
        return self._parts.get((scope, name), name)

    def _name(self, captures: Captures, scope: int) -> Name | None:
        """What a match binds, found from the scope in which it lies."""
        scopes = self._scopes
        if "result" in captures:
            return scope, RESULT
        if "field" in captures:
            if "receiver" in captures and text_of(captures["receiver"][0]) not in self._language.receivers:
                return None
            while scope and scopes[scope].kind not in MEMBER_HOLDERS:
                scope = scopes[scope].parent
            return (scope, text_of(captures["field"][0])) if scope else None
        if "default" in captures:
            return 0, "default"
        node = (captures.get("bind") or captures["rebind"])[0]
        name = text_of(node)
        if name in self._language.receivers:
            return None
        if definition := self._outline.named_at.get(node.end_byte):
            return None if scopes[definition].kind in FUNCTIONS else (scopes[definition].parent, name)
        scope = self._outline.scope_at(node.start_byte)
        if "rebind" in captures:
            while scope and (scope, name) not in self._locals:
                scope = scopes[scope].parent
        if scopes[scope].kind in FUNCTIONS and (scope, name) not in self.bindings:
            self._locals.add((scope, name))
        return scope, name

    def _import(self, name: str, expression: str, original: str, node: Node) -> None:
        scope = self._outline.scope_at(node.start_byte)
        key = (scope, name)
        self._declared.add(key)
        self.bindings[key].append((scope, expression))
        if name != WILDCARDS:
            self._alias(key, original, node)

    def _alias(self, key: Name, original: str, node: Node) -> None:
        scope, name = key
        if name != original and original.isidentifier():
            self.references[original].append((scope, ALIAS, name, node.start_point[0] + 1))

    def _refer(self, scope: int, kind: str, expression: str, node: Node) -> None:
        self.references[expression.rpartition(".")[2]].append((scope, kind, expression, node.start_point[0] + 1))
