"""What git's filter and drivers do to a file, so that humans see plaintext and git stores only sealed blobs."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import cached_property

from tovio.errors import TovioError
from tovio.git.content import Content, is_binary
from tovio.git.repository import Repository
from tovio.git.tree import Tree
from tovio.gitfilter import caller, hooks
from tovio.gitfilter.lane_copy import read_mark
from tovio.gitfilter.seen import Seen
from tovio.trust.branch import Trust
from tovio.trust.crypto import digest
from tovio.trust.sealing import Keyring, as_stored, is_sealed, is_under, seal_of


class Filter:
    """The filter for one work tree, for as long as one git command runs."""

    def __init__(self, repo: Repository, trust: Trust, keyring: Keyring) -> None:
        self._repo, self._trust, self.keyring, self._seen = repo, trust, keyring, Seen(repo)
        # Git sets these for its filter wherever they are not the usual.
        git_directory = os.path.join(repo.root, os.environ.get("GIT_DIR", ".git"))
        self._index_file = os.path.join(repo.root, os.environ.get("GIT_INDEX_FILE", f"{git_directory}/index"))
        self._copy, self._index_version = read_mark(git_directory), self._version_of_index()

    def smudge(self, path: str, blob: bytes, is_checkout: bool = True) -> Content:
        """What the work tree gets: plaintext, or the sealed bytes where the key is not to be had."""
        policy = self._trust.policy_for(path)
        if self._trust.is_filtered(path):
            blob = as_stored(blob) or blob  # git read its attributes before we had taken the policy in
        if seal := seal_of(blob):
            if not self._may_open(seal.key):
                return blob
            self._seen.add(blob, plaintext := self.keyring.open(blob))
            return plaintext
        if policy and self._copy and not self._may_open(policy.key):  # it was committed before its policy
            return self.keyring.seal(policy, blob) if self.keyring.has(policy.key) else b""
        # A cherry-pick or a merge is about to commit a clear file here, and no hook would refuse it.
        if policy and blob and not is_checkout and self._hook_advice and caller.is_applying():
            raise TovioError("no-hook", remedy=self._hook_advice)
        return blob

    def clean(self, path: str, content: bytes) -> bytes:
        """What git stores. For an unchanged file that is the index's blob, so no rotation makes it look modified."""
        policy = self._trust.policy_for(path)
        advice = self._hook_advice if policy else None  # first, since the keys load meanwhile
        if oid := self._indexed(path):
            with suppress(TovioError):
                blob = self._repo.read(oid)
                is_fit = is_under(blob, policy) if policy else is_sealed(blob)  # `git mv` may have brought it here
                plaintext = self.keyring.open(content) if self._copy else content  # a copy may show it sealed
                if self.keyring.open(as_stored(blob) or blob) == plaintext and (is_fit or oid == self._committed(path)):
                    return blob
        if sealed := as_stored(content):
            if policy and not self._repo.resolve(self._repo.batch().add("blob", sealed)):
                self.keyring.open(sealed)  # or text typed into a sealed file would be stored as it is
            return sealed if self._trust.is_filtered(path) else content
        if not policy:
            if content and self._is_unknown(path) and caller.is_storing(self._index_file):
                raise TovioError("unknown-policy", path=path)
            return content
        blob = self.keyring.seal(policy, content)
        if advice and caller.is_storing(self._index_file):
            raise TovioError("no-hook", remedy=advice)
        self._seen.add(blob, content, sealed_for=None if advice else path)
        return blob

    def shown(self, blob: bytes) -> Content:
        """What `git diff` compares."""
        seal = seal_of(blob := as_stored(blob) or blob)
        if seal and not self._may_open(seal.key):
            return f"Sealed under the policy {seal.policy}: {digest(blob)}\n".encode()
        content = self.keyring.open(blob)
        return f"Binary: {digest(bytes(content))}\n".encode() if is_binary(content) else content

    def merge(self, path: str, *blobs: bytes) -> tuple[bytes, bool]:
        """The merge of base, ours and theirs, as a blob with any conflict marked inside it, and whether it is clean."""
        from tovio.git import diff3

        base, ours, theirs = map(self.keyring.open, blobs)
        if base in (ours, theirs) or ours == theirs:  # a side was only sealed, or sealed again
            pieces: diff3.Pieces = [bytes(theirs if base == ours else ours)]
        elif any(map(is_binary, (base, ours, theirs))):
            return blobs[1], False
        else:
            pieces = diff3.merge(base, ours, theirs)
        regions = diff3.regions_of(pieces)
        marked = [b"<<<<<<< ours\n%s=======\n%s>>>>>>> theirs\n" % (_ended(r.ours), _ended(r.theirs)) for r in regions]
        text, policy = diff3.join(pieces, marked), self._trust.policy_for(path)
        if not policy and self._is_unknown(path):
            raise TovioError("unknown-policy", path=path)
        # `git rerere` merges files of the work tree with a conflict that it recorded, and writes the result back there.
        is_rerere = re.search(rb"(?m)^<{7,}$", blobs[0]) and not any(map(is_sealed, blobs))
        return self.keyring.seal(policy, text) if policy and not is_rerere else text, not regions

    @cached_property
    def _hook_advice(self) -> str | None:
        return hooks.advice(self._repo, meanwhile=self._load_a_key)

    def _load_a_key(self) -> None:
        """The first key takes as long as asking git does, for the modules that it needs."""
        with suppress(TovioError):  # it is raised again if that key is used
            any(self.keyring.has(policy.key) for policy in self._trust.policies.values())

    def _may_open(self, key: str) -> bool:
        return (not self._copy or key in self._copy.keys) and self.keyring.has(key)

    def _is_unknown(self, path: str) -> bool:
        from tovio.gitfilter.gitattributes import declared

        return self._trust.is_unknown(path, declared(self._repo))

    def _indexed(self, path: str) -> str | None:
        if not path.isprintable():  # git's reader takes a name as a line
            entry = self._repo.index().get(path)
            return entry.oid if entry else None
        if self._index_version != (version := self._version_of_index()):  # a rebase writes it often
            self._index_version = version
            self._repo.release_objects()  # the reader reads the index only once
        return self._repo.resolve(f":0:{path}")

    def _version_of_index(self) -> tuple[int, ...]:
        with suppress(FileNotFoundError):
            stat = os.stat(self._index_file)
            return stat.st_ino, stat.st_mtime_ns, stat.st_size
        return ()

    def _committed(self, path: str) -> str | None:
        entry = Tree(self._repo, self._repo.tree_of(self._repo.resolve("HEAD"))).file(path)
        return entry.oid if entry else None


def _ended(text: bytes) -> bytes:
    return text if not text or text.endswith(b"\n") else text + b"\n"
