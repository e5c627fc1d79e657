import json
import re
import time

import pytest

from tests.support import ROOT
from tests.tovio.symbols.reader import Reader, files_in, short

SOURCES = """
--- shop/prices.py
def rounded(amount: float) -> int:
    return round(amount)
--- shop/cart.py
from shop.prices import rounded


class Cart:
    def total(self):
        return rounded(1.5)
--- shop/checkout.py
from shop.cart import Cart


def pay(cart: Cart):
    return cart.total()


def preview(thing):
    return thing.total()
--- tests/test_checkout.py
from shop.checkout import pay


def test_pay():
    assert pay(None)
"""


@pytest.fixture
def shop(project):
    project.commit(files_in(SOURCES))
    return project


def test_the_examples_in_the_docs(code):
    page = (ROOT / "docs/tovio/symbols.md").read_text("utf-8")
    examples = re.findall(r"^→ (\w+) (.*)\n← ((?:.+\n)+?)(?=```|\n)", page, re.MULTILINE)
    assert len(examples) == 5
    for tool, arguments, answer in examples:
        assert code.agent.call(tool, **json.loads(arguments)) == json.loads(answer)


def test_impact_is_certain_first_and_nearest_first(code):
    impact = code.agent.call("change_impact", monikers=["shop/prices.py#rounded"])
    assert [(found["name"], found["distance"], found["guess"]) for found in impact["dependents"]] == [
        ("total", 1, False),
        ("pay", 2, False),
        ("preview", 2, True),
    ]
    assert short(impact["tests"]) == {"tests/test_checkout.py#test_pay"}
    assert code.tests("shop/prices.py#rounded") == set()


@pytest.mark.parametrize("moniker", ["shop/cart.py#Cart", "shop/cart.py#", "./shop//cart.py"])
def test_the_impact_of_a_class_or_a_file_includes_that_of_its_members(code, moniker):
    impact = code.agent.call("change_impact", monikers=[moniker])
    assert short(impact["dependents"]) == {"shop/checkout.py#pay", "shop/checkout.py#preview?"}


def test_impact_ends_on_cycles_follows_one_guess_and_comes_in_pages(project):
    chain = "".join(f"def f{n}(): f{(n + 1) % 250}()\n" for n in range(250))
    guesses = "class A:\n def a(self): f0()\n def b(self, x): x.a()\ndef c(): A().b()\ndef d(x): x.b()\n"
    project.commit({"ring.py": chain + guesses + "def outer():\n def inner(): f0()\n"})
    agent = project.hire("reader", "**")
    assert "next_cursor" in agent.call("change_impact", monikers=["ring.py#f0"])
    found = agent.pages("change_impact", "dependents", monikers=["ring.py#f0"])
    names = [*(f"f{n}" for n in range(1, 250)), "A.a", "A.b?", "c?", "outer.inner", "outer"]
    assert len(found) == len(names)
    assert short(found) == {f"ring.py#{name}" for name in names}


def test_guesses_come_nearest_first_too(project):
    far = "def a(x): x.m()\ndef b(): a()\ndef c(): b()\ndef z(x): x.m(); c()\n"
    project.commit({"a.py": "class A:\n def m(self): ...\n" + far})
    found = project.hire("reader", "**").call("change_impact", monikers=["a.py#A.m"])["dependents"]
    assert [(each["name"], each["distance"]) for each in found] == [("a", 1), ("z", 1), ("b", 2), ("c", 3)]


@pytest.mark.parametrize("path", ["shop/*.py", "shop/none.py"])
def test_context_of_a_path_without_sources_is_an_error(code, path):
    assert path in code.agent.refusal("symbol_context", paths=[path])["cause"]


def test_context_of_many_files_comes_in_pages(project):
    project.commit({f"lib/m{n}.py": "".join(f"def f{n}_{k}(): ...\n" for k in range(250)) for n in range(3)})
    agent = project.hire("reader", "lib")
    for tool, files in [("symbol_context", 3), ("project_context", 0)]:
        assert "next_cursor" in agent.call(tool, paths=["lib"])
        found = agent.pages(tool, "symbols", paths=["lib"])
        assert len(found) == len(short(found)) == 750 + files


@pytest.mark.parametrize("moniker", ["shop/cart.py#Nothing", "shop/none.py#Cart", "Cart", "", "#", "README.md#a"])
def test_an_unknown_moniker(code, moniker):
    assert code.agent.code("symbol_relations", moniker=moniker, relation="callers") == "TVO-PATH-007"


