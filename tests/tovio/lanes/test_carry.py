"""A base that is rewritten: only the agent's own changes are carried over, and they still verify."""

import json
import shutil
import subprocess

import pytest

from tests.support import needs_program
from tests.tovio.forgery import assert_does_not_land, forge, identity_of, rewrite
from tovio.git.objects import FILE, Entry
from tovio.git.tree import Tree
from tovio.lanes.human_commits import Committer
from tovio.lanes.merge import Merger
from tovio.trust.branch import current_trust

pytestmark = pytest.mark.slow

TEXT = "".join(f"line {number}\n" for number in range(20))


def subjects(project, name="main"):
    return project.git("log", "--format=%s", name).splitlines()


def amend(project, files):
    project.git("reset", "-q", "--hard", "HEAD^")
    project.commit(files, "Amended")


def forget_what_is_unreachable(project):
    project.git("reflog", "expire", "--expire=now", "--all"), project.git("gc", "-q", "--prune=now")


@pytest.fixture
def agent(project):
    """An agent with two commits, on a base whose last commit is about to be dropped."""
    project.commit({"src/text": TEXT}, "Kept"), project.commit({"leak": "dropped"}, "Dropped")
    agent = project.hire("a", "src/**", model="m1", can_delegate=True)
    agent.first = agent.commit({"src/one": "1"}, "One", reasoning_summary="Because")
    agent.second = agent.commit({"src/text": TEXT.replace("line 2\n", "the agent's\n")}, "Two")
    return agent


@pytest.mark.parametrize("commands", [["land"], ["update", "land"]])
@pytest.mark.parametrize("how", ["amend", "rewind", "rewind and forget"])
def test_no_dropped_commit_returns(project, agent, how, commands):
    amend(project, {"README.md": "new"}) if how == "amend" else project.git("reset", "-q", "--hard", "HEAD^")
    how.endswith("forget") and forget_what_is_unreachable(project)
    before = subjects(project)
    assert "was dropped from `main`" in project.refusal("verify", "a")["cause"]
    outcomes = [project.tovio(command, "a")["outcome"] for command in commands]
    assert outcomes == ["carried", "fast-forward"][: len(commands)]
    assert subjects(project) == ["Two", "One", *before] and not (project.path / "leak").exists()
    assert project.tip("agent/a") == project.tip("main") and project.git("fsck", "--strict", "--no-dangling") == ""
    assert agent.commit({"src/three": "3"})["verified"] and project.tovio("land", "a")["outcome"] == "fast-forward"


def test_a_carried_commit_keeps_its_author_and_provenance_and_verifies_without_the_originals(project, agent):
    before = agent.call("log")["changes"][1]
    amend(project, {"README.md": "new"}), project.tovio("update", "a")
    amend(project, {"README.md": "newer"}), project.tovio("update", "a")
    forget_what_is_unreachable(project)
    assert (
        project.git("log", "-1", "--format=%an %ae, %cn %ce", "agent/a") == "a did:tovio:agent/a, Ada Ada@example.com"
    )
    after = agent.call("log")["changes"][1]
    carried = {"carried_by": project.tovio("human", "show")["did"], "originals": [agent.first["git_commit"]]}
    assert after == before | {"git_commit": project.tip("agent/a^"), "provenance": before["provenance"] | carried}
    assert project.tovio("log", "a")["changes"][1]["rationale"] == "Because"
    stranger = project.clone("stranger", source=project.path.as_uri())
    assert stranger.run_git("cat-file", "-e", agent.first["git_commit"]).returncode
    assert stranger.tovio("verify", "a")["lanes"][0]["commits"] == 2


def test_a_commit_that_landed_and_was_rebased_does_not_appear_twice(project, agent):
    project.tovio("land", "a"), agent.commit({"src/one": "changed"}, "Three")
    project.git("rebase", "-q", "--onto", "HEAD~3", "HEAD~2")
    assert project.tovio("land", "a")["commits"] == 1
    assert subjects(project) == ["Three", "Two", "One", "Kept", "A human's change"]


def test_a_commit_that_was_picked_onto_the_base_does_not_appear_twice(project, agent):
    project.commit({"other": "o"}, "Other"), project.git("cherry-pick", agent.first["git_commit"])
    assert project.tovio("land", "a")["commits"] == 1
    assert subjects(project)[:4] == ["Two", "One", "Other", "Dropped"]


