"""The trust branch: a line of commits, each signed by a human of the one before, each holding the whole state.

The last tip that this clone accepted is pinned, and one that does not descend from it is refused.
"""

import json
import re
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from mcpcore.enforcement import MAX_GLOBS, InvalidGlob, Prohibition, Scope
from tovio.core.identity import Identity
from tovio.core.keys import digest
from tovio.core.objects import FILE, Entry, format_tree
from tovio.core.repository import Repository
from tovio.core.trailers import read_signed, sign_commit
from tovio.errors import TovioError, require_format

BRANCH = "tovio/trust"
FORMAT = "tovio-trust-v1"
_ID, _KEY = "[0-9a-f]{16}", "[0-9a-f]{64}"
# Each section maps names to values, which is all that replaying one clone's changes onto another's needs to know.
# Here is the shape of its values: a type, a pattern, or a list or mapping of shapes.
SECTIONS: dict[str, object] = {
    "humans": {"name": str, "signing_key": _KEY, "exchange_key": _KEY, "removed": bool},
    "policies": {"globs": [str], "clearance": bool, "key": _ID},
    "retired": str,
    "keys": str,
    "wraps": str,
    "rationale": {"key": _ID, "exchange_key": _KEY},
    "conventions": str,
    "revocations": {"tips": ["[0-9a-f]{40,64}"]},
    "tombstones": dict,
}
_PERMANENT = "keys", "revocations", "tombstones"
_FILE_NAME = "trust.json"

State = dict[str, dict[str, Any]]


class Policy(NamedTuple):
    name: str
    globs: list[str]
    clearance: bool
    key: str  # the id of the key that new content is sealed with


class Covered:
    """The paths that any number of globs cover, in every spelling."""

    def __init__(self, globs: list[str]) -> None:
        self._groups = [Prohibition(globs[start : start + MAX_GLOBS]) for start in range(0, len(globs), MAX_GLOBS)]

    def match(self, path: str) -> str | None:
        for group in self._groups:
            if glob := group.match(path):
                return glob
        return None


class Trust:
    """The state at one commit of the branch."""

    def __init__(self, tip: str, state: State) -> None:
        self.tip = tip
        self.state = state

    @cached_property
    def policies(self) -> dict[str, Policy]:
        return {name: Policy(name, p["globs"], p["clearance"], p["key"]) for name, p in self.state["policies"].items()}

    @cached_property
    def protected(self) -> dict[str, Policy]:
        """Each policy, by each of its globs."""
        return {glob: policy for policy in self.policies.values() for glob in policy.globs}

    @property
    def filtered(self) -> list[str]:
        """The globs whose files go through git's filter. Removed policies count, so that history stays readable."""
        return sorted({*self.protected, *self.state["retired"]})

    @cached_property
    def _covered(self) -> Covered:
        return Covered(list(self.protected))

    def policy_for(self, path: str) -> Policy | None:
        return self.protected.get(self._covered.match(path) or "")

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
    except (KeyError, TypeError, ValueError, RecursionError):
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
    if not _is_well_formed(trust_at(repo, tip)):
        raise TovioError("trust-forged", commit=tip, problem=f"has a malformed {_FILE_NAME}")


def _is_well_formed(trust: Trust) -> bool:
    state = trust.state
    if not all(_fits(value, shape) for section, shape in SECTIONS.items() for value in state[section].values()):
        return False
    try:
        Covered(trust.filtered)
        for glob in state["conventions"]:
            Scope(glob)
    except InvalidGlob:
        return False
    return "current" in state["rationale"] and _fits(list(trust.policies), [r"[A-Za-z0-9._-]{1,64}"])


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, type):
        return isinstance(value, shape)
    if not isinstance(value, type(shape)):
        return False
    if isinstance(shape, str):
        return bool(re.fullmatch(shape, value))
    if isinstance(shape, list):
        return all(_fits(item, *shape) for item in value)
    return all(_fits(value.get(name), inner) for name, inner in shape.items())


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
