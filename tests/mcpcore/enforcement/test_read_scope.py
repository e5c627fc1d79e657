"""Read wide, write narrow."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpcore.enforcement import Access, Denied, Grant, Permit

TESTER = Grant("tests/**", allow=["read", "write"], read_scope="src/**")


def test_a_read_scope_opens_paths_for_reading_alone():
    permit = Permit(TESTER)
    assert [permit.allows(path, "read") for path in ("tests/a", "src/a", "docs/a")] == [True, True, False]
    assert [permit.allows(path, "write") for path in ("tests/a", "src/a")] == [True, False]
    assert not permit.allows("src/a", "read", "write")


def test_a_question_that_names_no_operation_gets_the_narrow_answer():
    permit = Permit(TESTER)
    assert (permit.in_scope("src/a"), permit.reaches("src"), permit.allows("src/a")) == (False, False, False)
    assert (permit.in_scope("src/a", "read"), permit.reaches("src", "read")) == (True, True)


def test_a_tool_may_look_under_the_read_scope_only_to_read():
    permit = Permit(TESTER)
    assert permit.authorize(Access("read", under="place"), {"place": "./src"}) == {"place": "src"}
    with pytest.raises(Denied, match="out-of-scope"):
        permit.authorize(Access("write", under="place"), {"place": "src"})


def test_reading_must_still_be_allowed():
    assert not Permit(Grant("tests", allow="write", read_scope="**")).allows("src/a", "read")


def test_a_server_says_which_of_its_operations_read():
    permit = Permit(Grant((), allow=["list", "get", "read"], read_scope="**", read_operations=["list", "get"]))
    assert (permit.allows("a", "list", "get"), permit.allows("a", "read")) == (True, False)


def test_a_sensitive_file_needs_the_scope_of_every_grant():
    wide = Grant("**", allow="read")
    assert Permit(TESTER, sensitive="**/*.key").allows("tests/tls.key", "read")
    assert not Permit(TESTER, sensitive="**/*.key").allows("src/TLS.KEY", "read")
    assert not Permit(wide, TESTER, sensitive="**/*.key").in_scope("src/tls.key", "read")
    assert not Permit(TESTER, wide, sensitive="src/keys").reaches("src/keys", "read")


@pytest.mark.parametrize(
    ("child", "wider"),
    [
        ({"scope": "tests/unit"}, []),
        ({"scope": "tests/unit", "read_scope": ["tests", "src/app"]}, []),
        ({"scope": "src/app"}, ["scope"]),
        ({"scope": "tests", "read_scope": "**"}, ["read_scope"]),
        ({"scope": "tests", "read_scope": "src", "read_operations": "write"}, ["read_scope"]),
    ],
)
def test_delegation(child, wider):
    assert Grant(**child, allow=["read", "write"]).exceeds(TESTER) == wider


def test_a_delegate_does_not_inherit_the_read_scope():
    assert not Permit(TESTER, Grant("tests", allow="read")).allows("src/a", "read")


words = st.sets(st.sampled_from(["read", "write"]))
scopes = st.lists(st.sampled_from(["**", "a", "a/b", "*/b", "b/*"]), max_size=2)
grants = st.builds(Grant, scopes, allow=words, read_scope=scopes, read_operations=words)


@given(grants, grants)
def test_a_grant_that_exceeds_nothing_allows_no_more_than_its_parent(parent, child):
    for path in ["a", "b", "a/b", "a/c", "b/b"]:
        for operation in ["read", "write"]:
            ours, theirs, both = (
                Permit(*chain, sensitive="a/b").allows(path, operation)
                for chain in ([child], [parent], [parent, child])
            )
            assert both == (ours and theirs)
            assert child.exceeds(parent) or theirs or not ours