def test_a_landing_that_was_undone_is_left_out_until_it_is_accepted(project, agent):
    project.tovio("land", "a"), project.git("reset", "-q", "--hard", "HEAD~2")
    result, first = project.tovio("land", "a"), agent.first["git_commit"][:12]
    assert result["outcome"] == "up-to-date" and f"--accept {first}" in result["note"]
    agent.commit({"src/one": "mended"})
    assert f"--accept {first}" in project.refusal("land", "a")["cause"]
    assert project.tovio("land", "a", "--accept", first)["commits"] == 3


def test_amending_a_commit_outside_the_scope_leaves_no_conflict(project, agent):
    amend(project, {"leak": "rewritten"})
    assert project.tovio("update", "a")["conflicts"] == []
    project.tovio("land", "a")
    assert (project.path / "leak").read_text() == "rewritten"


@pytest.mark.parametrize("again", ["never", "while open", "once resolved"])
def test_a_conflict_in_carrying_is_the_agents_to_resolve(project, again):
    project.commit({"src/text": TEXT}, "Kept"), project.commit({"src/text": TEXT + "dropped\n"}, "Dropped")
    agent = project.hire("a", "src/**")
    agent.commit({"src/one": "1"}, "One")
    agent.commit({"src/text": agent.read("src/text").replace("line 2\n", "the agent's\n")}, "Two")
    agent.commit({"src/three": "3"}, "Three")
    theirs = TEXT.replace("line 2\n", "the human's\n").replace("line 9\n", "elsewhere\n")
    amend(project, {"src/text": theirs})
    assert "tovio update" in project.refusal("land", "a")["cause"]
    assert project.tovio("update", "a")["conflicts"] == [{"path": "src/text", "kind": "text"}]
    assert subjects(project, "agent/a")[:3] == ["Two", "One", "Amended"] and project.code("land", "a") == "TVO-LANE-006"
    if again == "while open":
        amend(project, {"src/text": (theirs := theirs.replace("elsewhere", "amended again"))})
        assert project.tovio("update", "a")["conflicts"]
    forget_what_is_unreachable(project)
    agent.call("resolve_conflict", path="src/text", keep="ours", region=0), agent.commit()
    if again == "once resolved":
        amend(project, {"src/text": (theirs := theirs.replace("elsewhere", "amended again"))})
    project.tovio("land", "a")
    assert (project.path / "src/text").read_text() == theirs.replace("the human's", "the agent's")
    assert {"src/one", "src/three"} <= set(project.git("ls-files").split())
    assert not project.git("for-each-ref", "refs/tovio")


def test_what_an_update_once_merged_in_does_not_return(project, agent):
    project.commit({"src/text": TEXT.replace("line 2\n", "the human's\n") + "dropped\n"}, "Dropped too")
    project.tovio("update", "a")
    agent.call("resolve_conflict", path="src/text", keep="ours", region=0), agent.commit()
    amend(project, {"src/text": TEXT.replace("line 2\n", "the human's\n")}), project.tovio("land", "a")
    assert (project.path / "src/text").read_text() == TEXT.replace("line 2\n", "the agent's\n")


def test_sub_agents_work_is_carried_both_landed_and_not(project, agent):
    done, busy = (project.connect(agent.call("issue_sub_token", name=n, scope=["src/**"])["token"]) for n in "xy")
    done.commit({"src/x": "x"}, "X"), busy.commit({"src/y": "y"}, "Y"), agent.commit({"src/z": "z"}, "Z")
    project.tovio("land", "a+x"), amend(project, {})
    project.tovio("update", "a"), project.tovio("land", "a+y"), project.tovio("land", "a")
    assert sorted(subjects(project)[:6]) == ["Amended", "One", "Two", "X", "Y", "Z"]


def test_a_commit_of_the_humans_on_the_lane_is_carried_only_if_accepted(project, agent):
    project.git("switch", "-q", "agent/a")
    own = project.commit({"README.md": "mine"}, "Mine")
    project.git("switch", "-q", "main"), amend(project, {})
    assert f"{own[:12]} is not signed" in project.refusal("update", "a")["cause"]
    project.tovio("update", "a", "--accept", own), project.tovio("land", "a")
    assert subjects(project)[:4] == ["Mine", "Two", "One", "Amended"]


def test_a_squash_is_by_the_lanes_own_agent_though_a_sub_agent_came_last(project, agent):
    project.connect(agent.call("issue_sub_token", name="b", scope=["src/**"])["token"]).commit({"src/three": "3"})
    project.tovio("land", "a+b"), project.tovio("land", "a", "--squash")
    assert project.git("log", "-1", "--format=%an") == "a"
    assert agent.call("log", limit=1)["changes"][0]["author"] == "did:tovio:agent/a"


