"""Sealed blobs, and the ring of policy keys that makes and opens them.

Sealing is AES-256-SIV, which is deterministic, so that git's clean filter gives the same blob for the same file.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from cryptography.exceptions import InvalidTag

from tovio.errors import TovioError, require_format
from tovio.git.content import Content
from tovio.trust.crypto import KeyPair, wrap
from tovio.trust.identity import Identity
from tovio.trust.state import Policy, State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

FORMAT = "tovio-sealed-v1"
KEY_SIZE = 64
MAX_BYTES = 2**30  # SIV works on a whole message in memory, and OpenSSL takes less than 2 GB

# A mark at each end means that no one changed byte can make a sealed blob pass for a file committed in clear.
_OPENING, _CLOSING = b"\0tovio-sealed-", b"\0tovio-sealed\n"
_VERSION = rb"\0(tovio-sealed-v\d{1,9}) "
_HEADER = _VERSION + rb"([\w.-]{1,64}) ([0-9a-f]{16})\n"
_TAG_SIZE = 16
_FILLER = b"\n"  # not every OpenSSL's SIV takes an empty message
_OVERHEAD = _TAG_SIZE + len(_FILLER) + len(_CLOSING)


class Seal(NamedTuple):
    """What anyone can read off a sealed blob."""

    policy: str
    key: str
    header: bytes


def is_sealed(blob: Content) -> bool:
    return blob.startswith(_OPENING) or blob.endswith(_CLOSING)


def is_under(blob: bytes, policy: Policy) -> bool:
    """Whether the blob says that it is sealed with one of the policy's keys."""
    header = re.match(_HEADER, blob)
    return bool(header and header[2].decode() == policy.name)


def seal_of(blob: bytes) -> Seal | None:
    """None for a blob in clear. Raises for one that was sealed and is now malformed."""
    if not is_sealed(blob):
        return None
    if version := re.match(_VERSION, blob):
        require_format(version[1].decode(), FORMAT)
    header = re.match(_HEADER, blob)
    if not header or not blob.endswith(_CLOSING) or not 0 <= len(blob) - header.end() - _OVERHEAD <= MAX_BYTES:
        raise TovioError("seal-broken")
    return Seal(header[2].decode(), header[3].decode(), header[0])


class Keyring:
    """The keys that were wrapped to one holder. It has no notion of permission: without a wrap, there is no key."""

    def __init__(self, holder: KeyPair | None, find_wrap: Callable[[str], str | None]) -> None:
        self._holder, self._find_wrap = holder, find_wrap
        self._keys: dict[str, bytes] = {}
        self._buffers: list[bytearray] = []

    def has(self, key_id: str) -> bool:
        if key_id not in self._keys and self._holder and (wrapped := self._find_wrap(key_id)):
            self._keys[key_id] = self._holder.unwrap(f"tovio key {key_id}", wrapped)
        return key_id in self._keys

    def key(self, key_id: str, policy: str) -> bytes:
        if not self.has(key_id):
            raise TovioError("no-key", policy=policy, missing="grant")
        return self._keys[key_id]

    def seal(self, policy: Policy, plaintext: Content) -> bytes:
        if len(plaintext) > MAX_BYTES:
            raise TovioError("too-large", what="The protected file", limit=f"{MAX_BYTES >> 30} GB")
        header = f"\0{FORMAT} {policy.name} {policy.key}\n".encode()
        filled = self._buffer(len(plaintext) + len(_FILLER))
        filled[: len(plaintext)], filled[len(plaintext) :] = plaintext, _FILLER
        return b"".join([header, self._cipher(policy.key, policy.name).encrypt(filled, [header]), _CLOSING])

    def open(self, blob: bytes) -> Content:
        """The plaintext, which lasts until `wipe`. A blob in clear is its own plaintext."""
        seal = seal_of(blob)
        if not seal:
            return blob
        cipher, ciphertext = self._cipher(seal.key, seal.policy), memoryview(blob)[len(seal.header) : -len(_CLOSING)]
        plaintext = self._buffer(len(ciphertext) - _TAG_SIZE)
        try:
            cipher.decrypt_into(ciphertext, [seal.header], plaintext)
        except InvalidTag:
            raise TovioError("seal-broken") from None
        del plaintext[-len(_FILLER) :]
        return plaintext

    def wipe(self) -> None:
        """Zero every buffer that has held plaintext."""
        while self._buffers:
            buffer = self._buffers.pop()
            buffer[:] = bytes(len(buffer))

    def _buffer(self, size: int) -> bytearray:
        self._buffers.append(bytearray(size))
        return self._buffers[-1]

    def _cipher(self, key_id: str, policy: str) -> "AESSIV":
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        return AESSIV(self.key(key_id, policy))


def human_keyring(human: Identity | None, state: State) -> Keyring:
    return Keyring(human, lambda key_id: state.wraps.get(f"{key_id} {human and human.did}"))


def wrap_key(exchange_key: str, key_id: str, key: bytes) -> str:
    return wrap(exchange_key, f"tovio key {key_id}", key)
