"""An agent's commit obeys ignore rules, line ends and filters as `git add` would, and leaves protected paths' alone."""

import base64

import pytest

from tests.tovio.forgery import assert_does_not_land, forge

pytestmark = pytest.mark.slow

IGNORED, FILTERED, ATTRIBUTES = "TVO-PATH-009", "TVO-PATH-010", "TVO-PATH-014"


def test_a_new_ignored_path_is_refused_and_a_tracked_one_is_not(project, tmp_path):
    project.commit({"build/kept": "kept"})
    project.commit({".gitignore": ".env\nbuild/\n*.log\n!keep.log\n", "src/.gitignore": "/local\n"})
    (project.path / ".git/info").mkdir(exist_ok=True)
    (project.path / ".git/info/exclude").write_text("mine\n")
    (tmp_path / "ignore").write_text("*.swp\n")
    project.git("config", "core.excludesFile", str(tmp_path / "ignore"))
    agent = project.hire("a", "**")
    for path in ".env", "api/.env", "build/new", "a.log", "src/local", "mine", "a.swp":
        assert agent.code("write_file", path=path, content="") == IGNORED, path
    assert agent.code("move_file", source="README.md", destination=".env") == IGNORED
    assert agent.code("move_file", source="build/kept", destination=".env") == IGNORED
    assert agent.commit(dict.fromkeys(["build/kept", "keep.log", "local", "src/app/local"], "new"))["verified"]


def test_the_rules_are_those_of_the_moment_of_the_commit(project):
    agent = project.hire("a", "**")
    agent.write("run.bat", "a\r\n"), agent.write("notes.tmp", "")
    project.commit({".gitattributes": "*.bat text eol=crlf\n", ".gitignore": "*.tmp\n"})
    project.tovio("update", "a")
    assert agent.code("commit", message="m") == IGNORED
    agent.read(".gitignore"), agent.write(".gitignore", "")
    assert agent.commit()["verified"] and project.git("cat-file", "-s", "agent/a:run.bat") == "2"


@pytest.mark.parametrize(
    ("attributes", "autocrlf"),
    [
        *((line, "false") for line in ["text eol=crlf", "text=auto", "eol=lf", "-text", "binary", "crlf", "ident", ""]),
        ("", "true"),
        ("", "input"),
        ("-text eol=crlf", "true"),
        ("text=auto eol=crlf", "false"),
    ],
)
def test_line_ends_are_stored_as_git_add_stores_them(project, attributes, autocrlf):
    project.commit({"f/had-crlf": "old\r\n"})
    project.git("config", "core.autocrlf", autocrlf)
    (project.path / ".gitattributes").write_text(f"f/* {attributes}\n")
    project.git("add", ".gitattributes"), project.git("commit", "-qm", "Attributes")
    contents = [b"a\r\nb\n", b"lone\rcr\r\n", b"\0\r\n", b"\x01\x02\r\n", b"$Id: 12 $\r\n", b"caf\xe9\r\n\x1a"]
    files = {f"f/{number}": content for number, content in enumerate(contents)} | {"f/had-crlf": b"new\r\n"}
    agent = project.hire("a", "**")
    for path, content in files.items():
        agent.call("write_file", path=path, content=base64.b64encode(content).decode(), encoding="base64")
    agent.commit()
    project.commit(files)
    assert project.git("ls-tree", "agent/a", "f/") == project.git("ls-tree", "main", "f/")


def test_a_landed_file_with_crlf_leaves_the_work_tree_clean(project):
    project.commit({".gitattributes": "*.bat text eol=crlf\n", "old.txt": "b\r\n"})
    agent = project.hire("a", "**")
    agent.call("move_file", source="old.txt", destination="moved.bat")
    agent.commit({"run.bat": "a\r\n"}), project.tovio("land", "a")
    project.git("add", "--renormalize", ".")
    assert project.git("status", "--porcelain") == "" and (project.path / "run.bat").read_bytes() == b"a\r\n"


def test_a_path_under_another_tools_filter_is_refused_and_the_filter_never_runs(project, tmp_path):
    project.commit({"vault/old": "stored"})
    early = project.hire("early", "**")
    project.commit({".gitattributes": "[attr]crypt filter=git-crypt\nvault/** crypt\n*.psd filter=lfs\n"})
    agent = project.hire("a", "**")
    project.git("config", "filter.git-crypt.clean", f"touch '{tmp_path}/ran'")
    for each in agent, early:
        assert each.refusal("write_file", path="vault/key", content="raw")["context"]["filter"] == "git-crypt"
    assert agent.code("edit_file", path="vault/old", old_text="stored", new_text="raw") == FILTERED
    for source, destination in ("README.md", "a.psd"), ("vault/old", "plain"):
        assert agent.code("move_file", source=source, destination=destination) == FILTERED
    agent.call("move_file", source="vault/old", destination="vault/new")
    agent.write(".gitattributes", "")
    assert agent.code("write_file", path="vault/key", content="raw") == FILTERED
    assert agent.commit()["verified"] and not (tmp_path / "ran").exists()


