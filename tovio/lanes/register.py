"""Storing a new token and starting its lane, and putting away what an earlier token of that name left."""

from __future__ import annotations

from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.lanes.forks import forget_forks
from tovio.lanes.lane import Lane
from tovio.trust.branch import Trust
from tovio.trust.registry import all_chains, store
from tovio.trust.tokens import LANE_PREFIX, Token


def register_token(repo: Repository, trust: Trust, token: Token, start: str | None, keep_stage: bool = False) -> str:
    """Store a new token, and start its lane at a commit, unless there are unlanded commits on it to carry on.

    Returns a sentence about the stage that it has set aside, if any.
    """
    with repo.db.transaction():
        for chain in all_chains(repo, trust, token.lane):
            # Two lanes whose names differ only in case would be one file on macOS and Windows.
            if chain.state == "live" or chain.leaf.lane != token.lane:
                raise TovioError("exists", what="token for the agent", name=chain.leaf.name)
        store(repo, token)
        repo.db.set(start_setting(token), start or "")
        lane = Lane(repo, token.lane, token.base)
        notice = "" if keep_stage else set_stage_aside(repo, trust, lane)
        if start:
            lane.begin(trust, start)
    return notice


def set_stage_aside(repo: Repository, trust: Trust, lane: Lane) -> str:
    """Empty a lane's stage, keeping it under another name. Returns a sentence that says so, unless it was empty."""
    with repo.db.transaction():
        view = lane.view(trust)
        if not view.edits:
            repo.db.execute("DELETE FROM stages WHERE lane = ?", lane.name)  # sides chosen in a conflict
            return ""
        _rename_stage(repo, lane.name, f"{lane.name} aside {len(_set_aside(repo, lane.name)):06}")
    name = lane.name.removeprefix(LANE_PREFIX)
    return f"The staged edits that `{lane.name}` had are set aside. `tovio agent restore {name}` puts them back."


def restore_stage(repo: Repository, trust: Trust, lane: Lane) -> list[str]:
    """Put back the stage that was last set aside, and return its paths."""
    with repo.db.transaction():
        if not (stages := _set_aside(repo, lane.name)):
            raise TovioError("not-found", what="stage that was set aside from", name=lane.name)
        if edits := lane.view(trust).edits:
            raise TovioError("staged-in-the-way", lane=lane.name, paths=sorted(edits))
        repo.db.execute("DELETE FROM stages WHERE lane = ?", lane.name)
        _rename_stage(repo, stages[-1], lane.name)
        return sorted(lane.view(trust).edits)


def _set_aside(repo: Repository, lane: str) -> list[str]:
    return [name for (name,) in repo.db.execute("SELECT lane FROM stages WHERE lane GLOB ? ORDER BY 1", f"{lane} *")]


def _rename_stage(repo: Repository, old: str, new: str) -> None:
    for table in "stages", "edits":
        repo.db.execute(f"UPDATE {table} SET lane = ? WHERE lane = ?", new, old)


def forget_lane(repo: Repository, lane: str) -> None:
    """Delete a lane's stages and notes. Its tokens are only unlisted, since the audit log's signatures rest on them."""
    with repo.db.transaction():
        for table in "stages", "edits":
            repo.db.execute(f"DELETE FROM {table} WHERE lane = ? OR lane GLOB ?", lane, f"{lane} *")
        repo.db.execute("UPDATE tokens SET expires_at = '' WHERE lane = ?", lane)
        forget_forks(repo, lane)


def start_setting(token: Token) -> str:
    """The name of the setting that holds the commit from which a token's work began."""
    return f"start {token.signing_key}"
