"""Several edits at once, directories, modes, encodings, and the syntax errors that an edit introduces."""

import pytest

NAMES = ["cart", "item", "total", "price", "tax"]


def test_renaming_five_names_across_eight_files_is_one_call(project):
    source = "".join(f"{name} = my_{name}({name}s, é{name}, {name})\n" for name in NAMES)
    project.commit({f"lib/m{n}.py": source for n in range(8)} | {"lib/notes.txt": source, "docs/a.py": source})
    agent = project.hire("a", "lib", read="**")
    edits = [{"glob": "*.py", "old_text": name, "new_text": name.upper(), "whole_word": True} for name in NAMES]
    result = agent.call("edit_files", edits=edits)
    assert (result["replacements"], len(result["files"])) == (80, 8)
    assert result["unchanged_outside_scope"] == ["docs/a.py"]
    assert agent.read("lib/m7.py").startswith("CART = my_cart(carts, écart, CART)\n")
    assert agent.read("lib/notes.txt") == source


def test_edits_build_on_each_other_and_are_made_all_or_none(project):
    agent = project.hire("a", "README.md", "src/app")
    first = {"path": "./README.md", "old_text": "Shop", "new_text": "Store"}
    for last, code in [
        ({"path": "README.md", "old_text": "Shop", "new_text": "x"}, "TVO-PATH-005"),
        ({"glob": "*.py", "old_text": "absent", "new_text": "x"}, "TVO-PATH-005"),
        ({"glob": "*.rs", "old_text": "a", "new_text": "x"}, "TVO-PATH-013"),
        ({"path": "src/app/main.py", "old_text": "l", "new_text": "x"}, "TVO-PATH-006"),
    ]:
        envelope = agent.refusal("edit_files", edits=[first, last])
        assert (envelope["code"], envelope["context"]["edit"]) == (code, 1)
    assert agent.code("edit_files", edits=[first, first | {"path": "src/db/schema.sql"}]) == "TVO-TOKEN-001"
    assert (
        agent.code("edit_files", edits=[first | {"glob": "*"}]) == agent.code("edit_files", edits=[]) == "TVO-MCP-003"
    )
    assert agent.call("status")["modified"] == []
    agent.call("edit_files", edits=[first, {"glob": "*.md", "old_text": "Store", "new_text": "Stores"}])
    assert agent.read("README.md") == "# Stores\n"


def test_a_glob_leaves_protected_and_binary_files_alone_and_says_so(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit({"secrets/x": "Shop", "logo": "\0Shop"})
    edit = {"glob": "**", "old_text": "Shop", "new_text": "Store"}
    result = project.hire("a", "**", grant="secrets").call("edit_files", edits=[edit])
    assert result == {"replacements": 1, "files": [{"path": "README.md", "replacements": 1}], "files_not_searched": 2}


def test_a_directory_is_moved_and_deleted_whole(project):
    project.commit({"src/app/sub/deep.py": "deep"})
    agent = project.hire("a", "**")
    assert agent.code("move_file", source="src/app", destination="src/db") == "TVO-PATH-003"
    assert agent.code("delete_file", path=".") == "TVO-PATH-004"
    assert agent.call("move_file", source="src/app", destination="lib/App")["files"] == 2
    assert agent.call("delete_file", path="src/db/")["files"] == 1
    assert agent.commit()["verified"]
    files = project.git("ls-tree", "-r", "--name-only", "agent/a").split()
    assert files == ["README.md", "lib/App/main.py", "lib/App/sub/deep.py"]


def test_a_directory_needs_the_scope_and_the_keys_for_all_of_it(project):
    project.tovio("policy", "add", "secrets", "--path", "src/db/**")
    project.commit({})
    assert project.hire("some", "src/**/*.py").code("delete_file", path="src/app") == "TVO-TOKEN-001"
    assert project.hire("keyless", "**").code("delete_file", path="src") == "TVO-PERM-001"
    holder = project.hire("holder", "**", grant="secrets")
    assert holder.code("move_file", source="src", destination="lib") == "TVO-PERM-002"
    assert holder.call("status")["modified"] == []


def test_the_executable_bit(project):
    agent = project.hire("a", "**")
    agent.call("write_file", path="run.sh", content="one", executable=True), agent.write("run.sh", "two")
    agent.call("set_executable", path="README.md")
    agent.commit()
    assert project.git("ls-tree", "--format=%(objectmode)", "agent/a", "README.md", "run.sh").split() == ["100755"] * 2
    agent.call("set_executable", path="run.sh", executable=False)
    assert agent.call("diff")["files"][0]["new_mode"] == "100644"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-8-sig"])
def test_a_file_with_a_byte_order_mark_is_edited_in_its_encoding(project, encoding):
    project.commit({"f": "Straße\r\nsize\r\n".encode(encoding)})
    agent = project.hire("a", "**")
    agent.call("edit_file", path="f", old_text="size", new_text="Größe\nmore"), agent.commit()
    assert project.blob("agent/a:f") == "Straße\r\nGröße\r\nmore\r\n".encode(encoding)


@pytest.mark.parametrize(
    ("content", "old", "new", "cause"),
    [
        ("café size".encode("cp1252"), "size", "Maß", "not UTF-8"),
        ("café size".encode("cp1252"), "café", "cafe", "not UTF-8"),
        ("表示".encode("shift_jis"), "\\", "/", "inside a character"),
        ("size".encode("utf-16-le"), "z", "zz", "NUL"),
    ],
)
def test_an_edit_that_could_corrupt_a_file_is_refused_with_the_cause(project, content, old, new, cause):
    project.commit({"f": content})
    envelope = project.hire("a", "**").refusal("edit_file", path="f", old_text=old, new_text=new)
    assert envelope["code"] == "TVO-PATH-011" and cause in envelope["cause"]


@pytest.mark.parametrize(
    ("path", "source", "old", "new", "line"),
    [
        ("a.py", "def f():\n    return (1)\n", "(1)", "(1", 2),
        ("a.py", "def f():\n    a = 1\n    b = 2\n", "    b", "      b", 3),
        ("a.ts", "let a = 1;\nlet b = [2];\n", "[2]", "[2", 2),
        ("a.go", "package a\nfunc f() { g(1) }\n", "(1)", "(1", 2),
        ("a.json", '{\n"a": 1\n}', "1", "1 2", 2),
        ("a.toml", "a = 1\nb = 2\n", "2", "", 2),
    ],
)
def test_an_edit_names_the_syntax_error_that_it_introduced(project, path, source, old, new, line):
    agent = project.hire("a", "**")
    assert "syntax_error" not in agent.write(path, source)
    result = agent.call("edit_file", path=path, old_text=old, new_text=new)
    assert result["staged"] and result["syntax_error"]["line"] == line
    assert "syntax_error" not in agent.write(path, "\n" + agent.read(path))
