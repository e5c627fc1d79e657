"""Sub-tokens: never wider than their parent, and landing on their parent's lane."""

import json
import time
from unittest.mock import Mock

import pytest

from tests.tovio.forgery import assert_does_not_land, forge
from tovio.agent import delegation
from tovio.errors import TovioError
from tovio.trust.crypto import KeyPair
from tovio.trust.registry import store

pytestmark = pytest.mark.slow


@pytest.fixture
def parent(project):
    return project.serve(project.agent("p", "src/**", can_delegate=True, deny="delete", ttl="1h"))


def test_a_sub_token_is_a_hex_leaf_that_serves_as_the_sub_agents_own_token(project):
    parent = project.serve(project.agent("p", "src/**", can_delegate=True, deny="delete"))
    parent.commit({"src/app/plan.md": "plan"})
    issued = parent.call("issue_sub_token", name="c", scope=["src/app/**"], task="Do it", model="small")
    assert [(entry["action"], entry["to"]) for entry in project.tovio("audit")["entries"]] == [
        ("delegated", "agent/p+c")
    ]
    assert bytes.fromhex(issued["token"]) and issued["lane"] == "agent/p+c"
    assert issued["expires_at"] == parent.call("effective_scope")["expires_at"]

    child = project.serve(issued["token"])
    assert child.call("effective_scope")["allowed_ops"] == ["read", "write", "commit", "conflict:resolve", "check"]
    assert child.read("src/app/plan.md") == "plan"
    assert child.code("read_file", path="src/db/schema.sql") == "TVO-TOKEN-001"
    assert child.code("issue_sub_token", name="d", scope=["src/app/**"]) == "TVO-TOKEN-004"
    child.commit({"src/app/done.md": "done"})
    provenance = child.call("log")["changes"][0]["provenance"]
    assert provenance["delegation_chain"] == [project.tovio("agent", "show", name)["id"] for name in ("p", "p+c")]
    assert (provenance["model"], provenance["task"]) == ("small", "Do it")

    parent.commit({"src/db/more.sql": "more"})
    assert project.tovio("land", "p+c")["base"] == "agent/p"
    assert parent.read("src/app/done.md") == "done"
    assert project.tovio("land", "agent/p")["commits"] == 4
    assert (project.path / "src/app/done.md").read_text() == "done"


@pytest.mark.parametrize(
    ("terms", "wider"),
    [
        ({"scope": ["**"]}, "scope"),
        ({"scope": ["src/app/**", "src*"]}, "scope"),
        ({"ops": ["read", "delete"]}, "operations"),
        ({"ttl_seconds": 4000}, "expiry"),
        ({"secret_clearance": True}, "privileges"),
        ({"grants": ["secrets"]}, "privileges"),
    ],
)
def test_a_wider_sub_token_is_refused(project, parent, terms, wider):
    envelope = parent.refusal("issue_sub_token", **{"name": "c", "scope": ["src/**"], **terms})
    assert (envelope["code"], envelope["context"]) == ("TVO-TOKEN-006", {"wider": [wider]})
    assert [agent["name"] for agent in project.tovio("agent", "list")["agents"]] == ["p"]


@pytest.mark.parametrize(
    "terms", [{"name": "a/b"}, {"name": "a+b"}, {"name": "x.lock"}, {"name": ""}, {"scope": []}, {"scope": ["../x"]}]
)
def test_bad_terms_are_refused(parent, terms):
    assert parent.code("issue_sub_token", **{"name": "c", "scope": ["src/**"], **terms}) == "TVO-MCP-003"


def test_delegation_needs_both_the_flag_and_the_operation(project):
    for name, options in (
        ("a", {"allow": ["read", "sub-token:issue"]}),
        ("b", {"can_delegate": True, "deny": "sub-token:issue"}),
    ):
        assert project.hire(name, "**", **options).code("issue_sub_token", name="c", scope=["**"]) == "TVO-TOKEN-004"


def test_a_name_is_taken_until_its_token_is_revoked_which_spares_the_parent(project, parent):
    first = project.connect(parent.call("issue_sub_token", name="c", scope=["src/**"])["token"])
    for name in "c", "C":
        assert parent.code("issue_sub_token", name=name, scope=["src/**"]) == "TVO-LANE-011"
    project.tovio("agent", "revoke", "p+c")
    assert first.code("status") == "TVO-TOKEN-003"
    assert project.connect(parent.call("issue_sub_token", name="c", scope=["src/**"])["token"]).call("status")


def test_a_changed_leaf_is_refused(project, parent):
    leaf = json.loads(bytes.fromhex(parent.call("issue_sub_token", name="c", scope=["src/app/**"])["token"]))
    assert project.connect(leaf["secret"]).call("status")["lane"] == "agent/p+c"
    leaf["token"]["scope"] = ["**"]
    with pytest.raises(TovioError, match="wrongly signed"):
        project.connect(json.dumps(leaf).encode().hex())


