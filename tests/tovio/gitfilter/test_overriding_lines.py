"""A `.gitattributes` in a directory overrides the root's, where the lines that stop plaintext are."""

import pytest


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
