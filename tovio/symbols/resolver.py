"""Works out which definitions an expression means, through scopes, imports, declared types and assignments."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from posixpath import dirname

from tovio.symbols.imports import is_standard
from tovio.symbols.index import Index
from tovio.symbols.lookups import extensions_by_member
from tovio.syntax.facts import (
    CALL,
    ELEMENT,
    EXTENDED,
    EXTENSION,
    FUNCTIONS,
    INSTANCE,
    ITSELF,
    LITERAL,
    MEMBER_HOLDERS,
    NULL,
    OBJECT,
    OPAQUE,
    OWNER,
    RESULT,
    SEQUENCE,
    SUPERTYPES,
    TYPES,
    WILDCARDS,
    Binding,
    Facts,
)
from tovio.syntax.languages import Language

# A value is a form, a path and a scope there. Besides INSTANCE and SEQUENCE of a type, the forms are:
DEFINITION = "definition"
PACKAGE = "package"  # the path is a directory's
RETURNED = "returned"  # the object literal that the function returns
Value = tuple[str, str, int]

UNKNOWN: Value = ("unknown", "", 0)  # could be anything: a member of it could be any method of that name
UNRESOLVED: Value = ("unresolved", "", 0)  # its import was not found: it could be any top-level definition
BUILTIN: Value = ("builtin", "", 0)  # the language's own, and so none of ours
NOTHING: Value = ("nothing", "", 0)  # `None` or `null`, which is usually replaced before it is used
_MARKS = {OPAQUE: UNKNOWN, LITERAL: BUILTIN, NULL: NOTHING}

MAX_DEPTH = 40
MAX_ANCESTORS = 50  # types searched for a member
MAX_BINDINGS_READ = 1000  # bindings read for one reference


# What a name is bound to, how many bindings were read to find that, and what was consulted; by path, scope and name.
Meanings = dict[tuple[str, int, str], tuple[list[Value], int, dict[str, Facts | None]]]


class Resolver:
    """Notes in `consulted` each path and defined name on which its answers depended.

    The resolvers of one language share `meanings` until a file changes.
    """

    def __init__(self, index: Index, language: Language, meanings: Meanings) -> None:
        self._meanings = meanings
        self._cuts = 0  # how often a cycle or a limit has cut a search short
        self.consulted: dict[str, Facts | None] = {}
        self._index = index
        self._language = language
        self._active: set[tuple[str, int, str, int]] = set()
        self._bindings_read = 0

    def resolve(self, path: str, scope: int, expression: str, called: bool = False) -> list[Value]:
        self._bindings_read = 0
        return self._evaluate(path, scope, expression, called)

    def supertypes(self, path: str, scope: int) -> list[Value]:
        self._bindings_read = 0
        return self._supertypes(self._parts(path, scope))

    def owners(self, path: str, scope: int) -> list[Value]:
        """The type that a scope is, or extends."""
        if self._facts(path).scopes[scope].kind != EXTENSION:
            return [(DEFINITION, path, scope)]
        return [(DEFINITION, *value[1:]) for value in self._bound(path, scope, OWNER) if self._is_type(value)]

    def _facts(self, path: str) -> Facts:
        facts = self.consulted.get(path)
        if facts is None:
            facts = self.consulted[path] = self._index.facts(path)
        return facts

    def _defining(self, name: str, directory: str | None = None) -> list[str]:
        self.consulted.setdefault(name)
        return self._index.defining(name, self._language, directory)

    def _is_type(self, value: Value) -> bool:
        if value[0] not in (DEFINITION, INSTANCE):
            return False
        scope = self._facts(value[1]).scopes[value[2]]
        # In JavaScript, a function or an object to which methods are assigned is as good as a class.
        is_extensible = scope.kind in ("function", "variable") and self._language.family == "ecmascript"
        return scope.kind in TYPES or (is_extensible and bool(self._defining(EXTENDED + scope.name)))

    def _evaluate(self, path: str, scope: int, expression: str, called: bool = False) -> list[Value]:
        module, imported, chain = expression.rpartition("|")
        steps = chain.removeprefix(".").split(".") if chain else []
        if imported:
            values = self._import(module, path)
        elif steps:
            head = steps.pop(0)
            values = self._name(path, scope, head, steps[0] == CALL if steps else called)
        else:
            return [UNKNOWN]
        for step in steps:
            if len(values) == 1:  # as nearly always
                found = self._step(values[0], step)
            else:
                found = [result for value in dict.fromkeys(values) for result in self._step(value, step)]
            if UNRESOLVED in found:  # of the directories of one package, only one has to hold the name
                found = [value for value in found if value is not UNRESOLVED] or found
            values = found or [UNKNOWN]
        return values

    def _import(self, module: str, path: str) -> list[Value]:
        places = self._places(self._index.modules.locate(module, path, self._language))
        return places or [BUILTIN if is_standard(module, self._language) else UNRESOLVED]

    def _places(self, places: list[str]) -> list[Value]:
        return [(DEFINITION if place in self._index.languages else PACKAGE, place, 0) for place in places]

    def _bound(self, path: str, scope: int, name: str) -> list[Value]:
        """What one scope binds a name to. An answer is kept unless it depends on the way by which it was reached."""
        if not (bindings := self._facts(path).bindings.get((scope, name))):
            return []
        if len(bindings) == 1 and bindings[0][1] == ITSELF:  # as for most definitions
            return [(DEFINITION, path, bindings[0][0])]
        if known := self._meanings.get((path, scope, name)):
            values, read, consulted = known
            if self._bindings_read + read <= MAX_BINDINGS_READ and len(self._active) + read <= MAX_DEPTH:
                self._bindings_read += read
                self.consulted.update(consulted)
                return values
        outer, self.consulted, cuts, before = self.consulted, {}, self._cuts, self._bindings_read
        values = self._read(bindings, path, scope, name)
        if self._cuts == cuts:
            self._meanings[path, scope, name] = values, self._bindings_read - before, self.consulted
        outer.update(self.consulted)
        self.consulted = outer
        return values

    def _read(self, bindings: tuple[Binding, ...], path: str, scope: int, name: str) -> list[Value]:
        """In `x = x.copy()`, the second `x` does not mean the binding being read."""
        values: list[Value] = []
        for position, (where, expression) in enumerate(bindings):
            self._bindings_read += 1
            if self._bindings_read > MAX_BINDINGS_READ or len(self._active) > MAX_DEPTH:
                self._cuts += 1
                return [*values, UNKNOWN]
            if expression == ITSELF:
                values.append((DEFINITION, path, where))
            elif (binding := (path, scope, name, position)) in self._active:
                self._cuts += 1
            else:
                self._active.add(binding)
                values += self._evaluate(path, where, expression)
                self._active.remove(binding)
        return values

    def _name(self, path: str, scope: int, name: str, called: bool) -> list[Value]:
        """What a bare name means, looking outwards from a scope."""
        if name in _MARKS:
            return [_MARKS[name]]
        if name == OBJECT:
            return [(RETURNED, path, scope)]
        language, scopes = self._language, self._facts(path).scopes
        if name in language.receivers or name == "super":
            return self._enclosing(path, scope, name) or [UNKNOWN]
        in_function = False
        while scope >= 0:
            kind = scopes[scope].kind
            values: list[Value] = []
            if kind in MEMBER_HOLDERS:
                if language.members_visible == "methods":
                    values = self._members(path, scope, name)
                elif language.members_visible == "body" and not in_function:
                    values = self._bound(path, scope, name)
            elif kind == "module":
                values = self._in_module(path, scope, name)
            elif kind in FUNCTIONS and not (called and language.members_visible == "methods"):  # Java calls no variable
                values = self._bound(path, scope, name) or self._through_wildcards(path, scope, name)
            if values:
                return values
            in_function = in_function or kind in FUNCTIONS
            scope = scopes[scope].parent
        if language.directory_is_package and (values := self._in_package(dirname(path), name)):
            return values
        if name in language.builtins:
            return [BUILTIN]
        return self._import(name, path) if language.paths_start_at_modules else [UNRESOLVED]

    def _enclosing(self, path: str, scope: int, word: str) -> list[Value]:
        scopes = self._facts(path).scopes
        if word == "super" and self._language.paths_start_at_modules:
            while scopes[scope].kind != "module":
                scope = scopes[scope].parent
            return self._member((DEFINITION, path, scope), word)
        in_method = False
        while scope and scopes[scope].kind not in MEMBER_HOLDERS:
            if in_method:  # of an object literal
                return [(DEFINITION, path, scope)] if scopes[scope].kind == "variable" else []
            in_method = scopes[scope].kind == "method"
            scope = scopes[scope].parent
        if not scope:
            return []
        if word == "super":
            return self._supertypes([(path, scope)])
        return [(INSTANCE, *owner[1:]) for owner in self.owners(path, scope)]

    def _step(self, value: Value, step: str) -> list[Value]:
        form, path, scope = value
        if step == CALL:
            if self._is_type(value):
                return [(INSTANCE, path, scope)]  # `cls()` too
            return self._bound(path, scope, RESULT) if form == DEFINITION else []
        if step == INSTANCE:
            return [(INSTANCE, path, scope)] if self._is_type(value) else [value] if value is BUILTIN else []
        if step == SEQUENCE:
            return [(SEQUENCE, path, scope) if form == INSTANCE else BUILTIN]
        if step == ELEMENT:
            if form == DEFINITION and self._is_type(value):  # `Box[int]`
                return [value]
            return [(INSTANCE, path, scope)] if form == SEQUENCE else []
        return self._member(value, step)

    def _member(self, value: Value, name: str) -> list[Value]:
        form, path, scope = value
        if form == PACKAGE:
            if self._language.directory_is_package:
                return self._in_package(path, name) or [UNRESOLVED]
            return self._places(self._index.modules.submodule(path, name, self._language)) or [UNRESOLVED]
        if form == RETURNED:
            return self._bound(path, scope, OBJECT + name)
        if value is NOTHING:
            return []
        if form not in (DEFINITION, INSTANCE):
            return [BUILTIN if form == SEQUENCE else value]
        scopes = self._facts(path).scopes
        if scopes[scope].kind == "module":
            if scope:
                above = [(DEFINITION, path, scopes[scope].parent)]
                return above if name == "super" else self._in_module(path, scope, name)
            places = self._index.modules.submodule
            return self._in_module(path, 0, name) or self._places(places(path, name, self._language)) or [UNRESOLVED]
        if scopes[scope].kind == "property":
            results = self._bound(path, scope, RESULT)
            return [found for result in results if result[0] != DEFINITION for found in self._member(result, name)]
        return self._members(path, scope, name) if scopes[scope].kind == "variable" or self._is_type(value) else []

    def _in_module(self, path: str, scope: int, name: str) -> list[Value]:
        return self._bound(path, scope, name) or self._through_wildcards(path, scope, name)

    def _through_wildcards(self, path: str, scope: int, name: str) -> list[Value]:
        search = (path, scope, name, -1)
        if (scope, WILDCARDS) not in self._facts(path).bindings:
            return []
        if search in self._active:
            self._cuts += 1
            return []
        self._active.add(search)
        found: list[Value] = []
        for module in self._bound(path, scope, WILDCARDS):
            if found := [value for value in self._member(module, name) if value[0] in (DEFINITION, INSTANCE, PACKAGE)]:
                break
        self._active.remove(search)
        return found

    def _in_package(self, directory: str, name: str) -> list[Value]:
        return [value for path in self._defining(name, directory) for value in self._bound(path, 0, name)]

    def _members(self, path: str, scope: int, name: str) -> list[Value]:
        """A member of a type: its own, or else that of the nearest supertype that has one."""
        types = [(path, scope)]
        for ancestor in islice(types, MAX_ANCESTORS):
            if values := self._bound(*ancestor, name):
                return values + self._extended(ancestor, name)
            if values := self._extended(ancestor, name):
                return values
            above = [value[1:] for value in self._supertypes(self._parts(*ancestor)) if value[0] == DEFINITION]
            types += [supertype for supertype in above if supertype not in types]
        return []

    def _extended(self, owner: tuple[str, int], name: str) -> list[Value]:
        return [value for part in self.extensions(*owner, name) for value in self._bound(*part, name)]

    def _parts(self, path: str, scope: int) -> list[tuple[str, int]]:
        return [(path, scope), *self.extensions(path, scope, SUPERTYPES)]

    def extensions(self, path: str, scope: int, name: str = OWNER) -> Iterator[tuple[str, int]]:
        """The extensions of a type, or only those that bind a name."""
        type_name = self._facts(path).scopes[scope].name
        for other in self._defining(EXTENDED + type_name):
            self.consulted.setdefault(other)
            for index in self._index.look_up(other, extensions_by_member, (type_name, name)):
                if (DEFINITION, path, scope) in self.owners(other, index):
                    yield other, index

    def _supertypes(self, parts: list[tuple[str, int]]) -> list[Value]:
        values = (value for part in parts for value in self._bound(*part, SUPERTYPES))
        return [(DEFINITION, *value[1:]) for value in values if self._is_type(value) and value[1:] not in parts]
