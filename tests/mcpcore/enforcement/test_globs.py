import itertools
from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpcore.enforcement import InvalidGlob, Prohibition, Scope, split_glob
from mcpcore.enforcement.globs import MAX_GLOB_LENGTH, MAX_GLOBS

NFC, NFD = "caf\u00e9", "cafe\u0301"


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        ("src/app/**", ["src/app", "src/app/x", "src/app/.a/b"], ["src/app-secrets/x", "src", "lib/src/app/x", ""]),
        ("docs", ["docs", "docs/a/b"], ["docs2", "Docs/a", "docs./a"]),
        ("*.md", ["a.md", ".md", ".a.md"], ["docs/a.md", "a.mdx", "a_md"]),
        ("**/*.md", ["a.md", "a/b/c.md"], ["a.txt"]),
        ("a/**/b", ["a/b", "a/x/y/b/c"], ["a/xb", "b"]),
        ("a?c", ["abc", "a.c"], ["ac", "a/c", "abbc"]),
        ("a**c", ["ac", "abbc"], ["a/c"]),
        ("app/[id]/{a,b}/(x)+", ["app/[id]/{a,b}/(x)+/p"], ["app/i/a/x"]),
        ("/docs/", ["docs/a"], ["a/docs"]),
        (".\\docs\\**", ["docs/a"], ["a"]),
        ("**", ["", "a/b"], []),
        (".", ["", "a/b"], []),
        (NFD, [NFC, NFD], ["cafe"]),
        ("caf?", [NFC, NFD], ["caf"]),
    ],
)
def test_scope(glob, inside, outside):
    assert [path for path in inside + outside if Scope(glob).matches(path)] == inside


def test_no_globs_cover_nothing():
    assert not any([Scope([]).matches(""), Scope([]).reaches(""), Prohibition([]).matches("a")])


@pytest.mark.parametrize("globs", ["", "../a", "a/../b", "a\n", "a" * (MAX_GLOB_LENGTH + 1), ["a"] * (MAX_GLOBS + 1)])
def test_a_bad_glob_is_refused(globs):
    with pytest.raises(InvalidGlob):
        Scope(globs)


@pytest.mark.parametrize("glob", ["*.{pem,key}", "**.pem", "keys/**.pem"])
def test_a_prohibition_in_another_tools_syntax_is_refused_rather_than_protecting_nothing(glob):
    with pytest.raises(InvalidGlob, match="write each"):
        Prohibition(glob)


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("**/.env*", ".ENV"),
        ("**/.env*", "ENV~1.LOC"),
        ("**/.git", ".Git/config"),
        ("**/.git", ".git./x"),
        ("**/.git", ".git ./x"),
        ("**/.git", "GIT~1/x"),
        ("**/.git", "GI7EBA~1/x"),
        ("**/.git", "sub/.git/x"),
        ("**/.git", ".g\u200cit/x"),
        ("**/.git", ".git::$INDEX_ALLOCATION/x"),
        ("my secrets/a+b.yaml", "MYSECR~2/A_B~1.YAM"),
        ("**/*.key", "a:b.KEY"),
        ("Secrets./**", "secrets/a"),
        (NFC, NFD.upper()),
        ("stra?e", "stra\u00dfe"),
    ],
)
def test_a_prohibition_covers_other_spellings(glob, path):
    assert Prohibition(["other", glob, "another"]).match(path) == glob


@pytest.mark.parametrize("path", [".github/a", ".gitignore", "git/a", "a.git", "GIT~1.TXT", "NOTES~1", "environment"])
def test_a_prohibition_leaves_other_names_alone(path):
    assert not Prohibition(["**/.git", "**/.env*"]).matches(path)


def test_a_long_name_with_a_tilde_is_no_short_name():
    assert not Prohibition("*secret*").matches("my old notes~1")


def test_prohibitions_overlap_in_any_spelling():
    assert Prohibition("Secrets").overlaps(Prohibition("secrets/a"))
    assert Prohibition("stra?e").overlaps(Prohibition("stra\u00dfe"))
    assert not Prohibition("secrets").overlaps(Prohibition("keys/**/*.pem"))
    assert not Scope("Secrets").overlaps(Scope("secrets/a"))


