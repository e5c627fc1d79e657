"""A later line, or a `.gitattributes` in a directory, can override the lines that stop plaintext."""

import pytest

from tests.tovio.gitfilter.everyday import refused, succeeds


@pytest.mark.parametrize(
    ("line", "glob", "is_refused"),
    [
        ("* !working-tree-encoding", "config/secrets/**", True),
        ("*.pem working-tree-encoding=UTF-8", "/config/secrets", True),
        ("secrets/*.pem plain", "config/secrets/**", True),
        ("* plain", "**/.env", True),
        ("*.ps1 working-tree-encoding=UTF-16", "**/.env", False),
        ("* plain", "secrets/**", False),
        ("* text eol=crlf", "config/secrets/**", False),
    ],
)
def test_a_policy_is_refused_if_an_earlier_line_would_override_it(project, line, glob, is_refused):
    (project.path / "config").mkdir(), (project.path / "config/.gitattributes").write_text(f"{line}\n")
    project.commit({".gitattributes": "[attr]plain !working-tree-encoding\n"})
    code, _, error = project.run("policy", "add", "secrets", "--path", glob)
    assert (bool(code), "`config/.gitattributes`" in error) == (is_refused, is_refused)
    assert bool(project.tovio("policy", "list")["policies"]) != is_refused


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "line", "remedy"),
    [
        (".gitattributes", "* working-tree-encoding=UTF-8", "tovio init"),
        (".gitattributes", "*.ps1 working-tree-encoding=UTF-16", "tovio init"),
        ("año/.gitattributes", "* !working-tree-encoding", "Move that line"),
    ],
)
def test_a_later_line_is_not_committed_and_fails_verify_if_it_was(vault, file, line, remedy):
    (
        vault.tovio("policy", "add", "keys", "--path", "año/keys/**"),
        vault.commit({"año/.gitattributes": "*.png binary\n"}),
    )
    bob, attempt = vault.clone("bob"), f"echo '{line}' >>{file} && git commit -am m"
    assert remedy in refused(vault, attempt)
    succeeds(bob, attempt)
    assert f"`{file}` sets `working-tree-encoding`" in bob.refusal("verify")["cause"]


@pytest.mark.slow
def test_init_mends_a_later_line_of_the_roots(vault):
    refused(vault, "echo '*.ps1 working-tree-encoding=UTF-16' >>.gitattributes && git commit -am m")
    vault.git("add", "-A"), vault.tovio("init"), vault.git("commit", "-qm", "Scripts are UTF-16")
    assert vault.tovio("verify")["verified"]
    assert vault.clone("bob").git("check-attr", "working-tree-encoding", "secrets/a.ps1").endswith("UTF-32LE")


@pytest.mark.slow
@pytest.mark.parametrize(("mark", "line_end"), [(b"\xef\xbb\xbf", b"\r\n"), (b"", b" \n")])
def test_our_lines_are_known_again_after_an_editor_has_saved_them(vault, mark, line_end):
    file = vault.path / ".gitattributes"
    vault.commit({".gitattributes": mark + file.read_bytes().replace(b"\n", line_end)})
    assert "warning" not in vault.tovio("sync")
    vault.tovio("policy", "remove", "secrets")
    assert b"tovio" not in vault.blob(":.gitattributes")
