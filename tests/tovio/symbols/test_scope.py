"""No answer depends on the content of a file that is out of scope or protected."""

from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tovio.project import Project

pytestmark = pytest.mark.slow

PATHS = ["app/a.py", "app/b.py", "app/vault/c.py", "lib/d.py", "lib/test_e.py", "lib/AGENTS.md", "app/__init__.py"]
MODULES = ["app", "app.a", "app.b", "app.vault.c", "lib.d"]
NAMES = ["one", "two", "Three", "test_four"]
names, modules = st.sampled_from(NAMES), st.sampled_from(MODULES)
statements = st.one_of(
    st.builds("def {}(x): return {}(x.{}())".format, names, names, names),
    st.builds("class {}({}):\n    def {}(self): self.{}()".format, names, names, names, names),
    st.builds("from {} import {} as {}".format, modules, names, names),
    st.builds("from {} import *".format, modules),
)
contents = st.lists(statements, min_size=2, max_size=5).map(lambda lines: "\n".join(lines) + "\n")
# A clear file that equals a protected one cannot be committed.
trees = st.fixed_dictionaries(dict.fromkeys(PATHS, contents) | {PATHS[2]: contents.map("# Protected\n".__add__)})


def everything(agent):
    """Every answer and refusal that the semantic tools give about these paths and names."""
    calls = [("search_symbols", {"query": name}) for name in [*NAMES, "thre", "o"]] + [("symbol_context", {})]
    for path in PATHS:
        calls += [(tool, {"paths": [path]}) for tool in ("symbol_context", "project_context")]
        for moniker in [f"{path}#{name}" for name in NAMES]:
            calls += [(tool, {"monikers": [moniker]}) for tool in ("symbol_context", "change_impact")]
            calls += [("symbol_relations", {"moniker": moniker, "relation": r}) for r in ("callers", "supertypes")]
    calls += [("symbol_relations", {"moniker": f"{path}#", "relation": "tested_by"}) for path in PATHS]
    return [agent.raw(tool, **arguments)["content"] for tool, arguments in calls]


@pytest.fixture(scope="module")
def vaulted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vaulted")
    with ExitStack() as closing:
        project = Project(folder / "code", folder / "home", closing).create()
        project.tovio("policy", "add", "vault", "--path", "app/vault")
        yield project


@settings(max_examples=12)
@given(trees, trees, st.sets(st.sampled_from(PATHS), min_size=2), st.booleans())
def test_hidden_content_changes_no_answer(vaulted, first, second, scope, has_key):
    hidden = {path: second[path] for path in PATHS if path not in scope or "vault" in path}
    answers = []
    for tree in (first, first | hidden):
        name = "reader-" + vaulted.commit(tree)[:12]
        # An agent that sees everything has filled the cache that all agents share.
        with ExitStack() as closing:
            project = Project(vaulted.path, vaulted.home, closing)
            project.hire(f"{name}-of-all", "**", grant="vault").call("symbol_context")
            project.tovio("agent", "revoke", f"{name}-of-all")
            answers.append(everything(project.hire(name, *scope, **({"grant": "vault"} if has_key else {}))))
            project.tovio("agent", "revoke", name)
    assert answers[0] == answers[1]


@settings(max_examples=12)
@given(trees, st.lists(st.tuples(st.sampled_from(PATHS[:2] + PATHS[3:]), st.none() | contents), min_size=1, max_size=2))
def test_following_edits_gives_what_starting_afresh_does(vaulted, tree, edits):
    with ExitStack() as closing:
        project = Project(vaulted.path, vaulted.home, closing)
        name = "writer-" + project.commit(tree)[:12]
        token = project.agent(name, "**")
        agent = project.connect(token)
        for path, content in edits:
            everything(agent)
            agent.raw("delete_file", path=path) if content is None else agent.write(path, content)
        assert everything(agent) == everything(project.connect(token))
        project.tovio("agent", "revoke", name)


def test_truncated_says_whether_source_files_were_left_out(project):
    project.commit({"lib/a.py": "def a(): ...\n"})
    for name, scope, truncated in [("all", ["lib", "src/app"], False), ("some", ["lib"], True)]:
        assert project.hire(name, *scope).call("search_symbols", query="a")["truncated"] is truncated


def test_a_path_out_of_scope_is_denied_whether_or_not_it_exists(project):
    agent = project.hire("reader", "lib")
    for path in ["src/app/main.py", "src/app/none.py", "lib/../src/app/main.py"]:
        assert agent.code("change_impact", monikers=[f"{path}#main"]) == "TVO-TOKEN-001"
        assert agent.code("symbol_context", paths=[path]) == "TVO-TOKEN-001"


def test_a_manifest_out_of_scope_is_not_read(project):
    files = {"a/a.go": "package a\nfunc F() {}", "b/b.go": 'package b\nimport "shop.test/a"\nfunc G() { a.F() }'}
    project.commit({**files, "go.mod": "module shop.test\n"})
    for name, scope, guess in [("all", ["**"], False), ("some", ["a", "b"], True)]:
        [caller] = project.hire(name, *scope).call("symbol_relations", moniker="a/a.go#F", relation="callers")[
            "symbols"
        ]
        assert caller["guess"] is guess


def test_a_new_policy_hides_what_was_indexed_before_it(project):
    project.commit({"vault/keys.py": "def marker_of_a_secret(): ...\n"})
    agent = project.hire("reader", "**")
    assert agent.call("search_symbols", query="marker")["symbols"]
    project.tovio("policy", "add", "vault", "--path", "/vault")
    answer = agent.call("search_symbols", query="marker")
    assert (answer["symbols"], answer["truncated"]) == ([], True)
    cached = [file.read_bytes() for file in (project.path / ".git/tovio/cache").iterdir()]
    assert cached
    assert not any(b"marker_of_a_secret" in content for content in cached)


def test_the_tools_need_the_read_operation(project):
    agent = project.hire("writer", "**", allow="write")
    assert agent.code("search_symbols", query="a") == agent.code("project_context") == "TVO-TOKEN-004"
