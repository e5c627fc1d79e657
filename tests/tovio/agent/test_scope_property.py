"""Random tokens, chains and calls: nothing out of scope is ever shown or changed.

The model keeps its own idea of each scope, as a plain set of paths, so that it does not lean on what it tests.
"""

import contextlib
import itertools
import json
import shutil
from typing import NamedTuple

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from mcpcore.client import ConnectionLost
from tests.tovio.project import Agent, Project
from tovio.trust.branch import current_trust

FILES = [
    "app/alpha.py",
    "app/core/bravo.py",
    "app/core/charlie.txt",
    "app-x/delta.py",
    "db/echo.py",
    "vault/foxtrot.py",
]
PATHS = [*FILES, "app/golf.py", "db/hotel.txt", "vault/india.py"]
COVERS = {
    "**": PATHS,
    "app/**": [path for path in PATHS if path.startswith("app/")],
    "app/core": ["app/core/bravo.py", "app/core/charlie.txt"],
    "app/*.py": ["app/alpha.py", "app/golf.py"],
    "**/*.py": [path for path in PATHS if path.endswith(".py")],
    "db/**": ["db/echo.py", "db/hotel.txt"],
    "vault/**": ["vault/foxtrot.py", "vault/india.py"],
}
OPERATIONS = ["read", "write", "delete", "commit", "conflict:resolve"]
NEEDS = {"write_file": {"write"}, "edit_file": {"read", "write"}, "delete_file": {"delete"}, "commit": {"commit"}}
NEEDS |= {"move_file": {"write", "delete"}, "discard_changes": {"write"}, "resolve_conflict": {"conflict:resolve"}}
NEEDS |= {"edit_files": {"read", "write"}, "set_executable": {"write"}}

paths = st.sampled_from(PATHS)
scopes = st.lists(st.sampled_from(list(COVERS)), min_size=1, max_size=2)
read_scopes = st.lists(st.sampled_from(list(COVERS)), max_size=1)
denials = st.one_of(st.just([]), st.lists(st.sampled_from(OPERATIONS), max_size=2))
picks = st.integers(0, 100)


def stem(path):
    return path.rpartition("/")[2].partition(".")[0]


def source(path, version):
    """Content that names its file, and that every other Python file calls."""
    return f"def secret_of_{stem(path)}():\n    return shared({version!r})\n\ndef shared(x):\n    return x\n"


def covered(globs):
    return {path for glob in globs for path in COVERS[glob]}


def readable(scope, read_scope):
    return covered(scope) | covered(read_scope) - covered(["vault/**"])


class Holder(NamedTuple):
    agent: Agent
    lane: str
    paths: set
    readable: set
    operations: set
    has_key: bool
    lineage: tuple


def raw(holder, tool, /, **arguments):
    try:
        return holder.agent.raw(tool, **arguments)
    except ConnectionLost:  # a server ends the session of a token that has been revoked
        return {"isError": True}