@pytest.mark.parametrize(
    ("parent", "inside", "outside"),
    [
        ("src/**", ["src", "src/a/**", "src/**/*.py", "src/*"], ["**", "src*", "*/a", "sr?", "**/src"]),
        ("src/*.py", ["src/a.py", "src/test_*.py", "src/?.py"], ["src/*", "src/**/a.py", "src/a.p?"]),
        ("*/a", ["x/a", "*/a/b"], ["**/a"]),
        ("?", ["a", "?"], ["*", "**"]),
        ("**/*.md", ["docs/**/*.md", "README.md"], ["docs/**"]),
    ],
)
def test_containment(parent, inside, outside):
    assert [child for child in inside + outside if Scope(parent).contains(Scope(child))] == inside


def test_every_glob_of_a_child_must_be_contained():
    assert Scope(["a", "b"]).contains(Scope(["b/x", "a/x"]))
    assert not Scope(["a", "b"]).contains(Scope(["a/x", "c"]))


def test_one_pair_of_globs_is_enough_to_overlap():
    assert Scope(["a", "b"]).overlaps(Scope(["c", "b/x"]))


@pytest.mark.parametrize(
    ("glob", "path"),
    [("*a" * 200 + "b", "a" * 4000), ("**/a/" * 100 + "b", "a/" * 2000 + "c"), ("**/*a*a*b", "aaa/" * 999)],
)
def test_matching_cannot_blow_up(glob, path):
    # With backtracking, the first two would outlast the universe.
    assert not Scope(glob).matches(path)
    assert not Prohibition(glob).matches(path)


def plainly_matches(glob, path):
    """The definition of a glob, over lists of names."""
    if not glob:
        return True
    if glob[0] == "**":
        return any(plainly_matches(glob[1:], path[skip:]) for skip in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], glob[0]) and plainly_matches(glob[1:], path[1:])


def example_of(glob):
    return [name.replace("*", "c").replace("?", "c") for name in glob if name != "**"]


names = st.text("ab*?", min_size=1, max_size=3)
globs = st.lists(st.just("**") | names, min_size=1, max_size=4)
paths = st.lists(st.text("ab", min_size=1, max_size=3), max_size=4)
SOME_PATHS = ["/".join(p) for depth in range(4) for p in itertools.product(["a", "b", "c", "ab", "bca"], repeat=depth)]
ALL_NAMES = ["".join(name) for length in range(1, 6) for name in itertools.product("ab", repeat=length)]


@settings(max_examples=300)
@given(globs, paths)
def test_matching_follows_the_definition(glob, path):
    expected = plainly_matches(glob, path)
    assert Scope("/".join(glob)).matches("/".join(path)) == expected
    assert Prohibition("/".join(glob)).matches("/".join(path).upper()) == expected


@given(globs, paths)
def test_a_directory_is_reached_exactly_when_something_under_it_matches(glob, directory):
    below = [directory + example_of(glob[skip:]) for skip in range(len(glob) + 1)]
    assert Scope("/".join(glob)).reaches("/".join(directory)) == any(plainly_matches(glob, path) for path in below)


@settings(max_examples=300)
@given(globs, globs)
def test_containment_and_overlap_never_miss_a_path(one, other):
    ours, theirs = Scope("/".join(one)), Scope("/".join(other))
    verdicts = {ours.matches(path) for path in [*SOME_PATHS, "/".join(example_of(other))] if theirs.matches(path)}
    assert theirs.contains(theirs)
    assert not (ours.contains(theirs) and False in verdicts)
    assert ours.overlaps(theirs) or True not in verdicts


def test_names_overlap_exactly_when_one_name_matches_both():
    patterns = ["".join(name) for length in (1, 2, 3) for name in itertools.product("ab*?", repeat=length)]
    matched = {Scope(glob): {name for name in ALL_NAMES if fnmatchcase(name, glob)} for glob in patterns}
    for one, other in itertools.product(matched, repeat=2):
        assert one.overlaps(other) == bool(matched[one] & matched[other]), (one, other)


def test_a_prohibition_holds_more_globs_than_a_scope():
    globs = [f"vault{number}/*.key" for number in range(MAX_GLOBS + 1)]
    assert Prohibition(globs).match(f"VAULT{MAX_GLOBS}/a.key") == globs[-1]


def test_a_glob_splits_into_the_names_that_are_matched():
    assert split_glob("/a\\./b**c//**/cafe\u0301/") == ("a", "b*c", "**", "caf\xe9")
