"""Protected content, as agents meet it."""

import base64
import contextlib
import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpcore.enforcement import Permit
from tests.tovio.forgery import assert_does_not_land, forge, identity_of
from tovio.agent.permit import AgentPermit
from tovio.errors import TovioError
from tovio.trust.branch import Trust
from tovio.trust.permit import PolicyPermit
from tovio.trust.registry import grant_keys
from tovio.trust.sealing import Keyring, human_keyring, is_sealed, seal_of

pytestmark = pytest.mark.slow

SECRET = "password=hunter2\n"


@pytest.fixture
def vault(project):
    """A project with one sealed file."""
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.hire("setup", "**", grant="secrets").commit({"secrets/db.env": SECRET})
    project.git("update-ref", "refs/heads/main", "agent/setup")
    project.git("reset", "-q", "--hard")
    return project


def reads(project):
    return [entry["path"] for entry in project.tovio("audit")["entries"] if entry["action"] == "read"]


def test_reading_needs_scope_then_the_grant_then_clearance(project):
    project.commit({"gated/key": "committed in clear, before the policy"})
    project.tovio("policy", "add", "gated", "--path", "gated/**", "--clearance")
    cleared = project.serve(project.agent("cleared", "**", grant="gated", secret_clearance=True))
    assert cleared.read("gated/key") == "committed in clear, before the policy"
    assert "secret_clearance=true" in cleared.client.stderr
    for missing, options in ("clearance", {"grant": "gated"}), ("grant", {"secret_clearance": True}):
        agent = project.serve(project.agent(missing, "**", **options))
        for path in "gated/key", "gated/absent", "GATED./key":
            envelope = agent.refusal("read_file", path=path)
            assert (envelope["code"], envelope["exit_code"]) == ("TVO-PERM-001", 13)
            assert envelope["context"] == {"path": path, "policy": "gated", "missing": missing}
    assert project.repository().db.value("SELECT count(*) FROM wraps") == 1


def test_an_out_of_scope_protected_path_reads_no_policy(vault, monkeypatch):
    agent, asked = vault.hire("a", "src/**", grant="secrets"), []
    policy_for = Trust.policy_for
    monkeypatch.setattr(Trust, "policy_for", lambda trust, path: asked.append(path) or policy_for(trust, path))
    envelope = agent.refusal("read_file", path="secrets/db.env")
    assert (envelope["code"], envelope["context"]) == ("TVO-TOKEN-001", {"path": "secrets/db.env"})
    assert agent.code("move_file", source="src/app/main.py", destination="secrets/x") == "TVO-TOKEN-001"
    assert asked == []
    assert agent.read("src/app/main.py") and asked


def test_without_the_key_every_tool_refuses_or_redacts(vault):
    agent = vault.serve(vault.agent("a", "**"))
    path = "secrets/db.env"
    assert agent.code("write_file", path=path, content="x") == "TVO-PERM-001"
    assert agent.code("edit_file", path=path, old_text="x", new_text="y") == "TVO-PERM-001"
    assert agent.code("delete_file", path=path) == "TVO-PERM-001"
    assert agent.code("move_file", source=path, destination="x") == "TVO-PERM-001"
    assert agent.code("resolve_conflict", path=path, keep="ours") == "TVO-PERM-001"
    marker = {"path": path, "status": "added", "redacted": True, "policy": "secrets", "missing": "grant"}
    assert agent.call("diff")["files"] == agent.call("diff", path=path)["files"] == [marker]
    assert agent.call("list_files", path="secrets")["files"] == [{"path": path, "policy": "secrets"}]
    entries = vault.tovio("audit")["entries"]
    assert [(entry["action"], entry["code"], entry["path"]) for entry in entries] == [
        ("denied", "TVO-PERM-001", path)
    ] * 7


