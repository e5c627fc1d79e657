import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpcore.enforcement import Access, Denied, Grant, Permit, admit

DOCS = Grant("docs/**", allow="read")
ALL = Grant("**", allow=["read", "write", "delete"])


class WithPolicy(Permit):
    """Forbids whatever is named `secret`, and notes each time that it is asked."""

    def __init__(self, *chain, **facts):
        super().__init__(*chain, **facts)
        self.asked = []

    def check_policy(self, path, operations):
        self.asked.append((path, tuple(operations)))
        if path.endswith("secret"):
            raise Denied("policy", path=path, lacks="clearance")


def denial(function, *arguments, **keywords):
    with pytest.raises(Denied) as caught:
        function(*arguments, **keywords)
    return caught.value.step, caught.value.reason, caught.value.path or caught.value.operation


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(("fault", "reason"), [({"revoked": True}, "revoked"), ({"expires_at": 100}, "expired")])
def test_any_invalid_grant_of_the_chain_denies(place, fault, reason):
    chain = [ALL, ALL]
    chain.insert(place, Grant("**", allow="read", **fault))
    assert denial(Permit, *chain, now=100) == (1, reason, None)


def test_a_grant_holds_until_its_last_instant_and_needs_the_time():
    grant = Grant("**", allow="read", expires_at=100)
    assert Permit(grant, now=99.999).allows("a", "read")
    assert denial(Permit, grant, now=float("nan")) == (1, "expired", None)
    with pytest.raises(TypeError, match="needs the time"):
        admit(grant)


def test_admit_takes_only_a_grant_or_a_permit():
    permit = WithPolicy(DOCS)
    assert admit(permit) is permit
    assert admit(DOCS).chain == (DOCS,)
    assert denial(admit, None) == denial(admit, True) == denial(Permit) == (1, "invalid", None)


def test_each_step_runs_for_all_paths_before_the_next():
    permit = WithPolicy(Grant("docs", allow=["write", "delete"], deny="delete"), protected="**/.git")
    move, copy = (Access(*operations, paths=("a", "b")) for operations in [("write", "delete"), ("write",)])
    assert denial(permit.authorize, move, {"a": "docs/secret", "b": "secret"}) == (2, "out-of-scope", "secret")
    assert denial(permit.authorize, move, {"a": "docs/secret", "b": "docs/.git"}) == (3, "operation", "delete")
    assert denial(permit.authorize, copy, {"a": "docs/secret", "b": "docs/.git"}) == (4, "protected", "docs/.git")
    assert permit.asked == []
    assert denial(permit.authorize, copy, {"a": "docs/x", "b": "docs/secret"}) == (4, "policy", "docs/secret")
    assert permit.asked == [("docs/x", ("write",)), ("docs/secret", ("write",))]


def test_the_tool_is_handed_the_paths_that_were_checked():
    arguments = {"one": "/p/docs/x/../a", "many": ["docs\\b", "./docs/c"], "none": None, "text": "../x"}
    checked = Permit(DOCS, roots="/p").authorize(Access("read", paths=("one", "many", "none", "absent")), arguments)
    assert checked == {"one": "docs/a", "many": ["docs/b", "docs/c"], "none": None, "text": "../x"}
    assert arguments["one"] == "/p/docs/x/../a"


@pytest.mark.parametrize("value", ["docs/../db", ["docs/a", "db"], "", "docs-old/a", 0, {"a": 1}, [None], [["docs/a"]]])
def test_a_path_argument_of_any_shape_is_checked(value):
    assert denial(Permit(DOCS).authorize, Access("read", paths="path"), {"path": value})[0] == 2


def test_a_place_to_look_under_need_only_lead_to_the_scope():
    permit = WithPolicy(ALL, Grant("src/app", allow="read"), protected="**/.git")
    look = Access("read", under="path")
    assert permit.authorize(look, {"path": [".", "src/", "src/app/secret"]}) == {"path": ["", "src", "src/app/secret"]}
    assert denial(permit.authorize, look, {"path": "src/db"}) == (2, "out-of-scope", "src/db")
    assert denial(permit.authorize, look, {"path": "src/app/.GIT"}) == (4, "protected", "src/app/.GIT")


