"""Sealed blobs, and the ring of policy keys that makes and opens them.

Sealing is AES-256-SIV, which is deterministic, so that git's clean filter gives the same blob for the same file. A
sealed blob is three lines of ASCII: a header with the policy and the key's id, the ciphertext in base64, and an end
mark. The first format, which still opens, has the ciphertext as raw bytes and a NUL before each mark.
"""

import binascii
import re
from collections.abc import Callable
from contextlib import suppress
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

FORMAT = "tovio-sealed-v2"
KEY_SIZE = 64
MAX_BYTES = 2**30  # SIV works on a whole message in memory, and OpenSSL takes less than 2 GB

# A mark at each end means that no one changed byte can make a sealed blob pass for a file committed in clear.
_OPENING, _CLOSING = b"tovio-sealed-v", b"\ntovio-sealed-end\n"
_V1, _V1_OPENING, _V1_CLOSING = "tovio-sealed-v1", b"\0tovio-sealed-", b"\0tovio-sealed\n"
_VERSION = rb"\0?(tovio-sealed-v\d{1,9}) "
_HEADER = _VERSION + rb"([\w.-]{1,64}) ([0-9a-f]{16})\n"
_TAG_SIZE = 16
_FILLER = b"\n"  # not every OpenSSL's SIV takes an empty message
_WIDE = "utf-32-le"


class Seal(NamedTuple):
    """What anyone can read off a sealed blob."""

    policy: str
    key: str
    header: bytes


def is_sealed(blob: Content) -> bool:
    return bool(re.match(_VERSION, blob)) or blob.startswith(_V1_OPENING) or blob.endswith((_CLOSING, _V1_CLOSING))


def is_under(blob: bytes, policy: Policy) -> bool:
    """Whether the blob may be stored under the policy: it is empty, or says that one of its keys sealed it."""
    try:
        seal = seal_of(blob)
    except TovioError:
        return False
    return seal.policy == policy.name if seal else not blob


def is_outdated(blob: bytes) -> bool:
    """Whether it is in the first format, which is not ASCII."""
    return blob.startswith(_V1_OPENING)


def seal_of(blob: bytes) -> Seal | None:
    """None for a blob in clear. Raises for one that was sealed and is now malformed."""
    return _parse(blob)[0] if is_sealed(blob) else None


def plaintext_size(blob: bytes) -> int:
    """The size of the file that a blob stands for, which a seal does not hide."""
    with suppress(TovioError):
        if is_sealed(blob):
            return len(_parse(blob)[1]) - _TAG_SIZE - len(_FILLER)
    return len(blob)


def as_stored(content: bytes) -> bytes | None:
    """The sealed blob that a file in a work tree stands for, if any. Without the filter, git writes it as UTF-32."""
    if content.startswith(_OPENING.decode().encode(_WIDE)):
        content = content.decode(_WIDE, "replace").encode()
    if not is_sealed(content):
        return None
    return content if is_outdated(content) else content.replace(b"\r\n", b"\n")


def _parse(blob: bytes) -> tuple[Seal, bytes]:
    """The seal, and the ciphertext."""
    if version := re.match(_VERSION, blob):
        require_format(version[1].decode(), _V1 if version[1] == _V1.encode() else FORMAT)
    header, closing = re.match(_HEADER, blob), _V1_CLOSING if is_outdated(blob) else _CLOSING
    if header and blob.endswith(closing):
        body = blob[header.end() : -len(closing)]
        with suppress(binascii.Error):
            ciphertext = body if is_outdated(blob) else binascii.a2b_base64(body, strict_mode=True)
            is_canonical = is_outdated(blob) or body.endswith(_base64(ciphertext[len(ciphertext) // 3 * 3 :]))
            if is_canonical and 0 <= len(ciphertext) - _TAG_SIZE - len(_FILLER) <= MAX_BYTES:
                return Seal(header[2].decode(), header[3].decode(), header[0]), ciphertext
    raise TovioError("seal-broken")


def _base64(data: bytes) -> bytes:
    return binascii.b2a_base64(data, newline=False)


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
        """An empty file stays empty: git takes one whose blob is not for modified, and will not rebase over it."""
        if len(plaintext) > MAX_BYTES:
            raise TovioError("too-large", what="The protected file", limit=f"{MAX_BYTES >> 30} GB")
        cipher = self._cipher(policy.key, policy.name)
        if not plaintext:
            return b""
        header = f"{FORMAT} {policy.name} {policy.key}\n".encode()
        filled = self._buffer(len(plaintext) + len(_FILLER))
        filled[: len(plaintext)], filled[len(plaintext) :] = plaintext, _FILLER
        return b"".join([header, _base64(cipher.encrypt(filled, [header])), _CLOSING])

    def open(self, blob: bytes) -> Content:
        """The plaintext, which lasts until `wipe`. A blob in clear is its own plaintext."""
        if not is_sealed(blob):
            return blob
        seal, ciphertext = _parse(blob)
        cipher = self._cipher(seal.key, seal.policy)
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
