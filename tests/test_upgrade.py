"""Installs the first release from git's history, makes real data with it, and upgrades in place."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.test_installing import PACKAGES

RELEASE = "3ce551b"
pytestmark = [pytest.mark.installs, pytest.mark.slow]


class User:
    """Someone who works in `folder` with the installation's commands."""

    def __init__(self, installation, folder, name="Ada"):
        self.folder = folder
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "GIT_"))}
        self.env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "MCP_CONFIG_WRITE": "1"}
        self.env |= {"PATH": f"{installation}/bin:{os.environ['PATH']}", "TOVIO_HOME": f"{folder}-keys"}
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": f"{name}@example.com"}
        folder.mkdir()

    def run(self, script, stdin="", status=0):
        done = subprocess.run(
            ["sh", "-ec", script], cwd=self.folder, env=self.env, input=stdin, capture_output=True, text=True
        )
        assert done.returncode == status, f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout

    def tovio(self, words):
        return json.loads(self.run(f"tovio {words} --json"))["result"]

    def tools(self, command):
        """A function that calls one tool of that server, and gives its text, or its JSON if that is what it is."""

        def call(tool, /, *, refused=False, **arguments):
            request = {
                "jsonrpc": "2.0",
                "id": 1,
                "method": "tools/call",
                "params": {"name": tool, "arguments": arguments},
            }
            result = json.loads(self.run(command, json.dumps(request) + "\n"))["result"]
            assert result.get("isError", False) == refused, result
            text = result["content"][0]["text"]
            return json.loads(text) if text.startswith("{") else text

        return call

    def agent(self, token):
        return self.tools(f"TOVIO_TOKEN={token} tovio mcp serve")


def pip(installation, source):
    command = [sys.executable, "-m", "pip", "--python", installation / "bin/python", "install", "-q", "--no-deps"]
    subprocess.run([*command, "--force-reinstall", source], check=True)


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The source of the first release."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the project's git history")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder


@pytest.fixture
def installation(released, tmp_path):
    """An environment with the first release in it. It borrows the dependencies from ours."""
    folder = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip(folder, released)
    return folder


def test_a_tovio_repository_opens_whole(installation, tmp_path):
    ada, grace = User(installation, tmp_path / "ada"), User(installation, tmp_path / "grace", "Grace")
    ada.run("""
        git init -q --bare -b main ../remote.git && git init -q -b main && git remote add origin ../remote.git
        mkdir src secrets && printf 'one\\ntwo\\nthree\\n' > src/a.txt && echo 'def greet(): pass' > src/b.py
        git add -A && git commit -m Begin && tovio init && tovio policy add secrets --path 'secrets/**'
        echo password=first > secrets/old.env && git add -A && git commit -m 'Add a secret'
        tovio policy rotate secrets
        echo password=second > secrets/new.env && git add -A && git commit -m 'Add another'
        tovio sync && git push -u origin main
    """)
    grace.run("git clone -q ../remote.git . && git config user.name Grace && tovio init")
    ada.run(f"tovio human add {grace.tovio('human show')['public_key']} && tovio sync")
    grace.run("tovio sync")
    lead = ada.agent(ada.tovio("agent new lead --scope 'src/**' 'secrets/**' --grant secrets --can-delegate")["token"])
    helper = ada.agent(lead("issue_sub_token", name="helper", scope=["src/**"])["token"])
    helper("write_file", path="src/helper.txt", content="helped\n")
    helper("commit", message="Help")
    helper("write_file", path="src/staged.txt", content="not yet committed\n")
    helper("read_file", path="secrets/old.env", refused=True)
    assert lead("read_file", path="secrets/old.env") == "password=first\n"
    assert "greet" in str(lead("search_symbols", query="greet"))
    lead("write_file", path="secrets/agent.env", content="password=third\n")
    lead("write_file", path="src/a.txt", content="one\nthe agent's\nthree\n")
    lead("commit", message="Work", reasoning_summary="A sealed reason")
    ada.run("sed -i s/two/mine/ src/a.txt && git commit -am 'Clash' && tovio update lead")
    conflicts, audit = lead("list_conflicts")["conflicts"], ada.tovio("audit")["entries"]
    assert ([each["path"] for each in conflicts], len(audit) >= 3) == (["src/a.txt"], True)

    assert "0.1.0" in ada.run("tovio --version")
    pip(installation, ROOT)
    assert "0.1.0" not in ada.run("tovio --version")

    # The old filter and hooks go on working, before anyone has run `init` again.
    assert (
        ada.run("rm secrets/*.env && git checkout -q secrets && cat secrets/*") == "password=second\npassword=first\n"
    )
    assert ada.run("git diff HEAD") == ""
    ada.run("echo password=fourth > secrets/later.env && git add -A && git commit -m 'Add a third'")
    ada.run("git mv src/b.py secrets/ && ! git commit -m 'In clear' && git reset --hard")

    assert ada.tovio("audit")["entries"][: len(audit)] == audit
    assert "A sealed reason" in ada.run("tovio log lead")
    assert helper("read_file", path="src/staged.txt") == "not yet committed\n"
    assert "greet" in str(lead("search_symbols", query="greet"))
    helper("read_file", path="secrets/old.env", refused=True)
    secrets = [lead("read_file", path=f"secrets/{name}.env") for name in ("old", "new", "agent")]
    assert secrets == ["password=first\n", "password=second\n", "password=third\n"]
    assert [each["path"] for each in lead("list_conflicts")["conflicts"]] == ["src/a.txt"]
    ada.run("tovio verify lead+helper")

    # The upgrade step, and then the work that was under way is finished.
    ada.run("tovio init && git commit -m 'Upgrade TOVIO'")
    lead("resolve_conflict", path="src/a.txt", keep="ours")
    lead("commit", message="Resolve")
    helper("commit", message="Finish")
    ada.run("tovio land lead+helper && tovio verify lead && tovio land lead && tovio sync && git push")
    grace.run("tovio init && git pull -q --rebase --autostash")
    assert grace.run("cat src/a.txt src/helper.txt src/staged.txt secrets/*").splitlines() == [
        *("one", "the agent's", "three", "helped", "not yet committed"),
        *("password=third", "password=fourth", "password=second", "password=first"),
    ]
    assert "password=" not in ada.run("git -C ../remote.git cat-file --batch-all-objects --batch | tr -cd '[:print:]'")