def test_with_the_key_each_read_is_audited_and_each_write_is_sealed(vault):
    agent = vault.serve(vault.agent("a", "**", grant="secrets"))
    assert agent.read("secrets/db.env") == SECRET
    assert agent.call("search_text", query="hunter2") == {"matches": [], "files_not_searched": 1}
    assert agent.call("edit_file", path="secrets/db.env", old_text="2", new_text="3")["sealed"]
    assert agent.call("diff")["files"][0]["patch"].endswith("-password=hunter2\n+password=hunter3\n")
    agent.call("move_file", source="secrets/db.env", destination="secrets/new.env")
    agent.write("secrets/empty", "")
    agent.call("write_file", path="secrets/binary", content="AP8=", encoding="base64")
    assert reads(vault) == ["secrets/db.env"] * 4
    assert agent.commit()["verified"]
    assert all(is_sealed(vault.blob(f"agent/a:secrets/{name}")) for name in ("new.env", "binary"))
    assert [agent.read(f"secrets/{name}") for name in ("new.env", "empty", "binary")] == [
        "password=hunter3\n",
        "",
        "AP8=",
    ]


def test_a_move_stays_under_one_policy_and_needs_read(vault):
    vault.tovio("policy", "add", "other", "--path", "other/**")
    agent = vault.hire("a", "**", grant=["secrets", "other"])
    for source, destination in ("secrets/db.env", "public"), ("secrets/db.env", "other/x"), ("README.md", "secrets/x"):
        assert agent.code("move_file", source=source, destination=destination) == "TVO-PERM-002"
    blind = vault.hire("blind", "**", grant="secrets", deny="read")
    assert blind.code("move_file", source="secrets/db.env", destination="secrets/x") == "TVO-TOKEN-004"


def test_keys_are_delegated_only_when_asked_for(vault):
    parent = vault.hire("p", "**", grant="secrets", can_delegate=True)
    without, granted = (
        vault.connect(parent.call("issue_sub_token", name=name, scope=["secrets/**"], grants=grants)["token"])
        for name, grants in (("without", None), ("granted", ["secrets"]))
    )
    assert without.code("read_file", path="secrets/db.env") == "TVO-PERM-001"
    assert granted.read("secrets/db.env") == SECRET


def test_a_protected_marker_is_nowhere_on_disk_after_a_whole_life(project, tmp_path, capfd):
    marker, scratch = "MARKER-8c1f0e7a", tmp_path / "scratch"
    scratch.mkdir()
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.git("switch", "-q", "--detach")  # or landing would rightly put the plaintext in the human's work tree

    def hire(name):
        return project.serve(project.agent(name, "**", grant="secrets", base="main"), TMPDIR=scratch)

    def text(*lines):
        return "".join(f"{marker} {line}\n" for line in lines)

    first = hire("first")
    first.write("secrets/draft", text(*"abcdefg"))
    first.call("move_file", source="secrets/draft", destination="secrets/key")
    first.commit({"secrets/clean": text(*"abc")}, reasoning_summary=marker)
    project.tovio("land", "first")
    second = hire("second")
    first.commit({"secrets/key": text(*"1bcdef1"), "secrets/clean": text(*"Abc")})
    second.commit({"secrets/key": text(*"2bcdef2"), "secrets/clean": text(*"abC")})
    project.tovio("land", "first"), project.tovio("update", "second")
    assert marker in json.dumps(second.call("diff")) and marker in json.dumps(second.call("list_conflicts"))
    second.call("resolve_conflict", path="secrets/key", keep="ours", region=0)
    second.call("resolve_conflict", path="secrets/key", keep="theirs", region=1)
    second.refusal("edit_file", path="secrets/key", old_text=marker, new_text=marker)
    second.call("project_context")
    second.commit(reasoning_summary=marker)
    project.tovio("land", "second")
    assert (second.read("secrets/key"), second.read("secrets/clean")) == (text(*"2bcdef1"), text(*"AbC"))

    places = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert any(path.name.endswith("sqlite3-wal") for path in places)
    places["objects"] = project.run_git("cat-file", "--batch-all-objects", "--batch").stdout
    places["stderr"] = (first.client.stderr + second.client.stderr + capfd.readouterr().err).encode()
    forms = marker.encode(), marker.encode().hex().encode(), base64.b64encode(marker.encode())
    assert [place for place, data in places.items() if any(form in data for form in forms)] == []
    assert b"# Shop" in places["objects"]


def test_buffers_of_plaintext_are_zeroed_after_each_call(vault, monkeypatch):
    agent, buffers, make = vault.hire("a", "**", grant="secrets"), [], Keyring._buffer
    monkeypatch.setattr(Keyring, "_buffer", lambda ring, size: buffers.append(make(ring, size)) or buffers[-1])
    assert agent.read("secrets/db.env") == SECRET
    agent.write("secrets/new", SECRET)
    assert len(buffers) == 2 and all(buffer and not any(buffer) for buffer in buffers)


