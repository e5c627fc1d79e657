"""The trust branch: who can change it, rewinds, and keeping clones in step."""

import contextlib
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tovio.forgery import assert_does_not_land, forge_trust, identity_of, rewrite, stored_trust
from tests.tovio.test_parsers import values
from tovio.errors import TovioError
from tovio.gitfilter import attributes
from tovio.trust.branch import check_commits, state_at, trust_at
from tovio.trust.identity import Identity, parse_public_key
from tovio.trust.policy_keys import share_keys
from tovio.trust.trailers import sign_commit

pytestmark = pytest.mark.slow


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
    state = stored_trust(repo, tip)
    joined = state | {"humans": {outsider.did: parse_public_key(outsider.public_key)._asdict()}}
    human = identity_of(project)
    buried = state | {"tombstones": {"commit": {"change_id": "chg:0", "time": "", "by": ""}}}
    left = state | {"humans": {human.did: state["humans"][human.did] | {"removed": True}}}
    parents = [tip, project.tip("main")]
    merge = sign_commit(human, "ada", human.did, repo.tree_of(tip), parents, "Merge", {"signer": human.did})
    for forged in (
        forge_trust(repo, outsider, tip, joined, "Join"),
        forge_trust(repo, human, tip, state | {"revocations": {}}, "Forgive"),
        forge_trust(repo, human, tip, state | {"keys": {}}, "Forget"),
        forge_trust(repo, human, forge_trust(repo, human, tip, buried, "Bury"), state, "Unbury"),
        forge_trust(repo, human, forge_trust(repo, human, tip, left, "Leave"), state, "Come back"),
        project.git("commit-tree", "-p", tip, "-m", "Plain", f"{tip}^{{tree}}"),
        project.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=merge),
    ):
        project.git("update-ref", "refs/heads/tovio/trust", forged)
        assert agent.code("status") == "TVO-TRUST-003"
    project.git("update-ref", "refs/heads/tovio/trust", forge_trust(repo, human, tip, state, "Honest"))
    rewrite(project, "tovio/trust", lambda commit: commit.replace(b"Honest", b"Changed"))
    assert agent.code("status") == "TVO-TRUST-003"


def test_sync_replays_local_entries_on_top_of_the_remotes(project, colleague):
    agent = colleague.hire("a", "**")
    bystander = colleague.hire("b", "**")
    project.tovio("convention", "add", "src/**", "--text", "Test it")
    project.tovio("policy", "add", "one", "--path", "one/**")
    project.tovio("sync")
    colleague.tovio("agent", "revoke", "a", "--local")
    colleague.tovio("policy", "add", "two", "--path", "two/**", "--local")
    assert colleague.tovio("sync").items() >= {"remote": "origin", "received": 2, "sent": 2, "opened": 0}.items()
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
    assert colleague.tovio("sync", "--drop-clashes")["dropped"] == ["Add the policy mine"]
    assert "tovio" in colleague.git("check-attr", "filter", "mine/sealed-already")
    assert colleague.tovio("policy", "list") == project.tovio("policy", "list")
    assert agent.code("status") == "TVO-TOKEN-003"


def test_a_remote_that_was_rewound_is_put_right_and_one_that_was_rewritten_is_refused(project, colleague):
    project.agent("a", "**"), project.tovio("agent", "revoke", "a"), project.tovio("sync")
    project.git("push", "-q", "-f", "origin", "tovio/trust^:refs/heads/tovio/trust")
    assert project.tovio("sync")["sent"] == 1
    colleague.tovio("convention", "add", "x", "--text", "x", "--local")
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


def test_a_removed_human_with_the_whole_trust_branch_opens_nothing_new(project, colleague):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**"), project.tovio("sync"), colleague.tovio("sync")
    before = stored_trust(project.repository(), project.tip("tovio/trust"))
    colleague.tovio("human", "remove", "ada")
    after = stored_trust(colleague.repository(), colleague.tip("tovio/trust"))
    assert not any(identity_of(project).did in name for name in after["wraps"])
    assert before["rationale"] != after["rationale"] and before["policies"] != after["policies"]


def test_a_key_and_a_removal_that_are_replayed_reach_a_human_who_joined_meanwhile(project, colleague):
    project.tovio("convention", "add", "x", "--text", "x"), project.tovio("sync"), colleague.tovio("sync")
    colleague.tovio("convention", "remove", "x", "--local")
    colleague.tovio("policy", "add", "p", "--path", "/p", "--local")
    key = colleague.tovio("policy", "list")["policies"][0]["key"]
    newcomer = project.tovio("human", "add", Identity(b"c", "cy").public_key)["human"]
    project.tovio("sync"), colleague.tovio("sync", "--drop-clashes")
    assert f"{key} {newcomer}" in colleague.git("show", "tovio/trust:trust.json")
    assert colleague.code("convention", "remove", "x") == "TVO-LANE-010"


