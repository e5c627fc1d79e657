"""The person who runs a command: their keys, and their way to change the trust branch."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from tovio.core import attributes
from tovio.core.identity import Identity, load_identity
from tovio.core.registry import live_chains
from tovio.core.repository import Repository
from tovio.core.sealing import Keyring, hand_keys, human_keyring, wrap_key
from tovio.core.trust import BRANCH, State, Trust, accept, current_trust, state_at, write_state
from tovio.errors import TovioError


class Human:
    """They may have no keys at all, as in a pull request's check; only signing needs them."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.identity = load_identity()
        if repo.tip(BRANCH):
            attributes.refresh(repo, self.trust)  # the branch may have been fetched with plain git

    @property
    def trust(self) -> Trust:
        return current_trust(self.repo)

    @property
    def keyring(self) -> Keyring:
        return human_keyring(self.identity, self.trust.state)

    @property
    def signer(self) -> Identity:
        trust = self.trust
        if not self.repo.tip(BRANCH):  # a remote's branch serves for verifying, but not for changing
            raise TovioError("not-initialised")
        if not self.identity or not trust.is_human(self.identity.did):
            raise TovioError("not-a-human")
        return self.identity

    @contextmanager
    def amending(self, message: str) -> Iterator[State]:
        """Give a copy of the trust state to change, under the write lock, and commit it at the end.

        Every token can read the message, so it names no path.
        """
        with self.repo.db.transaction():
            signer, trust = self.signer, self.trust
            state = state_at(self.repo, trust.tip)
            yield state
            if state != trust.state:
                share_keys(signer, state)
                self.adopt(write_state(self.repo, signer, trust.tip, state, message))

    def adopt(self, tip: str) -> None:
        """Make a checked tip current, with the filter's patterns and the live tokens' keys to match."""
        with self.repo.db.transaction():
            accept(self.repo, tip)
            trust, keyring = self.trust, self.keyring
            attributes.refresh(self.repo, trust)
            for chain in live_chains(self.repo, trust):
                hand_keys(self.repo, trust, keyring, chain)


def share_keys(holder: Identity, state: State) -> None:
    """Leave each key that the holder has wrapped to every human, and none wrapped to anyone else."""
    keyring, wraps = human_keyring(holder, state), {}
    for did, human in state["humans"].items():
        for key_id, policy in state["keys"].items() if not human["removed"] else ():
            if wrapped := state["wraps"].get(name := f"{key_id} {did}"):
                wraps[name] = wrapped
            elif keyring.has(key_id):
                wraps[name] = wrap_key(human["exchange_key"], key_id, keyring.key(key_id, policy))
    state["wraps"] = wraps
