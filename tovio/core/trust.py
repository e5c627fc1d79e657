"""The trust branch: a line of commits, each signed by a human of the one before, each holding the whole state.

The last tip that this clone accepted is pinned, and one that does not descend from it is refused.
"""

import json
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from mcpcore.enforcement import Prohibition
from tovio.core.identity import Identity
from tovio.core.keys import digest
from tovio.core.objects import FILE, Entry, format_tree
from tovio.core.repository import Repository
from tovio.core.trailers import read_signed, sign_commit
from tovio.errors import TovioError, require_format

BRANCH = "tovio/trust"
FORMAT = "tovio-trust-v1"
# Each section maps names to values, which is all that replaying one clone's changes onto another's needs to know.
SECTIONS = "humans", "policies", "retired", "keys", "wraps", "rationale", "conventions", "revocations", "tombstones"
_PERMANENT = "keys", "revocations", "tombstones"
_FILE_NAME = "trust.json"

State = dict[str, dict[str, Any]]


class Policy(NamedTuple):
    name: str
    globs: list[str]
    clearance: bool
    key: str  # the id of the key that new content is sealed with


class Trust:
    """The state at one commit of the branch."""

    def __init__(self, tip: str, state: State) -> None:
        self.tip = tip
        self.state = state
        self.policies = {name: Policy(name, **policy) for name, policy in state["policies"].items()}

    @cached_property
    def _protected(self) -> list[tuple[Prohibition, Policy]]:
        return [(Prohibition(policy.globs), policy) for policy in self.policies.values()]

    def policy_for(self, path: str) -> Policy | None:
        for paths, policy in self._protected:
            if paths.matches(path):
                return policy
        return None

    def is_human(self, did: str) -> bool:
        """Whether this is one of the repository's humans now. Those who were removed stay in the state."""
        return did in self.state["humans"] and not self.state["humans"][did]["removed"]


def current_trust(repo: Repository, tip: str | None = None) -> Trust:
    """The trust as it stands this instant. `tip` is the branch's, if the caller has only just read it."""
    tip = tip or repo.tip(BRANCH)
    if tip is None and not repo.db.exists() and not repo.tip_anywhere(BRANCH):
        raise TovioError("not-initialised")
    if tip is None or tip != repo.db.setting("trust"):
        with repo.db.transaction():  # whoever is moving the branch and the pin has finished once we hold the lock
            tip, pinned = repo.tip_anywhere(BRANCH), repo.db.setting("trust")
            if tip is None:
                raise TovioError("trust-rewound", pinned=pinned) if pinned else TovioError("not-initialised")
            check_line(repo, tip, pinned)
            repo.db.set("trust", tip)
    return trust_at(repo, tip)


@lru_cache(maxsize=4)
def trust_at(repo: Repository, oid: str) -> Trust:
    return Trust(oid, state_at(repo, oid))


def state_at(repo: Repository, oid: str) -> State:
    try:
        stored = json.loads(repo.read(repo.tree(repo.commit(oid).tree)[_FILE_NAME].oid))
        require_format(stored["version"], FORMAT)
        return {section: dict(stored[section]) for section in SECTIONS}
    except (KeyError, TypeError, ValueError):
        raise TovioError("trust-forged", commit=oid, problem=f"has no readable {_FILE_NAME}") from None


def line_of(repo: Repository, tip: str, stop: str | None = None) -> list[str]:
    """The commits after `stop`, or from the root if it is not among them, oldest first."""
    line, parents = [], [tip]
    while parents and parents[0] != stop:
        line.append(parents[0])
        parents = repo.commit(parents[0]).parents
    return line[::-1]


def check_line(repo: Repository, tip: str, accepted: str | None) -> None:
    """Check each commit after one that is already accepted. Without one, the root vouches for itself."""
    for oid in line_of(repo, tip, accepted):
        commit = repo.commit(oid)
        if accepted and not commit.parents:
            raise TovioError("trust-rewound", pinned=accepted)
        if len(commit.parents) > 1:
            raise TovioError("trust-forged", commit=oid, problem="is a merge")
        try:
            before, signed = trust_at(repo, commit.parents[0] if commit.parents else oid), read_signed(commit)
            signer = signed.fields["signer"] if signed else ""
            is_signed = (
                signed and before.is_human(signer) and signed.is_by(before.state["humans"][signer]["signing_key"])
            )
        except (KeyError, TypeError):  # anyone may have written the root
            is_signed = False
        if not is_signed:
            raise TovioError("trust-forged", commit=oid, problem="is not signed by one of the repository's humans")
        if any(before.state[name].keys() - trust_at(repo, oid).state[name].keys() for name in _PERMANENT):
            raise TovioError("trust-forged", commit=oid, problem="takes back a revocation, a key or a tombstone")


def fingerprint(repo: Repository, tip: str) -> str:
    """Names the root of the branch, so that two people can tell that they trust the same one."""
    return digest(repo.commit(line_of(repo, tip)[0]).raw)


def write_state(repo: Repository, human: Identity, parent: str | None, state: State, message: str) -> str:
    """Write a commit of the branch, without moving the branch to it."""
    batch = repo.batch()
    text = json.dumps({"version": FORMAT, **state}, indent=1, sort_keys=True) + "\n"
    tree = batch.add("tree", format_tree({_FILE_NAME: Entry(FILE, batch.add("blob", text.encode()))}))
    commit = sign_commit(human, human.name, human.did, tree, filter(None, [parent]), message, {"signer": human.did})
    oid = batch.add("commit", commit)
    repo.write(batch)
    return oid


def accept(repo: Repository, tip: str) -> None:
    """Move the branch and the pin to a tip that has been checked."""
    with repo.db.transaction():
        repo.db.set("trust", tip)
        repo.move(BRANCH, tip, repo.tip(BRANCH))