@pytest.mark.parametrize("path", ["README.md", "src/text", "src/b/kept"], ids=["read only", "parent's", "deleted"])
def test_a_carried_commit_is_held_to_a_sub_tokens_write_scope_and_operations(project, path):
    project.commit({"src/text": TEXT, "src/b/kept": "k"})
    parent = project.hire("a", "src/**", read="**", can_delegate=True)
    terms = {"scope": ["src/b/**"], "read_scope": ["**"], "ops": ["read", "write", "commit"]}
    project.connect(parent.call("issue_sub_token", name="b", **terms)["token"]).commit({"src/b/new": "n"})
    project.tovio("land", "a+b", "--squash"), project.tovio("verify", "a")
    repo, trailer = project.repository(), "--format=%(trailers:key=Tovio-Originals,valueonly)"
    fields = {"format": "tovio-change-v1.1", "originals": json.loads(project.git("log", "-1", trailer, "agent/a"))}
    tree, batch = Tree(repo, repo.tree_of(project.tip("agent/a"))), repo.batch()
    tree.put(path, None if "kept" in path else Entry(FILE, batch.add("blob", b"smuggled")))
    committer = Committer(repo, identity_of(project), "agent/a")
    project.git(
        "branch", "-f", "agent/a", committer.commit(batch, tree.save(batch), [project.tip("main")], "m", fields)
    )
    assert_does_not_land(project, "a", f"goes beyond its token: it changes `{path}`")


def test_a_rename_that_cannot_be_followed_is_named_to_the_human(project, agent):
    project.git("mv", "src/text", "moved"), project.commit({})
    assert "`main` has renamed `src/text` to `moved`" in project.refusal("land", "a")["cause"]
    assert "`main` has renamed `src/text` to `moved`" in project.tovio("update", "a")["note"]


def test_what_was_left_out_is_named(project, agent):
    dropped = project.tip("main")
    amend(project, {})
    assert f"{dropped[:10]} Dropped" in project.tovio("land", "a")["note"]


def test_an_original_beyond_its_token_is_not_carried(project, agent):
    forge(agent, {"README.md": b"x"}), forge(agent, {"README.md": b"# Shop\n"})
    assert "not in the token's scope" in project.refusal("land", "a", "--squash")["cause"]
    amend(project, {})
    assert project.code("update", "a") == project.code("land", "a") == "TVO-LANE-007"


def test_a_carried_commit_is_held_to_its_originals_chain_and_its_signature(project, agent):
    amend(project, {}), project.tovio("update", "a")
    honest, repo = project.tip("agent/a"), project.repository()
    rewrite(project, "agent/a", lambda raw: raw.replace(b"\n\nTwo", b"\n\nToo"))
    assert_does_not_land(project, "a", "does not match its signature")

    trailer = project.git("log", "-1", "--format=%(trailers:key=Tovio-Originals,valueonly)", honest)
    fields = {"format": "tovio-change-v1.1", "originals": json.loads(trailer)}
    tree, batch = Tree(repo, repo.tree_of(honest)), repo.batch()
    tree.put("README.md", Entry(FILE, batch.add("blob", b"smuggled")))
    wider = Committer(repo, identity_of(project), "agent/a").commit(batch, tree.save(batch), [honest], "m", fields)
    project.git("update-ref", "refs/heads/agent/a", wider)
    assert_does_not_land(project, "a", "goes beyond its token")

    project.git("update-ref", "refs/heads/agent/a", honest), forge(agent, {"README.md": b"x"}, **fields)
    assert_does_not_land(project, "a", "malformed trailers")


@pytest.mark.parametrize("order", [("revoke", "carry"), ("carry", "revoke"), ("carry", "revoke", "carry")])
def test_what_was_committed_before_a_revocation_still_lands_when_carried(project, agent, order):
    for number, step in enumerate(order):
        if step == "revoke":
            project.tovio("agent", "revoke", "a")
        else:
            amend(project, {"README.md": str(number)}), project.tovio("update", "a")
    assert project.clone("stranger", source=project.path.as_uri()).tovio("verify", "a")["verified"]