@pytest.fixture
def guarded(project):
    """The root `.gitattributes` of a project with a policy and a protected file."""
    project.tovio("policy", "add", "secrets", "--path", "config/secrets/**")
    project.commit({"config/secrets/db.env": "password\n"})
    return (project.path / ".gitattributes").read_text()


def test_no_agent_changes_a_protected_paths_attributes(project, guarded):
    agent = project.hire("a", "**", grant="secrets")
    for path, content in [
        (".gitattributes", ""),
        (".gitattributes", "\0" + guarded),
        (".gitattributes", guarded.replace("-merge", "-merge" + " " * 2048)),
        (".gitattributes", guarded.partition("\n")[2]),
        (".gitattributes", guarded + "* text=auto\n"),
        (".gitattributes", guarded + "*.pem !working-tree-encoding\n"),
        (".gitattributes", guarded + "config/secrets/new.key diff\n"),
        (".gitattributes", "[attr]text -filter\n" + guarded),
        (".gitattributes", "*.env export-subst\n" + guarded),
        ("config/.gitattributes", "secrets/** -filter\n"),
        ("config/.gitattributes", '"\\144b.env" text\n'),
        ("config/.GitAttributes", "*.key !working-tree-encoding\n"),
        ("config/secrets/.gitattributes", "* text\n"),
    ]:
        assert agent.code("write_file", path=path, content=content) == ATTRIBUTES, (path, content)
    agent.write("draft", "* -filter\n")
    assert agent.code("move_file", source="draft", destination="config/.gitattributes") == ATTRIBUTES
    assert agent.code("move_file", source=".gitattributes", destination="old") == ATTRIBUTES
    assert agent.code("delete_file", path=".gitattributes") == ATTRIBUTES
    assert agent.code("edit_file", path=".gitattributes", old_text="32", new_text="16", replace_all=True) == ATTRIBUTES


def test_an_agent_may_change_other_paths_attributes(project, guarded):
    files = {
        ".gitattributes": f"* text=auto\n*.psd filter=lfs\n{guarded}*.png binary\ndocs/** filter=x\n",
        "src/.gitattributes": "* !filter -text\n",
    }
    assert project.hire("a", "**").commit(files)["verified"]


def test_no_agent_adds_a_line_that_would_override_a_later_policy(project):
    human = "*.ps1 working-tree-encoding=UTF-16\n"
    project.commit({".gitattributes": "[attr]wide working-tree-encoding=UTF-16\n", "win/.gitattributes": human})
    agent = project.hire("a", "**")
    for path, content in [
        ("config/.gitattributes", "* !working-tree-encoding\n"),
        ("config/.gitattributes", "*.env working-tree-encoding=UTF-8\n"),
        ("config/.gitattributes", "*.env wide\n"),
        (".gitattributes", "[attr]text -working-tree-encoding\n"),
    ]:
        assert agent.code("write_file", path=path, content=content) == ATTRIBUTES
    others = "* text eol=crlf ident !filter\n*.env binary\n"
    files = {".gitattributes": "* -working-tree-encoding\n", "config/.gitattributes": others}
    agent.commit(files | {"win/.gitattributes": human + others}), project.tovio("land", "a")
    project.tovio("policy", "add", "secrets", "--path", "config/secrets/**"), project.commit({})
    plain = project.clone("plain")
    (plain.path / "config/secrets").mkdir()
    for name in "config/secrets/db.env", "config/secrets/key.pem":
        (plain.path / name).write_text("password\n")
        assert b"failed to encode" in plain.run_git("add", name).stderr
    assert plain.git("ls-files", "config/secrets") == ""


def test_a_conflict_is_not_resolved_by_dropping_the_bases_lines(project):
    project.commit({".gitattributes": "*.png binary\n"})
    agent = project.hire("a", "**")
    agent.commit({".gitattributes": "*.png binary\n*.jpg binary\n"})
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit({}), project.tovio("update", "a")
    assert agent.code("resolve_conflict", path=".gitattributes", keep="ours") == ATTRIBUTES
    agent.call("resolve_conflict", path=".gitattributes", keep="both")
    assert agent.commit()["verified"]


def test_such_a_change_does_not_land_however_it_was_made(project, guarded):
    forge(project.hire("a", "**"), {"config/.gitattributes": b"* !working-tree-encoding\n"})
    assert_does_not_land(project, "a", "attributes of a protected path")
