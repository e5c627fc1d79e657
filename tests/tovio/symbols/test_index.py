import importlib
import re
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tovio.symbols.reader import Reader, files_in
from tovio.symbols import cache, workers
from tovio.symbols.cache import FILE_NAME, Cache
from tovio.symbols.callers import Callers
from tovio.symbols.index import MAX_SOURCE_BYTES
from tovio.symbols.resolver import MAX_ANCESTORS
from tovio.syntax import outline, parsing

pytestmark = pytest.mark.slow

SOURCE = "# café\nclass Größe:\n    def maß(self):\n        return self.maß()\n"
LANGUAGES = ["python", "typescript", "javascript", "go", "rust", "java"]


def cache_file(project):
    return project.path / ".git/tovio/cache" / FILE_NAME


def progress_of(pipe, **arguments):
    pipe.send(
        id=0,
        method="tools/call",
        params={"name": "search_symbols", "arguments": arguments, "_meta": {"progressToken": 1}},
    )
    reports = []
    while "method" in (message := pipe.receive()):
        reports.append((message["params"]["progress"], message["params"]["total"]))
    assert not message["result"].get("isError")
    return reports


def test_the_first_index_reports_progress_and_the_next_process_needs_no_parser(project):
    project.commit({f"lib/m{n}.py": f"def f{n}(): ...\n" for n in range(60)})
    token = project.agent("reader", "lib")
    first = project.serve(token, PYTHONPROFILEIMPORTTIME=1)
    first.call("status")
    assert not re.search("tree_sitter|tovio.symbols", first.client.stderr)
    assert progress_of(first.client, query="f1") == [(0, 60), (50, 60), (60, 60)]
    assert "tree_sitter" in first.client.stderr

    second = project.serve(token, PYTHONPROFILEIMPORTTIME=1)
    assert Reader(second).search("f59") == Reader(first).search("f59")
    assert "tree_sitter" not in second.client.stderr
    second.write("lib/m1.py", "def changed(): ...\n")
    assert progress_of(second.client, query="changed") == [(0, 1), (1, 1)]


@pytest.fixture
def two_workers(monkeypatch):
    monkeypatch.setattr(workers, "FILES_PER_WORKER", 1)
    monkeypatch.setattr(workers, "_cores", lambda: 2)


def test_worker_processes_index_everything_and_run_none_of_it(project, two_workers, monkeypatch):
    files = {f"m{n}.py": f"from m0 import f0\ndef f{n}(): f0()\n" for n in range(160)}
    project.commit({**files, "tree_sitter.py": "raise SystemExit"})
    monkeypatch.chdir(project.path)
    monkeypatch.syspath_prepend("")
    assert Reader(project.hire("reader", "**")).callers("m0.py#f0") == {f"m{n}.py#f{n}" for n in range(160)}


def test_a_worker_that_dies_gives_an_error_and_loses_nothing(project, two_workers, monkeypatch):
    project.commit({"a.py": "def a(): ...\n"})
    agent = project.hire("reader", "**")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", shutil.which("true"))
        assert "ended early" in agent.refusal("search_symbols", query="a")["cause"]
    assert Reader(agent).search("a") == ["a.py#a"]


def test_files_as_people_save_them(project):
    clean = SOURCE.encode()
    saved = {
        "bom.py": b"\xef\xbb\xbf" + clean,
        "crlf.py": clean.replace(b"\n", b"\r\n"),
        "tabs.py": clean.replace(b"    ", b"\t").rstrip(),
        "latin.py": clean.replace("é".encode(), b"\xe9"),
        "my [café]/x y.py": clean,
    }
    project.commit({"clean.py": clean, "binary.py": bytes(range(256)), "empty.go": "", **saved})
    agent = project.hire("reader", "**")

    def seen(path):
        context = agent.call("symbol_context", paths=[path])
        symbols = [(found["name"], found["line"], found["signature"]) for found in context["symbols"][1:]]
        return symbols, [(edge["to"].partition("#")[2], edge["at"]) for edge in context["edges"]]

    assert seen("clean.py") == ([("Größe", 2, "class Größe:"), ("maß", 3, "def maß(self):")], [("Größe.maß", 4)])
    assert {path: seen(path) for path in saved} == dict.fromkeys(saved, seen("clean.py"))
    assert seen("binary.py") == seen("empty.go") == ([], [])