@pytest.mark.parametrize("chain", [(DOCS, ALL), (ALL, DOCS)])
def test_a_path_must_be_in_every_scope_of_the_chain(chain):
    assert denial(Permit(*chain).check, "src/a", "read") == (2, "out-of-scope", "src/a")


def test_an_operation_is_needed_even_with_no_path():
    assert denial(Permit(ALL, DOCS).authorize, Access("write"), {}) == (3, "operation", "write")


def test_found_paths_get_the_same_answers():
    permit = WithPolicy(DOCS)
    found = ["docs/a", "docs/secret", "src/a"]
    assert [permit.in_scope(path) for path in found] == [True, True, False]
    assert [permit.allows(path, "read") for path in found] == [True, False, False]
    assert not permit.allows("docs/a", "write")
    assert denial(permit.require, "read", paths=found) == (2, "out-of-scope", "src/a")
    assert denial(permit.require, "write", paths="docs/a") == (3, "operation", "write")
    assert permit.check("./docs//a", "read") == "docs/a"
    assert denial(permit.check, "docs/../a", "read") == (2, "out-of-scope", "a")


@pytest.mark.parametrize("path", ["docs\\a", "docs/../src/a", "docs/a\\..\\..\\b", "docs/a\n"])
def test_a_found_name_is_never_reinterpreted(path):
    permit = Permit(DOCS)
    assert not any([permit.allows(path, "read"), permit.in_scope(path), permit.reaches(path)])


def test_a_found_name_need_not_be_utf8():
    assert Permit(DOCS, protected="**/.git").allows(b"docs/caf\xe9".decode(errors="surrogateescape"), "read")


def test_a_denial_is_its_own_error_payload():
    with pytest.raises(Denied) as caught:
        WithPolicy(ALL).check("secret", "read")
    assert caught.value.details == {"lacks": "clearance"}
    assert caught.value.payload == {
        "denied": "policy",
        "message": "A policy forbids this use of the path.",
        "path": "secret",
        "lacks": "clearance",
    }


@pytest.mark.parametrize(
    ("change", "wider"),
    [
        ({}, []),
        ({"scope": "src/a/*.py", "allow": [], "privileges": [], "expires_at": 99}, []),
        ({"allow": ["read", "write"], "deny": "write"}, []),
        ({"scope": ["src/a", "docs"]}, ["scope"]),
        ({"allow": "write"}, ["operations"]),
        ({"privileges": "clearance"}, ["privileges"]),
        ({"expires_at": 101}, ["expiry"]),
        ({"expires_at": None}, ["expiry"]),
    ],
)
def test_narrowing(change, wider):
    parent = Grant("src", allow=["read", "write"], deny="write", privileges="key", expires_at=100)
    child = Grant(**{"scope": "src", "allow": "read", "privileges": "key", "expires_at": 100, **change})
    assert child.exceeds(parent) == wider


def test_a_parent_that_never_expires_allows_any_expiry():
    assert DOCS.exceeds(ALL) == Grant("a", allow="read", expires_at=5).exceeds(ALL) == []


words = st.sets(st.sampled_from(["read", "write"]))
scopes = st.lists(st.sampled_from(["**", "a", "a/b", "*/b", "**/b", "b/*"]), max_size=2)
grants = st.builds(Grant, scopes, allow=words, deny=words, privileges=words)


@given(st.lists(grants, min_size=1, max_size=3))
def test_a_chain_allows_exactly_what_all_its_grants_do(chain):
    permit = Permit(*chain)
    for path in ["a", "b", "a/b", "a/c", "b/b", "c/c/b"]:
        for word in ["read", "write"]:
            assert permit.allows(path, word) == all(Permit(grant).allows(path, word) for grant in chain)
            assert (word in permit.privileges) == all(word in grant.privileges for grant in chain)


@pytest.mark.parametrize(("root", "glob"), [("/srv/shop", "/srv/shop/keys/*.pem"), ("C:\\shop", "c:\\shop\\keys")])
def test_a_protected_glob_may_spell_out_the_root(root, glob):
    permit = Permit(Grant("**", allow="read"), roots=[root], protected=[glob, "/vault"])

    assert [permit.allows(path, "read") for path in ("keys/tls.pem", "vault/a", "README.md")] == [False, False, True]
