"""Uses that no plain call spells out, and definitions that no plain declaration does."""

import json

import pytest

from tests.tovio.symbols.reader import Reader, short

SOURCES = """
--- py/bar.py
def entered(): ...
def left(): ...
def stepped(): ...
def indexed(): ...
def measured(): ...
def added(): ...
def sized(): ...
def closed(): ...
class Bar:
    def __enter__(self): entered()
    def __exit__(self, *error): left()
class Rows:
    def __iter__(self): stepped()
    def __getitem__(self, key): indexed()
class Money:
    def __add__(self, other): added()
    def __len__(self): sized()
    @property
    def size(self): return measured()
class Euro(Money): ...
class Pool:
    async def __aexit__(self, *error): closed()
class Late:
    def __init__(self): self.bar = None
    def go(self): self.bar.finish()
class Job:
    def finish(self): ...
--- py/conftest.py
import pytest
from bar import Bar
@pytest.fixture
def opened(): return Bar()
--- py/test_bar.py
import importlib
from bar import Bar, Euro, Money, Pool, Rows
def test_with():
    with Bar(): pass
def test_fixture(opened):
    with opened: pass
def test_for():
    for row in Rows(): pass
def test_index():
    rows = Rows()
    rows[0]
def test_property(): Money().size
def test_operator(): Euro() + 1
async def test_async():
    async with Pool() as pool: pass
def test_unrelated(lock, table):
    with lock: table[0]
def test_loaded(): importlib.import_module("signatures").long(1, 2)
--- py/signatures.py
from typing import overload
def long(
    first: int,
    second: str = ")",
) -> bool:  # why
    # more
    return True
@overload
def parse(text: str) -> str: ...
@overload
def parse(text: bytes) -> bytes: ...
def parse(text): return long(1)
--- js/math.js
export function add() {}
--- js/math.test.js
import { add } from "./math";
describe("m", () => { describe("add", () => { it("works", () => { add(1) }) }) })
test("add", () => { add(2) })
--- js/scene.ts
export class Scene { getMap() {} }
export function wide(
  a: number,
  { b }: Options,
): void {
}
--- js/pdf.ts
export function toPdf() {}
--- js/cart.tsx
export function useCart() {
  const emptyCart = () => {};
  return { emptyCart };
}
export function Provider() {
  const refill = useCallback(() => {}, []);
  return <Context.Provider value={{ refill }} />;
}
--- js/uses.ts
import { useCart } from "./cart";
function viaWindow() { const { h } = window; h.scene.getMap(); }
async function destructured() { const { toPdf } = await import("./pdf"); toPdf(); }
async function renamed() { const { toPdf: save } = await import("./pdf"); save(); }
async function whole() { const pdf = await import("./pdf"); pdf.toPdf(); }
async function inline() { (await import("./pdf")).toPdf(); }
function callback() { import("./pdf").then((pdf) => pdf.toPdf()); }
function pattern() { import("./pdf").then(({ toPdf }) => toPdf()); }
function hook() { const { emptyCart } = useCart(); emptyCart(); }
function handler() { const { emptyCart: clear = null } = useCart(); function onClick() { clear(); } }
function context() { const { refill } = useContext(Context); refill(); }
function props({ refill }) { refill(); }
--- web/tsconfig.json
{
  // Comments and trailing commas are allowed. "a//b"
  "extends": "../config/base",
  "compilerOptions": {"strict": true,},
}
--- config/base.json
{"compilerOptions": {"baseUrl": "../web",
 "paths": {"$lib/*": ["missing/*", "code/shared/*"], "auth": ["code/shared/auth.ts"]}}}
--- web/code/shared/auth.ts
export function whoAmI() {}
--- web/plain.ts
export function fromBase() {}
--- web/routes/page.ts
import { whoAmI as me } from "$lib/auth";
import { whoAmI as exactly } from "auth";
import { whoAmI as lost } from "#nowhere";
import { fromBase } from "plain";
function aliased() { me(); fromBase(); }
function exact() { exactly(); }
function unresolved() { lost(); }
--- rs/src/lib.rs
macro_rules! cfg_rt { ($($item:item)*) => { $($item)* } }
cfg_if::cfg_if! {
    if #[cfg(unix)] {
        pub fn on_unix() { cleanup() }
    } else {
        cfg_rt! { pub struct Nested; }
    }
}
not_items! { fn => 1 }
fn cleanup() {}
fn start() { on_unix() }
struct Guard;
impl Drop for Guard { fn drop(&mut self) { cleanup() } }
#[test]
fn guards() { let _guard = Guard; }
"""


@pytest.mark.parametrize(
    ("changed", "tests"),
    [
        ("entered", "test_with test_fixture?"),
        ("left", "test_with test_fixture?"),
        ("stepped", "test_for test_index?"),
        ("indexed", "test_index test_for?"),
        ("measured", "test_property"),
        ("added", "test_operator? test_property?"),
        ("closed", "test_async"),
    ],
)
def test_the_impact_of_what_a_special_method_calls_reaches_the_tests(code, changed, tests):
    impact = code.agent.call("change_impact", monikers=[f"py/bar.py#{changed}"])
    assert short(impact["tests"]) == {f"py/test_bar.py#{name}" for name in tests.split()}