def test_a_parent_that_signs_a_wider_token_by_itself_gains_nothing(project):
    secret = project.agent("p", "src/**", can_delegate=True)
    leaf = project.connect(secret).call("issue_sub_token", name="c", scope=["src/app/**"])["token"]
    child = project.connect(leaf)
    token, repo = child.session.tokens.leaf, project.repository()
    store(repo, token._replace(scope=["**"]).signed_by(KeyPair(secret.encode())))
    assert child.code("read_file", path="README.md") == "TVO-TOKEN-001"
    forge(child, {"README.md": b"x"})
    assert_does_not_land(project, "p+c", "not in the token's scope")
    other = {"agent": "did:tovio:agent/other"}
    for claims in other, other | {"lane": "agent/other"}, {"base": "main"}, {"authorized_by": "did:tovio:human/other"}:
        store(repo, token._replace(**claims).signed_by(KeyPair(secret.encode())))
        assert child.code("status") == "TVO-TOKEN-005"


def test_a_token_that_may_not_delegate_cannot_sign_a_child_by_itself(project, parent):
    leaf = parent.call("issue_sub_token", name="c", scope=["src/**"])["token"]
    child = project.connect(leaf).session
    secret = "cap_" + "1" * 32
    claims = {
        "lane": "agent/p+c+d",
        "agent": "did:tovio:agent/p+c+d",
        "base": "agent/p+c",
        "parent": child.keys.signing_key,
    }
    store(
        child.repo,
        child.tokens.leaf._replace(signing_key=KeyPair(secret.encode()).signing_key, **claims).signed_by(child.keys),
    )
    with pytest.raises(TovioError, match="may not delegate"):
        project.connect(secret)


def test_a_child_expires_with_its_parent(project, parent, monkeypatch):
    child = project.connect(parent.call("issue_sub_token", name="c", scope=["src/**"])["token"])
    project.tovio("agent", "renew", "p", "--ttl", "10s")
    assert child.call("effective_scope")["expires_at"] == project.tovio("agent", "show", "p")["expires_at"]
    assert project.code("agent", "renew", "p+c") == "TVO-MCP-003"
    later = time.time() + 12
    monkeypatch.setattr("time.time", lambda: later)
    assert child.code("status") == "TVO-TOKEN-002"


def test_a_childs_commits_after_its_parents_revocation_do_not_land(project, parent):
    child = project.connect(parent.call("issue_sub_token", name="c", scope=["src/**"])["token"])
    child.commit({"src/x": "before"})
    project.tovio("agent", "revoke", "p")
    assert project.tovio("verify", "p+c")["verified"]
    forge(child, {"src/x": b"after"})
    assert_does_not_land(project, "p+c", "after p was revoked")


def test_a_revocation_during_a_delegation_stops_it(project, monkeypatch):
    parent, mint = project.hire("p", "**", can_delegate=True), delegation.mint
    monkeypatch.setattr(delegation, "mint", lambda *a, **k: project.tovio("agent", "revoke", "p") and mint(*a, **k))
    assert parent.code("issue_sub_token", name="c", scope=["**"]) == "TVO-TOKEN-003"


@pytest.mark.parametrize(
    "damage",
    ["'{'", """replace(token, '"parent":null', '"parent":"' || key || '"')""", "(SELECT max(token) FROM tokens)"],
    ids=["not JSON", "its own parent", "another's"],
)
def test_a_damaged_token_stops_its_own_agent_and_no_other(project, damage):
    broken, sound = project.hire("a", "**"), project.agent("b", "**")
    project.repository().db.execute(f"UPDATE tokens SET token = {damage} WHERE lane = 'agent/a'")
    assert broken.code("status") == "TVO-TOKEN-005"
    assert project.serve(sound).hello["_meta"]["tovio/session"]["overlapping_agents"] == []
    assert [agent["name"] for agent in project.tovio("agent", "list")["agents"]] == ["b"]


def test_a_database_that_fails_is_not_taken_for_a_damaged_token(project, monkeypatch):
    project.agent("a", "**")
    monkeypatch.setattr("tovio.trust.registry.load_chain", Mock(side_effect=TovioError("storage", problem="locked")))
    assert project.code("agent", "new", "a", "--scope", "**") == "TVO-STORE-002"


def test_a_chain_without_its_root_does_not_land(project, parent):
    child = project.connect(parent.call("issue_sub_token", name="c", scope=["src/**"])["token"])
    forge(child, {"src/x": b"x"}, chain=[child.session.tokens.leaf._asdict()])
    assert_does_not_land(project, "p+c", "not rooted")


def test_no_two_lanes_differ_only_in_case_even_after_a_revocation(project):
    project.agent("a", "**"), project.tovio("agent", "revoke", "a")
    assert project.code("agent", "new", "A", "--scope", "**") == "TVO-LANE-011"