def test_a_file_past_the_limit_is_left_out_and_said_to_be(project):
    project.commit({"under.py": "def under(): ...\n#".ljust(MAX_SOURCE_BYTES)})
    agent = project.hire("reader", "**")
    answer = agent.call("search_symbols", query="under")
    assert (len(answer["symbols"]), answer["truncated"]) == (1, False)
    agent.write("over.py", "def over(): ...\n#".ljust(MAX_SOURCE_BYTES + 1))
    answer = agent.call("search_symbols", query="over")
    assert (answer["symbols"], answer["truncated"]) == ([], True) and "too large" in answer["truncated_reason"]
    assert len(agent.call("symbol_context", paths=["over.py"])["symbols"]) == 1


@pytest.mark.parametrize("files", [{"slow.rs": 'r#"' * 300_000}, {"slow.py": "@a\n" * 9000 + "def f(): ..."}])
def test_a_file_that_would_take_minutes_is_left_out_and_said_to_be(project, monkeypatch, files):
    monkeypatch.setattr(parsing, "MAX_SECONDS", 0.1)
    project.commit({**files, "a.py": "def a(): ...\n"})
    answer = project.hire("reader", "**").call("search_symbols", query="a")
    assert (len(answer["symbols"]), answer["truncated"]) == (1, True)


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("chain.js", "a" + ".b()" * 3000),
        ("nested.js", "function f() {" * 1000 + "f()" + "}" * 1000),
        ("aliases.py", "".join(f"a{n} = a{n + 1}\n" for n in range(2000)) + "a0()\n"),
        ("doubling.py", "".join(f"a{n} = a{n + 1}\n" * 2 for n in range(35)) + "a0()\n"),
        ("cycles.py", "from cycles import *\nclass A(B): ...\nclass B(A): ...\nA().f()\ng()\n"),
        ("type.ts", "let a: " + "Array<" * 1000 + "A" + ">" * 1000),
    ],
    ids=lambda value: value[:11],
)
def test_extreme_code_is_answered(project, path, source):
    project.commit({path: source})
    assert project.hire("reader", "**").call("symbol_context", paths=[path])["symbols"]


def test_a_member_inherited_from_past_the_limit_is_a_guess(project):
    heirs = "".join(f"class C{n + 1}(C{n}): ...\n" for n in range(MAX_ANCESTORS))
    calls = f"def under(): C{MAX_ANCESTORS - 1}().m()\ndef over(): C{MAX_ANCESTORS}().m()\n"
    project.commit({"a.py": "class C0:\n def m(self): ...\n" + heirs + calls})
    assert Reader(project.hire("reader", "**")).callers("a.py#C0.m") == {"a.py#under", "a.py#over?"}


def test_namesakes_do_not_each_go_through_the_same_guesses(project):
    project.commit({"a.py": "".join(f"class C{n}:\n def m(self, x): x.m()\n" for n in range(100))})
    with mock.patch.object(Callers, "_edge", autospec=True, side_effect=Callers._edge) as edges:
        assert project.hire("reader", "**").call("change_impact", monikers=["a.py"])["dependents"] == []
    assert edges.call_count == 100


SAMPLES = {
    path: source
    for language in LANGUAGES
    for path, source in files_in(importlib.import_module(f"tests.tovio.symbols.test_{language}").SOURCES).items()
}
SOURCES = "".join(f"--- {path}\n{source}" for path, source in SAMPLES.items())


@settings(max_examples=150)
@given(
    st.sampled_from(sorted(SAMPLES)), st.floats(0, 1), st.integers(0, 30), st.text("(){}[]<>.,:;|#'\"*\n a", max_size=3)
)
def test_code_damaged_anywhere_is_answered(code, path, place, length, inserted):
    at = int(place * len(SAMPLES[path]))
    code.agent.write(path, SAMPLES[path][:at] + inserted + SAMPLES[path][at + length :])
    if path.endswith((".json", ".toml", ".mod")):
        assert code.agent.call("symbol_context")["symbols"]
    else:
        assert code.agent.call("symbol_context", paths=[path])["symbols"]
        assert "dependents" in code.agent.call("change_impact", monikers=[path])