def test_with_enforcement_off_there_is_still_no_key_and_no_landing(vault, monkeypatch):
    agent = vault.hire("a", "src/**")
    with monkeypatch.context() as off:
        off.setattr(Permit, "_decide", lambda *_: None)
        off.setattr(Permit, "in_scope", lambda *_: True)
        off.setattr(Permit, "reaches", lambda *_: True)
        off.setattr(PolicyPermit, "check_policy", lambda *_: None)
        assert agent.read("README.md") == "# Shop\n"
        assert agent.code("read_file", path="secrets/db.env") == "TVO-PERM-001"
        assert agent.call("diff")["files"][0]["redacted"]
        assert agent.code("write_file", path="secrets/db.env", content="x") == "TVO-PERM-001"
        agent.commit({"README.md": "out of scope"})
    assert_does_not_land(vault, "a", "not in the token's scope")


def test_verified_is_the_result_of_really_verifying(vault, monkeypatch):
    monkeypatch.setattr(Keyring, "seal", lambda ring, policy, plaintext: bytes(plaintext))
    monkeypatch.setattr("tovio.agent.writing.commit.seal_of", lambda blob: seal_of(vault.blob("main:secrets/db.env")))
    assert vault.hire("a", "**", grant="secrets").commit({"secrets/x": "left in clear"})["verified"] is False


def test_a_commit_without_the_seal_or_the_grant_does_not_land(vault):
    vault.tovio("policy", "add", "other", "--path", "other/**")
    sealed = vault.blob("main:secrets/db.env")
    forge(vault.hire("a", "**", grant="secrets"), {"secrets/x": b"clear"})
    assert_does_not_land(vault, "a", "without the seal")
    forge(vault.hire("b", "**", grant="other"), {"other/x": sealed})
    assert_does_not_land(vault, "b", "without the seal")
    forge(vault.hire("c", "**"), {"secrets/x": sealed})
    assert_does_not_land(vault, "c", "lack of grant")
    clear = forge(vault.hire("d", "**"), {"secrets/x": b"clear"})
    plain = vault.git("commit-tree", "-p", "main", "-m", "Made without the filter", f"{clear}^{{tree}}")
    vault.git("branch", "-f", "agent/d", plain)
    assert "without the seal" in vault.refusal("land", "d", "--accept", plain)["cause"]


def test_what_was_committed_in_clear_before_its_policy_is_neither_searched_nor_indexed(project):
    project.commit({"secrets/settings.py": "def hunter2(): pass\n"})
    agent = project.hire("a", "**")
    assert agent.call("search_symbols", query="hunter2")["symbols"] and agent.read("secrets/settings.py")
    assert (cache := project.path / ".git/tovio/cache").exists()
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    assert not cache.exists()
    assert (
        agent.call("search_symbols", query="hunter2")["symbols"]
        == agent.call("search_text", query="hunter2")["matches"]
        == []
    )
    assert agent.code("read_file", path="secrets/settings.py") == "TVO-PERM-001"


def test_any_changed_byte_of_a_sealed_blob_is_detected(vault):
    agent, blob = vault.hire("a", "**", grant="secrets"), vault.blob("main:secrets/db.env")
    changed = [blob[:n] + bytes([blob[n] ^ 1]) + blob[n + 1 :] for n in range(len(blob))]
    for damaged in *changed, blob[:-1], blob[1:], blob + b"x":
        with pytest.raises(TovioError):
            agent.session.keyring.open(damaged)
    forge(agent, {"secrets/db.env": changed[-20]})
    assert agent.code("read_file", path="secrets/db.env") == "TVO-PERM-003"
    assert agent.call("diff")["files"][0]["damaged"]
    vault.git("switch", "-q", "agent/a")
    assert (vault.path / "secrets/db.env").read_bytes() == changed[-20]


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE audit SET entry = replace(entry, 'db.env', 'xx.env') WHERE number = 2",
        "UPDATE audit SET entry = 'x' WHERE number = 3",
        "UPDATE audit SET signature = (SELECT signature FROM audit WHERE number = 1) WHERE number = 2",
        "DELETE FROM audit WHERE number = 1",
        "DELETE FROM audit WHERE number = 2",
        "DELETE FROM audit WHERE number = 3",
        "DELETE FROM audit",
        "UPDATE audit SET number = 9 WHERE number = 2",
        "UPDATE tokens SET lane = 'agent/other' WHERE lane = 'agent/a'",
    ],
)
def test_a_changed_or_removed_audit_entry_is_detected_now_and_later(vault, tampering):
    agent = vault.hire("a", "**", grant="secrets")
    assert [agent.read("secrets/db.env") for _ in range(3)] and len(reads(vault)) == 3
    vault.repository().db.execute(tampering)
    assert vault.code("audit") == "TVO-PERM-005"
    agent.read("secrets/db.env")
    assert vault.code("audit") == "TVO-PERM-005"


