"""Our reading of `.gitignore` and `.gitattributes`, held to git's own."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tovio.git.add_rules import AddRules, Settings
from tovio.git.objects import FILE, Entry
from tovio.git.tree import Tree
from tovio.git.wildmatch import Pattern

pytestmark = pytest.mark.slow

PIECES = ["a", "b", "A", ".", "*", "?", "/", "/**/", "[ab]", "[!a]", "[a-c]", "[]a]", "[[:upper:]]", "[", "\\a", "é"]
PATHS = [f"{d}{name}" for d in ("", "d/", "d/b/", "b/") for name in ("a", "ab", "a.b", "A", "]", "é", "ba")]

patterns = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "", "/", "**/", "d/"]),
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join),
    st.sampled_from(["", "", "/", "/**"]),
)
ignore_lines = st.builds("{}{}{}".format, st.sampled_from(["", "", "!"]), patterns, st.sampled_from(["", " ", "\r"]))
words = st.lists(st.sampled_from(["text", "-text", "!text", "eol=lf", "binary", "m", "-m", "x=1"]), max_size=3)
attribute_lines = st.builds(
    "{} {}".format, patterns | st.sampled_from(["[attr]m", '"\\141"', "*"]), words.map(" ".join)
)


def files_named(name, lines):
    texts = st.lists(lines, max_size=4).map("\n".join)
    return st.fixed_dictionaries({name: texts, f"d/{name}": texts})


def test_paths_are_ignored_and_given_attributes_as_git_does_it(project):
    repo = project.repository()
    (project.path / "d/b").mkdir(parents=True), (project.path / "b").mkdir()
    asked = "".join(f"{path}\0" for path in PATHS).encode()

    @settings(max_examples=settings().max_examples * 2)
    @given(files_named(".gitignore", ignore_lines), files_named(".gitattributes", attribute_lines))
    def check(ignore_files, attribute_files):
        tree = Tree(repo, None)
        for path, text in (ignore_files | attribute_files).items():
            (project.path / path).write_bytes(text.encode())
            tree.put(path, Entry(FILE, text))
        rules = AddRules(Settings(repo), tree, str.encode)
        ignored = project.run_git("check-ignore", "--no-index", "-z", "--stdin", stdin=asked).stdout.decode()
        assert [path for path in PATHS if rules.is_ignored(path)] == ignored.split("\0")[:-1]
        fields = project.git("check-attr", "--all", "-z", "--stdin", stdin=asked).split("\0")
        assert {
            (path, name.decode(), {True: b"set", False: b"unset"}.get(state, state).decode())
            for path in PATHS
            for name, state in rules.attributes(path).items()
            if state is not None
        } == set(zip(fields[::3], fields[1::3], fields[2::3], strict=False))

    check()


def test_no_pattern_takes_long():
    assert not Pattern(b"*a" * 200 + b"*[b]").matches(b"a" * 255)
    assert not Pattern(b"**/a/" * 60 + b"[b]").matches(b"a/" * 100 + b"a")
