"""The ids of the protected content that has passed through the filter in this clone, sealed and in clear.

Each is a file named by the id, so that the hook can look it up from a shell. With it, the hook knows a secret at any
other path, and passes a blob that the filter has just sealed without starting Python.
"""

from __future__ import annotations

import os
from contextlib import suppress

from cryptography.hazmat.primitives.hashes import SHA1, SHA256, Hash

from tovio.git.content import Content
from tovio.git.process import encode
from tovio.git.repository import Repository
from tovio.permissions import inherit_mode, make_directory

DIRECTORY = "seen"
_SHORTEST = 8  # bytes: shorter files are too often equal by chance
_UNSEALED = b"/unsealed\n"  # which no path is


class Seen:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._directory = os.path.join(os.path.dirname(repo.db.path), DIRECTORY)

    def __contains__(self, oid: str) -> bool:
        return os.path.exists(os.path.join(self._directory, oid))

    def add(self, blob: bytes, plaintext: Content = b"", sealed_for: str | None = None) -> None:
        """Notes a sealed blob and what it holds. `sealed_for` is a path at which it may be committed unchecked."""
        with suppress(OSError):  # a repository that can only be read takes no commits
            if blob:
                self._write(self._id(blob), encode(sealed_for + "\n") if sealed_for else b"")
            if len(plaintext) >= _SHORTEST:
                for text in {bytes(plaintext), bytes(plaintext).replace(b"\r\n", b"\n")}:  # as git may store it
                    self._write(self._id(text), b"")

    def allow_in_clear(self, oid: str) -> None:
        self._write(oid, _UNSEALED)

    def is_allowed_in_clear(self, oid: str) -> bool:
        with suppress(FileNotFoundError), open(os.path.join(self._directory, oid), "rb") as file:
            return file.read() == _UNSEALED
        return False

    def clear(self) -> None:
        import shutil

        shutil.rmtree(self._directory, ignore_errors=True)

    def _id(self, blob: bytes) -> str:
        """Not by `hashlib`, which would load a second OpenSSL while git waits."""
        hasher = Hash(SHA1() if self._repo.algorithm == "sha1" else SHA256())
        hasher.update(b"blob %d\0" % len(blob))
        hasher.update(blob)
        return hasher.finalize().hex()

    def _write(self, oid: str, text: bytes) -> None:
        if text or oid not in self:
            make_directory(self._directory)
            with open(os.path.join(self._directory, oid), "wb") as file:
                file.write(text)
            inherit_mode(file.name)
