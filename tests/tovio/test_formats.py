"""Each stored format: a kept sample still opens, and a newer version is refused by name.

The samples' keys were made for this test and guard nothing.
"""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from tests.tovio.forgery import forge, forge_trust, identity_of, stored_trust
from tovio.trust import audit

SAMPLES = Path(__file__).parent / "samples"
TOKEN, WHEN = "cap_33vkwy4hfhqrm176ffcq6ym2wg15myv8", 1798917410


@pytest.fixture
def sample(blank, monkeypatch):
    monkeypatch.setattr("time.time", lambda: WHEN)
    (blank.path / ".git/tovio").mkdir(parents=True)
    blank.git("init", "-q", "-b", "main")
    blank.git("fetch", "-q", "--update-head-ok", str(SAMPLES / "repository.bundle"), "refs/heads/*:refs/heads/*")
    blank.git("reset", "-q", "--hard")
    with contextlib.closing(sqlite3.connect(blank.path / ".git/tovio/tovio.sqlite3")) as db:
        db.executescript((SAMPLES / "database.sql").read_text())
    blank.home.mkdir()
    shutil.copy(SAMPLES / "identity.json", blank.home)
    return blank


def assert_refused(envelope, version):
    assert f"`{version}`" in envelope["cause"] and "Upgrade" in envelope["cause"]


def test_the_kept_samples_open(sample):
    assert [entry["path"] for entry in sample.tovio("audit")["entries"]] == ["secrets/key"]
    agent = sample.connect(TOKEN)
    assert (agent.read("secrets/key"), agent.read("staged", staged=True)) == ("sealed\n", "staged\n")
    assert sample.tovio("log", "a")["changes"][0]["rationale"] == "Sealed too"
    assert sample.tovio("land", "a")["commits"] == 1
    assert (sample.path / "secrets/key").read_text() == "sealed\n"


def test_a_newer_identity_or_database_is_refused(sample):
    sample.repository().db.execute("PRAGMA user_version = 2")
    assert_refused(sample.refusal("audit"), "tovio-database-v2")
    path = sample.home / "identity.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": "tovio-identity-v2"}))
    assert_refused(sample.refusal("audit"), "tovio-identity-v2")
    path.write_text("{")
    assert "identity.json is damaged" in sample.refusal("audit")["cause"]


def test_a_newer_trust_branch_is_refused(sample):
    repo, tip = sample.repository(), sample.tip("tovio/trust")
    newer = stored_trust(repo, tip) | {"version": "tovio-trust-v2"}
    repo.move("tovio/trust", forge_trust(repo, identity_of(sample), tip, newer, "Upgrade"), tip)
    assert_refused(sample.refusal("agent", "list"), "tovio-trust-v2")


def test_a_newer_change_seal_or_audit_entry_is_refused(sample):
    agent = sample.connect(TOKEN)
    forge(
        agent, {"secrets/key": sample.blob("agent/a:secrets/key").replace(b"-v1 ", b"-v3 ")}, format="tovio-change-v2"
    )
    assert_refused(sample.refusal("verify"), "tovio-change-v2")
    assert_refused(agent.refusal("read_file", path="secrets/key"), "tovio-sealed-v3")
    audit.append(agent.session.repo, agent.session.keys, lane="agent/a", version="tovio-audit-v2")
    assert_refused(sample.refusal("audit"), "tovio-audit-v2")