def test_a_cache_that_is_no_database_is_rebuilt(project):
    project.commit({"a.py": "def a(): ...\n"})
    cache_file(project).parent.mkdir(parents=True, exist_ok=True)
    cache_file(project).write_bytes(b"not a database" * 100)
    assert Reader(project.hire("reader", "**")).search("a") == ["a.py#a"]


@pytest.mark.parametrize("is_running", [False, True])
@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE facts SET facts = CAST(replace(facts, 'alpha', 'alphx') AS BLOB)",
        "UPDATE facts SET summary = substr(summary, 1, 9), facts = substr(facts, 1, 9)",
        "UPDATE facts SET facts = (SELECT max(facts) FROM facts)",
        "UPDATE facts SET facts = 1",
        "DELETE FROM facts",
        "DROP TABLE facts",
    ],
)
def test_damage_inside_the_cache_changes_no_answer(project, damage, is_running):
    project.commit({"a.py": "def alpha(): ...\n", "b.py": "from a import alpha\ndef beta(): alpha()\n"})
    token = project.agent("reader", "**")
    agent = project.connect(token)
    assert Reader(agent).search("zzz") == []
    with closing(sqlite3.connect(cache_file(project))) as database, database:
        database.execute(damage)
    assert Reader(agent if is_running else project.connect(token)).callers("a.py#alpha") == {"b.py#beta"}


def test_a_cache_that_cannot_be_opened_gives_an_error_that_names_it(project):
    cache_file(project).mkdir(parents=True)
    assert FILE_NAME in project.hire("reader", "**").refusal("search_symbols", query="a")["cause"]


def test_servers_that_start_at_once_share_one_cache(project):
    project.commit({f"m{n}.py": f"def f{n}(): ...\n" for n in range(120)})
    token = project.agent("reader", "**")
    readers = [Reader(project.serve(token)) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda reader: reader.search("f119", limit=1), readers)) == [["m119.py#f119"]] * 3


def test_facts_found_by_other_code_are_not_reused(project, monkeypatch):
    project.commit({"a.py": "def a(): ...\n"})
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(cache, "_EXTRACTORS", cache._EXTRACTORS[1:])
        earlier_release.setattr(cache, "_extractor_version", cache._extractor_version.__wrapped__)
        earlier_release.setattr(outline, "MAX_DEPTH", 0)
        assert Reader(project.hire("earlier", "**")).search("a") == []
    assert Reader(project.hire("later", "**")).search("a") == ["a.py#a"]


def test_long_names_are_not_multiplied(project):
    members = ",".join(f"m{n}" for n in range(300))
    nested = f"function {'n' * 200}() {{" * 60 + "function f() {}" * 300 + "}" * 60
    files = {"a.js": f"import {{{members}}} from '{'x' * 20_000}'", "b.js": nested}
    project.commit(files | {"c.rs": f"use {'step::' * 2000}{{{members}}};"})
    assert project.hire("reader", "**").call("search_symbols", query="zzz") == {"symbols": [], "truncated": False}
    with closing(sqlite3.connect(cache_file(project))) as database:
        assert database.execute("SELECT max(length(facts)) FROM facts").fetchone()[0] < 200_000


def test_a_newer_cache_is_refused_by_name(project):
    cache_file(project).parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache_file(project))) as database:
        database.execute("PRAGMA user_version = 2")
    assert "tovio-symbols-v2" in project.hire("reader", "**").refusal("search_symbols", query="a")["cause"]


def test_a_kept_sample_of_the_cache_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.executescript(Path(__file__).with_name("cache-v1.sql").read_text())
    with closing(Cache(str(tmp_path))) as kept:
        assert kept.summary("sample") == ({"f": 0}, ["g"])
        assert kept.facts("sample").scopes[1].qualified == "f"
        assert kept.facts("sample").references == {"g": ((1, "calls", "g", 1),)}


def test_progress_does_not_tell_what_another_lane_has_indexed(project):
    project.commit({"hidden/a.py": "PIN = 1234\n"})
    project.hire("all", "**").call("search_symbols", query="PIN")
    agent = project.serve(project.agent("prober", "lib"))
    for guess in ("PIN = 1233\n", "PIN = 1234\n"):
        agent.write("lib/a.py", guess)
        assert progress_of(agent.client, query="PIN") == [(0, 1), (1, 1)]
