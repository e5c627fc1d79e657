"""An agent with only the tools fixes a bug, test first, while the human rebases main. Then the human lands it."""

import pytest

from tests.support import needs_program
from tests.tovio import sample_projects

MAX_CALLS = 12


class Counted:
    def __init__(self, agent):
        self._agent, self.calls = agent, 0

    def __getattr__(self, name):
        self.calls += 1
        return getattr(self._agent, name)


def start(project):
    """A token for the job, on a main that has a commit which the human will drop."""
    (
        project.commit({"scratch.txt": "not meant for main"}, "Work in progress"),
        project.commit({"NEWS": "1.0"}, "Add news"),
    )
    return Counted(project.serve(project.agent("fixer", "src/**", "tests/**", read="**", task="Fix the discount")))


def review_and_land(project, agent, path, mended):
    assert agent.calls <= MAX_CALLS
    assert project.tovio("status")["lanes"][0]["base_rewritten"] and f"+{mended}" in project.run("diff", "fixer")[1]
    landed = project.tovio("land", "fixer")
    assert [(check["name"], check["passed"]) for check in landed["checks"]] == [("lint", True), ("tests", True)]
    assert project.git("log", "-2", "--format=%an: %s").splitlines() == [
        "fixer: Take a discount off once",
        "Ada: Add news",
    ]
    assert mended in (project.path / path).read_text() and not (project.path / "scratch.txt").exists()
    assert project.git("status", "--porcelain") == ""


@pytest.mark.slow
@needs_program("bwrap")
def test_in_python(project):
    project.commit(sample_projects.PYTHON), sample_projects.install_python(project)
    project.tovio(
        "check", "add", "tests", "--mount", ".venv", "--required", "--", ".venv/bin/python", "-m", "pytest", "-q"
    )
    project.tovio(
        "check", "add", "lint", "--mount", ".venv", "--required", "--", ".venv/bin/ruff", "check", "--select=F"
    )
    agent = start(project)

    assert agent.call("effective_scope")["checks"] == ["lint", "tests"]
    path = agent.call("search_text", query="def total")["matches"][0]["path"]
    assert "discounted(sum(" in agent.read(path)
    test = "from shop.cart import total\n\n\ndef test_discount():\n    assert total([100], 10) == 90\n"
    agent.write("tests/test_discount.py", f"import math\n{test}")
    assert "assert 81.0 == 90" in agent.call("run_check", name="tests", arguments=["-k", "discount"])["output"]
    project.git("rebase", "-q", "--onto", "HEAD~2", "HEAD^")
    agent.call("edit_file", path=path, old_text="sum(discounted(p, percent) for p in prices)", new_text="sum(prices)")
    assert "`math` imported but unused" in agent.call("run_check", name="lint")["output"]
    agent.write("tests/test_discount.py", test)
    assert agent.call("run_check", name="lint")["passed"]
    assert "2 passed" in agent.call("run_check", name="tests")["output"]
    assert agent.call("commit", message="Take a discount off once")["verified"]
    review_and_land(project, agent, path, "    return discounted(sum(prices), percent)")


@pytest.mark.slow
@needs_program("bwrap")
def test_in_typescript(project):
    project.commit(sample_projects.TYPESCRIPT), sample_projects.install_typescript(project)
    project.tovio("check", "add", "tests", "--mount", "node_modules", "--required", "--", "npm", "test")
    project.tovio("check", "add", "lint", "--required", "--", "node_modules/.bin/tsc", "--noEmit", "--noUnusedLocals")
    agent = start(project)

    assert agent.call("effective_scope")["checks"] == ["lint", "tests"]
    path = agent.call("search_text", query="function total")["matches"][0]["path"]
    assert "sum + discounted(p, percent)" in agent.read(path)
    test = (
        agent.read("tests/cart.test.ts") + "if (total([100], 10) !== 90) throw new Error(`got ${total([100], 10)}`);\n"
    )
    agent.write("tests/cart.test.ts", test)
    assert "got 81" in agent.call("run_check", name="tests")["output"]
    project.git("rebase", "-q", "--onto", "HEAD~2", "HEAD^")
    agent.call("edit_file", path=path, old_text="sum + discounted(p, percent)", new_text="sum + p")
    assert agent.call("run_check", name="lint")["passed"] and agent.call("run_check", name="tests")["passed"]
    assert agent.call("commit", message="Take a discount off once")["verified"]
    review_and_land(project, agent, path, "  return discounted(prices.reduce((sum, p) => sum + p, 0), percent);")
