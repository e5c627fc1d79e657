"""The commits that TOVIO makes for a human: with their git address, and with git's own signature if they sign."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from tovio.errors import TovioError
from tovio.git.loose import Batch
from tovio.git.objects import commit_bytes, person_now, without_git_signature
from tovio.git.repository import Repository
from tovio.lanes.changes import record
from tovio.trust.identity import Identity
from tovio.trust.trailers import with_trailers

_PERSON = r"(?P<NAME>.*?) ?<(?P<EMAIL>.*)> (?P<DATE>.*)"


class Committer:
    def __init__(self, repo: Repository, signer: Identity, lane: str) -> None:
        self._repo, self._signer, self._lane = repo, signer, lane

    def commit(
        self,
        batch: Batch,
        tree: str,
        parents: Sequence[str],
        message: str,
        fields: Mapping[str, object],
        author: str | None = None,
    ) -> str:
        """Store a signed commit, with the rest of the batch. `author` is as a commit's header has it."""
        people = {"AUTHOR": author or self._author, "COMMITTER": self._committer}
        unsigned = commit_bytes(tree, parents, people["AUTHOR"], people["COMMITTER"], message)
        raw = with_trailers(self._signer, unsigned, record(self._lane, self._signer.did) | dict(fields))
        if self._signs:
            self._repo.write(batch)
            batch, raw = self._repo.batch(), self._signed_by_git(raw, tree, parents, people)
        oid = batch.add("commit", raw)
        self._repo.write(batch)
        return oid

    def _signed_by_git(self, raw: bytes, tree: str, parents: Sequence[str], people: dict[str, str]) -> bytes:
        """Git makes the very same commit, and adds a header that signs all of it."""
        variables: dict[str, str] = {}
        for role, person in people.items():
            parts = match.groupdict() if (match := re.fullmatch(_PERSON, person)) else {}
            variables |= {f"GIT_{role}_{part}": "@" * (part == "DATE") + text for part, text in parts.items()}
        options = (word for parent in parents for word in ("-p", parent))
        command = "-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--gpg-sign", *options, tree
        git = self._repo.git.with_variables(**variables)
        signed = self._repo.read(git.run(*command, stdin=raw.partition(b"\n\n")[2]))
        if without_git_signature(signed) != raw:
            raise TovioError("git", command="commit-tree", problem="changed the commit that it was to sign")
        return signed

    @cached_property
    def _author(self) -> str:
        return self._person("AUTHOR")

    @cached_property
    def _committer(self) -> str:
        return self._person("COMMITTER")

    def _person(self, role: str) -> str:
        known = self._repo.git.run("var", f"GIT_{role}_IDENT", no=(128,))
        return known or person_now(self._signer.name, self._signer.did)

    @cached_property
    def _signs(self) -> bool:
        return self._repo.git.run("config", "--type=bool", "commit.gpgSign", no=(1,)) == "true"
