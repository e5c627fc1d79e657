"""Random histories with rewritten bases and renames: what lands is what git's own rebase gives."""

import contextlib
import itertools
import random
import shutil

import pytest
from hypothesis import settings

from tests.tovio.project import Project

HISTORIES = settings().max_examples // 16


class History:
    """Plays a human and an agent. Every line is unique, so two right merges cannot differ."""

    def __init__(self, project, seed):
        self.project, self.chance, self.numbers = project, random.Random(seed), itertools.count()
        files = {f"{folder}/{name}": self.lines(30) for folder in ("src", "src/sub", "docs") for name in "ab"}
        self.root = project.commit(files)
        for _ in range(3):
            self.human_commits()
        self.agent, self.fork = project.hire("a", "src/**"), project.tip("main")
        project.git("branch", "mirror")  # the agent's work as plain git keeps it

    def lines(self, count):
        return "".join(f"line {next(self.numbers)}\n" for _ in range(count))

    def change(self, paths, read):
        """An edit, a rename with or without one, a new file or a deletion, as the files to write."""
        path, kind = (
            self.chance.choice(paths),
            self.chance.choices(["edit", "rename", "add", "delete"], [6, 4, 1, 0.3])[0],
        )
        lines, new = read(path).splitlines(keepends=True), f"{path.rpartition('/')[0]}/{next(self.numbers)}"
        if kind == "edit" or self.chance.random() < 0.5:
            start = self.chance.randrange(len(lines))
            lines[start : start + self.chance.randint(0, 1)] = [self.lines(self.chance.randint(1, 2))]
        text = "".join(lines)
        return {"edit": {path: text}, "rename": {path: None, new: text}, "add": {new: self.lines(30)}}.get(
            kind, {path: None}
        )

    def human_commits(self):
        paths = self.project.git("ls-files", "src/[ab0-9]*", "src/sub", "docs", ":!*.*").split()
        self.project.commit(self.change(paths, lambda path: (self.project.path / path).read_text()), self.lines(1))

    def agent_commits(self):
        paths = [
            path
            for path in self.project.git("ls-tree", "-r", "--name-only", "agent/a", "src").split()
            if "." not in path
        ]
        files, message = self.change(paths, self.agent.read), f"The agent's {self.lines(1)}"
        self.agent.commit(files, message)
        self.project.git(
            "branch", "-f", "mirror", self.project.git("commit-tree", "-p", "mirror", "-m", message, "agent/a^{tree}")
        )

    def rewrites(self):
        """Drops one of the base's commits, and so amends, rebases or rewinds it."""
        if commits := self.project.git("rev-list", "--first-parent", "main", f"^{self.root}").split():
            dropped = self.chance.choice(commits)
            if self.project.run_git("rebase", "-q", "--onto", f"{dropped}^", dropped).returncode:
                self.project.git("rebase", "--abort"), self.project.git("reset", "-q", "--hard", f"{dropped}^")

    def rebased_by_git(self):
        """Git's tree for the agent's work on the base, or None if git meets a conflict."""
        is_clean = not self.project.run_git("rebase", "-q", "--onto", "main", self.fork, "mirror").returncode
        is_clean or self.project.git("rebase", "--abort")
        self.project.git("switch", "-q", "main")
        self.fork = self.project.tip("main")
        return self.project.tip("mirror^{tree}") if is_clean else None

    def play(self):
        """Returns how many rounds git could rebase, each of which TOVIO must have matched."""
        for rounds in range(3):
            steps = [self.agent_commits] * self.chance.randint(1, 3) + [self.human_commits] * self.chance.randint(0, 2)
            for step in self.chance.sample([*steps, self.rewrites], len(steps) + 1):
                step()
            kept, command = (
                self.project.git("rev-list", "main").split(),
                self.chance.choice(["update", "land", "land --squash"]),
            )
            if not (expected := self.rebased_by_git()):
                return rounds
            self.project.tovio(*command.split(), "a")
            result = "agent/a" if command == "update" else "main"
            assert self.project.tip(f"{result}^{{tree}}") == expected
            added = self.project.git("log", "--no-merges", "--format=%s", result, f"^{kept[0]}").splitlines()
            assert all(subject.startswith("The agent's") for subject in added)
            everything = self.project.git("log", "--no-merges", "--format=%s", result, f"^{self.root}").splitlines()
            assert len(everything) == len(set(everything))
            assert self.project.tovio("verify", "a")["verified"]
            if command != "update":
                self.project.tovio("update", "a"), self.project.git("branch", "-f", "mirror", "main")
                self.fork = self.project.tip("main")
        return 3


@pytest.mark.slow
@pytest.mark.timeout(60 * HISTORIES)
def test_the_landed_tree_equals_gits_own_rebase_wherever_that_is_clean(initialised, tmp_path):
    compared = 0
    for seed in range(HISTORIES):
        print("seed", seed)
        folder = shutil.copytree(initialised, tmp_path / str(seed))
        with contextlib.ExitStack() as closing:
            compared += History(Project(folder / "shop", folder / "home", closing), seed).play()
        shutil.rmtree(folder)
    print("compared", compared)
    assert compared >= HISTORIES