def test_monikers_are_limited(code):
    assert code.agent.code("change_impact", monikers=["shop/cart.py#Cart"] * 101) == "TVO-MCP-005"


def test_a_staged_edit_shows_in_the_next_answer(shop):
    agent = shop.serve(shop.agent("writer", "**"))
    code, rounded = Reader(agent), "shop/prices.py#rounded"
    assert code.callers(rounded) == {"shop/cart.py#Cart.total"}
    agent.call("edit_file", path="shop/cart.py", old_text="def total", new_text="def amount")
    assert code.callers(rounded) == {"shop/cart.py#Cart.amount"}
    assert (code.search("total"), code.search("amount")) == ([], ["shop/cart.py#Cart.amount"])
    agent.call("move_file", source="shop/cart.py", destination="shop/c#art.py")
    assert code.callers(rounded) == {"shop/c#art.py#Cart.amount"}
    assert code.callers("shop/c#art.py#Cart") == {"shop/checkout.py#pay?"}
    agent.call("discard_changes")
    assert code.callers(rounded) == {"shop/cart.py#Cart.total"}
    agent.commit({"shop/cart.py": None})
    assert code.callers(rounded) == set()


@pytest.mark.parametrize(
    ("files", "path", "content"),
    [
        ({"a.py": "from b import f\ndef g(): f()"}, "b.py", "def f(): ..."),
        ({"a.go": "package p\nfunc g() { f() }", "b.go": "package p"}, "b.go", "package p\nfunc f() {}"),
    ],
)
def test_an_edit_elsewhere_resolves_a_name_that_led_nowhere(project, files, path, content):
    project.commit(files)
    agent = project.hire("writer", "**")
    assert agent.call("symbol_context")["edges"] == []
    agent.write(path, content)
    assert [edge["to"] for edge in agent.call("symbol_context")["edges"]] == [f"{path}#f"]


def test_one_lanes_stage_is_not_anothers(shop):
    one, other = shop.hire("one", "**"), shop.hire("other", "**")
    one.write("shop/new.py", "def fresh(): ...\n")
    assert (Reader(one).search("fresh"), Reader(other).search("fresh")) == (["shop/new.py#fresh"], [])


def test_a_peers_task_shows_until_its_token_is_revoked_or_expires(shop, monkeypatch):
    agent = shop.hire("me", "shop/**")
    shop.agent("near", "shop/cart.py", task="Add coupons")
    shop.agent("brief", "**", task="Fix typos", ttl="1h")
    shop.agent("far", "tests/**", task="Add tests")

    def tasks(**arguments):
        return {peer["task"] for peer in agent.call("project_context", **arguments)["peer_intents"]}

    assert tasks() == {"Add coupons", "Fix typos"}
    assert tasks(paths=["shop/prices.py"]) == {"Fix typos"}
    shop.tovio("agent", "revoke", "near")
    assert tasks() == {"Fix typos"}
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert tasks() == set()


def test_conventions_and_rationale_are_those_of_the_paths(shop):
    names = ["AGENTS.md", "shop/CLAUDE.md", "shop/NOT-AGENTS.md", "shop/sub/CONTRIBUTING.md", "tests/AGENTS.md"]
    shop.commit({name: f"\ufeffRules of {name}" for name in names})
    shop.tovio("convention", "add", "shop/*.py", "--text", "Money is in cents.")
    shop.tovio("convention", "add", "tests/**", "--text", "No mocks.")
    agent = shop.hire("me", "shop/**", "tests/**")
    agent.commit({"shop/cart.py": "def empty(): ...\n"}, reasoning_summary="Carts were too heavy.")

    context = agent.call("project_context", paths=["shop/cart.py"])
    assert context["conventions"] == [
        {"glob": "shop/*.py", "text": "Money is in cents."},
        {"path": "shop/CLAUDE.md", "text": "Rules of shop/CLAUDE.md"},
    ]
    assert [change["rationale"] for change in context["rationale"]] == ["Carts were too heavy."]
    assert short(context["symbols"]) == {"shop/cart.py#empty"}
    assert agent.call("project_context", paths=["tests"])["rationale"] == []
    assert len(agent.call("project_context")["conventions"]) == 5


def test_a_long_file_of_conventions_says_that_there_is_more(project):
    project.commit({"AGENTS.md": "rule\n" * 10_000})
    [found] = project.hire("me", "**").call("project_context")["conventions"]
    assert len(found["text"]) == 16_000
    assert "read_file" in found["more"]