def test_if_the_audit_entry_cannot_be_written_no_content_is_returned(vault):
    agent = vault.serve(vault.agent("a", "**", grant="secrets"))
    vault.repository().db.execute(
        "CREATE TRIGGER full BEFORE INSERT ON audit BEGIN SELECT raise(FAIL, 'disk full'); END"
    )
    for tool in "read_file", "diff":
        result = agent.raw(tool, path="secrets/db.env")
        assert result["isError"] and "TVO-STORE-002" in str(result) and "hunter2" not in str(result)
    assert agent.code("read_file", path="../outside") == "TVO-TOKEN-001"
    assert agent.read("README.md") == "# Shop\n"


def test_after_rotation_a_revoked_key_opens_nothing_new_and_live_tokens_go_on(vault):
    gone, live = vault.hire("gone", "**", grant="secrets"), vault.hire("live", "**", grant="secrets", can_delegate=True)
    child = vault.connect(live.call("issue_sub_token", name="c", scope=["**"], grants=["secrets"])["token"])
    gone.read("secrets/db.env")
    live.write("secrets/staged", "staged before the rotation")
    vault.tovio("agent", "revoke", "gone"), vault.tovio("policy", "rotate", "secrets")
    assert child.commit({"secrets/child": "child"})["verified"]
    assert live.read("secrets/db.env") == SECRET
    live.commit({"secrets/db.env": "new\n"})

    assert gone.session.keyring.open(vault.blob("main:secrets/db.env")) == SECRET.encode()
    for name in "agent/live:secrets/db.env", "agent/live:secrets/staged", "agent/live+c:secrets/child":
        with pytest.raises(TovioError, match="withheld"):
            gone.session.keyring.open(vault.blob(name))
    vault.tovio("land", "live")
    assert [vault.git("cat-file", "--filters", f"{commit}:secrets/db.env") for commit in ("main^", "main")] == [
        SECRET[:-1],
        "new",
    ]


def test_an_edit_staged_before_its_policy_is_sealed_or_refused_at_commit(project):
    project.tovio("policy", "add", "late", "--path", "/elsewhere")
    granted, keyless = project.hire("granted", "**", grant="late"), project.hire("keyless", "**")
    granted.write("late/x", "text"), keyless.write("late/x", "text")
    project.tovio("policy", "remove", "late"), project.tovio("policy", "add", "late", "--path", "late/**")
    assert granted.commit()["verified"] and is_sealed(project.blob("agent/granted:late/x"))
    assert (
        keyless.code("commit", message="m") == keyless.code("read_file", path="late/x", staged=True) == "TVO-PERM-001"
    )
    assert keyless.call("discard_changes")["discarded"] == ["late/x"]


def test_a_sealed_file_outside_any_policy_is_not_handed_out(vault):
    agent = vault.hire("a", "**")
    vault.tovio("policy", "remove", "secrets")
    assert agent.code("read_file", path="secrets/db.env") == "TVO-PERM-001"


