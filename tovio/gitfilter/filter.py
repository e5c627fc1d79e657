"""What git's filter and drivers do to a file, so that humans see plaintext and git stores only sealed blobs."""

from __future__ import annotations

import os
from contextlib import suppress

from tovio.errors import TovioError
from tovio.git import diff3
from tovio.git.content import Content, is_binary
from tovio.git.objects import Entry
from tovio.git.repository import Repository
from tovio.git.tree import Tree
from tovio.trust.branch import Trust
from tovio.trust.crypto import digest
from tovio.trust.sealing import Keyring, is_sealed, is_under, seal_of


class Filter:
    def __init__(self, repo: Repository, trust: Trust, keyring: Keyring) -> None:
        self._repo, self._trust, self.keyring = repo, trust, keyring
        self._index_file = os.path.join(self._repo.root, self._repo.git.run("rev-parse", "--git-path", "index"))
        self._index: tuple[object, dict[str, Entry]] = None, {}

    def smudge(self, blob: bytes) -> Content:
        """Without the key, the sealed bytes."""
        seal = seal_of(blob)
        return self.keyring.open(blob) if seal and self.keyring.has(seal.key) else blob

    def clean(self, path: str, content: bytes) -> bytes:
        """The index's blob if the file is unchanged, so that no rotation or old branch looks modified."""
        policy = self._trust.policy_for(path)
        if oid := self._indexed(path):
            with suppress(TovioError):
                blob = self._repo.read(oid)
                is_fit = is_under(blob, policy) if policy else is_sealed(blob)  # `git mv` may have brought it here
                if self.keyring.open(blob) == content and (is_fit or oid == self._committed(path)):
                    return blob
        if not policy:
            return content
        if is_sealed(content):
            if not self._repo.resolve(self._repo.batch().add("blob", content)):
                self.keyring.open(content)  # or text typed into a sealed file would be stored as it is
            return content
        return self.keyring.seal(policy, content)

    def shown(self, blob: bytes) -> Content:
        """What `git diff` compares."""
        seal = seal_of(blob)
        if seal and not self.keyring.has(seal.key):
            return f"Sealed under the policy {seal.policy}: {digest(blob)}\n".encode()
        content = self.keyring.open(blob)
        return f"Binary: {digest(bytes(content))}\n".encode() if is_binary(content) else content

    def merge(self, path: str, *blobs: bytes) -> tuple[bytes, bool]:
        """The merge of base, ours and theirs, as a blob with any conflict marked inside it, and whether it is clean."""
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
        return self.keyring.seal(policy, text) if policy else text, not regions

    def _indexed(self, path: str) -> str | None:
        if not os.path.exists(self._index_file):
            return None
        stat = os.stat(self._index_file)
        if self._index[0] != (version := (stat.st_ino, stat.st_mtime_ns, stat.st_size)):  # a rebase writes it often
            self._index = version, self._repo.index()
        entry = self._index[1].get(path)
        return entry.oid if entry else None

    def _committed(self, path: str) -> str | None:
        entry = Tree(self._repo, self._repo.tree_of(self._repo.resolve("HEAD"))).file(path)
        return entry.oid if entry else None


def _ended(text: bytes) -> bytes:
    return text if not text or text.endswith(b"\n") else text + b"\n"
