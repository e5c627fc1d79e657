"""The table of languages: each one's grammar, queries, scoping rules and test conventions."""

from __future__ import annotations

import builtins
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    family: str  # the languages of one family import each other, and find modules the same way
    grammar: str  # "package:function"
    queries: tuple[str, ...]
    builtins: frozenset[str]
    test_file: re.Pattern[str]
    test_name: re.Pattern[str] = re.compile("(?!)")  # in a test file; other tests are marked by the queries
    receivers: frozenset[str] = frozenset()  # the words for the enclosing type, or an instance of it
    constructor: str = ""
    special_method: re.Pattern[str] = re.compile("(?!)")  # names that the language or its library calls implicitly
    # Where a bare name can mean a member of the enclosing type: "nowhere", in its "body", or in its "methods" too.
    members_visible: str = "nowhere"
    directory_is_package: bool = False  # a file sees its neighbours' definitions without importing them
    paths_start_at_modules: bool = False  # `crate::f()` needs no import

    def is_test_file(self, path: str) -> bool:
        return self.test_file.search(path) is not None

    @cached_property
    def query(self) -> str:
        return "".join((Path(__file__).parent / "queries" / f"{name}.scm").read_text("utf-8") for name in self.queries)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PYTHON = Language(
    name="python",
    family="python",
    grammar="tree_sitter_python:language",
    queries=("python",),
    builtins=frozenset(name for name in vars(builtins) if not name.startswith("_")) - {"object", "type"},
    test_file=re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$|(^|/)tests/"),
    test_name=re.compile("test"),
    receivers=_words("self cls Self"),
    constructor="__init__",
    special_method=re.compile(r"__\w+__"),
    members_visible="body",
)
JAVASCRIPT = Language(
    name="javascript",
    family="ecmascript",
    grammar="tree_sitter_javascript:language",
    queries=("ecmascript", "javascript", "jsx"),
    builtins=_words(
        "Array Boolean Date Error Function JSON Map Math Number Object Promise Record Reflect RegExp Set String Symbol"
        " WeakMap boolean clearInterval clearTimeout console document fetch number parseFloat parseInt process require"
        " setInterval setTimeout string undefined void"
    ),
    test_file=re.compile(r"[.-](test|spec)\.\w+$|(^|/)(__tests__|tests?)/"),
    receivers=_words("this"),
    constructor="constructor",
    special_method=re.compile(r"\[Symbol\.\w+\]|toString|toJSON|valueOf|then"),
)
TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    grammar="tree_sitter_typescript:language_typescript",
    queries=("ecmascript", "typescript"),
)
TSX = replace(
    TYPESCRIPT, name="tsx", grammar="tree_sitter_typescript:language_tsx", queries=(*TYPESCRIPT.queries, "jsx")
)
GO = Language(
    name="go",
    family="go",
    grammar="tree_sitter_go:language",
    queries=("go",),
    builtins=_words("append bool byte cap close copy delete float64 int int64 len make map new panic rune string"),
    test_file=re.compile(r"_test\.go$"),
    test_name=re.compile("(Test|Benchmark|Fuzz|Example)(?![a-z])"),
    special_method=re.compile(r"String|Error|(Marshal|Unmarshal)[A-Z]\w*"),
    directory_is_package=True,
)
RUST = Language(
    name="rust",
    family="rust",
    grammar="tree_sitter_rust:language",
    queries=("rust",),
    builtins=_words(
        "Box Err None Ok Option Some String Vec alloc assert assert_eq bool char core format i32 i64 panic println std"
        " str u8 u32 u64 usize vec write writeln"
    ),
    test_file=re.compile(r"(^|/)tests(/|\.rs$)"),
    receivers=_words("self Self"),
    special_method=re.compile(
        r"drop|fmt|next|into_iter|poll|eq|hash|(partial_)?cmp|(deref|index)(_mut)?|(add|sub|mul|div|rem)(_assign)?|neg|not"
    ),
    paths_start_at_modules=True,
)
JAVA = Language(
    name="java",
    family="java",
    grammar="tree_sitter_java:language",
    queries=("java",),
    builtins=_words("Boolean Double Integer Long Math String StringBuilder System boolean double int long void"),
    test_file=re.compile(r"(^|/)(Test[^/]*|[^/]*(Tests?|TestCase|IT))\.java$|(^|/)src/test/"),
    test_name=re.compile("test"),
    receivers=_words("this"),
    special_method=re.compile("toString|equals|hashCode|compareTo|close|iterator|hasNext|next"),
    members_visible="methods",
    directory_is_package=True,
)

BY_SUFFIX = {
    suffix: language
    for language, suffixes in {
        PYTHON: ".py .pyi",
        JAVASCRIPT: ".js .jsx .mjs .cjs",
        TYPESCRIPT: ".ts .mts .cts",
        TSX: ".tsx",
        GO: ".go",
        RUST: ".rs",
        JAVA: ".java",
    }.items()
    for suffix in suffixes.split()
}
# Source files that are not indexed. One of them may hold the only caller of a symbol.
OTHER_SOURCE_SUFFIXES = _words(
    ".astro .c .cc .clj .cpp .cs .cxx .dart .erl .ex .exs .fs .groovy .h .hpp .hs .ipynb .jl .kt .kts .lua .m .mdx .ml"
    " .mm .php .pl .pyx .r .rb .scala .svelte .swift .vue .zig"
)


def suffix_of(path: str) -> str:
    return path[path.rfind(".") :]


def language_of(path: str) -> Language | None:
    return BY_SUFFIX.get(suffix_of(path))