def test_a_sovrium_project_opens_whole(installation, released, tmp_path):
    user = User(installation, tmp_path / "crm")
    shutil.copytree(released / "docs/examples/crm", user.folder, dirs_exist_ok=True)
    assistant, contacts = user.tools("sovrium mcp --project ."), user.folder / "tables/contacts.yaml"

    def write(content, **options):
        sha = assistant("crm_config_read_file", path="tables/contacts.yaml")["sha256"]
        assistant("crm_config_write_file", path="tables/contacts.yaml", content=content, expectedSha=sha, **options)

    def sql(statement):
        with closing(sqlite3.connect(user.folder / ".sovrium/database.db")) as database, database:
            return database.execute(statement).fetchall()

    original = contacts.read_text()
    user.run("sovrium migrate")
    sql("insert into contacts (name, phone) values ('Ann', '0123')")
    write(f"# First\n{original}")
    without_phone = "".join(line for line in original.splitlines(True) if "phone" not in line)
    write(f"{without_phone}allowDestructive: true\n", acknowledgeDataLoss=True)
    write(original)
    assistant("crm_config_undo")
    assert json.loads((user.folder / ".sovrium/withheld").read_text())["tables"] == ["contacts"]

    pip(installation, ROOT)

    user.run("sovrium migrate", status=1)  # the flag that came back with the undo still drops nothing
    assert sql("select name, phone from contacts") == [("Ann", "0123")]
    for expected in (f"# First\n{original}", original):
        assistant("crm_config_undo")
        assert contacts.read_text() == expected
    write(original.replace("name: phone,", "name: mobile,"))
    user.run("sovrium migrate")
    assert sql("select name, mobile from contacts") == [("Ann", "0123")]


def test_the_first_releases_library_examples_run_with_one_upgrade_step(released, tmp_path):
    """Its own tests run them, with its packages left out so that they import today's."""
    old = tmp_path / "old"
    shutil.copytree(released, old, ignore=lambda folder, _: PACKAGES if folder == str(released) else [])
    page = old / "docs/library.md"
    page.write_text(page.read_text().replace("(destructive=True)", "(destructive=True, replay=True)"))
    tests = [
        "tests/test_docs.py::test_every_example_runs",
        "tests/mcpcore/enforcement/test_guarded_server.py::test_the_examples_in_the_docs",
    ]
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", *tests], cwd=old, capture_output=True, text=True)
    assert "5 passed" in done.stdout, done.stdout


@pytest.mark.parametrize("page", ["tovio.md", "tovio-protected.md"])
def test_the_first_releases_tovio_walk_throughs_still_work(released, tmp_path, page):
    ada = User(Path(sys.prefix), tmp_path / "ada")
    ada.run("""
        git init -q --bare -b main ../remote.git && git init -q -b main && git remote add origin ../remote.git
        echo '# Shop' > README.md && git add -A && git commit -m Begin && git push -u origin main
    """)
    printed = "" if page == "tovio.md" else ada.run("tovio init")
    for block in re.findall(r"^```sh\n(.*?)^```", (released / "docs" / page).read_text(), re.DOTALL | re.MULTILINE):
        for blank, pattern in {"cap_...": r"cap_\w{32}", "tovio-human-v1:...": r"tovio-human-v1:\S+"}.items():
            block = block.replace(blank, re.findall(pattern, printed)[-1]) if blank in block else block
        printed += ada.run(block)
    assert ("docs: Add a guide" if page == "tovio.md" else "tovio-sealed-") in printed
