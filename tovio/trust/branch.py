"""The trust branch: a line of commits, each signed by a human of the one before, each holding the whole state.

The last tip that this clone accepted is pinned, and one that does not descend from it is refused.
"""

from functools import cached_property, lru_cache

from mcpcore.enforcement import InvalidGlob, Prohibition, Scope
from tovio.errors import TovioError
from tovio.git.objects import FILE, Entry, format_tree
from tovio.git.repository import Repository
from tovio.trust.crypto import digest
from tovio.trust.identity import Identity
from tovio.trust.state import Policy, State, format_state, parse_state
from tovio.trust.trailers import read_signed, sign_commit

BRANCH = "tovio/trust"
ATTRIBUTES_FILE = ".gitattributes"  # at the root it is never sealed, since every clone must be able to read it
_FILE_NAME = "trust.json"


class Trust:
    """The state at one commit of the branch."""

    def __init__(self, tip: str, state: State) -> None:
        self.tip = tip
        self.state = state
        self.policies = state.policies

    @cached_property
    def protected(self) -> dict[str, Policy]:
        """Each policy, by each of its globs."""
        return {glob: policy for policy in self.policies.values() for glob in policy.globs}

    @property
    def filtered(self) -> list[str]:
        """The globs whose files go through git's filter. Removed policies count, so that history stays readable."""
        return sorted({*self.protected, *self.state.retired})

    @cached_property
    def _covered(self) -> Prohibition:
        return Prohibition(list(self.protected))

    def policy_for(self, path: str) -> Policy | None:
        if path == ATTRIBUTES_FILE or not self.policies:
            return None
        return self.protected.get(self._covered.match(path) or "")

    @cached_property
    def _retired(self) -> Prohibition:
        return Prohibition(list(self.state.retired))

    def is_filtered(self, path: str) -> bool:
        """Whether a policy covers the path, or once did."""
        return bool(self.policy_for(path)) or (bool(self.state.retired) and self._retired.matches(path))

    def is_unknown(self, path: str, declared: Prohibition) -> bool:
        """Whether the path is among those declared to be protected, and yet no policy here covers it."""
        return path != ATTRIBUTES_FILE and declared.matches(path) and not self.policy_for(path)

    def is_human(self, did: str) -> bool:
        """Whether this is one of the repository's humans now. Those who were removed stay in the state."""
        return did in self.state.humans and not self.state.humans[did].removed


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
            check_commits(repo, tip, pinned)
            repo.db.set("trust", tip)
    return trust_at(repo, tip)


@lru_cache(maxsize=4)
def trust_at(repo: Repository, oid: str) -> Trust:
    return Trust(oid, state_at(repo, oid))


def state_at(repo: Repository, oid: str) -> State:
    try:
        return parse_state(repo.read(repo.tree(repo.commit(oid).tree)[_FILE_NAME].oid))
    except (KeyError, ValueError):
        raise TovioError("trust-forged", commit=oid, problem=f"has a missing or malformed {_FILE_NAME}") from None


def commits_of(repo: Repository, tip: str, stop: str | None = None) -> list[str]:
    """The commits after `stop`, or from the root if it is not among them, oldest first."""
    line, parents = [], [tip]
    while parents and parents[0] != stop:
        line.append(parents[0])
        parents = repo.commit(parents[0]).parents
    return line[::-1]


def check_commits(repo: Repository, tip: str, accepted: str | None) -> None:
    """Check each commit after one that is already accepted. Without one, the root vouches for itself."""
    for oid in commits_of(repo, tip, accepted):
        commit = repo.commit(oid)
        if accepted and not commit.parents:
            raise TovioError("trust-rewound", pinned=accepted)
        if len(commit.parents) > 1:
            raise TovioError("trust-forged", commit=oid, problem="is a merge")
        before, signed = trust_at(repo, commit.parents[0] if commit.parents else oid), read_signed(commit)
        signer = str(signed and signed.fields.get("signer"))
        if not (signed and before.is_human(signer) and signed.is_by(before.state.humans[signer].signing_key)):
            raise TovioError("trust-forged", commit=oid, problem="is not signed by one of the repository's humans")
        old, new = before.state, trust_at(repo, oid).state
        if (
            old.keys.keys() - new.keys
            or old.revocations.keys() - new.revocations
            or old.tombstones.keys() - new.tombstones
        ):
            raise TovioError("trust-forged", commit=oid, problem="takes back a revocation, a key or a tombstone")
    try:
        Prohibition(trust_at(repo, tip).filtered)
        for glob in trust_at(repo, tip).state.conventions:
            Scope(glob)
    except InvalidGlob:
        raise TovioError("trust-forged", commit=tip, problem=f"has a malformed glob in {_FILE_NAME}") from None


def fingerprint(repo: Repository, tip: str) -> str:
    """Names the root of the branch, so that two people can tell that they trust the same one."""
    return digest(repo.commit(commits_of(repo, tip)[0]).raw)


def write_state(repo: Repository, human: Identity, parent: str | None, state: State, message: str) -> str:
    """Write a commit of the branch, without moving the branch to it."""
    batch = repo.batch()
    tree = batch.add("tree", format_tree({_FILE_NAME: Entry(FILE, batch.add("blob", format_state(state)))}))
    commit = sign_commit(human, human.name, human.did, tree, filter(None, [parent]), message, {"signer": human.did})
    oid = batch.add("commit", commit)
    repo.write(batch)
    return oid


def accept(repo: Repository, tip: str) -> None:
    """Move the branch and the pin to a tip that has been checked."""
    with repo.db.transaction():
        repo.db.set("trust", tip)
        repo.move(BRANCH, tip, repo.tip(BRANCH))


def remember_synced(repo: Repository, remote: str, tip: str | None) -> None:
    if tip:
        repo.db.set(f"synced {remote}", tip)


def synced_tips(repo: Repository) -> dict[str, str]:
    """The tip that each remote had when this clone last synced with it."""
    rows = repo.db.execute("SELECT name, value FROM settings WHERE name LIKE 'synced %'")
    return {name.removeprefix("synced "): tip for name, tip in rows}