@pytest.mark.parametrize(("later", "verdict"), [(False, 0), (True, 13)])
def test_a_revocation_that_the_carrier_had_not_heard_of_applies_to_the_originals(project, agent, later, verdict):
    remote = project.publish()
    project.git("push", "-q", "origin", "agent/a")
    laptop = project.clone("laptop", source=remote.as_uri(), home=project.home)
    laptop.tovio("init"), project.tovio("agent", "revoke", "a")
    if later:
        forge(agent, {"src/late": b"late"}), project.git("push", "-q", "origin", "agent/a")
        laptop.git("fetch", "-q", "origin", "agent/a")
    amend(laptop, {}), laptop.tovio("update", "a"), laptop.git("push", "-q", "-f", "origin", "main", "agent/a")
    status, _, err = project.clone("check", source=remote.as_uri()).run("verify", "a")
    assert status == verdict and ("after a was revoked" in err) == later


def test_a_tombstone_applies_to_the_original(project, agent):
    laptop = project.clone("laptop", source=project.path.as_uri(), home=project.home)
    laptop.tovio("init"), amend(laptop, {}), laptop.tovio("update", "a")
    target = agent.second["git_commit"]
    project.tovio("obliterate", target, "--confirm", f"obliterate {target}"), laptop.tovio("sync")
    assert_does_not_land(laptop, "a", "was obliterated")


def test_a_clone_that_never_saw_the_old_base_is_told_to_name_the_fork_point(project, agent):
    fork = project.tip("main")
    amend(project, {})
    laptop = project.clone("laptop", home=project.home)
    laptop.tovio("init")
    assert f"--fork-point {fork[:12]}" in laptop.refusal("land", "a")["cause"]
    assert laptop.tovio("land", "a", "--fork-point", fork)["dropped"] == [fork]


def test_a_pushed_lane_is_said_to_need_a_forced_push(project, agent):
    project.publish(), project.git("push", "-q", "origin", "agent/a"), project.commit({"other": "o"})
    assert "note" not in project.tovio("update", "a")
    amend(project, {})
    assert "git push --force-with-lease origin agent/a" in project.tovio("update", "a")["note"]


@pytest.mark.parametrize("flags", [(), ("--message", "Do both")])
def test_a_squash_is_one_carried_commit_and_the_agent_carries_on(project, agent, flags):
    project.commit({"other": "o"}, "Other"), agent.write("src/later", "later")
    result = project.tovio("land", "a", "--squash", *flags)
    assert (result["outcome"], result["commits"], result["still_staged"]) == ("squashed", 2, 1)
    change = agent.call("log")["changes"][0]
    assert (change["message"], change["author"]) == (flags[1] if flags else "One\n\n* Two", "did:tovio:agent/a")
    assert change["provenance"]["originals"] == [agent.first["git_commit"], agent.second["git_commit"]]
    agent.commit(message="Later"), project.tovio("land", "a")
    assert subjects(project)[:3] == ["Later", flags[1] if flags else "One", "Other"]


def test_a_lane_that_could_not_be_moved_after_a_squash_does_not_land_twice(project, agent):
    project.commit({"src/db/schema.sql": "the human's"}), agent.write("src/db/schema.sql", "in the way")
    project.tovio("land", "a", "--squash"), agent.call("discard_changes"), agent.commit({"src/one": "2"}, "Three")
    assert project.tovio("land", "a")["commits"] == 1 and subjects(project)[:3] == ["Three", "One", "A human's change"]


@pytest.mark.parametrize("rewritten", [False, True])
@pytest.mark.parametrize("who", ["human", "agent", "both"])
def test_a_rename_in_scope_is_followed(project, agent, who, rewritten):
    rewritten and amend(project, {})
    if who != "human":
        agent.call("move_file", source="src/text", destination="src/new/name"), agent.commit()
    edited = TEXT.replace("line 9\n", "the human's\n")
    project.commit({"src/text": edited} if who == "agent" else {"src/text": None, "src/new/name": edited})
    project.tovio("update", "a")
    assert project.clone("stranger", source=project.path.as_uri()).tovio("verify", "a")["verified"]
    project.tovio("land", "a")
    assert (project.path / "src/new/name").read_text() == edited.replace("line 2\n", "the agent's\n")
    assert not (project.path / "src/text").exists()


@pytest.mark.parametrize("destination", ["docs/text", "src/keys/text"])
def test_a_rename_out_of_the_scope_or_into_a_policy_is_a_conflict(project, agent, destination):
    project.commit({"src/text": None, destination: TEXT})
    project.tovio("policy", "add", "keys", "--path", "src/keys/**", "--local")
    assert project.tovio("update", "a")["conflicts"] == [{"path": "src/text", "kind": "modify/delete"}]