def test_a_sealed_rationale_is_for_its_author_and_every_human_later_ones_too(vault):
    author = vault.hire("author", "**", grant="secrets")
    by_default = author.commit({"secrets/x": "x"}, reasoning_summary="sealed by default")["change_id"]
    author.commit({"y": "y"}, reasoning_summary="sealed on request", seal_rationale=True)
    author.commit({"secrets/z": "z"}, reasoning_summary="clear on request", seal_rationale=False)
    assert "sealed by" not in vault.git("log", "agent/author") and "sealed on" not in vault.git("log", "agent/author")
    assert author.call("provenance_graph", target=by_default)["nodes"][-1]["text"] == "sealed by default"

    later = vault.clone("later")
    later.tovio("init")

    def rationales(project):
        return [change["rationale"] for change in project.tovio("log", "author", "--limit", 3)["changes"]]

    assert rationales(later) == ["clear on request", None, None]
    vault.tovio("human", "add", later.tovio("human", "show")["public_key"]), later.tovio("sync")
    assert rationales(later) == rationales(vault) == ["clear on request", "sealed on request", "sealed by default"]
    vault.tovio("land", "author")
    assert vault.hire("other", "**", grant="secrets").call("provenance_graph", target=by_default)["nodes"][-1][
        "redacted"
    ]


def test_policies_may_not_overlap_in_any_spelling(vault):
    for glob in "Secrets/deep/**", "**/*.env":
        assert vault.code("policy", "add", "second", "--path", glob) == "TVO-PERM-004"
    assert vault.code("policy", "add", "secrets", "--path", "/x") == "TVO-LANE-011"
    assert vault.code("agent", "new", "a", "--scope", "**", "--grant", "unknown") == "TVO-LANE-010"


def test_an_entry_that_its_agent_rewrites_and_signs_again_breaks_the_chain(vault):
    agent, db = vault.hire("a", "**", grant="secrets"), vault.repository().db
    agent.read("secrets/db.env"), agent.read("secrets/db.env")
    entry = db.value("SELECT entry FROM audit WHERE number = 1").replace("db.env", "harmless")
    signature = agent.session.keys.sign("tovio-audit-v1", entry.encode())
    db.execute("UPDATE audit SET entry = ?, signature = ? WHERE number = 1", entry, signature)
    assert "the one before it was replaced" in vault.refusal("audit")["cause"]


def test_a_sub_token_is_handed_no_key_that_its_parent_lacks(vault):
    parent, child = vault.hire("p", "**").session, vault.hire("c", "**", grant="secrets").session
    repo, trust = child.repo, AgentPermit(child).trust
    keyring = human_keyring(identity_of(vault), trust.state)
    for grants, count in ([*parent.tokens.grants, *child.tokens.grants], 0), (child.tokens.grants, 1):
        repo.db.execute("DELETE FROM wraps")
        grant_keys(repo, trust, keyring, SimpleNamespace(grants=grants, leaf=child.tokens.leaf))
        assert repo.db.value("SELECT count(*) FROM wraps") == count


def test_a_damaged_record_of_the_logs_end_stops_reads_and_is_named(vault):
    agent = vault.hire("a", "**", grant="secrets")
    vault.repository().db.set("audit", "damaged")
    assert vault.code("audit") == agent.code("read_file", path="secrets/db.env") == "TVO-PERM-005"


def test_a_spliced_blob_opens_to_what_was_sealed_or_to_itself_or_not_at_all(vault):
    keyring, blob = vault.hire("a", "**", grant="secrets").session.keyring, vault.blob("main:secrets/db.env")

    @settings(max_examples=500)
    @given(st.integers(0, len(blob)), st.integers(0, len(blob)), st.binary(max_size=20))
    def check(end, start, between):
        spliced = blob[:end] + between + blob[start:]
        with contextlib.suppress(TovioError):
            assert keyring.open(spliced) == (SECRET.encode() if spliced == blob else spliced)

    check()


def test_a_file_past_the_limit_is_not_sealed(vault, monkeypatch):
    agent = vault.hire("a", "**", grant="secrets")
    monkeypatch.setattr("tovio.trust.sealing.MAX_BYTES", 4)
    assert agent.commit({"secrets/x": "four"}) and agent.read("secrets/x") == "four"
    assert agent.code("write_file", path="secrets/x", content="five!") == "TVO-MCP-005"


def test_more_globs_than_one_prohibition_holds(project):
    for name in "one", "two":
        project.tovio("policy", "add", name, "--path", *(f"{name}/{number}" for number in range(200)))
    agent = project.hire("a", "**")
    assert [agent.refusal("read_file", path=f"{n}/199")["context"]["policy"] for n in ("one", "two")] == ["one", "two"]