def test_a_policy_that_came_and_went_here_does_not_take_the_remotes_with_it(project, colleague):
    project.tovio("policy", "add", "keys", "--path", "keys/**"), project.tovio("sync")
    colleague.tovio("policy", "add", "keys", "--path", "typo/**"), colleague.tovio("policy", "remove", "keys")
    assert colleague.code("sync") == "TVO-TRUST-005"
    colleague.tovio("sync", "--drop-clashes")
    assert colleague.tovio("policy", "list") == project.tovio("policy", "list")


def test_a_new_human_clashes_with_a_new_key_and_a_removed_one_replays_nothing(project, colleague):
    colleague.tovio("human", "add", Identity(b"c", "cy").public_key, "--local")
    project.tovio("policy", "add", "keys", "--path", "keys/**"), project.tovio("sync")
    assert colleague.code("sync") == "TVO-TRUST-005"
    project.tovio("human", "remove", "bob"), project.tovio("sync")
    assert colleague.code("sync", "--drop-clashes") == "TVO-TRUST-004"


def test_of_two_who_each_ran_init_the_one_with_nothing_to_lose_can_give_way(project):
    remote = project.publish()
    project.git("push", "-q", "origin", ":tovio/trust")
    early, keyed, revoking = (project.clone(name, source=remote) for name in ("early", "keyed", "revoking"))
    assert [each.tovio("init")["trust"] for each in (early, keyed, revoking)] == ["created"] * 3
    keyed.tovio("policy", "add", "keys", "--path", "keys/**")
    revoking.agent("a", "**"), revoking.tovio("agent", "revoke", "a"), project.tovio("sync")
    fingerprint = project.tovio("init")["fingerprint"]
    assert fingerprint in early.refusal("sync")["cause"]
    early.tovio("sync", "--drop-clashes")
    assert early.tovio("init")["fingerprint"] == fingerprint
    assert keyed.code("sync", "--drop-clashes") == revoking.code("sync", "--drop-clashes") == "TVO-TRUST-003"
    project.git("remote", "add", "other", str(keyed.path))
    assert project.code("sync", "other", "--drop-clashes") == "TVO-TRUST-003"


def test_ordinary_mistakes_with_humans_and_remotes_are_named(project):
    twins = [Identity(secret, "twin") for secret in (b"1", b"2")]
    assert [project.tovio("human", "add", twin.public_key)["name"] for twin in twins] == ["twin"] * 2
    assert project.code("human", "add", twins[0].public_key) == "TVO-LANE-011"
    assert twins[1].did in project.refusal("human", "remove", "twin")["cause"]
    assert project.tovio("human", "remove", twins[1].did)["removed"] == twins[1].did
    assert project.code("sync") == project.code("policy", "rotate", "absent") == "TVO-LANE-010"
    clone = project.clone("clone", home=project.home)
    assert clone.code("sync") == clone.code("convention", "add", "x", "--text", "x") == "TVO-TRUST-001"
    clone.git("remote", "set-url", "origin", str(project.path / "gone"))
    assert "could not be asked" in clone.tovio("init")["warning"]


def test_a_trust_file_with_anything_in_it_is_usable_or_refused(project):
    (
        project.tovio("policy", "add", "p", "--path", "/p", "--local"),
        project.tovio("convention", "add", "c", "--text", "c"),
    )
    project.agent("a", "**"), project.tovio("agent", "revoke", "a")
    repo, human, tip = project.repository(), identity_of(project), project.tip("tovio/trust")

    def use(state):
        check_commits(repo, root := forge_trust(repo, human, None, state, "Anyone may write a root"), None)
        trust = trust_at(repo, root)
        trust.policy_for("p"), attributes.lines_for(trust.filtered), share_keys(human, state_at(repo, root))
        assert all(isinstance(policy.key, str) for policy in trust.policies.values())

    @settings(max_examples=150)
    @given(st.data(), values)
    def check(data, value):
        state = place = stored_trust(repo, tip)
        name = data.draw(st.sampled_from(sorted(place)))
        while isinstance(place[name], dict) and place[name] and data.draw(st.integers(0, 4)):
            place, name = place[name], data.draw(st.sampled_from(sorted(place[name])))
        place[name] = value
        with contextlib.suppress(TovioError):
            use(state)

    check()
    state = stored_trust(repo, tip)
    use(state)
    for change in (
        {"retired": {"..": "p"}},
        {"conventions": {"": "c"}},
        {"rationale": {}},
        {"policies": {"two words": state["policies"]["p"]}},
        {"revocations": {"key": {"lane": "agent/a", "time": "", "tips": ["--all"]}}},
    ):
        with pytest.raises(TovioError, match="malformed"):
            use(state | change)