def test_the_impact_of_what_a_destructor_calls_reaches_the_tests(code):
    assert short(code.agent.call("change_impact", monikers=["rs/src/lib.rs#cleanup"])["tests"]) == {
        "rs/src/lib.rs#guards?"
    }


def test_a_title_hides_no_name(code):
    assert code.tests("js/math.js#add") == {"js/math.test.js#m.add.works", "js/math.test.js#add"}


@pytest.mark.parametrize(
    ("target", "path", "callers"),
    [
        ("js/scene.ts#Scene.getMap", "js/uses.ts", "viaWindow?"),
        ("py/bar.py#Job.finish", "py/bar.py", "Late.go?"),
        ("js/pdf.ts#toPdf", "js/uses.ts", "destructured renamed whole inline callback pattern"),
        ("py/signatures.py#long", "py/test_bar.py", "test_loaded"),
        ("js/cart.tsx#useCart.emptyCart", "js/uses.ts", "hook handler.onClick"),
        ("js/cart.tsx#Provider.refill", "js/uses.ts", "context? props?"),
        ("web/code/shared/auth.ts#whoAmI", "web/routes/page.ts", "aliased exact unresolved?"),
        ("web/plain.ts#fromBase", "web/routes/page.ts", "aliased"),
        ("rs/src/lib.rs#on_unix", "rs/src/lib.rs", "start"),
    ],
)
def test_callers(code, target, path, callers):
    assert {each for each in code.callers(target) if each.startswith(path)} == {f"{path}#{c}" for c in callers.split()}


def test_items_inside_a_macro_are_definitions(code):
    assert code.outline("rs/src/lib.rs")[:4] == [
        "macro cfg_rt",
        "function on_unix",
        "struct Nested",
        "function cleanup",
    ]
    assert code.callers("rs/src/lib.rs#cfg_rt") == {"rs/src/lib.rs#"}


@pytest.mark.parametrize(
    ("moniker", "signature"),
    [
        ("py/signatures.py#long", 'def long(\nfirst: int,\nsecond: str = ")",\n) -> bool:  # why'),
        ("js/scene.ts#wide", "export function wide(\na: number,\n{ b }: Options,\n): void {"),
    ],
)
def test_a_signature_is_whole(code, moniker, signature):
    assert code.agent.call("symbol_context", monikers=[moniker])["symbols"][0]["signature"] == signature


def test_an_overloaded_function_is_found_at_its_implementation(code):
    for tool, arguments in [
        ("search_symbols", {"query": "parse"}),
        ("symbol_context", {"monikers": ["py/signatures.py#parse"]}),
        ("symbol_relations", {"moniker": "py/signatures.py#long", "relation": "callers"}),
        ("project_context", {"paths": ["py/signatures.py"]}),
    ]:
        assert [s["line"] for s in code.agent.call(tool, **arguments)["symbols"] if s["name"] == "parse"] == [12]


def test_source_in_a_language_that_is_not_indexed_is_said_to_be_left_out(project):
    project.commit({"a.ts": "export function save() {}", "App.vue": "<script>save()</script>"})
    agent = project.hire("a", "**")
    answer = agent.call("symbol_relations", moniker="a.ts#save", relation="callers")
    assert answer["truncated"] and "not indexed (.vue)" in answer["truncated_reason"]
    agent.call("delete_file", path="App.vue")
    assert agent.call("symbol_relations", moniker="a.ts#save", relation="callers") == {
        "symbols": [],
        "truncated": False,
    }


def test_a_path_that_is_mistyped_or_in_a_submodule_is_named(project):
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    project.git("commit", "-q", "-m", "Submodule")
    agent = project.hire("a", "**")
    assert agent.call("project_context", paths=["src", "scr"])["summary"]["not_found"] == ["scr"]
    assert "`scr`" in agent.refusal("symbol_context", paths=["src", "scr"])["cause"]
    assert agent.code("project_context", paths=["vendor/a"]) == "TVO-PATH-012"
    assert agent.code("change_impact", monikers=["vendor/a.py#f"]) == "TVO-PATH-012"


def test_source_in_utf16_is_indexed(project):
    project.commit({"a.ts": "export function größe() {}".encode("utf-16")})
    assert Reader(project.hire("a", "**")).search("größe") == ["a.ts#größe"]


def test_a_long_answer_leads_with_a_short_summary(project):
    users = {f"lib/d{n % 40}/m{n}.py": f"from core import f\ndef user_{n}(): f()\n" for n in range(200)}
    project.commit({"core.py": "def f(): ...\n", "test_core.py": "import core\ndef test_f(): core.f()\n", **users})
    agent = project.hire("a", "**")
    impact, context = agent.call("change_impact", monikers=["core.py#f"]), agent.call("project_context")
    for answer in impact, context:
        assert next(iter(answer)) == "summary" and "next_cursor" in answer and len(json.dumps(answer)) < 8000
    assert (impact["summary"]["dependents"], impact["summary"]["test_files"]) == (200, {"test_core.py": 1})
    assert (context["summary"]["source_files"], context["summary"]["most_used"]) == (203, ["core.py#f"])
    assert len(agent.pages("change_impact", "dependents", monikers=["core.py#f"])) == 200
