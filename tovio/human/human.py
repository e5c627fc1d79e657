"""The person who runs a command: their keys, and their way to change the trust branch."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from tovio.errors import TovioError
from tovio.git.repository import Repository
from tovio.gitfilter import attributes, hooks
from tovio.trust.branch import BRANCH, Trust, accept, current_trust, state_at, write_state
from tovio.trust.identity import Identity, load_identity
from tovio.trust.sealing import Keyring, human_keyring
from tovio.trust.state import State


class Human:
    """The person who runs a command. Only signing needs their keys, so they may have none, as in CI."""

    def __init__(self, repo: Repository, *, refresh: bool = True) -> None:
        self.repo = repo
        self.identity = load_identity()
        if refresh and repo.tip(BRANCH):
            self._refresh_filter()  # the branch may have been fetched with plain git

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
    def editing_trust(self, message: str) -> Iterator[State]:
        """Give a copy of the trust state to change, under the write lock, and commit it at the end.

        Every token can read the message, so it names no path.
        """
        from tovio.trust.policy_keys import share_keys

        with self.repo.db.transaction():
            signer, trust = self.signer, self.trust
            state = state_at(self.repo, trust.tip)
            yield state
            if state != trust.state:
                share_keys(signer, state)
                self.adopt(write_state(self.repo, signer, trust.tip, state, message))

    def adopt(self, tip: str) -> None:
        """Make a checked tip current, with the filter's patterns and the live tokens' keys to match."""
        from tovio.trust.registry import grant_keys, live_chains  # git's filter starts without the tokens

        with self.repo.db.transaction():
            accept(self.repo, tip)
            trust, keyring = self.trust, self.keyring
            self._refresh_filter()
            self.guard_pushes()
            for chain in live_chains(self.repo, trust):
                grant_keys(self.repo, trust, keyring, chain)

    def guard_pushes(self) -> None:
        """Has pushes checked while this clone alone has a policy's key, or a protected file in clear."""
        from tovio.gitfilter.push import needs_checking

        hooks.guard_pushes(self.repo, needs_checking(self.repo, self.trust))

    def _refresh_filter(self) -> None:
        if attributes.refresh(self.repo, self.trust):
            attributes.share(self.repo)
            hooks.install(self.repo)
            self.guard_pushes()