def test_a_rename_with_an_edit_is_followed_under_one_policy(project):
    project.tovio("policy", "add", "keys", "--path", "keys/**"), project.commit({"keys/old": TEXT})
    project.hire("a", "keys/**", grant="keys").commit({"keys/old": TEXT + "the agent's\n"})
    project.commit({"keys/old": None, "keys/new": "the human's\n" + TEXT, "keys/other": "other\n"})
    project.tovio("land", "a")
    assert (project.path / "keys/new").read_text() == f"the human's\n{TEXT}the agent's\n"
    assert b"line 1" not in project.blob("main:keys/new")


def test_a_conflict_in_a_renamed_file_is_under_its_new_name(project, agent):
    project.commit({"src/text": None, "src/new": TEXT.replace("line 2\n", "the human's\n")})
    assert project.tovio("update", "a")["conflicts"] == [{"path": "src/new", "kind": "text"}]
    agent.call("resolve_conflict", path="src/new", keep="ours", region=0), agent.commit(), project.tovio("land", "a")
    assert "the agent's" in (project.path / "src/new").read_text() and not (project.path / "src/text").exists()


@needs_program("ssh-keygen")
def test_a_humans_commits_have_their_address_and_their_signature(project, agent, tmp_path):
    subprocess.run([shutil.which("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    (tmp_path / "signers").write_text(f"Ada@example.com {(tmp_path / 'key.pub').read_text()}")
    settings = {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": tmp_path / "key"}
    for name, value in (settings | {"gpg.ssh.allowedSignersFile": tmp_path / "signers"}).items():
        project.git("config", name, str(value))
    project.commit({"other": "o"}), project.tovio("update", "a")
    assert project.git("log", "-1", "--format=%G? %ae %ce", "agent/a") == "G Ada@example.com Ada@example.com"
    assert project.tovio("verify", "a")["verified"]
    amend(project, {}), project.tovio("land", "a")
    assert project.git("log", "-1", "--format=%G? %ae %ce") == "G did:tovio:agent/a Ada@example.com"

    agent.commit({"src/x": "x"})
    rewrite(project, "agent/a", lambda raw: raw.replace(b"\n\n", b"\ngpgsig another id\n\n", 1))
    assert_does_not_land(project, "a", "does not match its signature")


@pytest.mark.parametrize("named", ["original", "carried"])
def test_obliterating_a_carried_change_takes_its_original_too(project, agent, named):
    leaked = agent.commit({"src/leak": "a password"})["git_commit"]
    blob = project.tip("agent/a:src/leak")
    amend(project, {}), project.tovio("update", "a")
    target = leaked if named == "original" else project.tip("agent/a")
    project.tovio("obliterate", target, "--confirm", f"obliterate {target}")
    assert project.run_git("cat-file", "-e", blob).returncode and project.tovio("land", "a")["commits"] == 2


def test_a_lane_that_has_already_merged_a_rewritten_base_is_freed(project, agent):
    amend(project, {"leak": "rewritten"})
    repo, tips = project.repository(), [project.tip("agent/a"), project.tip("main")]
    merged = Merger(repo, current_trust(repo), agent.session.keyring).commits(*tips)
    committer = Committer(repo, identity_of(project), "agent/a")
    stuck = committer.commit(merged.batch, merged.tree, tips, "Merge", {"conflicts": merged.conflicts})
    project.git("update-ref", "refs/heads/agent/a", stuck)
    assert project.tovio("diff", "a")["conflicts"] and not project.tovio("update", "a")["conflicts"]
    project.tovio("land", "a")
    assert subjects(project)[:3] == ["Two", "One", "Amended"] and (project.path / "leak").read_text() == "rewritten"


@pytest.mark.parametrize("rewritten", [False, True])
@pytest.mark.parametrize(
    ("agents", "humans", "conflict"), [("src/a", None, "src/a"), (None, "src/h", "src/h"), ("src/a", "src/h", "src/a")]
)
def test_a_rename_against_a_deletion_or_another_rename_is_a_conflict(project, agents, humans, conflict, rewritten):
    project.commit({"src/text": TEXT})
    agent = project.hire("a", "src/**")
    agent.commit({"src/text": None} | ({agents: TEXT} if agents else {}))
    files = {humans: TEXT} if humans else {}
    amend(project, files) if rewritten else project.commit({"src/text": None} | files)
    assert project.tovio("update", "a")["conflicts"] == [{"path": conflict, "kind": "modify/delete"}]
    agent.call("resolve_conflict", path=conflict, keep="theirs"), agent.commit(), project.tovio("land", "a")
    assert project.git("ls-files", "src/a", "src/h", "src/text") == (humans or "")
