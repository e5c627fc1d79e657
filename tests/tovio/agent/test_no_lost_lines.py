"""Agents and a human edit the same files in any order, and no line disappears that its remover had not seen.

Every line is unique. An agent writes back what it last read, however long ago, with one line more and maybe one less.
It does so whether or not the file is in a conflict, and whether or not it has looked at that.
"""

import contextlib
import itertools
import shutil

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from tests.tovio.project import Project

FILES = {name: "".join(f"{name}{number}\n" for number in range(6)) for name in "xy"}
LANES = ["a", "a", "b"]  # two servers share a token

servers, paths, places = st.integers(0, len(LANES) - 1), st.sampled_from(list(FILES)), st.integers(0, 20)


class Machine(RuleBasedStateMachine):
    def __init__(self, template, tokens, folder):
        super().__init__()
        shutil.copytree(template, folder)
        self.closing, self.tokens = contextlib.ExitStack(), tokens
        self.project = Project(folder / "shop", folder / "home", self.closing)
        self.project.git("update-index", "--refresh")
        self.agents = [self.project.connect(tokens[lane]) for lane in LANES]
        self.memories = [{path: text.splitlines() for path, text in FILES.items()} for _ in LANES]
        self.shown = [{path: set() for path in FILES} for _ in LANES]  # the base's lines in the conflicts listed
        self.written, self.removed = set("".join(FILES.values()).split()), set()
        self.new_lines = (f"new{number}" for number in itertools.count())

    def succeeds(self, who, tool, /, **arguments):
        result = self.agents[who].raw(tool, **arguments)
        assert "Internal error" not in str(result)
        if not result.get("isError") and "path" in arguments:
            self.removed |= self.shown[who][arguments["path"]]
        return not result.get("isError")

    def list_conflicts(self, who):
        for conflict in (conflicts := self.agents[who].call("list_conflicts")["conflicts"]):
            self.shown[who][conflict["path"]] = {n for each in conflict["regions"] for n in each["theirs"].split()}
        return conflicts

    @rule(who=servers)
    def look(self, who):
        self.list_conflicts(who)

    @rule(who=servers)
    def keep_both_sides(self, who):
        for conflict in self.list_conflicts(who):
            keep = (
                "both" if "deleted" not in conflict.values() else "theirs" if conflict["ours"] == "deleted" else "ours"
            )
            self.agents[who].call("resolve_conflict", path=conflict["path"], keep=keep)

    @rule(who=servers, path=paths)
    def read(self, who, path):
        result = self.agents[who].raw("read_file", path=path)
        self.memories[who][path] = [] if result.get("isError") else result["content"][0]["text"].splitlines()

    @rule(who=servers, path=paths, place=places, removes=st.booleans(), commits=st.booleans())
    def write(self, who, path, place, removes, commits):
        lines, new = list(self.memories[who][path]), next(self.new_lines)
        place %= len(lines) + 1
        removed, lines[place : place + removes] = lines[place : place + removes], [new]
        if self.succeeds(who, "write_file", path=path, content="".join(f"{line}\n" for line in lines)):
            self.memories[who][path] = lines
            self.written.add(new), self.removed.update(removed)
        if commits:
            self.succeeds(who, "commit", message="Work")

    @rule(who=servers, path=paths, place=places)
    def edit(self, who, path, place):
        if lines := self.memories[who][path]:
            place, new = place % len(lines), next(self.new_lines)
            if self.succeeds(
                who, "edit_file", path=path, old_text=f"{lines[place]}\n", new_text=f"{lines[place]}\n{new}\n"
            ):
                lines.insert(place + 1, new), self.written.add(new)

    @rule(who=servers, path=paths)
    def delete(self, who, path):
        if self.succeeds(who, "delete_file", path=path):
            self.removed.update(self.memories[who][path])
            self.memories[who][path] = []

    @rule(who=servers)
    def commit(self, who):
        self.succeeds(who, "commit", message="Work")

    @rule(who=st.just(2))
    def restart(self, who):
        self.agents[who] = self.project.connect(self.tokens[LANES[who]])

    @rule(path=paths, place=places, updated=servers)
    def human_commits(self, path, place, updated):
        file, new = self.project.path / path, next(self.new_lines)
        lines = file.read_text().splitlines() if file.exists() else []
        lines.insert(place % (len(lines) + 1), new), self.written.add(new)
        self.project.commit({path: "".join(f"{line}\n" for line in lines)})
        self.project.run("update", LANES[updated])

    @rule(who=servers, path=paths, looks=st.booleans(), deletes=st.booleans())
    def clash_and_overwrite(self, who, path, looks, deletes):
        """Chance alone seldom gives a conflict, and then a change to all of it."""
        self.read(who, path), self.write(who, path, 0, False, True), self.human_commits(path, 0, who)
        if looks:
            self.look(who)
        self.delete(who, path) if deletes else self.write(who, path, 0, True, True)

    @rule(who=servers, command=st.sampled_from(["update", "land"]))
    def human_merges(self, who, command):
        self.project.run(command, LANES[who])

    def teardown(self):
        with self.closing:
            for who in 0, 2:
                self.keep_both_sides(who), self.commit(who)
                self.project.tovio("update", LANES[who])
                self.keep_both_sides(who), self.commit(who)
                self.project.tovio("land", LANES[who])
            files = [self.project.path / path for path in FILES]
            kept = {line for file in files if file.exists() for line in file.read_text().splitlines()}
            assert self.written - self.removed - kept == set()


@pytest.mark.slow
def test_no_line_disappears_unless_a_writer_had_seen_it(blank, tmp_path_factory):
    blank.create(files=FILES)
    tokens = {lane: blank.agent(lane, "**") for lane in set(LANES)}
    run_state_machine_as_test(
        lambda: Machine(blank.path.parent, tokens, tmp_path_factory.mktemp("run") / "copy"),
        settings=settings(max_examples=settings().max_examples // 10, stateful_step_count=25, phases=[Phase.generate]),
    )
