"""The trust branch: who can change it, rewinds, and keeping clones in step."""

import stat

import pytest

from tests.tovio.forgery import assert_does_not_land, identity_of, rewrite
from tovio.core.identity import Identity
from tovio.core.trust import state_at, write_state
from tovio.errors import TovioError


@pytest.fixture
def colleague(project):
    """A second human, in a clone of the same remote."""
    other = project.clone("bob", source=project.publish())
    other.tovio("init")
    project.tovio("human", "add", other.tovio("human", "show")["public_key"])
    project.tovio("sync"), other.tovio("sync")
    return other


def test_init_keeps_private_keys_private_and_can_be_run_again(blank):
    blank.create()
    assert stat.S_IMODE((blank.home / "identity.json").stat().st_mode) == 0o600
    tip = blank.tip("tovio/trust")
    assert blank.tovio("init")["trust"] == "kept" and blank.tip("tovio/trust") == tip
    token = blank.agent("a", "**")
    assert not any(token.encode() in path.read_bytes() for path in blank.path.parent.rglob("*") if path.is_file())


def test_init_in_a_clone_adopts_the_remotes_branch_and_trusts_no_one_new(project):
    clone = project.clone("clone", "--single-branch")
    adopted = clone.tovio("init")
    assert (adopted["trust"], adopted["is_trusted"]) == ("adopted", False)
    assert adopted["fingerprint"] == project.tovio("init")["fingerprint"]
    assert clone.code("agent", "new", "a", "--scope", "**") == "TVO-TRUST-004"
    assert clone.code("human", "add", clone.tovio("human", "show")["public_key"]) == "TVO-TRUST-004"


@pytest.mark.parametrize("rewind", [["branch", "-f", "tovio/trust", "tovio/trust^"], ["branch", "-D", "tovio/trust"]])
def test_rewinding_the_trust_branch_un_revokes_nothing(project, rewind):
    token = project.agent("a", "**")
    running = project.serve(token)
    project.tovio("agent", "revoke", "a")
    project.git(*rewind)
    assert running.code("status") == project.code("land", "a") == project.code("init") == "TVO-TRUST-002"
    with pytest.raises(TovioError) as refused:
        project.connect(token)
    project.git("update-ref", "refs/heads/tovio/trust", refused.value.context["pinned"])
    assert running.code("status") == "TVO-TOKEN-003"


def test_only_a_human_extends_the_branch_and_not_even_they_take_back_a_revocation(project):
    agent, repo = project.hire("a", "**"), project.repository()
    project.agent("b", "**"), project.tovio("agent", "revoke", "b")
    tip, outsider = project.tip("tovio/trust"), Identity(b"secret", "eve")
    state = state_at(repo, tip)
    joined = state | {"humans": {outsider.did: {"signing_key": outsider.signing_key, "removed": False}}}
    for forged in (
        write_state(repo, outsider, tip, joined, "Join"),
        write_state(repo, identity_of(project), tip, state | {"revocations": {}}, "Forgive"),
        project.git("commit-tree", "-p", tip, "-m", "Plain", f"{tip}^{{tree}}"),
        project.git("commit-tree", "-p", tip, "-p", "main", "-m", "Merge", f"{tip}^{{tree}}"),
    ):
        project.git("update-ref", "refs/heads/tovio/trust", forged)
        assert agent.code("status") == "TVO-TRUST-003"
    project.git("update-ref", "refs/heads/tovio/trust", write_state(repo, identity_of(project), tip, state, "Honest"))
    rewrite(project, "tovio/trust", lambda commit: commit.replace(b"Honest", b"Changed"))
    assert agent.code("status") == "TVO-TRUST-003"


def test_sync_replays_local_entries_on_top_of_the_remotes(project, colleague):
    agent = colleague.hire("a", "**")
    bystander = colleague.hire("b", "**")
    project.tovio("convention", "add", "src/**", "--text", "Test it")
    project.tovio("policy", "add", "one", "--path", "one/**")
    project.tovio("sync")
    colleague.tovio("agent", "revoke", "a")
    colleague.tovio("policy", "add", "two", "--path", "two/**")
    assert colleague.tovio("sync") == {"remote": "origin", "received": 2, "sent": 2, "opened": 0}
    project.tovio("sync")
    assert project.tip("tovio/trust") == colleague.tip("tovio/trust")
    assert project.git("rev-list", "--merges", "tovio/trust") == ""
    assert [policy["name"] for policy in project.tovio("policy", "list")["policies"]] == ["one", "two"]
    assert colleague.tovio("convention", "list") == {"conventions": [{"glob": "src/**", "text": "Test it"}]}
    assert agent.code("status") == "TVO-TOKEN-003" and bystander.call("status")


@pytest.mark.parametrize(
    "theirs",
    [
        ["policy", "add", "mine", "--path", "other/**"],
        ["policy", "add", "other", "--path", "mine/x"],
        ["human", "add", Identity(b"c", "cy").public_key],
    ],
)
def test_sync_refuses_clashing_changes_until_they_are_given_up(project, colleague, theirs):
    project.tovio(*theirs), project.tovio("sync")
    agent = colleague.hire("a", "**")
    colleague.tovio("policy", "add", "mine", "--path", "mine/**"), colleague.tovio("agent", "revoke", "a")
    before = colleague.tip("tovio/trust")
    assert colleague.code("sync") == "TVO-TRUST-005" and colleague.tip("tovio/trust") == before
    colleague.tovio("sync", "--drop-clashes")
    assert colleague.tovio("policy", "list") == project.tovio("policy", "list")
    assert agent.code("status") == "TVO-TOKEN-003"


def test_a_remote_that_was_rewound_is_put_right_and_one_that_was_rewritten_is_refused(project, colleague):
    project.agent("a", "**"), project.tovio("agent", "revoke", "a"), project.tovio("sync")
    project.git("push", "-q", "-f", "origin", "tovio/trust^:refs/heads/tovio/trust")
    assert project.tovio("sync")["sent"] == 1
    colleague.tovio("convention", "add", "x", "--text", "x")
    colleague.git("push", "-q", "-f", "origin", "tovio/trust")
    assert project.code("sync") == "TVO-TRUST-003"


def test_sync_refuses_a_remote_commit_that_no_human_signed(project):
    project.publish()
    plain = project.git("commit-tree", "-p", "tovio/trust", "-m", "Plain", "tovio/trust^{tree}")
    project.git("push", "-q", "origin", f"{plain}:refs/heads/tovio/trust")
    assert project.code("sync") == "TVO-TRUST-003"


def test_removing_a_human_withdraws_their_tokens(project, colleague):
    agent = colleague.hire("a", "**")
    agent.commit({"x": "x"})
    assert project.code("human", "remove", "ada") == "TVO-LANE-010"
    project.tovio("human", "remove", "bob"), project.tovio("sync"), colleague.tovio("sync")
    assert agent.code("status") == "TVO-TOKEN-003"
    assert_does_not_land(colleague, "a", "has been removed")
    assert colleague.code("convention", "add", "x", "--text", "x") == "TVO-TRUST-004"
