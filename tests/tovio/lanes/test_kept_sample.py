"""A kept repository with a carried commit and a merge that follows a rename still verifies."""

from pathlib import Path

BUNDLE = Path(__file__).parent.parent / "samples/carried.bundle"


def test_the_kept_carried_commit_and_merge_verify(blank):
    blank.path.mkdir(), blank.git("init", "-q", "-b", "other")
    blank.git("fetch", "-q", str(BUNDLE), "refs/heads/*:refs/heads/*")
    assert blank.git("log", "-2", "--format=%B", "--first-parent", "agent/a").count("tovio-change-v1.1") == 2
    assert blank.tovio("verify", "a")["lanes"][0]["commits"] == 2
    merge, carried = blank.tovio("log", "a")["changes"]
    assert (merge["provenance"], carried["rationale"], carried["author"]) == (None, "Because", "did:tovio:agent/a")