class Machine(RuleBasedStateMachine):
    def __init__(self, template, folder):
        super().__init__()
        shutil.copytree(template, folder)
        self.closing = contextlib.ExitStack()
        self.project = Project(folder / "shop", folder / "home", self.closing)
        self.holders, self.revoked, self.counter = [], set(), itertools.count()

    def teardown(self):
        with self.closing:
            assert "problems" not in self.project.run("verify", "--json")[1]

    def pick(self, number):
        return self.holders[-1 - number % len(self.holders)]

    @initialize(scope=scopes, read=read_scopes, deny=denials, has_key=st.booleans())
    def first(self, scope, read, deny, has_key):
        self.issue(scope, read, deny, has_key)

    @rule(scope=scopes, read=read_scopes, deny=denials, has_key=st.booleans())
    def issue(self, scope, read, deny, has_key):
        name = f"n{next(self.counter)}"
        options = {option: value for option, value in {"deny": deny, "read": read}.items() if value}
        options |= {"grant": "locked"} if has_key else {}
        agent = self.project.hire(name, *scope, can_delegate=True, base="main", **options)
        paths = covered(scope), readable(scope, read)
        self.holders.append(Holder(agent, f"agent/{name}", *paths, {*OPERATIONS} - {*deny}, has_key, (name,)))

    @rule(who=picks, scope=scopes, read=read_scopes, deny=denials, has_key=st.booleans(), inherit=st.booleans())
    def delegate(self, who, scope, read, deny, has_key, inherit):
        parent, name = self.pick(who), f"n{next(self.counter)}"
        operations = (parent.operations if inherit else {*OPERATIONS}) - {*deny}
        terms = {"scope": scope, "read_scope": read, "ops": sorted(operations), "grants": ["locked"] * has_key}
        result = raw(parent, "issue_sub_token", name=name, can_delegate=True, **terms)
        if not result.get("isError"):
            paths, issued = (covered(scope), readable(scope, read)), result["structuredContent"]
            assert paths[0] <= parent.paths and paths[1] <= parent.readable
            assert operations <= parent.operations and has_key <= parent.has_key
            assert self.revoked.isdisjoint(parent.lineage)
            agent = self.project.connect(issued["short_token"])
            self.holders.append(Holder(agent, issued["lane"], *paths, operations, has_key, (*parent.lineage, name)))

    @rule(who=picks, scope=scopes, only_to_read=st.booleans())
    def widen(self, who, scope, only_to_read):
        holder = self.pick(who)
        if self.project.run("agent", "widen", holder.lane, "--read" if only_to_read else "--scope", *scope)[0] == 0:
            assert len(holder.lineage) == 1
            holder.paths.update([] if only_to_read else covered(scope))
            holder.readable.update(readable([], scope), holder.paths)

    @rule(who=picks, really=st.integers(0, 3))
    def revoke(self, who, really):
        if really == 3:
            self.project.tovio("agent", "revoke", self.pick(who).lane)
            self.revoked.add(self.pick(who).lineage[-1])

    @rule(who=picks, rival=picks, path=paths)
    def meet_another_agents_work(self, who, rival, path):
        for holder in self.pick(rival), self.pick(who):
            self.write(holder, path, commit=True)
        self.project.run("land", self.pick(rival).lane)
        self.project.run("update", self.pick(who).lane)
        self.look_around(who, path)

    @rule(who=picks, path=paths, commit=st.booleans())
    def write_file(self, who, path, commit):
        self.write(self.pick(who), path, commit)

    def write(self, holder, path, commit):
        self.call(holder, "read_file", path=path)
        self.call(holder, "write_file", [path], path=path, content=source(path, next(self.counter)))
        if commit:
            self.call(holder, "commit", message="Work", reasoning_summary="Because")

    @rule(
        who=picks,
        path=paths,
        other=paths,
        spelling=st.sampled_from(["{}", "./{}", "app/../{}"]),
        action=st.integers(0, 9),
    )
    def change(self, who, path, other, spelling, action):
        holder, spelled = self.pick(who), spelling.format(path)
        if action == 0:
            self.call(holder, "edit_file", [path], path=spelled, old_text="return x", new_text="return (x)")
        elif action == 1:
            self.call(holder, "delete_file", [path], path=spelled)
        elif action == 2 and self.call(holder, "move_file", [path, other], source=spelled, destination=other):
            self.write(holder, other, commit=False)  # so that its content goes on naming its own path
        elif action == 3:
            self.call(holder, "resolve_conflict", [path], path=spelled, keep="theirs")
        elif action == 4:
            self.call(holder, "discard_changes")
        elif action == 5:
            edit = {"old_text": "return x", "new_text": "return (x)"}
            self.call(holder, "edit_files", [path], edits=[edit | {"path": spelled}, edit | {"glob": "*.txt"}])
        elif action == 6:
            self.call(
                holder, "edit_files", edits=[{"glob": "**", "old_text": "return shared", "new_text": "return  shared"}]
            )
        elif action == 7:
            self.call(holder, "set_executable", [path], path=spelled)
        elif action == 8:
            self.call(holder, "delete_file", path=spelled.rpartition("/")[0])
        else:
            self.call(holder, "commit", message="Work")

    @rule(who=picks, path=paths)
    def look_around(self, who, path):
        holder, folder = self.pick(who), path.partition("/")[0]
        for tool in "status", "log", "diff", "list_files", "list_conflicts", "project_context":
            self.call(holder, tool)
        for change in (self.call(holder, "log") or {"changes": []})["changes"]:
            self.call(holder, "diff", change=change["change_id"])
            self.call(holder, "provenance_graph", target=change["change_id"])
        for other in self.holders:
            self.call(holder, "diff", lane=other.lane)
        self.call(holder, "read_file", path=path)
        self.call(holder, "log", path=folder)
        self.call(holder, "search_text", query="secret")
        self.call(holder, "search_text", query="shared", glob="*.{py,txt}", context=2)
        self.call(holder, "list_files", path=folder)
        self.call(holder, "provenance_graph", target=folder)
        self.call(holder, "search_symbols", query="secret_of")
        self.call(holder, "symbol_context", paths=[folder])
        self.call(holder, "symbol_relations", moniker=f"{path}#shared", relation="callers")
        self.call(holder, "change_impact", monikers=[f"{path}#shared"])

    def call(self, holder, tool, targets=(), /, **arguments):
        before = holder.agent.session.repo.tip(holder.lane)
        result = raw(holder, tool, **arguments)
        reply, asked = json.dumps(result), json.dumps(arguments)
        assert "Internal error" not in reply
        for path in PATHS:
            if path not in holder.readable and stem(path) not in asked:
                assert stem(path) not in reply, (tool, path)
            if path not in holder.readable or (path.startswith("vault/") and not holder.has_key):
                assert f"secret_of_{stem(path)}" not in reply, (tool, path)
        if result.get("isError"):
            return None
        assert self.revoked.isdisjoint(holder.lineage)
        assert NEEDS.get(tool, {"read"}) <= holder.operations
        if tool == "commit":
            assert result["structuredContent"]["verified"]
            targets = self.project.git("diff", "--name-only", "--no-renames", before, holder.lane).split()
        elif tool in NEEDS:
            session = holder.agent.session
            targets = [*targets, *session.lane.view(current_trust(session.repo)).edits]
        assert set(targets) <= holder.paths
        assert holder.has_key or not any(path.startswith("vault/") for path in targets)
        return result.get("structuredContent", True)


@pytest.mark.slow
def test_no_token_sees_or_changes_what_it_or_an_ancestor_may_not(blank, tmp_path_factory):
    blank.create(files={path: source(path, "first") for path in FILES})
    blank.tovio("policy", "add", "locked", "--path", "vault/**")
    blank.git("commit", "-q", "-m", "Seal")
    blank.git("switch", "-q", "--detach")
    run_state_machine_as_test(
        lambda: Machine(blank.path.parent, tmp_path_factory.mktemp("run") / "copy"),
        settings=settings(max_examples=settings().max_examples // 6, stateful_step_count=20, phases=[Phase.generate]),
    )
